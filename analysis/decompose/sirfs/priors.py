"""What reflectance, shape and light are usually like. `python -m training.sirfs_priors` fits them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit
from scipy import ndimage

from analysis.arrays import Array
from analysis.errors import InputError

SHIPPED = Path(__file__).with_name("priors.npz")
BINS, BINS_PER_UNIT = 40, 5.0
"""Of a table over whitened log colour, whose middle is the mean."""
STEPS = 2048
"""Of a table over the fourth root of a squared difference, from 0 to `REACH`."""
REACH = 4.0
_ENTROPY_SIGMA_BINS = 0.8
_compiled = njit(cache=True, fastmath=True, error_model="numpy")


@dataclass(frozen=True)
class Priors:
    step_whitening: Array
    """3x3, for differences of log reflectance."""
    step_costs: Array
    bend_scale: Array
    bend_costs: Array
    """Both tables are a Gaussian scale mixture's negative log likelihood."""
    colour_mean: Array
    colour_whitening: Array
    colour_costs: Array
    light_mean: Array
    """(3, 9)."""
    light_root: Array
    """27x27, from white to the lights' covariance."""

    @classmethod
    def load(cls, path: Path) -> "Priors":
        try:
            with np.load(path) as stored:
                return cls(**{name: stored[name].astype(np.float32) for name in stored})
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"{path} holds no priors for sirfs: {error}.") from error

    def places(self, log_reflectance: Array) -> Array:
        """(n, 3) within the colour tables."""
        return np.asarray((log_reflectance - self.colour_mean) @ self.to_bins + np.float32(BINS / 2))

    @property
    def to_bins(self) -> Array:
        return self.colour_whitening * np.float32(BINS_PER_UNIT)


@_compiled
def smoothness(values: Any, pairs: Any, costs: Any) -> tuple[float, Any]:
    """The mean cost of the differences between (n, channels) values, and its slopes."""
    total, slopes, count = 0.0, np.zeros_like(values), max(pairs.shape[1], 1)
    for pair in range(pairs.shape[1]):
        a, b, square = pairs[0, pair], pairs[1, pair], 1e-12
        for c in range(values.shape[1]):
            square += (values[a, c] - values[b, c]) ** 2
        place = np.sqrt(np.sqrt(square)) * (STEPS / REACH)
        step = min(int(place), STEPS - 2)
        rise = costs[step + 1] - costs[step]
        total += costs[step] + rise * (place - step)
        pull = rise * place / (2 * square * count)
        for c in range(values.shape[1]):
            part = pull * (values[a, c] - values[b, c])
            slopes[a, c] += part
            slopes[b, c] -= part
    return total / count, slopes


@_compiled
def histogram(places: Any) -> Any:
    counts = np.zeros((BINS, BINS, BINS), np.float32)
    for place in places:
        x, y, z = (
            min(max(place[0], 0), BINS - 1.001),
            min(max(place[1], 0), BINS - 1.001),
            min(max(place[2], 0), BINS - 1.001),
        )
        for i in range(int(x), int(x) + 2):
            for j in range(int(y), int(y) + 2):
                for k in range(int(z), int(z) + 2):
                    counts[i, j, k] += (1 - abs(x - i)) * (1 - abs(y - j)) * (1 - abs(z - k))
    return counts / len(places)


@_compiled
def looked_up(table: Any, places: Any) -> tuple[float, Any]:
    """The mean of a table's interpolated values, and its slopes by each place."""
    total, slopes = 0.0, np.zeros_like(places)
    for n, place in enumerate(places):
        x, y, z = (
            min(max(place[0], 0), BINS - 1.001),
            min(max(place[1], 0), BINS - 1.001),
            min(max(place[2], 0), BINS - 1.001),
        )
        for i in range(2):
            for j in range(2):
                for k in range(2):
                    u, v, w = abs(x % 1 - 1 + i), abs(y % 1 - 1 + j), abs(z % 1 - 1 + k)
                    value = table[int(x) + i, int(y) + j, int(z) + k] / len(places)
                    total += u * v * w * value
                    slopes[n, 0] += (2 * i - 1) * v * w * value * (x == place[0])
                    slopes[n, 1] += u * (2 * j - 1) * w * value * (y == place[1])
                    slopes[n, 2] += u * v * (2 * k - 1) * value * (z == place[2])
    return total, slopes


def entropy(places: Array) -> tuple[float, Array]:
    """Rényi's quadratic entropy, which is low for a few tight clusters of colour, and its slopes."""
    overlap, slopes = looked_up(
        ndimage.gaussian_filter(histogram(places), _ENTROPY_SIGMA_BINS, mode="constant"), places
    )
    return -float(np.log(overlap)), slopes * np.float32(-2 / overlap)

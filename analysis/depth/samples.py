"""Depth measurements as a list of places on an image, whatever sensor they came from."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Array, Mask, Plane
from analysis.errors import InputError
from analysis.images.holes import measured

NOISE_PROBES = 4000


@dataclass(frozen=True)
class Samples:
    """Each value is the mean depth of a box, `footprint` pixels large, centred at (x, y).

    Pixel (0, 0) covers 0 to 1 on both axes. The arrays are float32 and of one length.
    """

    x: Array
    y: Array
    value: Array
    shape: tuple[int, int]
    footprint: tuple[float, float]
    """Height and width."""
    spacing: float
    """The usual distance between neighbouring samples, in pixels."""

    def resized(self, shape: tuple[int, int]) -> "Samples":
        """The same samples on a smaller image of the same view."""
        if shape == self.shape:
            return self
        down, across = shape[0] / self.shape[0], shape[1] / self.shape[1]
        footprint = (self.footprint[0] * down, self.footprint[1] * across)
        return Samples(self.x * across, self.y * down, self.value, shape, footprint, self.spacing * across)

    def within(self, rows: slice) -> "Samples":
        """Those that lie in these rows, on an image of these rows alone."""
        inside = (self.y >= rows.start) & (self.y < rows.stop)
        shape = (rows.stop - rows.start, self.shape[1])
        y = self.y[inside] - rows.start
        return Samples(self.x[inside], y, self.value[inside], shape, self.footprint, self.spacing)

    def boxes(self) -> tuple[Array, Array]:
        """Each box's first row and column, (n, 2), and the weights of those that follow, (n, 2, reach).

        A box smaller than a pixel is widened to one, which interpolates linearly.
        """
        sizes = np.clip(self.footprint, 1, self.shape).astype(np.float32)[:, None]
        last = np.array(self.shape, np.float32)[:, None] - sizes
        starts = np.clip(np.stack([self.y, self.x]) - sizes / 2, 0, last)
        corners = np.floor(starts)
        starts -= corners
        reach = int(np.ceil((starts + sizes).max(initial=1) - 1e-3))
        covered = np.clip(np.arange(reach + 1, dtype=np.float32)[:, None, None] - starts, 0, sizes)
        shares = np.diff(covered, axis=0) / covered[-1]
        return np.ascontiguousarray(corners.T, np.int32), np.ascontiguousarray(shares.T)

    def index_map(self, cell: float) -> Array:
        """For each square of `cell` pixels, the index of one sample in it, or -1."""
        index = np.full([int(np.ceil(size / cell)) for size in self.shape], -1, np.int32)
        rows = np.minimum((self.y / cell).astype(np.int32), index.shape[0] - 1)
        columns = np.minimum((self.x / cell).astype(np.int32), index.shape[1] - 1)
        index[rows, columns] = np.arange(len(rows), dtype=np.int32)
        return index


def from_map(depth: Plane, shape: tuple[int, int]) -> Samples:
    """A map that spans the same view as an image of `shape`: each pixel is the mean of what it covers."""
    _check_same_view(depth.shape, shape)
    valid = measured(depth)
    if not valid.any():
        raise InputError("The depth map holds no measurement: every value marks a hole.")
    height, width = shape[0] / depth.shape[0], shape[1] / depth.shape[1]
    y, x = np.ogrid[: depth.shape[0], : depth.shape[1]]
    x, y = (
        np.broadcast_to(np.float32((i + 0.5) * size), depth.shape) for i, size in ((x, width), (y, height))
    )
    value = depth[valid].astype(np.float32)
    spacing = float(np.sqrt(height * width / _density(valid)))
    return Samples(x[valid], y[valid], value, shape, (height, width), spacing)


def noise_level(samples: Samples) -> float:
    """The standard deviation of the samples about planes through their neighbours, ignoring edges."""
    index = np.pad(samples.index_map(samples.spacing), 1, constant_values=-1)
    filled = np.flatnonzero(index >= 0)
    probes = np.random.default_rng(0).choice(filled, min(NOISE_PROBES, len(filled)), replace=False)
    around = (np.arange(-1, 2)[:, None] * index.shape[1] + np.arange(-1, 2)).ravel()
    groups = index.ravel()[probes[:, None] + around]
    groups = groups[(groups >= 0).sum(axis=1) >= 5]
    if not len(groups):
        return 0.0
    present = groups >= 0
    x, y, value = (
        (field[groups] - field[groups[:, 4:5]]).astype(float) * present
        for field in (samples.x, samples.y, samples.value)
    )
    design = np.stack([x, y, present], axis=-1)
    residual = value - (design @ (np.linalg.pinv(design) @ value[..., None]))[..., 0]
    freedom = present.sum(axis=1) - 3
    # The lower quartile stays clear of edges; this is where it lies for a chi-squared variable.
    quartile = freedom * (1 - 2 / (9 * freedom) - 0.6745 * np.sqrt(2 / (9 * freedom))) ** 3
    return float(np.sqrt(np.quantile((residual**2).sum(axis=1) / quartile, 0.25)))


def _density(valid: Mask) -> float:
    """The share of pixels that hold a sample where there are samples at all, so that holes do not count."""
    window = 2 * round(2 / np.sqrt(valid.mean())) + 1
    local = cv2.blur(valid.astype(np.float32), (window, window))
    return float(np.median(local[valid]))


def _check_same_view(small: tuple[int, ...], large: tuple[int, int]) -> None:
    sizes = f"The depth map is {small[1]}x{small[0]} and the guide {large[1]}x{large[0]}."
    if small[0] > large[0] or small[1] > large[1]:
        raise InputError(sizes, "The guide must be at least as large as the depth map.")
    # Some one factor must give both of the small sizes, to within rounding.
    if (small[0] - 1) / large[0] > (small[1] + 1) / large[1] or (small[1] - 1) / large[1] > (
        small[0] + 1
    ) / large[0]:
        raise InputError(
            sizes, "Their shapes differ, so they cannot show the same view. Crop or register them."
        )

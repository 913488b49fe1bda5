"""The sub-pixel shift of many small tiles between two images, of which the second may carry paint."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from analysis.arrays import Array, Plane
from analysis.raw import bayer
from analysis.repair.matching import BLUR, EDGES, KEPT, NORMAL, REACH_PX, SHIFT, match_tiles
from analysis.repair.warp import TAPS
from analysis.views import slope

_SMOOTHING_PX = 1.0
"""Hides the Bayer pattern."""
_MARGIN = REACH_PX + 9
_CELLS_ACROSS = 36
_LEAST_EDGES = 10
_SMOOTHED_NOISE = 1 / (2 * np.pi * _SMOOTHING_PX**2)
_BEST_PRECISION = 0.025
"""In pixels: interpolation and faint changes of the light bias a tile by about this much."""


@dataclass(frozen=True)
class Patches:
    """One channel around every tile, smoothed."""

    plane: Plane
    variance: tuple[float, float]
    """Of its noise: per unit of signal, and at black."""

    def blurred(self, variance_px2: float) -> "Patches":
        if variance_px2 <= 0:
            return self
        return replace(self, plane=cv2.GaussianBlur(self.plane, (0, 0), variance_px2**0.5))


@dataclass(frozen=True)
class Shifts:
    """One row for each tile that has edges."""

    centres: Array
    """(x, y) in pixels."""
    shift: Array
    """(dx, dy): the second image shows at x + shift what the first shows at x."""
    precision: Array
    """2x2 inverse covariances. Along a straight edge the shift is unknown."""
    blur_px2: Array
    applied_px2: float
    """The part of that blur which was applied rather than fitted."""
    blur_precision: Array
    kept: Array
    """The share of the first image's edges that the second shows unchanged."""
    size: int
    spacing: int

    def chosen(self, rows: Array) -> "Shifts":
        arrays = {name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **arrays)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Tiles:
    """A tile in each cell of a grid. In a large image they cover a small part, and only that part is read."""

    shape: tuple[int, int]
    corners: Array
    """(row, column), even."""
    size: int
    spacing: int

    @classmethod
    def on_edges(cls, brightness: Plane, shape: tuple[int, int]) -> "Tiles":
        """`brightness` is a reduced image, whose strongest edge in each cell gets the tile."""
        size = 12 if max(shape) < 1200 else 24
        spacing = max(size, max(shape) // _CELLS_ACROSS)
        level = np.log(np.maximum(brightness, 0) + 0.1 * np.percentile(brightness, 99) + 1e-9)
        edges = slope(level.astype(np.float32))
        scale, slack = brightness.shape[1] / shape[1], spacing - size
        corners = []
        for top in range(0, shape[0] - size + 1, spacing):
            for left in range(0, shape[1] - size + 1, spacing):
                y, x = (int((start + size / 2) * scale) for start in (top, left))
                cell = edges[y : y + int(slack * scale) + 1, x : x + int(slack * scale) + 1]
                if cell.size:
                    down, across = np.unravel_index(cell.argmax(), cell.shape)
                    corners.append((top + down / scale, left + across / scale))
        even = np.minimum(np.array(corners, int).reshape(-1, 2), np.array(shape) - size) // 2 * 2
        return cls(shape, even, size, spacing)

    @property
    def _side(self) -> int:
        return self.size + 2 * _MARGIN

    @property
    def _sparse(self) -> bool:
        return len(self.corners) * self._side**2 < self.shape[0] * self.shape[1]

    def gather(self, samples: Array) -> Array:
        """The tiles' surroundings as one smaller mosaic, or plane."""
        padded = cv2.copyMakeBorder(samples, *[_MARGIN] * 4, cv2.BORDER_REFLECT_101)
        if not self._sparse:
            return np.asarray(padded)
        windows = np.lib.stride_tricks.sliding_window_view(padded, (self._side, self._side))
        return np.asarray(windows[self.corners[:, 0], self.corners[:, 1]].reshape(-1, self._side))

    def measure(
        self, first: Patches, second: Patches, start: Array | None = None, blur_px2: float = 0
    ) -> Shifts:
        """`start` is a guess of each tile's shift, which saves a search where it is right. `blur_px2` is one of the
        second image's added blur."""
        first, second = first.blurred(blur_px2), second.blurred(-blur_px2)
        places = self.corners
        if self._sparse:
            places = np.column_stack([np.arange(len(places)) * self._side, np.zeros(len(places), int)])
        white = float(np.percentile(first.plane[::3, ::3], 99))
        guess = np.zeros((len(places), 2)) if start is None else np.clip(start, -REACH_PX, REACH_PX)
        noise = np.array([first.variance, second.variance]) * _SMOOTHED_NOISE
        fits = match_tiles(
            first.plane, second.plane, places + _MARGIN, self.size, guess, noise, max(white, 1e-9), TAPS
        )
        found = fits[:, EDGES] >= _LEAST_EDGES
        fits, normal = fits[found], fits[found, NORMAL].reshape(-1, 4, 4)
        normal /= 4 * np.pi * _SMOOTHING_PX**2  # neighbouring pixels share their noise
        covariance = np.linalg.inv(normal + np.diag([1e-2, 1e-2, 4, 4]))
        return Shifts(
            centres=self.corners[found, ::-1] + (self.size - 1) / 2,
            shift=fits[:, SHIFT],
            precision=np.linalg.inv(covariance[:, :2, :2] + _BEST_PRECISION**2 * np.eye(2)),
            blur_px2=fits[:, BLUR] + blur_px2,
            applied_px2=blur_px2,
            blur_precision=1 / (covariance[:, (2, 3), (2, 3)] + 0.05**2) - 1 / (0.25 + 0.05**2),
            kept=fits[:, KEPT],
            size=self.size,
            spacing=self.spacing,
        )


def smoothed_channel(mosaic: Plane, pattern: bayer.Pattern, channel: int = 1) -> Plane:
    """Green by default: it has the most samples, and one channel keeps paint a plain factor."""
    sparse = np.zeros_like(mosaic)
    for site, colour in zip(bayer.SITES, pattern, strict=True):
        if colour == channel:
            sparse[site] = mosaic[site] * (2 if channel == 1 else 4)
    return smoothed(sparse)


def smoothed(plane: Plane) -> Plane:
    """A binomial, which wholly removes the pattern's own frequency."""
    return np.asarray(cv2.GaussianBlur(plane, (5, 5), 0))

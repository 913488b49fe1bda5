"""The scene at a reduced size, where everything is worked out that varies slowly or that joins pixels."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from analysis.arrays import Array, Mask, Plane
from analysis.photometric.geometry import Camera
from analysis.photometric.stack import Stack, reduced

_MOST_CELLS = 45_000


@dataclass(frozen=True)
class Grid:
    """Each cell is a square of pixels. Arrays over cells are flat, along their last axis."""

    factor: int
    shape: tuple[int, int]
    camera: Camera
    values: Array
    """(lights, 3, cells)."""

    @classmethod
    def of(cls, stack: Stack, camera: Camera) -> "Grid":
        factor = min(math.ceil(math.sqrt(math.prod(stack.shape) / _MOST_CELLS)), *stack.shape)
        values = stack.reduced(factor)
        return cls(factor, values.shape[2:], camera.reduced(factor), values.reshape(len(stack), 3, -1))

    @cached_property
    def rays(self) -> Array:
        rows, columns = np.indices(self.shape, dtype=float).reshape(2, -1)
        return self.camera.rays(columns, rows)

    @cached_property
    def neighbours(self) -> Array:
        """(2, pairs): the cells that share a side."""
        index = np.arange(math.prod(self.shape)).reshape(self.shape)
        pairs = (index[:, :-1], index[:, 1:]), (index[:-1], index[1:])
        return np.hstack([np.reshape(pair, (2, -1)) for pair in pairs])

    def mean(self, plane: Plane | Mask) -> Array:
        """Each cell's mean of a full-size plane."""
        return reduced(plane, self.factor).ravel()

    def measured_mean(self, plane: Plane) -> Array:
        """As `mean`, of the values that are no holes; 0 where a cell has none."""
        known = np.isfinite(plane) & (plane > 0)
        return np.asarray(self.mean(np.where(known, plane, 0)) / np.maximum(self.mean(known), 1e-9))

    def cells_at(self, pixels: Array) -> Array:
        """From (2, n) columns and rows of the full size."""
        columns, rows = (pixels // self.factor).astype(int)
        return np.asarray(np.ravel_multi_index((rows, columns), self.shape, mode="clip"))

    def image(self, cells: Array) -> Array:
        """(..., cells) as (rows, columns, the rest)."""
        return np.ascontiguousarray(cells.reshape(-1, cells.shape[-1]).T).reshape(*self.shape, -1)

    def blurred(self, cells: Array, sigma: float) -> Array:
        planes = cells.reshape(-1, *self.shape)
        return np.reshape([cv2.GaussianBlur(plane, (0, 0), sigma) for plane in planes], cells.shape)

    def enlarged(self, cells: Array, rows: Array, columns: int) -> Array:
        """(..., cells) interpolated to these whole rows of the full size: (..., pixels) float32."""
        planes = cells.reshape(-1, *self.shape)
        place = np.clip((rows + 0.5) / self.factor - 0.5, 0, self.shape[0] - 1)
        above, share = place.astype(int), (place % 1).astype(np.float32)[:, None]
        lines = planes[:, above] * (1 - share) + planes[:, np.ceil(place).astype(int)] * share
        lines = lines.reshape(-1, self.shape[1]).astype(np.float32, copy=False)
        wide = cv2.resize(np.hstack([lines, lines[:, -1:]]), None, fx=self.factor, fy=1)
        return np.asarray(wide[:, :columns].reshape(*cells.shape[:-1], -1))

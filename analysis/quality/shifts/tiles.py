"""Least squares for a sub-pixel shift in each of many square tiles."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Array, Plane
from analysis.quality.views import block_means

SMOOTHING_PX = 1.0
"""Both images are blurred by this much first, which hides the Bayer pattern."""
_FAINTEST_EDGE = 0.02
"""The slope per pixel, as a share of white, of one edge across a tile."""
_SIGMAS = 5


@dataclass(frozen=True)
class Region:
    """A square of the image, in pixels, and the shift of what it shows."""

    x: int
    y: int
    size: int
    dx: float
    dy: float

    @property
    def shift_px(self) -> float:
        return float(np.hypot(self.dx, self.dy))


@dataclass(frozen=True)
class Fits:
    """One row per tile."""

    shift: Array
    """(dx, dy), not yet divided by `gain`."""
    blur: Array
    """Half the added variance, in square pixels."""
    gain: Array
    """Of the target on the image."""
    error_px: Array
    edges: Array
    """Like `by_shift`, `residual` and `spread`, a sum of squares."""
    by_shift: Array
    residual: Array
    spread: Array
    significant: Array
    """Whether the shift explains more than noise could."""


def tile_size(shape: tuple[int, ...]) -> int:
    return max(min(16, shape[1] // 24), shape[1] // 64, 10)


def faintest_edges(size: int, white: float) -> float:
    return size * (_FAINTEST_EDGE * white) ** 2


def edge_corners(plane: Plane, size: int, white: float) -> Array:
    """(row, column) of the tiles that hold an edge; they keep clear of the border."""
    slopes = [cv2.Sobel(plane, -1, dx, 1 - dx, ksize=1, scale=0.5) for dx in (1, 0)]
    corners = np.argwhere(
        block_means(slopes[0] ** 2 + slopes[1] ** 2, size) * size**2 > faintest_edges(size, white)
    )
    return np.asarray(np.clip(corners * size, 2, np.array(plane.shape) - size - 2))


def cut(plane: Array, corners: Array, size: int, margin: int = 0) -> Array:
    windows = np.lib.stride_tricks.sliding_window_view(plane, (size + 2 * margin,) * 2)
    return np.asarray(windows[corners[:, 0] - margin, corners[:, 1] - margin])


def fit_tiles(images: Array, targets: Array, used: Array) -> Fits:
    """target = -shift . gradient + blur x Laplacian + gain x image + offset, on the used pixels.

    `images` have a margin of one pixel. Gain and offset take up changes of light.
    """
    left, right, up, down = (
        images[:, 1:-1, :-2],
        images[:, 1:-1, 2:],
        images[:, :-2, 1:-1],
        images[:, 2:, 1:-1],
    )
    image = images[:, 1:-1, 1:-1]
    terms = [(left - right) / 2, (up - down) / 2, left + right + up + down - 4 * image, image, targets]
    weights = used.reshape(len(used), 1, targets.shape[1] * targets.shape[2])
    design = np.stack(terms, axis=1).reshape(len(used), 5, weights.shape[2]) * weights
    counts = np.maximum(weights.sum(axis=2, keepdims=True), 1)
    design -= weights * (design.sum(axis=2, keepdims=True) / counts).astype(np.float32)
    moments = (design @ design.transpose(0, 2, 1)).astype(np.float64)
    spread, with_image = moments[:, 4, 4], moments[:, 3] / (moments[:, 3, 3, None] + 1e-20)
    moments = moments - with_image[:, :, None] * moments[:, None, 3]
    edges = np.maximum(moments[:, 0, 0] + moments[:, 1, 1], 1e-20)
    prior = edges[:, None, None] * np.diag([0.02, 0.02, 0.001])  # along a straight edge, take the shift as 0
    fit = np.linalg.solve(moments[:, :3, :3] + prior, moments[:, :3, 4:])[..., 0]
    fitted = np.einsum("ni,nij,nj->n", fit, moments[:, :3, :3], fit)
    residual = np.maximum(moments[:, 4, 4] - 2 * (fit * moments[:, :3, 4]).sum(axis=1) + fitted, 1e-20)
    independent = counts.ravel() / (4 * np.pi * SMOOTHING_PX**2)
    by_shift = np.einsum("ni,nij,nj->n", fit[:, :2], moments[:, :2, :2], fit[:, :2])
    return Fits(
        shift=fit[:, :2],
        blur=fit[:, 2],
        gain=with_image[:, 4] - (fit * with_image[:, :3]).sum(axis=1),
        error_px=np.sqrt(residual / edges / independent),
        edges=edges,
        by_shift=by_shift,
        residual=residual,
        spread=spread,
        significant=by_shift * (independent - 2) > _SIGMAS**2 * residual,
    )


def regions_at(corners: Array, size: int, shifts: Array) -> list[Region]:
    return [
        Region(int(x), int(y), size, float(dx), float(dy))
        for (y, x), (dx, dy) in zip(corners, shifts, strict=True)
    ]

"""A surface's normals, curvature and log shading. x is right, y up and z towards the camera."""

import math

import cv2
import numpy as np

from analysis.arrays import Array, Mask

OBJECT_PIXELS = 14_000
"""Curvature depends on scale, so every object is brought to this area, for the priors as in use."""
_MARGIN_PX = 3


def framing(mask: Mask) -> tuple[tuple[slice, slice], tuple[int, int]]:
    """The part of an image that holds the object, and the size at which to work on it."""
    scale = min(math.sqrt(OBJECT_PIXELS / mask.sum()), 1)
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    margin = round(_MARGIN_PX / scale)
    box = np.s_[max(top - margin, 0) : top + height + margin, max(left - margin, 0) : left + width + margin]
    rows, columns = (max(round(scale * side), 3) for side in mask[box].shape)
    return box, (rows, columns)


class Slopes:
    """Sobel's filters as matrices, which makes their transposes exact."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._change = [np.asarray(np.gradient(np.eye(side, dtype=np.float32), axis=0)) for side in shape[:2]]
        self._mean = [
            cv2.sepFilter2D(np.eye(side, dtype=np.float32), -1, np.ones(1), np.array([1, 2, 1]) / 4)
            for side in shape[:2]
        ]

    def right(self, plane: Array, *, transposed: bool = False) -> Array:
        return _between(self._mean[0], plane, self._change[1], transposed)

    def up(self, plane: Array, *, transposed: bool = False) -> Array:
        return -_between(self._change[0], plane, self._mean[1], transposed)

    def normals(self, height: Array) -> Array:
        """(3, rows, columns)."""
        tilted = np.stack([-self.right(height), -self.up(height), np.ones_like(height)])
        return np.asarray(tilted / np.sqrt(np.square(tilted).sum(axis=0)))

    def curvature(self, normals: Array) -> Array:
        """The mean curvature, which is half the divergence of the normals."""
        return np.asarray((self.right(normals[0]) + self.up(normals[1])) / 2)


def harmonics(normals: Array) -> Array:
    """(9, ...): the polynomials that span the spherical harmonics up to the second order."""
    x, y, z = normals
    return np.stack([np.ones_like(x), x, y, z, x * y, x * z, y * z, x * x - y * y, z * z])


def pull_on_normals(normals: Array, pulls: Array) -> Array:
    """From a cost's slopes by the nine harmonics to those by the normal."""
    x, y, z = normals
    return np.stack(
        [
            pulls[1] + y * pulls[4] + z * pulls[5] + 2 * x * pulls[7],
            pulls[2] + x * pulls[4] + z * pulls[6] - 2 * y * pulls[7],
            pulls[3] + x * pulls[5] + y * pulls[6] + 2 * z * pulls[8],
        ]
    )


def neighbours(mask: Mask) -> Array:
    """(2, pairs): the mask's pixels, numbered in order, that lie within one 5x5 window's reach of each other."""
    index = np.full(mask.shape, -1, np.int32)
    index[mask] = np.arange(mask.sum())
    padded, (rows, columns) = np.pad(index, 2, constant_values=-1), mask.shape
    offsets = [(y, x) for y in range(2, 5) for x in range(5) if (y, x) > (2, 2)]
    others = np.stack([padded[y : y + rows, x : x + columns][mask] for y, x in offsets], axis=1)
    first, which = np.nonzero(others >= 0)
    return np.stack([first, others[first, which]]).astype(np.int32)


def _between(left: Array, plane: Array, right: Array, transposed: bool) -> Array:
    return np.asarray(left.T @ plane @ right if transposed else left @ plane @ right.T)

"""Sums of shots. A condition is a sum of lights, so a lamp's drift is undone by adding some of that lamp's shot."""

from collections.abc import Callable

import cv2
import numpy as np

from analysis.arrays import Array, Image, Plane
from analysis.raw import bayer
from analysis.repair.records import Blend
from analysis.repair.sharp import mosaiced


def blend_of(matrices: dict[str, Array]) -> Blend:
    """From a 3x3 matrix, or a gain for each channel, or one gain, by condition."""
    square = {name: m if np.ndim(m) == 2 else np.eye(3) * m for name, m in matrices.items()}
    return {name: tuple(map(tuple, np.round(matrix, 6).tolist())) for name, matrix in square.items()}  # type: ignore[misc]


def blended(blend: Blend, image_of: Callable[[str], Image]) -> Image:
    first, *others = (cv2.transform(image_of(name), np.array(matrix)) for name, matrix in blend.items())
    return np.asarray(sum(others, first))


def blended_mosaic(blend: Blend, mosaic_of: Callable[[str], Plane], pattern: bayer.Pattern) -> Plane:
    total: Plane | None = None
    for name, rows in blend.items():
        matrix, mosaic = np.array(rows, np.float32), mosaic_of(name)
        if (matrix - np.diag(np.diag(matrix))).any():
            share = mosaiced(cv2.transform(bayer.demosaic(mosaic, pattern), matrix), pattern)
        else:
            share = np.empty_like(mosaic)
            for site, channel in zip(bayer.SITES, pattern, strict=True):
                np.multiply(mosaic[site], matrix[channel, channel], out=share[site])
        total = share if total is None else cv2.add(total, share, dst=total)
    assert total is not None
    return total


def robust_fit(
    design: Array, target: Array, sigma: Array | float, prior: Array, firmness: Array | float
) -> Array:
    """Least squares that gives outliers little say. `firmness` is one over each term's prior deviation."""
    design, target = design.astype(np.float64), target.astype(np.float64)
    held = np.diag(np.broadcast_to(firmness, len(prior)) ** 2.0)
    weights = np.broadcast_to(1 / np.square(sigma), target.shape)
    for widening in (4, 2, 1, 1, 1):
        weighted = design.T * weights
        fit = np.linalg.solve(weighted @ design + held, weighted @ target + held @ prior)
        weights = 1 / (np.square(sigma) + ((target - design @ fit) / widening) ** 2)
    return np.asarray(fit)

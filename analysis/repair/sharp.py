"""Demosaicing that keeps edges sharp, for images that need not stay additive.

Around an edge between two colours, every channel follows one profile, each with its own slope, which may be
negative: red paint on gray raises red and lowers green. Green is sampled finely enough to give that profile, so
what red and blue lose between their samples is taken from green, times the slope that the samples show.
"""

from collections.abc import Callable

import cv2
import numpy as np

from analysis.arrays import Array, Image, Plane
from analysis.raw import bayer

_HALFWAY = np.array([0.02, -0.1225, 0.6025, 0.6025, -0.1225, 0.02], np.float32)
_SPREAD = np.insert(_HALFWAY, range(1, 6), [0, 0, 1, 0, 0])
"""Fills in every other sample of a row that holds zeros there."""
_QUINCUNX = np.zeros((7, 7), np.float32)
for _i, _j in np.ndindex(4, 4):  # cubic interpolation along the two diagonals
    _QUINCUNX[_i + _j, 3 + _i - _j] = np.prod(np.array([-1, 9, 9, -1])[[_i, _j]]) / 256
_QUINCUNX[3, 3] = 1
_FAINTEST_DETAIL = 0.01
"""Relative to the level around it. Fainter detail in green may be noise, and is not passed on."""
_STEEPEST = 6


def sharp_demosaic(mosaic: Plane, pattern: bayer.Pattern) -> Image:
    """Every measured sample is kept as it is."""
    sparse = mosaic.copy()
    others = [(site, channel) for site, channel in zip(bayer.SITES, pattern, strict=True) if channel != 1]
    for site, _ in others:
        sparse[site] = 0
    green = cv2.filter2D(sparse, -1, _QUINCUNX)
    planes = [green, green, green]
    for site, channel in others:
        own, guide = np.ascontiguousarray(mosaic[site]), np.ascontiguousarray(green[site])
        slope = cv2.resize(_slope(own, guide), mosaic.shape[::-1], interpolation=cv2.INTER_LINEAR)
        lost = cv2.subtract(green, _spread(guide, site, mosaic.shape))
        planes[channel] = cv2.accumulateProduct(slope, lost, _spread(own, site, mosaic.shape))
    return np.asarray(cv2.merge(planes))


def mosaiced(image: Image, pattern: bayer.Pattern) -> Plane:
    mosaic = np.empty(image.shape[:2], np.float32)
    for site, channel in zip(bayer.SITES, pattern, strict=True):
        mosaic[site] = image[(*site, channel)]
    return mosaic


def moved_mosaic(mosaic: Plane, pattern: bayer.Pattern, move: Callable[[Image], Image]) -> Plane:
    """What the sensor would have sampled from the moved image."""
    return mosaiced(move(sharp_demosaic(mosaic, pattern)), pattern)


def _slope(own: Plane, guide: Plane) -> Array:
    level = cv2.blur(guide, (3, 3))
    own, guide = own - cv2.blur(own, (3, 3)), guide - level
    variance = cv2.blur(guide * guide, (3, 3)) + (_FAINTEST_DETAIL * level) ** 2 + np.float32(1e-20)
    return np.asarray(np.clip(cv2.blur(own * guide, (3, 3)) / variance, -_STEEPEST, _STEEPEST))


def _spread(samples: Plane, site: tuple[slice, slice], shape: tuple[int, ...]) -> Array:
    sparse = np.zeros(shape, np.float32)
    sparse[site] = samples
    return np.asarray(cv2.sepFilter2D(sparse, -1, _SPREAD, _SPREAD))

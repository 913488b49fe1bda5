"""Small shifts, measured on unpainted edges. This is the most exact of the three."""

import cv2
import numpy as np

from analysis import preview
from analysis.arrays import Array, Image, Mask, Plane
from analysis.noise import NoiseModel
from analysis.quality.shifts.tiles import Region, cut, faintest_edges, fit_tiles, regions_at

_SMOOTHED_NOISE = 0.5
"""What demosaicing and smoothing leave of one sample's noise."""
_BAND_ROWS = 128
_HIGHLIGHT_COLUMNS = 720
_LARGEST_ERROR_PX = 0.05
_FEWEST_PIXELS = 60
"""With fewer, five parameters fit the smoothed noise itself."""


def bare_shifts(
    mean: Plane, difference: Plane, bare: Mask, corners: Array, size: int, white: float
) -> tuple[list[Region], float, Array]:
    """The regions that could be measured, the change of blur in pixels, and the corners of the other tiles."""
    used = cut(bare, corners, size)
    fits = fit_tiles(cut(mean, corners, size, 1), cut(difference, corners, size), used)
    moved = fits.significant & (fits.by_shift > fits.residual / 2)
    told = (used.sum(axis=(1, 2)) > max(size**2 / 4, _FEWEST_PIXELS)) & (
        fits.edges > faintest_edges(size, white)
    )
    told &= moved | (fits.error_px < _LARGEST_ERROR_PX)
    blur_px = float(np.sqrt(2 * abs(np.median(fits.blur[told])))) if told.any() else 0.0
    return regions_at(corners[told], size, (fits.shift * moved[:, None])[told]), blur_px, corners[~told]


def find_paint(before: Image, after: Image, noise: NoiseModel, white: float) -> Mask:
    """Where no small shift explains the change: a value or a hue that the neighbourhood did not have."""
    reach = 2 + before.shape[1] // 2000
    window = np.ones((2 * reach + 1, 2 * reach + 1), np.uint8)
    changed = np.empty(before.shape[:2], bool)
    for top in range(0, len(changed), _BAND_ROWS):  # a band's many temporaries fit the cache
        start = max(top - reach, 0)
        rows = np.s_[start : top + _BAND_ROWS + reach]
        changed[top : top + _BAND_ROWS] = _changed(before[rows], after[rows], window, noise, white)[
            top - start :
        ][:_BAND_ROWS]
    return np.asarray(cv2.dilate(changed.view(np.uint8), window, iterations=3).view(bool))


def _changed(before: Image, after: Image, window: Array, noise: NoiseModel, white: float) -> Mask:
    old, new = cv2.split(before), cv2.split(after)
    sigma = cv2.sqrt(noise.variance(old[1]).astype(np.float32) * np.float32(_SMOOTHED_NOISE**2))
    margin = cv2.addWeighted(sigma, 4, old[1], 0.05, 0.002 * white)
    changed = (new[1] > cv2.dilate(old[1], window) + margin) | (new[1] < cv2.erode(old[1], window) - margin)
    floor = np.float32(0.03 * white)
    for channel in (0, 2):
        total = old[channel] + old[1] + floor
        hue, new_hue = (
            (old[channel] - old[1]) / total,
            (new[channel] - new[1]) / (new[channel] + new[1] + floor),
        )
        slack = margin / total
        changed |= (new_hue > cv2.dilate(hue, window) + slack) | (new_hue < cv2.erode(hue, window) - slack)
    return np.asarray(changed)


def find_highlights(before: Plane, after: Plane, white: float) -> Mask:
    old, new = (
        cv2.GaussianBlur(preview.shrink(plane, _HIGHLIGHT_COLUMNS), (0, 0), 2) for plane in (before, after)
    )
    brighter = cv2.dilate((new - old > 0.01 * (white + old)).view(np.uint8), np.ones((7, 7), np.uint8))
    return np.asarray(cv2.resize(brighter, before.shape[::-1], interpolation=cv2.INTER_NEAREST).view(bool))

"""Veiling glare: the share of the light that a lens spreads widely over the image."""

from functools import lru_cache

import cv2
import numpy as np

from analysis.arrays import Array, Image, Mask, Plane
from analysis.images import preview
from analysis.raw import bayer
from analysis.views import View, grown

_COLUMNS = 96
_CORE_SHARE = 0.015
_FALL_OFF = 2.5
"""The spread is flat over this share of the width, then falls with this power of the distance. Its shape matters
little: a veil of another shape takes out nearly as much."""
_MOST = 0.05
_LEAST = 0.001


def veil(image: Image) -> Image:
    """What a lens that spread all of the light would show, much reduced."""
    small = preview.shrink(image, _COLUMNS)
    rows, columns = small.shape[:2]
    padded = (2 * rows, 2 * columns)
    spectrum = np.fft.rfft2(small, padded, axes=(0, 1)) * _tail(padded)[..., None]
    return np.asarray(np.fft.irfft2(spectrum, padded, axes=(0, 1))[:rows, :columns], np.float32)


def without_glare(image: Image, share: float) -> Image:
    if not share:
        return image
    spread = cv2.resize(veil(image), image.shape[1::-1], interpolation=cv2.INTER_LINEAR)
    return np.asarray(cv2.addWeighted(image, 1 / (1 - share), spread, -share / (1 - share), 0))


def mosaic_without_glare(mosaic: Plane, pattern: bayer.Pattern, share: float) -> Plane:
    """In place."""
    if share:
        spread = veil(bayer.binned(mosaic, pattern, 2 * _COLUMNS)) * np.float32(share)
        for site, channel in zip(bayer.SITES, pattern, strict=True):
            mosaic[site] -= cv2.resize(spread[..., channel], mosaic[site].shape[::-1])
        mosaic /= np.float32(1 - share)
    return mosaic


def measure_glare(gray: View, color: Image) -> float:
    """From the darkest places, which hold at least the glare. They may hold more, so the change that paint makes
    to them, which only spread light explains, has a say too. `color` is on the gray view's scale."""
    before, after = (cv2.resize(veil(image), color.shape[1::-1]) for image in (gray.image, color))
    level = cv2.blur(gray.brightness, (3, 3)) / np.maximum(before.mean(axis=2), 1e-9)
    darkest = float(np.percentile(level, 0.1))
    dark: Mask = grown(level < 2 * max(darkest, 0) + 0.01, -1) | (level <= darkest)
    ceiling = float(np.median(level[dark]))
    if ceiling > _MOST:
        return 0.0
    cause, effect = (after - before)[dark].ravel(), cv2.blur(color - gray.image, (3, 3))[dark].ravel()
    weights, share = np.ones_like(cause), 0.0
    for _ in range(4):
        share = float((weights * cause) @ effect / max((weights * cause) @ cause, 1e-20))
        errors = np.abs(effect - share * cause)
        weights = 1 / (1 + (errors / (3 * np.median(errors) + 1e-12)) ** 2)
    share = min(share, ceiling)
    return share if share > _LEAST else 0.0


@lru_cache(maxsize=4)
def _tail(shape: tuple[int, int]) -> Array:
    down, across = (np.minimum(np.arange(length), length - np.arange(length)) for length in shape)
    distance = np.hypot(down[:, None], across) / (_CORE_SHARE * shape[1] / 2)
    tail = (1 + distance**2) ** (-_FALL_OFF / 2)
    return np.asarray(np.fft.rfft2(tail / tail.sum()).real)

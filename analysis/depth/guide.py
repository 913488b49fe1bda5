"""Preparing a linear photograph of the scene to guide its depth."""

import cv2
import numpy as np

from analysis.arrays import Array, Image
from analysis.images import srgb

OUTLINE_CONTRAST = 4.0
COVERED_SHARE = 0.4
"""Under a half, since an object's rim is darker than the pixel next inside it."""


def gray_world(image: Image) -> Array:
    """Gains that take the lamp's tint out of camera RGB."""
    means = np.maximum(image[::8, ::8].mean(axis=(0, 1)), 1e-12)
    return np.asarray(np.minimum(means.max() / means, 4), np.float32)


def crisp_outlines(shown: Array) -> Array:
    """8-bit sRGB in which each pixel on a strong edge has the colour of the side that covers more of it.

    The sRGB curve makes a pixel that is one quarter lit look lit, so that objects would grow into the black tent.
    """
    window = np.ones((3, 3), np.uint8)
    darkest, brightest = cv2.erode(shown, window), cv2.dilate(shown, window)
    to_linear = srgb.decode(np.arange(256) / 255)
    low, own, high = (
        cv2.LUT(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), to_linear) for rgb in (darkest, shown, brightest)
    )
    outline = np.nonzero(high > OUTLINE_CONTRAST * low + 0.01)
    covered = own[outline] > low[outline] + COVERED_SHARE * (high[outline] - low[outline])
    crisp = shown.copy()
    crisp[outline] = np.where(covered[:, None], brightest[outline], darkest[outline])
    return crisp

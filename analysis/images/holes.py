"""The one definition of a hole in a depth map, and filling holes."""

import cv2
import numpy as np

from analysis.arrays import Array, Mask, Plane
from analysis.errors import InputError

LARGEST_16_BIT_CODE = 65535


def measured(depth: Plane) -> Mask:
    """False at holes: 0, NaN, infinity, 65535, and a negative marker such as -1.

    A map with many different negative values is a relief about some plane, and those are measurements.
    """
    known = np.isfinite(depth) & (depth != 0) & (depth != LARGEST_16_BIT_CODE)
    negative = known & (depth < 0)
    if negative.any() and np.ptp(depth[negative]) == 0:
        known &= ~negative
    return np.asarray(known)


def distances(depth: Plane) -> Mask:
    """Where inverse depth is known, for work that needs it. A hole that is infinitely far has that too."""
    known = measured(depth) & (depth > 0)
    if not known.any():
        raise InputError("The depth map holds no positive value.", "Depth is distance from the camera.")
    return np.asarray(known | (depth == np.inf))


def fill_from_nearest(values: Array, known: Mask) -> Array:
    if known.all():
        return values
    _, nearest = cv2.distanceTransformWithLabels(
        (~known).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5, labelType=cv2.DIST_LABEL_PIXEL
    )
    filled = values.copy()
    sources = np.flatnonzero(known)[nearest[~known] - 1]  # labels count the known pixels in row order, from 1
    filled[~known] = values[np.unravel_index(sources, known.shape)]
    return filled

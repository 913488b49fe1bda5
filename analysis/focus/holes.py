"""Missing values in depth maps and masked images."""

import cv2
import numpy as np

from analysis.arrays import Array, Mask, Plane
from analysis.errors import InputError


def measured_depth(depth: Plane) -> Mask:
    """False at holes: zero, negative or NaN. Infinity is a far background, not a hole."""
    known = depth > 0
    if not np.isfinite(depth[known]).any():
        raise InputError("The depth map holds no positive value.", "Depth is distance from the camera.")
    return known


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

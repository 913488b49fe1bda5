"""Filling missing values in depth maps and masked images."""

import cv2
import numpy as np

from analysis.arrays import Array, Mask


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

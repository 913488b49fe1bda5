"""Missing values in depth maps and masked images."""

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
    from scipy import ndimage

    nearest = ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True)
    return np.asarray(values[tuple(nearest)])

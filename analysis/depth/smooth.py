"""Plain interpolation where a depth map is smooth, since the guide can only print its texture there."""

import cv2
import numpy as np

from analysis.arrays import Plane
from analysis.images.holes import measured

SMOOTH, ROUGH = 1.2, 2.0
"""Squared third differences over squared first ones. A plane gives 0, a step 2 to 6, and noise 10."""
WINDOW_SAMPLES = 3.0


@np.errstate(over="ignore", invalid="ignore")  # some files mark the sky with the largest float
def interpolate_smooth_parts(dense: Plane, depth: Plane) -> None:
    """Blend `dense`, in place, into the interpolated smaller map `depth` where that shows no step or noise."""
    known = np.where(measured(depth), depth, np.float32(np.nan))
    share = _smooth_share(known)
    if not share.any():
        return
    size = dense.shape[::-1]
    # Samples are means, not points: add back what interpolating them takes from each mean.
    lost = known - cv2.resize(cv2.resize(known, size), known.shape[::-1], interpolation=cv2.INTER_AREA)
    change = cv2.resize(known + np.nan_to_num(lost), size) - dense
    change *= cv2.resize(share, size)
    np.add(dense, change, out=dense, where=np.isfinite(change))
    np.clip(dense, np.nanmin(known), np.nanmax(known), out=dense)


def _smooth_share(known: Plane) -> Plane:
    """For each sample, 1 on a smooth surface and 0 near a step, in noise, or without neighbours to judge by."""
    first, third = np.zeros((2, *known.shape))
    for turn in (np.asarray, np.transpose):
        steps = np.diff(turn(known).astype(float), axis=0)
        bends = np.diff(steps, 2, axis=0)
        whole = np.isfinite(bends)
        turn(first)[1:-2] += np.where(whole, steps[1:-1], 0) ** 2
        turn(third)[1:-2] += np.where(whole, bends, 0) ** 2
    first, third = (cv2.GaussianBlur(squares, (0, 0), WINDOW_SAMPLES) for squares in (first, third))
    roughness = np.divide(third, first, out=np.full_like(first, ROUGH), where=first > 0)
    return np.asarray(np.interp(roughness, (SMOOTH, ROUGH), (1, 0)), np.float32)

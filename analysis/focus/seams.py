"""Where a slice's view ends. Slices of a hand-held stack disagree there, so a sudden change shows as a line."""

import cv2
import numpy as np

from analysis.arrays import Array, Plane
from analysis.focus.blend import MIN_WEIGHT

REACH_BLOCKS = 16
DETAIL = (3.0, 6.0)
"""The sharpest slice's focus measure over the softest's, from which detail counts a little and in full.

Detail hides a seam, and would suffer from a fade.
"""


def fade_at_edges(weights: Array, covered: Array, energy: Array) -> None:
    """Where there is no detail, let each slice's weight die away before its view ends. In place.

    All three are (K, rows', columns').
    """
    shared = np.asarray(covered.all(axis=0))
    if shared.all():
        return
    softest = energy.min(axis=0)
    gain = cv2.blur(energy.max(axis=0), (3, 3)) / (cv2.blur(softest, (3, 3)) + np.median(softest) + 1e-12)
    detail = np.interp(gain, DETAIL, (0, 1)).astype(np.float32)
    detail = cv2.blur(cv2.dilate(detail, np.ones((7, 7), np.uint8)), (7, 7))
    share = np.clip(2 - _distance(shared) / REACH_BLOCKS, 0, 1) * (1 - detail)

    def faded(index: int) -> Array:
        spread = cv2.blur(weights[index], (2 * REACH_BLOCKS + 1,) * 2)
        way_in = np.clip((_distance(covered[index]) - 0.9) / REACH_BLOCKS, 0, 1)
        return np.asarray((spread + 1e-6) * way_in**2 * (3 - 2 * way_in))  # the eye finds a kink too

    total = sum(faded(index) for index in range(len(weights))) + 1e-12
    for index, weight in enumerate(weights):
        weight += share * (faded(index) / total - weight)
    weights[weights < np.minimum(MIN_WEIGHT / 5, weights.max(axis=0))] = 0
    weights /= weights.sum(axis=0)


def _distance(inside: Array) -> Plane:
    """To the nearest block outside, the frame's own edge apart."""
    return np.asarray(cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 3))

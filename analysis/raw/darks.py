"""What frames shot without light say about a lit frame of the same exposure."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Array, Mask, Plane
from analysis.raw import Average, bayer

_HOT_SIGMAS = 8
_FAINTEST_HOT = 0.001
_GLOW_CELLS = 24
"""Colour cells along the side of one block of the smooth level."""


@dataclass(frozen=True)
class Dark:
    """A smooth level and a list of hot pixels. Subtracting whole darks would add their noise."""

    glow: Array
    """(4, rows, columns): block means of each site of the Bayer pattern."""
    hot_index: Array
    hot_excess: Array

    @classmethod
    def measure(cls, darks: Average) -> "Dark":
        excess = np.empty_like(darks.mosaic)
        rows, columns = (max(1, side // (2 * _GLOW_CELLS)) for side in excess.shape)
        glow = []
        for site in bayer.SITES:
            plane = np.ascontiguousarray(darks.mosaic[site])
            above = cv2.subtract(plane, cv2.medianBlur(plane, 3))
            sigma = np.percentile(above[::3, ::3], 97.7) / 2  # from the upper tail, which black cannot clip
            above[above < max(_HOT_SIGMAS * sigma, _FAINTEST_HOT)] = 0
            excess[site] = above
            glow.append(cv2.resize(plane - above, (columns, rows), interpolation=cv2.INTER_AREA))
        hot_index = np.flatnonzero(excess)
        return cls(np.stack(glow), hot_index, excess.ravel()[hot_index])

    def correct(self, mosaic: Plane, untrusted: Mask, *, black_clipped: bool) -> None:
        """Subtract in place, and mark the hot pixels, whose level wanders with temperature.

        Where the camera clips noise at black, the smooth level is mostly that clipping, which lit pixels lack.
        """
        mosaic.ravel()[self.hot_index] -= self.hot_excess
        untrusted.ravel()[self.hot_index] = True
        if not black_clipped:
            for site, glow in zip(bayer.SITES, self.glow, strict=True):
                mosaic[site] -= cv2.resize(glow, mosaic[site].shape[::-1], interpolation=cv2.INTER_LINEAR)

"""Where a sensor really saturates, which is often below the white level that its files give."""

import numpy as np

from analysis.arrays import Array
from analysis.raw import bayer
from analysis.raw.mosaic import Mosaic

TRUSTED_RANGE = 0.92
"""Of the white level. The D300 saturates at 93% of it."""
_MANY = 16
_USUAL_LOWEST = 0.45
_LOWEST = 0.04
"""Even 12-bit data under a 16-bit white level reaches this."""


def site_maxima(samples: Array) -> list[int]:
    by_column = (samples[parity::2].max(axis=0) for parity in (0, 1))
    return [int(row[side::2].max()) for row in by_column for side in (0, 1)]


def saturation_dn(like: Mosaic, peak: Array, maxima: Array, *, noisy: bool) -> float:
    """The profile's limit, or lower where the frames pile up at a ceiling of their own.

    `peak` is each sample's highest value over the frames, and `maxima` each frame's `site_maxima`. Noise thins a
    true maximum out, whereas saturation repeats it across frames or heaps samples on it. Without noise, a flat
    patch does so too, and only one ceiling in all colours tells them apart.
    """
    black = float(np.mean(like.black))
    span = like.white - black
    limit = black + TRUSTED_RANGE * span
    if like.linear_limit > black + _USUAL_LOWEST * span:
        limit = min(limit, like.linear_limit)
    tops = maxima.max(axis=0)
    for site, top, frame_tops in zip(bayer.SITES, tops, maxima.T, strict=True):
        height = top - black
        usual = height > _USUAL_LOWEST * span
        band = max(1, int(0.003 * height)) if usual else 1
        if not (noisy and height > _LOWEST * span) and not (usual and np.ptp(tops) == 0):
            continue
        heaped = _heaped(peak[site], top, band)
        repeated = np.count_nonzero(frame_tops == top) >= min(3, max(2, len(maxima)))
        if heaped >= _MANY:
            limit = min(limit, top - 0.01 * height)
        elif noisy and usual and top > tops.max() - band and (repeated or heaped >= 3):
            limit = min(limit, top - band)  # this may be chance, so it condemns nothing beneath it
    return limit


def _heaped(plane: Array, top: int, band: int) -> int:
    """How many samples lie in the top band, if that is more than in the three bands beneath it."""
    on_top = int(np.count_nonzero(plane > int(top - band)))
    return on_top if 2 * on_top > np.count_nonzero(plane > int(top - 4 * band)) else 0

"""The scene's one reflectance, and a 95% bound on its error.

The bound is the root sum of squares of what is known to go wrong. Its factors are rounded judgements of each
cause's size, which `benchmarks/physics.py` and `benchmarks/flaws.py` hold against known answers.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Array, Image, Plane
from analysis.truth.patches import stray_size
from analysis.truth.stray import Stray
from analysis.views import brightness, slope

_SIGMAS = 1.7
"""The mean of three channels' absolute errors stays under this many of their deviations 19 times in 20."""
_NOISE_SHARE = 0.55
"""Of one sample's variance: interpolation lowers it, and it is independent between the channels."""
_PAINT_EDGE_PX = 0.06
_SHADING_EDGE_PX = 0.05
"""How far out of register an edge is likely to be."""
_ALIASING = 0.1
"""The share of an edge's curvature that the colour filter array may misplace."""
_UNSURE_SHARE = 0.25
"""Of the correction for stray light."""
_NONLINEARITY = 0.008
"""Of the sensor, for each factor of e between the two shots."""
_DARKEST_PAINT = 0.03
_BAND_ROWS = 128
_HALO = 4


@dataclass(frozen=True)
class Pooled:
    """The white conditions added up, each channel over those in which it is valid."""

    shading: Image
    diffuse: Image
    variance: Plane
    """Relative, of their ratio, averaged over the channels."""


@dataclass(frozen=True)
class Doubts:
    """What the repairs leave open."""

    level: float
    """The relative standard deviation of the gray paint's reflectance."""
    moved_px: float
    """How far the gray shots were moved. What their samples miss matters more, up to a whole pixel."""
    misplaced_px: Plane
    """At any size: the standard deviation of the registration, beyond that of a scene at rest."""


def estimate(pooled: Pooled, stray: Stray, doubts: Doubts, pixel: float = 1.0) -> tuple[Image, Plane]:
    """Reflectance and its relative bound. `pixel` is how many of the frames' pixels one of these images' spans."""
    rows = len(pooled.shading)
    reflectance, bound = np.empty_like(pooled.shading), np.empty(pooled.shading.shape[:2], np.float32)
    for top in range(0, rows, _BAND_ROWS):
        start, stop = max(top - _HALO, 0), min(top + _BAND_ROWS + _HALO, rows)
        kept = np.s_[top - start : top - start + _BAND_ROWS]
        best, deviation = _band(pooled, stray, doubts, start, stop, pixel)
        reflectance[top : top + _BAND_ROWS] = best[kept]
        bound[top : top + _BAND_ROWS] = _SIGMAS * np.sqrt(deviation[kept] + np.float32(doubts.level**2))
    return reflectance, bound


def _band(
    pooled: Pooled, stray: Stray, doubts: Doubts, start: int, stop: int, pixel: float
) -> tuple[Image, Plane]:
    def field(values: Array) -> Array:
        scale_y, scale_x = np.divide(values.shape[:2], pooled.shading.shape[:2])
        to_field = np.array([[scale_x, 0, (scale_x - 1) / 2], [0, scale_y, (start + 0.5) * scale_y - 0.5]])
        size, flags = (pooled.shading.shape[1], stop - start), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(
            cv2.warpAffine(values, to_field, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        )

    shading = pooled.shading[start:stop]
    seen = shading > 0
    ratio = np.divide(pooled.diffuse[start:stop], shading, out=np.zeros_like(shading), where=seen)
    light = np.maximum(shading / stray.level, 0.02)
    floor = np.maximum(ratio, _DARKEST_PAINT)
    correction = np.clip((field(stray.slope) * ratio + field(stray.offset)) / light, -floor, floor / 2)
    best = ratio - correction

    # Where the gray shot has an edge, a ratio unlike its neighbours' is more likely misregistered than painted.
    misplaced, aliasing = field(doubts.misplaced_px)[..., None], 1 + 1.5 * min(doubts.moved_px, 1)
    gray_edges = _edge_errors(light, (_SHADING_EDGE_PX + misplaced) / pixel, aliasing / pixel**2)
    allowed = 2 * gray_edges * floor
    best += np.clip(cv2.medianBlur(best, 3) - best, -allowed, allowed) * (gray_edges > 0.01)
    best *= seen

    floor = np.maximum(best, _DARKEST_PAINT)
    known = field(stray.known)
    unknown = field(stray.scale) * stray.lamps * brightness(stray_size(floor) / light / floor)
    unknown = np.hypot(unknown, field(stray.bounce) / brightness(light) / 2)
    terms = (
        known * field(stray.doubt) + (1 - known) * unknown,
        _UNSURE_SHARE * brightness(np.abs(correction) / floor),
        _NONLINEARITY * brightness(np.abs(np.log(floor))),
        field(stray.disagreement) / 2,
        brightness(gray_edges) / 2,
        brightness(_edge_errors(floor, (_PAINT_EDGE_PX + misplaced) / pixel, 1 / pixel**2)),
    )
    return best, np.asarray(sum((term**2 for term in terms), _NOISE_SHARE * pooled.variance[start:stop]))


def _edge_errors(image: Image, shift_px: Array, aliasing: float) -> Image:
    curvature = cv2.blur(np.abs(cv2.Laplacian(image, -1)), (3, 3))
    return np.asarray((shift_px * slope(image) + _ALIASING * aliasing * curvature) / image)

"""Bounced and mirrored light as smooth fields, measured on reduced images and taken out at any size."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Array, Image
from analysis.repair.apply import Reduced
from analysis.truth.patches import fit_patches, stray_size, widely
from analysis.views import brightness

_SMOOTHING_PX = 0.7
_REACH_PX = 2.0
_PAINT_CONTRAST = 0.1
"""The correction follows the reflectance across edges of more than this, and leaves fainter detail alone."""


@dataclass(frozen=True)
class Stray:
    """The pooled color shots hold `(slope * reflectance + offset) * level` of stray light."""

    slope: Array
    offset: Array
    level: Array
    """(3,): one lamp's bright level in the pooled shading."""
    bounce: Array
    """The bounced light that bare surfaces nearby show, over `level`."""
    lamps: int
    known: Array
    """From 0 to 1: how far a patch of even paint vouches for the correction."""
    doubt: Array
    """The relative standard deviation that is left there."""
    scale: Array
    """How much stray light there is nearby, over the usual."""
    disagreement: Array
    """The relative error that the lamps' differing ratios would cause if one of them were right."""


def measure_stray(pooled: Reduced, lamps: list[Reduced], noise: Array) -> Stray:
    """`lamps` show the white lamps one at a time, or are just `pooled`. `noise` is that of the pooled reflectance."""

    def bright(shading: Image) -> Array:
        return np.asarray(np.maximum(np.percentile(shading[::3, ::3], 98, axis=(0, 1)), 1e-9), np.float32)

    levels = [bright(lamp.shading) for lamp in lamps]
    gray = np.stack([_smooth(lamp.shading / level) for lamp, level in zip(lamps, levels, strict=True)])
    color = np.stack([_smooth(lamp.diffuse / level) for lamp, level in zip(lamps, levels, strict=True)])
    patches = fit_patches(gray, color, noise / 2)
    total = np.maximum(gray.sum(axis=0), 1e-4)
    level = bright(pooled.shading) / bright(total)
    light = np.maximum(_smooth(pooled.shading) / level, 1e-4)
    ratio, inside = _smooth(pooled.diffuse) / level / light, patches.inside

    def painted_in(values: Array) -> Array:
        image = np.zeros(inside.shape + values.shape[1:], np.float32)
        image[inside] = values
        return image

    stray = painted_in((ratio[inside] - patches.reflectance) * light[inside])
    cover = _spread(inside.astype(np.float32))
    weight = (cover + 1e-3)[..., None]
    own = ratio * inside[..., None]
    mean_ratio, mean_stray = _spread(own) / weight, _spread(stray) / weight
    variance = np.maximum(_spread(own * own) / weight - mean_ratio**2, 0)
    slope = (_spread(own * stray) / weight - mean_ratio * mean_stray) / (variance + _PAINT_CONTRAST**2)
    floor = np.maximum(ratio, 0.03)
    apart = np.abs(color - color.sum(axis=0) / total * gray).max(axis=0)
    usual = widely(painted_in(patches.stray_scale)) / (widely(inside.astype(np.float32)) + 1e-6)
    # Paint has more of it than the plate beside it shows.
    on_paint = patches.stray_scale[~patches.bare]
    usual = np.maximum(usual, np.median(on_paint) if len(on_paint) > 100 else 0.6)
    return Stray(
        slope=slope,
        offset=mean_stray - slope * mean_ratio,
        level=level,
        bounce=brightness(patches.bounce) * len(lamps),
        lamps=len(lamps),
        known=np.minimum(cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 1.0) * 1.3, 1),
        doubt=_spread(painted_in((patches.doubt / floor[inside]).mean(axis=1))) / weight[..., 0],
        scale=np.where(inside, painted_in(patches.stray_scale), usual),
        disagreement=brightness(np.maximum(apart - len(lamps) * stray_size(floor) / 3, 0) / total / floor),
    )


def _smooth(image: Array) -> Array:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), _SMOOTHING_PX))


def _spread(values: Array) -> Array:
    """Mostly from close by, but far enough to bridge an edge or a thin stroke."""
    return np.asarray(cv2.GaussianBlur(values, (0, 0), _REACH_PX) + 0.01 * widely(values))

"""The areas that painting left alone, and how their light compares between two passes."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Array, Mask
from analysis.lighting import WHITE, single_lights
from analysis.quality.shot_checks import frame_gains
from analysis.quality.views import LIT_SHARE, View, Views

_LARGEST_DRIFT = 0.35
"""In log units. A change beyond this is taken for paint."""
_LARGEST_TINT = 0.15
_SAME_SURFACE = 0.03
LEAST_UNPAINTED_SHARE = 0.03


@dataclass(frozen=True)
class Change:
    """From the gray pass to the color pass, under white light where there is some."""

    log_ratio: Array
    """(rows, columns, 3), less that of the unpainted areas."""
    lit: Mask
    unpainted: Mask


@dataclass(frozen=True)
class Gain:
    """Color over gray on unpainted areas, per unit exposure."""

    rgb: Array
    error: Array
    """The standard error of each channel, flicker included."""
    overall: float


def white_conditions(conditions: list[str]) -> list[str]:
    return [c for c in conditions if c in (WHITE, *single_lights(WHITE))] or conditions


def find_change(gray: Views, color: Views) -> Change:
    conditions = white_conditions([condition for condition in gray if condition in color])
    before, after, variance = (np.zeros_like(gray[conditions[0]].image) for _ in range(3))
    lit = np.ones(before.shape[:2], bool)
    for condition in conditions:
        first, second = gray[condition], color[condition]
        gain = first.shot.gain_over(second.shot)
        before += first.image
        after += gain * second.image
        variance += first.variance(first.image) + gain**2 * second.variance(first.image / gain)
        lit &= first.unclipped & second.unclipped
    before, after = (cv2.blur(image, (3, 3)) for image in (before, after))
    brightness = before.mean(axis=2)
    lit &= (brightness > LIT_SHARE * np.percentile(brightness, 99.5)) & (before > 0).all(axis=2)
    log_ratio = np.zeros_like(before)
    log_ratio[lit] = np.log(np.maximum(after[lit] / before[lit], 0.01))
    log_ratio -= _commonest_ratio(log_ratio[lit])
    tolerance = _SAME_SURFACE * before + np.sqrt(variance)  # three sigmas, after the 3x3 mean
    same = (np.abs(log_ratio) * before < tolerance).all(axis=2)
    near_paint = cv2.dilate((lit & ~same).view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    return Change(log_ratio, lit, lit & ~near_paint)


def _commonest_ratio(log_ratios: Array) -> Array:
    """The mode among the ratios that drift could explain, preferring one near 1: pale paint may cover more."""
    tint = np.ptp(log_ratios, axis=1)
    plausible = log_ratios[(tint < 2 * _LARGEST_TINT) & (np.abs(log_ratios.mean(axis=1)) < _LARGEST_DRIFT)]
    if not len(plausible):
        return np.zeros(3, np.float32)
    hardly_changed = np.abs(plausible).max(axis=1) < 2 * _SAME_SURFACE
    mode = np.median(plausible[hardly_changed] if hardly_changed.mean() > 0.1 else plausible, axis=0)
    for width in (2, 1, 1):
        near = np.abs(plausible - mode).max(axis=1) < width * _SAME_SURFACE
        mode = plausible[near].mean(axis=0) if near.any() else mode
    return np.asarray(mode)


def measure_gain(gray: View, color: View, area: Mask) -> Gain | None:
    area = area & gray.lit & color.unclipped
    if not area.any():
        return None
    exposure = gray.shot.gain_over(color.shot)
    before, after = (view.image[area].mean(axis=0, dtype=np.float64) for view in (gray, color))
    before = np.maximum(before, 1e-9)
    variance = (gray.variance(before) + exposure**2 * color.variance(after)) / area.sum() / before**2
    flicker = sum(
        np.var(gains) / max(len(gains) - 1, 1) for gains in (frame_gains(v.shot) for v in (gray, color))
    )
    return Gain(
        exposure * after / before, np.sqrt(variance + flicker), float(exposure * after.sum() / before.sum())
    )

"""What no warp can mend once an object has moved: what it uncovered, and the shadows that moved with it."""

import cv2
import numpy as np

from analysis.arrays import Array, Mask, Plane
from analysis.repair.apply import Reduced
from analysis.repair.records import Motion
from analysis.repair.warp import layers_of
from analysis.views import brightness, grown

_WRONG = 0.05
_LEVELS_PER_LOG = 40


def unmended(condition: Reduced, motions: list[Motion], scale: float) -> Mask:
    """At the reduced size, which is `scale` times the frames'.

    A shading edge that is out of register leaves a ridge in the reflectance, where paint leaves a step.
    """
    shape = condition.shading.shape[:2]
    apart = scale * max(motion.apart_px for motion in motions)
    if not apart:
        return np.zeros(shape, bool)
    reach = int(np.ceil(apart))
    light = brightness(condition.shading)
    light = np.log(np.maximum(light, 0) + 0.02 * np.percentile(light, 99) + 1e-9).astype(np.float32)
    square = np.ones((2 * reach + 1,) * 2, np.uint8)
    at_stake = cv2.morphologyEx(light, cv2.MORPH_GRADIENT, square) * (apart / reach)
    paint = _as_bytes(condition.reflectance)
    red, green, blue = cv2.split(cv2.subtract(paint, cv2.medianBlur(paint, 2 * reach + 5), dtype=cv2.CV_32F))
    lowest, highest = cv2.min(cv2.min(red, green), blue), cv2.max(cv2.max(red, green), blue)
    # A thin stroke is a ridge too, but not one of the same height in every channel.
    ridges = (np.maximum(lowest, -highest) - (highest - lowest)) / _LEVELS_PER_LOG
    wrong = (ridges > _WRONG) & (at_stake > ridges / 2)
    for motion in motions:
        layers = cv2.resize(layers_of(motion.layers), shape[::-1], interpolation=cv2.INTER_NEAREST)
        seams = cv2.morphologyEx(layers, cv2.MORPH_GRADIENT, square) > 0
        wrong |= seams & (at_stake > 2 * _WRONG) & (ridges > _WRONG / 2)
    return grown(wrong, 1) if apart > 1 else wrong


def misplaced_px(motion: Motion, shape: tuple[int, ...]) -> Plane:
    """How far out of register each place may still be. An object is known from a few tiles, turns in depth as no
    plane does, and has an uncertain outline; and where one has moved, another may have too."""
    layers = cv2.resize(layers_of(motion.layers), shape[1::-1], interpolation=cv2.INTER_NEAREST)
    near = cv2.blur(grown(layers > 0, shape[1] // 50).astype(np.float32), (9, 9))
    return np.asarray((0.25 + 0.75 * near) * (0.1 + 0.06 * motion.apart_px) * bool(motion.layers), np.float32)


def _as_bytes(reflectance: Array) -> Array:
    """OpenCV's wide medians take nothing else."""
    return np.asarray(
        np.clip(_LEVELS_PER_LOG * np.log(np.maximum(reflectance, 0.02)) + 160.5, 0, 255), np.uint8
    )

"""A first mask of the objects: the surfaces that carry paint, followed out to their edges."""

import cv2
import numpy as np

from analysis import images
from analysis.arrays import Array, Image, Mask
from analysis.dataset import Scene
from analysis.errors import InputError
from analysis.images import preview
from analysis.options import Patch
from analysis.views import patch_mask

_PAINT_LOG_RATIO = 0.3
_TENT_SHARE = 0.03
_TOP_SHARE = 0.02
_SHADOW_SHARE = 0.001
"""An enclosed gap smaller than this share of the image is a shadow on an object."""


def own_objects(scene: Scene, shape: tuple[int, int]) -> Mask:
    mask = images.read_drawn_mask(scene.own_objects_mask)
    if mask.shape != shape:
        sizes = f"{mask.shape[1]}x{mask.shape[0]}, but the frames are {shape[1]}x{shape[0]}"
        raise InputError(f"{scene.own_objects_mask} is {sizes}.", "Save it at the frames' size.")
    return mask


def find_objects(
    shading: Image, diffuse: Image, witnesses: tuple[Patch, ...], shape: tuple[int, int]
) -> Mask:
    """From reduced images under white light, a mask of `shape`. Without any paint, everything that is lit."""
    white = preview.white_point(shading)
    brightness = np.maximum(shading.mean(axis=2), 0) / white
    floor = np.float32(0.02 * white)
    change = np.abs(np.log((np.maximum(diffuse, 0) + floor) / (np.maximum(shading, 0) + floor))).max(axis=2)
    paint = _opened((change > _PAINT_LOG_RATIO) & (brightness > _TENT_SHARE), 2)
    found = _cut(brightness, paint, patch_mask(witnesses, paint.shape)) if paint.sum() > 10 else None
    if found is None:
        found = brightness > _TENT_SHARE
    soft = cv2.GaussianBlur(found.astype(np.float32), (0, 0), 0.8)
    return np.asarray(cv2.resize(soft, shape[::-1], interpolation=cv2.INTER_LINEAR) > 0.5)


def cut_features(brightness: Array) -> tuple[Array, Array, Array]:
    """From brightness with white at 1: its logarithm, and for GrabCut that and its roughness as 8-bit codes."""
    level = np.log(brightness + 0.02).astype(np.float32)
    roughness = cv2.blur(np.abs(level - cv2.medianBlur(level, 5)), (3, 3))
    rough = cv2.medianBlur(np.uint8(np.clip(roughness * 1500, 0, 255)), 7)
    return level, np.clip(55 * (level + 4), 0, 255).astype(np.uint8), rough


def _cut(brightness: Array, paint: Mask, witnesses: Mask) -> Mask | None:
    """GrabCut on brightness, nearness to paint and texture: the tent is black, and a plate's studs make it rough."""
    _, scaled, rough = cut_features(brightness)
    from_paint = cv2.distanceTransform((~paint).view(np.uint8), cv2.DIST_L2, 3) / paint.shape[1]
    near_paint = from_paint < 0.02
    labels = np.where(near_paint & (brightness > _TENT_SHARE), cv2.GC_PR_FGD, cv2.GC_PR_BGD).astype(np.uint8)
    labels[witnesses | _opened(brightness < _TENT_SHARE / 2, 9)] = cv2.GC_BGD
    labels[paint] = cv2.GC_FGD
    if np.count_nonzero((labels == cv2.GC_BGD) | (labels == cv2.GC_PR_BGD)) < 10:
        return None
    cv2.setRNGSeed(0)
    cv2.grabCut(
        cv2.merge([scaled, np.uint8(np.clip(600 * from_paint, 0, 255)), rough]),
        labels,
        None,
        None,
        None,
        3,
        cv2.GC_INIT_WITH_MASK,
    )
    _, parts = cv2.connectedComponents(labels & 1)
    found = np.isin(parts, np.unique(parts[paint]))
    found |= _small_parts(~found, _SHADOW_SHARE)
    # An unpainted top stands against the tent, whereas what is left of the plate is large.
    tops = _small_parts(_opened((brightness > 2 * _TENT_SHARE) & ~found, 2), _TOP_SHARE)
    _, parts = cv2.connectedComponents(
        (found | (tops & ~_near_plate(tops, brightness, found))).view(np.uint8)
    )
    return np.isin(parts, np.unique(parts[paint]))


def _near_plate(pieces: Mask, brightness: Array, found: Mask) -> Mask:
    """The pieces that border on little black tent, as a patch of plate between two objects does."""
    count, labels = cv2.connectedComponents(pieces.view(np.uint8))
    around = cv2.dilate(labels.astype(np.float32), np.ones((5, 5), np.uint8)).astype(int) * ~pieces
    tent = ~found & (brightness < 2 * _TENT_SHARE)
    in_tent, in_all = (np.bincount(around[where], minlength=count) for where in (tent, ~pieces))
    return np.asarray((in_tent < 0.35 * in_all)[labels])


def _small_parts(mask: Mask, share: float) -> Mask:
    _, parts, sizes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return np.asarray(mask & (sizes[parts, cv2.CC_STAT_AREA] < share * mask.size))


def _opened(mask: Mask, side: int) -> Mask:
    return np.asarray(
        cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((side, side), np.uint8)).view(bool)
    )

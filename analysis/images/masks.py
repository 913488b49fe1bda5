"""Masks as people draw them: in white or in colours, as labels, in the alpha channel, feathered, as JPEG."""

from pathlib import Path

import cv2
import numpy as np

from analysis.arrays import Array, Mask
from analysis.errors import InputError
from analysis.images.read import read_picture

_FAINT = 1 / 6
"""Of the brightest level: the foot of a feathered edge, or JPEG's ringing."""
_SOFT_LEVELS = 3
"""A soft edge has many levels in its upper half. Small labels beside one of 255 have not."""
_TWO_TONED_SHARE = 0.95


def read_mask(path: Path) -> Mask:
    """True where the image is neither black nor transparent. A soft edge is cut at half its height."""
    picture = read_picture(path, working_bytes=12)
    level = _brightest(picture.codes)
    if picture.alpha is None or picture.alpha.min() == picture.alpha.max() > 0:
        return _marked(level)
    opaque = _marked(_brightest(picture.alpha))
    if opaque.all() or _two_toned(level[opaque]):
        return opaque & _marked(np.where(opaque, level, 0))
    return opaque


def read_drawn_mask(path: Path) -> Mask:
    """A mask that a person gave, and which therefore must mark something."""
    mask = read_mask(path)
    if not mask.any():
        raise InputError(
            f"The mask {path} is empty: it is black everywhere, or transparent.", "Mark what counts in white."
        )
    return mask


def _brightest(values: Array) -> Array:
    level = (
        values if values.ndim == 2 else np.maximum(np.maximum(values[..., 0], values[..., 1]), values[..., 2])
    )
    if level.dtype not in (np.uint8, np.uint16):
        level = np.nan_to_num(np.maximum(level, 0).astype(np.float32))
    return np.ascontiguousarray(level)


def _two_toned(levels: Array) -> bool:
    """Whether the opaque part is itself a mask, white on black, rather than a cut-out picture or a fill."""
    top = levels.max(initial=0)
    dark, bright = levels < _FAINT * top, levels > (1 - _FAINT) * top
    return bool(dark.any() and np.mean(dark | bright) > _TWO_TONED_SHARE)


def _marked(level: Array) -> Mask:
    top, marked = level.max(), level > 0
    bright = level > top / 2
    if np.array_equal(marked, bright):
        return np.asarray(marked)
    rim = level[marked & ~bright & _near(~marked, 3)]
    foot = np.quantile(rim, 0.9) if rim.size else level.min() if marked.all() else top
    if foot <= _FAINT * top and len(np.unique(level[bright])) >= _SOFT_LEVELS:
        return np.asarray(bright)
    # The edges are abrupt. A low value is then a label if it fills an area anywhere, and otherwise coverage.
    square = np.ones((3, 3), np.uint8)
    label = np.isin(
        level, np.unique(level[marked & (cv2.morphologyEx(level, cv2.MORPH_GRADIENT, square) == 0)])
    )
    partly_covered = _near(~marked, 5) & (level <= cv2.dilate(level, square, iterations=2) / 2)
    return np.asarray(marked & (label | ~(partly_covered | (_near(~marked, 5) & (level < top / 50)))))


def _near(mask: Mask, side: int) -> Mask:
    return np.asarray(cv2.dilate(mask.view(np.uint8), np.ones((side, side), np.uint8)).view(bool))

"""The reduced images on which light is measured and compared."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from analysis.arrays import Array, Image, Mask
from analysis.options import Patch
from analysis.shots import Shot

VIEW_COLUMNS = 320
LIT_SHARE = 0.08
"""Of the bright level; darker pixels say more about noise and stray light than about the lamps."""


@dataclass(frozen=True)
class View:
    shot: Shot
    image: Image
    unclipped: Mask

    @classmethod
    def of(cls, shot: Shot, columns: int = VIEW_COLUMNS) -> "View":
        image = shot.binned(columns)
        step = shot.record.shape[1] // image.shape[1] // 2 * 2
        shape = image.shape[:2]
        unclipped = ~untrusted_bins(shot, step, shape) if shot.record.clipped_share else np.ones(shape, bool)
        return cls(shot, image, unclipped)

    def showing(self, image: Image) -> "View":
        return replace(self, image=image)

    @property
    def scale(self) -> float:
        """Its width over the frames'."""
        return float(self.image.shape[1] / self.shot.record.shape[1])

    @cached_property
    def brightness(self) -> Array:
        return brightness(self.image)

    @cached_property
    def bright_level(self) -> float:
        return max(float(np.percentile(self.brightness[::2, ::2], 99.5)), 1e-9)

    @cached_property
    def lit(self) -> Mask:
        return np.asarray(self.unclipped & (self.brightness > LIT_SHARE * self.bright_level))

    def variance(self, signal: Array) -> Array:
        """Of one pixel of `image` in its sparsest channel."""
        record = self.shot.record
        cells = int(record.shape[1] // self.image.shape[1] // 2) ** 2
        return record.noise.variance(signal) / (record.frames * cells)


Views = dict[str, View]
"""One pass, by condition."""


def untrusted_bins(shot: Shot, step: int, shape: tuple[int, ...]) -> Mask:
    """The bins of `step` pixels that hold a clipped or hot sample. The last ones take in what is left over."""
    rows, columns = np.divmod(np.flatnonzero(shot.untrusted_samples()), shot.record.shape[1])
    bins = np.zeros(shape, bool)
    bins[np.minimum(rows // step, shape[0] - 1), np.minimum(columns // step, shape[1] - 1)] = True
    return bins


def sum_of_brightness(views: Iterable[View]) -> Array:
    """Each over its own bright level."""
    return np.asarray(sum(view.brightness / np.float32(view.bright_level) for view in views))


def brightness(image: Array) -> Array:
    return np.asarray(cv2.transform(image, np.full((1, 3), 1 / 3)))


def strongest(image: Array) -> Array:
    """The largest of three channels; many times quicker than a reduction along the last axis."""
    return np.asarray(np.maximum(np.maximum(image[..., 0], image[..., 1]), image[..., 2]))


def slope(image: Array) -> Array:
    """Per pixel. OpenCV's own `magnitude` rounds differently from one buffer to the next."""
    across, down = (cv2.Sobel(image, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
    return np.asarray(np.sqrt(across * across + down * down))


def patch_mask(patches: tuple[Patch, ...], shape: tuple[int, ...]) -> Mask:
    mask = np.zeros(shape[:2], bool)
    rows, columns = mask.shape
    for left, top, right, bottom in patches:
        mask[round(top * rows) : round(bottom * rows), round(left * columns) : round(right * columns)] = True
    return mask


def share_of(part: Mask, whole: Mask) -> float:
    """One area over another."""
    return int(np.count_nonzero(part)) / max(int(np.count_nonzero(whole)), 1)


def block_means(values: Array, side: int) -> Array:
    rows, columns = (max(1, length // side) for length in values.shape[:2])
    whole = values[: rows * side, : columns * side]
    return np.asarray(
        cv2.resize(whole.astype(np.float32, copy=False), (columns, rows), interpolation=cv2.INTER_AREA)
    )


def grown(mask: Mask, reach: int) -> Mask:
    """By this many pixels; a negative reach shrinks it."""
    square = np.ones((2 * abs(reach) + 1,) * 2, np.uint8)
    marks = np.ascontiguousarray(mask).view(np.uint8)
    return np.asarray((cv2.dilate if reach > 0 else cv2.erode)(marks, square).view(bool))


def spread_evenly(area: Mask, count: int) -> Array:
    """The flat indices of about this many of the area's pixels."""
    places = np.flatnonzero(area)
    return places[:: max(1, len(places) // count)]

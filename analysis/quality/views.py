"""The reduced images on which the photometric checks work."""

from dataclasses import dataclass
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
    def of(cls, shot: Shot) -> "View":
        image = shot.binned(VIEW_COLUMNS)
        step = shot.record.shape[1] // image.shape[1] // 2 * 2
        height, width = image.shape[:2]
        unclipped = np.ones((height, width), bool)
        if shot.record.clipped_share:
            rows, columns = np.divmod(np.flatnonzero(shot.untrusted_samples()), shot.record.shape[1])
            unclipped[np.minimum(rows // step, height - 1), np.minimum(columns // step, width - 1)] = False
        return cls(shot, image, unclipped)

    @cached_property
    def brightness(self) -> Array:
        return np.asarray(cv2.transform(self.image, np.full((1, 3), 1 / 3)))

    @cached_property
    def bright_level(self) -> float:
        return float(np.percentile(self.brightness[::2, ::2], 99.5))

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


def patch_mask(patches: tuple[Patch, ...], shape: tuple[int, ...]) -> Mask:
    mask = np.zeros(shape[:2], bool)
    rows, columns = mask.shape
    for left, top, right, bottom in patches:
        mask[round(top * rows) : round(bottom * rows), round(left * columns) : round(right * columns)] = True
    return mask


def block_means(values: Array, side: int) -> Array:
    rows, columns = (max(1, length // side) for length in values.shape[:2])
    whole = values[: rows * side, : columns * side]
    return np.asarray(
        cv2.resize(whole.astype(np.float32, copy=False), (columns, rows), interpolation=cv2.INTER_AREA)
    )

"""What the network sees of an image, in training and in use."""

import cv2
import numpy as np

from analysis.arrays import Array, Image, Mask
from analysis.decompose.chroma import AXES

BLACK = 0.005
"""Below this share of the image's mean, neither brightness nor colour can be measured."""

MASK = 3
"""The plane that holds the mask. Log brightness is plane 0."""

_STEP_GAINS = np.array([15, 40, 40], np.float32)[:, None, None]


def features(image: Image, mask: Mask) -> Array:
    """(10, rows, columns), from an image whose mean is near 1. All are 0 outside the mask.

    Log brightness, two log chromas, the mask, and then the first three's compressed steps across and down.
    """
    brightness = cv2.transform(image, np.full((1, 3), 1 / 3)).reshape(mask.shape) + np.float32(BLACK)
    logs = cv2.log(image + (np.float32(0.02) * brightness + np.float32(2 * BLACK))[..., None])
    planes = np.stack([np.log(brightness), *np.moveaxis(logs @ AXES.T, 2, 0)]) * mask
    compressed = [np.sign(each) * np.log1p(np.abs(each) * _STEP_GAINS) for each in steps(planes, mask)]
    return np.concatenate([planes, mask[None], *compressed], dtype=np.float32)


def steps(planes: Array, mask: Mask) -> Array:
    """(2, ..., rows, columns): the change to the next pixel across and down, or 0 where either is masked."""
    out = np.zeros((2, *planes.shape), np.float32)
    out[0, ..., :-1] = np.diff(planes, axis=-1) * (mask[:, 1:] & mask[:, :-1])
    out[1, ..., :-1, :] = np.diff(planes, axis=-2) * (mask[1:] & mask[:-1])
    return out

"""Which frames of a burst do not belong in its mean."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Array
from analysis.raw.noise import NoiseModel, median

_LARGEST_DEVIATION = 0.04
_LARGEST_FLICKER = 0.2
"""A frame that is brighter or darker all over, by up to this share, changes only the mean's level."""
_NOISE_SIGMAS = 6
_HARMLESS_SHAKE_PX = 1.0
_MOST_BY_SHAKE = 0.06
"""Of a block's light."""
_STRAY_SHARE = 0.003
"""Of the samples: about what the edges of one moved object cover."""
_GLINT_BLOCKS = 2
"""A glint twinkles with the least shake, so this many blocks of about a thousand refuse no burst."""
_UNUSUAL = 4
"""A frame that shakes or scatters this many times as much as most do adds more error than it takes out noise."""


@dataclass(frozen=True)
class Agreement:
    odd: tuple[int, ...]
    """The frames that differ from a majority."""
    deviation: float
    """How far the others stray from the most typical one, beyond noise and shake: much only without a majority."""


def without_shake(samples: Array, slopes: Array) -> tuple[Array, Array]:
    """From (frames, pixels) values and the (2, pixels) slopes of their mean: the values as if nothing had moved or
    flickered, and each frame's distance in pixels from the middle of the burst."""
    middle = median(samples.T)
    terms = np.vstack([middle, slopes]).astype(np.float64)
    normal = terms @ terms.T
    fits = np.linalg.solve(normal + (1e-6 * normal[0, 0] + 1e-20) * np.eye(3), terms @ (samples - middle).T)
    return samples - (fits.T @ terms).astype(np.float32), np.hypot(*fits[1:])


def agreement(
    thumbnails: Array, block_px: int, steadied: Array, slopes: Array, shake_px: Array, noise: NoiseModel
) -> Agreement:
    """`thumbnails` are (frames, rows, columns, 3) block means; `steadied` and `shake_px` come from `without_shake`."""
    count = len(thumbnails)
    cells = (block_px // 2) ** 2
    usual = np.median(thumbnails, axis=0)
    reach = min(float(np.median(shake_px) * _UNUSUAL + _HARMLESS_SHAKE_PX / 4) / block_px, _MOST_BY_SHAKE)
    to_middle = _deviations(thumbnails, usual, reach, noise.of_mean(cells))[:, 0]
    # The median of a split burst is like none of its frames.
    deviations = _deviations(thumbnails, thumbnails[to_middle.argmin()], reach, noise.of_mean(cells))
    middle = median(steadied.T)
    # Fine detail is steeper than its samples' slopes say, so `without_shake` leaves some of the shake in it.
    unsteady = 4 * shake_px[:, None].clip(max=_HARMLESS_SHAKE_PX / 4) * np.hypot(*slopes)
    strays = np.mean(
        np.abs(steadied - middle) > _NOISE_SIGMAS * noise.variance(middle) ** 0.5 + 0.1 * middle + unsteady,
        axis=1,
    )
    shaken = shake_px > max(_HARMLESS_SHAKE_PX, _UNUSUAL * np.median(shake_px))
    shaken |= strays > _UNUSUAL * np.median(strays) + _STRAY_SHARE
    odd = (deviations[:, 0] > _LARGEST_DEVIATION) | shaken
    if 2 * odd.sum() >= count:
        return Agreement((), float(deviations[:, _GLINT_BLOCKS].max()))
    return Agreement(tuple(np.flatnonzero(odd).tolist()), float(deviations[~odd, _GLINT_BLOCKS].max()))


def _deviations(thumbnails: Array, usual: Array, shake_blocks: float, noise: NoiseModel) -> Array:
    """(frames, blocks): relative differences beyond what flicker, shake and noise explain, largest first."""
    gains = (thumbnails * usual).sum(axis=(1, 2, 3)) / max(float((usual**2).sum()), 1e-20)
    gains = np.where(np.abs(gains - 1) < _LARGEST_FLICKER, gains, 1)[:, None, None, None]
    nearby = cv2.dilate(np.maximum(usual, 0), np.ones((3, 3), np.uint8)).reshape(usual.shape)
    explained = _NOISE_SIGMAS * np.sqrt(2 * noise.variance(usual)) + shake_blocks * nearby
    changes = (thumbnails - gains * usual).astype(np.float32)
    # Shake hands a glint's light from one block to the next, which leaves their sum alone.
    around = np.stack([cv2.boxFilter(change, -1, (3, 3), normalize=False) for change in changes])
    beyond = np.maximum(np.minimum(np.abs(changes), np.abs(around)) - explained, 0)
    relative = (beyond / (np.maximum(usual, 0) + 0.1 * max(float(usual.max()), 1e-6))).max(axis=3)
    return np.sort(relative.reshape(len(thumbnails), -1))[:, ::-1]

"""The glow around a near object: the slice that shows the background sharp also shows that object's blur."""

from collections.abc import Sequence

import cv2
import numpy as np

from analysis.arrays import Array, Plane

REACH_BLOCKS = 2.5
DETAIL_BLOCKS = 0.6
MAX_SPILL = 3.0
"""A blur covers no more of a block than this, times the object's share of the blocks within reach."""


def glow_factors(weights: Array, energy: Array, covered: Array, colours: Sequence[Array]) -> Array:
    """(rows', columns', channels) factors on the blend's light that take the glow out.

    The object's own slice shows the background blurred but clean. So where the blend leans from that slice
    towards the object's colour, it is brought back. Of two sides, the one with the sharp outline is the object.
    """
    blended = np.zeros(colours[0].shape, np.float32)
    for weight, colour in zip(weights, colours, strict=True):
        blended += _each_channel(weight, colour) * _light(colour)
    position = np.tensordot(np.arange(len(weights), dtype=np.float32), weights, 1)
    sharpness = np.einsum("kij,kij->ij", weights, energy)
    brighter, darker = np.zeros_like(blended), np.zeros_like(blended)
    for index, (weight, colour) in enumerate(zip(weights, colours, strict=True)):
        elsewhere = np.clip(np.abs(position - index) - 0.5, 0, 1) * covered[index]
        share = _spread(weight, REACH_BLOCKS)
        outline = _spread(weight * energy[index], REACH_BLOCKS) / (share + 1e-6)
        in_front = np.clip(outline / (_mean(sharpness, elsewhere, REACH_BLOCKS) + 1e-12) - 1, 0, 1)
        clean = _light(colour)
        most = (
            _spread(_each_channel(weight, clean) * blended, REACH_BLOCKS)
            - _each_channel(share, clean) * clean
        )
        most *= MAX_SPILL
        counted = _each_channel(elsewhere * in_front, clean)
        lean = _mean(blended - clean, elsewhere, DETAIL_BLOCKS)
        np.maximum(brighter, np.minimum(lean, most) * counted, out=brighter)
        np.minimum(darker, np.maximum(lean, most) * counted, out=darker)
    return np.asarray(np.clip(1 - (brighter + darker) / (blended + 1e-4), 0.25, 2))


def _light(colour: Array) -> Array:
    return np.asarray(np.square(colour, dtype=np.float32))


def _each_channel(plane: Array, like: Array) -> Array:
    """Several times quicker than broadcasting over a last axis of 3."""
    return plane if like.ndim == 2 else np.asarray(cv2.merge([plane] * like.shape[2])).reshape(like.shape)


def _spread(values: Array, sigma: float) -> Array:
    side = 2 * round(3 * sigma) + 1
    return np.asarray(cv2.GaussianBlur(values, (side, side), sigma)).reshape(values.shape)


def _mean(values: Array, weight: Plane, sigma: float) -> Array:
    total = _each_channel(_spread(weight, sigma) + 1e-3, values)
    return np.asarray(_spread(_each_channel(weight, values) * values, sigma) / total)

"""The all-in-focus image, from slices and their probabilities."""

import cv2
import numpy as np

from analysis.arrays import Array
from analysis.focus.stack import Stack
from analysis.progress import Progress

POWER = 3
MIN_WEIGHT = 0.02
TILE_BLOCKS = 16


def blend_weights(probabilities: Array) -> Array:
    """(K, rows', columns') weights that sum to 1. The probabilities themselves would blur."""
    weights = (probabilities / probabilities.max(axis=0)) ** POWER
    weights[weights < MIN_WEIGHT] = 0
    weights /= weights.sum(axis=0)
    return np.asarray(weights)


def blend(
    stack: Stack, weights: Array, motions: Array, block: int, progress: Progress
) -> tuple[Array, np.dtype]:
    """The weighted sum of the aligned slices, and their type. Only the tiles that count are touched."""
    for index in range(len(stack)):
        progress("Blending", index, len(stack))
        pixels = stack.read(index)
        if index == 0:
            total, dtype = np.zeros(pixels.shape, np.float32), pixels.dtype
        _add_slice(total, pixels, weights[index], motions[index], block)
        del pixels
    return total, dtype


def finished(total: Array, factors: Array, block: int, dtype: np.dtype) -> Array:
    """The sum times a factor for each block and channel, in the slices' type. Bands stay in the cache."""
    result = total if dtype.kind == "f" else np.empty(total.shape, dtype)
    padded = np.pad(factors, ((1, 1), (1, 1), (0, 0)), mode="edge")
    for row in range(0, len(factors), TILE_BLOCKS):
        rows = np.s_[row * block : (row + TILE_BLOCKS) * block]
        band = total[rows]
        band *= _enlarged(padded[row : row + TILE_BLOCKS + 2], block, band.shape)
        if dtype.kind != "f":
            limits = np.iinfo(dtype)
            result[rows] = np.rint(np.clip(band, limits.min, limits.max, out=band), out=band)
    return result


def _enlarged(padded: Array, block: int, shape: tuple[int, ...]) -> Array:
    """Values on blocks, with one block of margin, interpolated to pixels."""
    return np.asarray(
        cv2.resize(padded, None, fx=block, fy=block)[block : block + shape[0], block : block + shape[1]]
    )


def _add_slice(total: Array, pixels: Array, weights: Array, motion: Array, block: int) -> None:
    padded = np.pad(weights, 1, mode="edge")
    side = TILE_BLOCKS * block
    for row in range(0, len(weights), TILE_BLOCKS):
        band = padded[row : row + TILE_BLOCKS + 2]
        used = np.convolve(band.any(axis=0), np.ones(3), "valid") > 0
        for start, stop in np.flatnonzero(np.diff(used, prepend=False, append=False)).reshape(-1, 2):
            top, left = row * block, start * block
            target = total[top : top + side, left : stop * block]
            height, width = target.shape[:2]
            weight = _enlarged(band[:, start : stop + 2], block, target.shape)
            weight = cv2.cvtColor(weight, cv2.COLOR_GRAY2RGB) if total.ndim == 3 else weight
            weight *= _aligned_tile(pixels, motion, top, left, height, width)
            target += weight


def _aligned_tile(pixels: Array, motion: Array, top: int, left: int, height: int, width: int) -> Array:
    if np.array_equal(motion, np.eye(3)):
        return np.asarray(pixels[top : top + height, left : left + width], np.float32)
    to_slice = motion[:2] @ np.array([[1, 0, left], [0, 1, top], [0, 0, 1]])
    corners = to_slice @ np.array([[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]])
    size = np.array(pixels.shape[1::-1])
    x0, y0 = np.clip(corners.min(axis=1) - 4, 0, size - 1).astype(int)
    x1, y1 = np.clip(corners.max(axis=1) + 5, 1, size).astype(int)
    to_slice[:, 2] -= (x0, y0)
    source = np.asarray(pixels[y0:y1, x0:x1], np.float32)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    tile = cv2.warpAffine(source, to_slice, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(np.maximum(tile, source.min(), out=tile))  # cubic ringing must not go below black

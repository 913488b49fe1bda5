"""Linear operations on Bayer mosaics. Linearity keeps a condition the sum of its lights."""

from collections.abc import Iterator

import cv2
import numpy as np

from analysis.arrays import Array, Image, Mask, Plane

Pattern = tuple[int, int, int, int]
"""The channel (0 red, 1 green, 2 blue) of the top-left 2x2 samples, row by row."""

SITES = tuple(np.s_[row::2, column::2] for row in (0, 1) for column in (0, 1))
BAND_ROWS = 64
_SQUARE = np.array([[1, 2, 1], [2, 4, 2], [1, 2, 1]], np.float32) / 4
_CROSS = np.array([[0, 1, 0], [1, 4, 1], [0, 1, 0]], np.float32) / 4
_KERNELS = (_SQUARE, _CROSS, _SQUARE)


def demosaic(mosaic: Plane, pattern: Pattern) -> Image:
    """Bilinear interpolation."""
    image = np.empty((*mosaic.shape, 3), np.float32)
    for number, band in enumerate(demosaiced_bands(mosaic, pattern)):
        image[number * BAND_ROWS :][:BAND_ROWS] = band
    return image


def demosaiced_bands(mosaic: Plane, pattern: Pattern) -> Iterator[Image]:
    """`demosaic`, a few rows at a time, whose temporaries stay in the cache."""
    for top in range(0, len(mosaic), BAND_ROWS):
        start = max(top - 2, 0)
        sparse = _sparse_channels(mosaic[start : top + BAND_ROWS + 2], pattern)
        planes = [cv2.filter2D(plane, -1, _KERNELS[channel]) for channel, plane in sparse]
        yield cv2.merge(planes)[top - start :][:BAND_ROWS]


def spread_mask(flagged: Mask, pattern: Pattern) -> Mask:
    """(rows, columns, 3): the demosaiced values that draw on a flagged sample."""
    planes = [
        cv2.dilate(sparse, (_KERNELS[channel] > 0).view(np.uint8))
        for channel, sparse in _sparse_channels(flagged.view(np.uint8), pattern)
    ]
    return np.asarray(cv2.merge(planes).view(bool))


def binned(mosaic: Array, pattern: Pattern, width: int) -> Image:
    """RGB of at most `width` columns, each pixel the mean of a whole number of 2x2 cells."""
    step = 2 * -(-mosaic.shape[1] // (2 * width))
    rows, columns = max(mosaic.shape[0] // step, 1), mosaic.shape[1] // step
    image = np.zeros((rows, columns, 3), np.float32)
    # Whole numbers are summed down each block first: quick, and not rounded as OpenCV's means of them are.
    blocks = mosaic[: rows * step, : columns * step].reshape(rows, -1, 2 * columns * step)
    sums = blocks.sum(axis=1, dtype=np.uint32 if mosaic.dtype.kind == "u" else np.float32)
    pairs = (sums.astype(np.float32) / np.float32(blocks.shape[1])).reshape(2 * rows, -1, 2)
    means = cv2.resize(pairs, (columns, 2 * rows), interpolation=cv2.INTER_AREA)
    for site, channel in enumerate(pattern):
        image[..., channel] += means[site // 2 :: 2, :, site % 2] * np.float32(0.5 if channel == 1 else 1)
    return image


def turned(array: Array, flip: int) -> Array:
    """Apply LibRaw's orientation code."""
    array = array[:: -1 if flip & 2 else 1, :: -1 if flip & 1 else 1]
    return np.ascontiguousarray(array.swapaxes(0, 1) if flip & 4 else array)


def turned_pattern(pattern: Pattern, shape: tuple[int, ...], flip: int) -> Pattern:
    same_parity = np.tile(np.reshape(pattern, (2, 2)), (2, 2))[: 2 + shape[0] % 2, : 2 + shape[1] % 2]
    first, second, third, fourth = turned(same_parity, flip)[:2, :2].ravel().tolist()
    return first, second, third, fourth


def _sparse_channels(mosaic: Array, pattern: Pattern) -> Iterator[tuple[int, Array]]:
    for channel in range(3):
        sparse = np.zeros_like(mosaic)
        for site, colour in zip(SITES, pattern, strict=True):
            if colour == channel:
                sparse[site] = mosaic[site]
        yield channel, sparse

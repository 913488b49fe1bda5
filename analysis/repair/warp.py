"""Moving an image by a `Motion`, with an interpolator that keeps its sharpness."""

import base64
from functools import lru_cache, reduce

import cv2
import numba
import numpy as np

from analysis.arrays import Array, Mask, Plane
from analysis.repair.records import STILL, Motion, Move

_NEGLIGIBLE_PX = 0.004
_NEGLIGIBLE_PX2 = 0.02
_BLUR_STEP_PX2 = 0.4
_FAINTEST_SHARE = 0.1
_PHASES = 256
_DISTANCES = np.arange(-2, 4) - np.arange(_PHASES + 1)[:, None] / _PHASES
_LANCZOS = np.sinc(_DISTANCES) * np.sinc(_DISTANCES / 3)
_LANCZOS /= _LANCZOS.sum(axis=1, keepdims=True)
# Lanczos moves a smooth slope up to 0.015 px too little; this takes that out.
_LANCZOS[:, 2:4] += (_LANCZOS * _DISTANCES).sum(axis=1, keepdims=True) * [1, -1]
TAPS = _LANCZOS.astype(np.float32)
"""For each fraction of a pixel, the weights of the samples from two before to three after."""


def encoded_layers(labels: Array) -> str:
    return base64.b64encode(cv2.imencode(".png", labels)[1]).decode()


@lru_cache(maxsize=4)
def layers_of(encoded: str) -> Array:
    if not encoded:
        return np.zeros((1, 1), np.uint8)
    return np.asarray(cv2.imdecode(np.frombuffer(base64.b64decode(encoded), np.uint8), cv2.IMREAD_GRAYSCALE))


def coordinates(points: Array, shape: tuple[int, ...]) -> Array:
    """(n, 3): what a move's terms are multiplied by at these (x, y) pixels."""
    centred = (points - (np.array(shape[1::-1]) - 1) / 2) / (shape[1] / 2)
    return np.column_stack([np.ones(len(points)), centred])


def farthest_px(move: Move | Array, shape: tuple[int, ...]) -> float:
    """The largest displacement, which is at a corner."""
    corners = np.array([(x, y) for x in (0, shape[1]) for y in (0, shape[0])])
    return float(np.linalg.norm(coordinates(corners, shape) @ np.reshape(move, (2, 3)).T, axis=1).max())


def forward(image: Array, motion: Motion, scale: float = 1.0) -> Array:
    """A plane or an image as the motion's second shot shows it. `scale` is its width over the frames'."""
    return _moved(_blurred(image, np.array(motion.blur_px2) * scale**2), motion, -scale, ())


def backward(image: Array, motion: Motion, scale: float = 1.0, by_channel: tuple[Move, ...] = ()) -> Array:
    """Back to the first shot's geometry, each channel by a further move of its own."""
    blur = np.clip(motion.blur_px2, -np.inf, _BLUR_STEP_PX2)  # undoing more would raise the noise
    return _blurred(_moved(image, motion, scale, by_channel), -blur * scale**2)


def moved_mask(mask: Mask, motion: Motion, scale: float) -> Mask:
    """The pixels that draw on a marked one once the image is moved `backward`."""
    if (
        not mask.any()
        or max(farthest_px(move, mask.shape) for move in motion.moves) * scale < _FAINTEST_SHARE
    ):
        return mask
    return np.asarray(_moved(mask.astype(np.float32), motion, scale, ()) > _FAINTEST_SHARE)


def outside(motion: Motion, shape: tuple[int, int]) -> Mask:
    """The border that the motion's second shot does not show."""
    corners = np.array([(x, y) for x in (0, shape[1]) for y in (0, shape[0])])
    shifts = np.rint(coordinates(corners, shape) @ np.reshape(motion.moves[0], (2, 3)).T).astype(int)
    (left, top), (right, bottom) = np.maximum(-shifts.min(axis=0), 0), np.maximum(shifts.max(axis=0), 0)
    border = np.ones(shape, bool)
    border[top : shape[0] - bottom, left : shape[1] - right] = False
    return border


def _blurred(image: Array, variances: Array) -> Array:
    """Across and down. A negative variance sharpens."""
    if np.abs(variances).max() < _NEGLIGIBLE_PX2:
        return image
    steps = int(np.ceil(np.abs(variances).max() / _BLUR_STEP_PX2))
    across, down = (
        reduce(np.convolve, [np.array([share / 2, 1 - share, share / 2])] * steps)
        for share in variances / steps
    )
    return np.asarray(cv2.sepFilter2D(image, -1, across, down))


def _moved(image: Array, motion: Motion, factor: float, by_channel: tuple[Move, ...]) -> Array:
    planes = list(cv2.split(image))
    for channel, plane in enumerate(planes):
        moves = factor * (np.array(motion.moves) + (by_channel[channel] if by_channel else STILL))
        if np.abs(moves).max() > _NEGLIGIBLE_PX:
            planes[channel] = _resampled(plane, moves.astype(np.float32), layers_of(motion.layers), TAPS)
    return np.asarray(cv2.merge(planes))


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _resampled(plane: Plane, moves: Array, labels: Array, taps: Array) -> Plane:
    """Samples at x plus the move. Rows, then columns, in runs over which the weights stay the same."""
    rows, columns = plane.shape
    out = np.empty_like(plane)
    run = 16 if labels.size == 1 else max(1, columns // labels.shape[1])
    line = np.empty(run + 5, np.float32)
    unit, phases = np.float32(2 / columns), len(taps) - 1
    for row in range(rows):
        v = (row - (rows - 1) / 2) * unit
        for start in range(0, columns, run):
            count = min(run, columns - start)
            middle = start + count // 2
            u = (middle - columns / 2) * unit
            layer = labels[row * labels.shape[0] // rows, middle * labels.shape[1] // columns]
            dx = moves[layer, 0] + moves[layer, 1] * u + moves[layer, 2] * v
            dy = moves[layer, 3] + moves[layer, 4] * u + moves[layer, 5] * v
            whole_x, whole_y = int(np.floor(dx)), int(np.floor(dy))
            across, down = int((dx - whole_x) * phases + 0.5), int((dy - whole_y) * phases + 0.5)
            left, top = start + whole_x - 2, row + whole_y - 2
            inside = left >= 0 and left + count + 5 <= columns
            line[:] = 0
            for tap in range(6):
                source, weight = plane[min(max(top + tap, 0), rows - 1)], taps[down, tap]
                if inside:
                    for i in range(count + 5):
                        line[i] += weight * source[np.uint32(left + i)]
                else:
                    for i in range(count + 5):
                        line[i] += weight * source[min(max(left + i, 0), columns - 1)]
            w = taps[across]
            for i in range(count):
                total = w[0] * line[i] + w[1] * line[i + 1] + w[2] * line[i + 2]
                out[row, np.uint32(start + i)] = (
                    total + w[3] * line[i + 3] + w[4] * line[i + 4] + w[5] * line[i + 5]
                )
    return out

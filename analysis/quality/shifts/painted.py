"""Shifts of edges that are painted all over, or that moved far enough to pass for paint.

Even paint changes an edge's contrast but not its shape. A tile counts only if one shift explains all three
channels almost wholly, which the boundary of a painted patch does not allow.
"""

import cv2
import numpy as np

from analysis.arrays import Array, Image
from analysis.quality.shifts.tiles import Region, cut, fit_tiles, regions_at

_UNEXPLAINED = 0.004
_CHANNELS_AGREE = 0.25
_LEAST_MOVED = 5
_SMALLEST_SHIFT_PX = 0.1


def painted_shifts(before: Image, after: Image, corners: Array, size: int) -> list[Region]:
    offsets = np.array(
        [_best_offset(before[..., 1], after[..., 1], y, x, size) for y, x in corners], np.int64
    )
    offsets = offsets.reshape(-1, 2)
    everywhere = np.ones((len(corners), size, size), bool)
    fits = [
        fit_tiles(
            cut(before[..., c], corners, size, 1), cut(after[..., c], corners + offsets, size), everywhere
        )
        for c in range(3)
    ]
    gains = np.array([np.where(fit.gain == 0, 1, fit.gain) for fit in fits])
    shifts = np.array([fit.shift for fit in fits]) / gains[..., None] + offsets[:, ::-1]
    shift = shifts.mean(axis=0)
    length = np.hypot(*shift.T)
    explained = np.all([fit.residual < _UNEXPLAINED * fit.spread for fit in fits], axis=0)
    explained &= np.abs(shifts - shift).max(axis=(0, 2), initial=0) < np.maximum(
        _CHANNELS_AGREE * length, 0.05
    )
    clear = np.all([fit.significant & (fit.by_shift > 3 * fit.residual) for fit in fits], axis=0)
    moved = explained & (length > _SMALLEST_SHIFT_PX) & (clear | offsets.any(axis=1))
    # Paint that stops just short of an outline draws it inwards all round; a shift has one direction.
    heading = shift[moved] / length[moved, None]
    if moved.sum() < _LEAST_MOVED or np.hypot(*heading.mean(axis=0)) < 0.5:
        moved[:] = False
    told = moved | (explained & (length <= _SMALLEST_SHIFT_PX))
    return regions_at(corners[told], size, (shift * moved[:, None])[told])


def _best_offset(before: Array, after: Array, row: int, column: int, size: int) -> tuple[int, int]:
    """The nearest whole (rows, columns) at which the tile fits about as well as anywhere close by."""
    reach = max(size // 2, 6)
    top, left = max(row - reach, 0), max(column - reach, 0)
    window = np.ascontiguousarray(after[top : row + size + reach, left : column + size + reach])
    tile = np.ascontiguousarray(before[row : row + size, column : column + size])
    misfit = 1 - cv2.matchTemplate(window, tile, cv2.TM_CCOEFF_NORMED) ** 2
    offsets = np.argwhere(misfit <= misfit.min() + 0.03) - (row - top, column - left)
    rows, columns = offsets[np.argmin(np.hypot(*offsets.T))]
    return int(rows), int(columns)

"""The matting Laplacian of Levin, Lischinski and Weiss (2008)."""

import numpy as np
from numba import njit

from analysis.arrays import Array, Image
from analysis.decompose.energy.quadratic import Energy
from analysis.sparse.stencil import OFFSETS

EPSILON = 1e-5
_PLANES = np.zeros((3, 5), np.int64)
for _index, (_down, _right) in enumerate(OFFSETS):
    _PLANES[_down, _right + 2] = _index


def matting_term(base: Image) -> Energy:
    """s^T L s: within each 3x3 window, shading is an affine function of colour.

    A window of mean mu and covariance C links p and q by (1 + (B_p - mu)^T (C + eps / 9)^-1 (B_q - mu)) / 9.
    """
    links = np.zeros((len(OFFSETS), *base.shape[:2]), np.float32)
    _add_windows(np.ascontiguousarray(base), EPSILON / 9, links)
    return Energy.of(base.shape[:2], links=links)


@njit(cache=True, nogil=True, fastmath=True)
def _add_windows(base: Image, ridge: float, links: Array) -> None:
    """Gram-Schmidt whitens the window's colours, which spares inverting C."""
    colours = np.empty((3, 12))  # the nine pixels, then the ridge as three more samples
    for top in range(base.shape[0] - 2):
        for left in range(base.shape[1] - 2):
            for channel in range(3):
                mean = 0.0
                for i in range(9):
                    colours[channel, i] = base[top + i // 3, left + i % 3, channel]
                    mean += colours[channel, i] / 9
                for i in range(9):
                    colours[channel, i] -= mean
                for i in range(3):
                    colours[channel, 9 + i] = np.sqrt(9 * ridge) if i == channel else 0.0
                for earlier in range(channel):
                    overlap = 0.0
                    for i in range(12):
                        overlap += colours[channel, i] * colours[earlier, i]
                    for i in range(12):
                        colours[channel, i] -= overlap * colours[earlier, i]
                square = 0.0
                for i in range(12):
                    square += colours[channel, i] ** 2
                for i in range(12):
                    colours[channel, i] /= np.sqrt(square)
            for p in range(8):
                for q in range(p + 1, 9):
                    link = 1 / 9
                    for channel in range(3):
                        link += colours[channel, p] * colours[channel, q]
                    links[_PLANES[q // 3 - p // 3, q % 3 - p % 3 + 2], top + p // 3, left + p % 3] += link

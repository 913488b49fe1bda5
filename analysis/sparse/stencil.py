"""Compiled loops over a symmetric 5x5 stencil.

Every plane has a margin of zeros, so no loop tests for the border. `links[k, r, c]` joins node (r, c) to the
node at `OFFSETS[k]` from it, and stands for the energy link * (x_p - x_q)^2.
"""

import numpy as np
from numba import njit

from analysis.arrays import Array

MARGIN = 2
OFFSETS = ((0, 1), (0, 2), *((down, right) for down in (1, 2) for right in range(-2, 3)))
_DOWN, _RIGHT = np.array(OFFSETS).T.copy()


@njit(cache=True, nogil=True, fastmath=True)
def multiply(links: Array, mass: Array, x: Array) -> Array:
    """A x. Summing differences, not products, keeps constants exactly in the links' null space."""
    out = np.zeros_like(x)
    width = x.shape[1] - 2 * MARGIN
    for row in range(MARGIN, len(x) - MARGIN):
        total, own, weight = out[row, MARGIN:], x[row, MARGIN:], mass[row, MARGIN:]
        for c in range(width):
            total[c] = weight[c] * own[c]
        for k in range(len(links)):
            after, ahead = links[k, row, MARGIN:], x[row + _DOWN[k], MARGIN + _RIGHT[k] :]
            above, left = row - _DOWN[k], MARGIN - _RIGHT[k]
            before, behind = links[k, above, left:], x[above, left:]
            for c in range(width):
                total[c] += after[c] * (own[c] - ahead[c]) + before[c] * (own[c] - behind[c])
    return out


@njit(cache=True, nogil=True, fastmath=True)
def sweep(links: Array, inverse_diagonal: Array, rhs: Array, forward: bool) -> Array:
    """One Gauss-Seidel sweep from zero: the solution for the matrix's lower or upper triangle."""
    x = np.zeros_like(rhs)
    width = x.shape[1] - 2 * MARGIN
    back = 1 if forward else 0  # a link is stored at the first of its two nodes
    for step in range(MARGIN, len(x) - MARGIN):
        row = step if forward else len(x) - 1 - step
        own, given = x[row, MARGIN:], rhs[row, MARGIN:]
        for c in range(width):
            own[c] = given[c]
        for k in range(2, len(links)):
            down, right = (-_DOWN[k], -_RIGHT[k]) if forward else (_DOWN[k], _RIGHT[k])
            weights = links[k, row + back * down, MARGIN + back * right :]
            solved = x[row + down, MARGIN + right :]
            for c in range(width):
                own[c] += weights[c] * solved[c]
        near, far = links[0, row, MARGIN - back :], links[1, row, MARGIN - 2 * back :]
        scale = inverse_diagonal[row, MARGIN:]
        last = second = np.float32(0)
        for i in range(width):
            c = i if forward else width - 1 - i
            last, second = scale[c] * (own[c] + far[c] * second + near[c] * last), last
            own[c] = last
    return x

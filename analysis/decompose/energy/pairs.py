"""Terms on single pixels and on pairs of 8-neighbours. Jeon sums over ordered pairs, so each counts twice.

Pair weights are (4, rows, columns): each pixel's weight to its neighbour at each of `NEIGHBOURS`.
"""

import numpy as np

from analysis.arrays import Array, Image, Plane
from analysis.decompose.energy.quadratic import Energy
from analysis.sparse.grid import pair_slices
from analysis.sparse.stencil import OFFSETS

NEIGHBOURS = ((0, 1), (1, -1), (1, 0), (1, 1))
DARK_SIGMA = 0.8


def magnitude(base: Image) -> Plane:
    return np.asarray(np.sqrt(_dot(base, base)))


def affinity(features: Array, sigma: float) -> Array:
    """Pair weights exp(-(|d_p - d_q|^2 / sigma)^2). At unit length, |d_p - d_q|^2 is 2 (1 - d_p . d_q)."""
    weights = np.zeros((len(NEIGHBOURS), *features.shape[:2]), np.float32)
    for plane, (p, q) in zip(weights, map(pair_slices, NEIGHBOURS), strict=True):
        difference = features[p] - features[q]
        plane[p] = np.exp(-np.minimum((_dot(difference, difference) / sigma) ** 2, 30))
    return weights


def reflectance_term(base: Image, sigma: float) -> Energy:
    """sum w_pq (r_p - r_q)^2, for log reflectance r = log |B| - s: like colours have like reflectance.

    w_pq is the affinity of B / |B|, times 1 + exp(-(|B_p|^2 + |B_q|^2) / sigma_i^2) in favour of dark pairs.
    """
    length = magnitude(base)
    log_length, darkness = np.log(length), np.exp(-((length / DARK_SIGMA) ** 2))
    weights = affinity(base / length[..., None], sigma)
    rhs = np.zeros_like(length)
    for plane, (p, q) in zip(weights, map(pair_slices, NEIGHBOURS), strict=True):
        plane[p] *= 1 + darkness[p] * darkness[q]
        flow = 2 * plane[p] * (log_length[p] - log_length[q])
        rhs[p] += flow
        rhs[q] -= flow
    return Energy(smoothness_term(weights).matrix, rhs)


def smoothness_term(weights: Array) -> Energy:
    """sum w_pq (s_p - s_q)^2."""
    links = np.zeros((len(OFFSETS), *weights.shape[1:]), np.float32)
    links[[OFFSETS.index(offset) for offset in NEIGHBOURS]] = 2 * weights
    return Energy.of(weights.shape[1:], links=links)


def anchor_term(target: Plane) -> Energy:
    """sum (s_p - t_p)^2. The other terms see only differences, and leave the level of shading free."""
    return Energy.of(target.shape, mass=np.ones_like(target), rhs=target)


def _dot(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("ijk,ijk->ij", first, second))

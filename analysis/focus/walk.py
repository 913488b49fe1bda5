"""Which slice is sharp where, by generalized random walks (Shen, Cheng, Shi and Basu, 2011)."""

import cv2
import numpy as np
from scipy import sparse, special

from analysis.arrays import Array, Plane
from analysis.sparse import solve_spd

COLOUR_SIGMA = 0.1
SMOOTHNESS = 1.0
NOISE_MARGIN = 1.0
HALO = ((3, 0.1), (10, 0.03))
MIN_CONFIDENCE = 1e-5
POWER = 8


def focus_probabilities(energy: Array, guide: Array) -> Array:
    """Solve (diag(sum_k y_k) + gamma L) P_k = y_k on the grid of blocks.

    `energy` is the focus measure, (K, rows', columns'), and `guide` the stack's mean colour.
    The result has the shape of `energy`, is not negative and sums to 1 over the slices.
    """
    votes = compatibility(energy) * confidence(energy)
    total = votes.sum(axis=0)
    matrix = sparse.diags_array(total.ravel()) + SMOOTHNESS * _laplacian(guide)
    solved = solve_spd(matrix, votes.reshape(len(votes), -1).T, tolerance=1e-3)
    probabilities = np.maximum(solved.T.reshape(energy.shape), 1e-9, dtype=np.float32)
    return np.asarray(probabilities / probabilities.sum(axis=0))


def compatibility(energy: Array) -> Array:
    votes = special.erf((energy + 1e-20) / (energy.max(axis=0) + 1e-20)) ** POWER
    return np.asarray(votes / votes.sum(axis=0))


def confidence(energy: Array) -> Plane:
    peak = energy.max(axis=0)
    low = np.partition(energy, len(energy) // 4, axis=0)[len(energy) // 4]
    signal = peak - low
    doubt = NOISE_MARGIN * (low + np.percentile(peak, 5)) + 1e-12
    for sigma, share in HALO:
        doubt += share * cv2.GaussianBlur(peak, (0, 0), sigma)
    return np.asarray((signal / (signal + doubt)) ** CP + MIN_CONFIDENCE)


CP = 4


def _laplacian(guide: Array) -> sparse.sparray:
    rows, columns = guide.shape[:2]
    right, down = np.zeros((2, rows, columns))
    right[:, :-1] = np.exp(-np.linalg.norm(np.diff(guide, axis=1), axis=2) / COLOUR_SIGMA) + 1e-4
    down[:-1] = np.exp(-np.linalg.norm(np.diff(guide, axis=0), axis=2) / COLOUR_SIGMA) + 1e-4
    upper = sparse.diags_array([right.ravel()[:-1], down.ravel()[:-columns]], offsets=[1, columns]).tocsr()
    weights = upper + upper.T
    return sparse.diags_array(weights.sum(axis=1)) - weights

"""Which slice is sharp where, by generalized random walks (Shen, Cheng, Shi and Basu, 2011)."""

import math

import cv2
import numpy as np
from scipy import sparse

from analysis.arrays import Array, Plane
from analysis.sparse import solve_spd

COLOUR_SIGMA = 0.1
MIN_LINK = 1e-4
SELECTIVITY = 8
NOISE_DOUBT = 0.5
SPILL_DOUBT = 0.5
SPILL_REACH_BLOCKS = 3
MIN_CONFIDENCE = 1e-5
_SLICES_AT_ONCE = 25
_VOTES = np.array([math.erf(x) ** SELECTIVITY for x in np.linspace(0, 1, 4096)], np.float32)


def focus_probabilities(energy: Array, guide: Array, spill: Plane) -> Array:
    """Solve (diag(sum_k y_k) + L) P_k = y_k on the grid of blocks.

    `energy` is the focus measure, (K, rows', columns'); `guide` and `spill` are the mean and the variance
    of colour over the slices. The result is shaped like `energy`, is positive and sums to 1 over the slices.
    """
    votes = compatibility(energy)
    votes *= confidence(energy, spill)
    matrix = sparse.diags_array(votes.sum(axis=0, dtype=float).ravel()) + _laplacian(guide)
    for start in range(0, len(votes), _SLICES_AT_ONCE):  # in place, since the solver holds several copies
        some = votes[start : start + _SLICES_AT_ONCE]
        some[:] = solve_spd(matrix, some.reshape(len(some), -1).T, tolerance=1e-3).T.reshape(some.shape)
    np.maximum(votes, 1e-7, out=votes)
    votes /= votes.sum(axis=0)
    return votes


def compatibility(energy: Array) -> Array:
    """erf(f_k / max_m f_m)^8, scaled to sum to 1 over the slices.

    The paper divides by each slice's own deviation and multiplies by how common the value is. That
    rewards blurred slices, since sharp detail is rare.
    """
    votes: Array = energy + 1e-20
    votes /= votes.max(axis=0)
    votes[:] = _VOTES[np.rint(votes * (len(_VOTES) - 1)).astype(np.uint16)]
    votes /= votes.sum(axis=0)
    return votes


def confidence(energy: Array, spill: Plane) -> Plane:
    """How far a block's own vote counts. The walk fills in doubtful blocks from their neighbours.

    In a flat area the slice of most contrast is the noisiest, or the one in which a blurred edge from
    nearby passes through. The second kind changes colours around it by far more than its detail explains.
    """
    peak = energy.max(axis=0)
    blurred = np.partition(energy, len(energy) // 4, axis=0)[len(energy) // 4]
    detail = peak - blurred
    spill = cv2.GaussianBlur(spill, (0, 0), SPILL_REACH_BLOCKS)
    doubt = NOISE_DOUBT * (blurred + np.percentile(peak, 5)) + SPILL_DOUBT * spill + 1e-12
    return np.asarray((detail / (detail + doubt)) ** 4 + MIN_CONFIDENCE)


def _laplacian(guide: Array) -> sparse.sparray:
    rows, columns = guide.shape[:2]
    right, down = np.zeros((2, rows, columns))
    for links, axis in ((right[:, :-1], 1), (down[:-1], 0)):
        links[:] = np.exp(-np.linalg.norm(np.diff(guide, axis=axis), axis=2) / COLOUR_SIGMA) + MIN_LINK
    upper = sparse.diags_array([right.ravel()[:-1], down.ravel()[:-columns]], offsets=[1, columns]).tocsr()
    weights = upper + upper.T
    return sparse.diags_array(weights.sum(axis=1)) - weights

"""Locally linear embedding: weights that rebuild a point's feature from others' also rebuild its shading."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import sparse, spatial

from analysis.arrays import Array, Mask, Plane
from analysis.decompose.energy.quadratic import Energy
from analysis.sparse.general import Matrix

NEIGHBOURS = 50
RIDGE = 1e-3


@dataclass(frozen=True)
class Cells:
    """A grid of square cells, each standing for its pixel of least feature variance."""

    shape: tuple[int, ...]
    rows: Array
    columns: Array
    """Where each cell's representative is."""

    samples: Matrix
    """(cells, pixels): each cell's shading, as the mean over its pixels that resemble the representative.

    Constraining the representative alone would leave a visible dimple in every cell.
    """

    def at(self, values: Array) -> Array:
        """The value of a per-pixel array at each representative."""
        return np.asarray(values[self.rows, self.columns])


def local_variance(features: Array) -> Plane:
    """Variance in a 5x5 window, summed over the components."""
    total = np.zeros(features.shape[:2], np.float32)
    for plane in cv2.split(features):
        total += cv2.blur(plane * plane, (5, 5)) - cv2.blur(plane, (5, 5)) ** 2
    return total


def grid_cells(features: Array, mask: Mask, side: int, sigma: float) -> Cells:
    """Cells of `side` pixels that touch the mask. `sigma` is the feature distance that still resembles."""
    height, width = mask.shape
    index = np.arange(mask.size, dtype=np.int32).reshape(mask.shape)
    index = np.pad(np.where(mask, index, -1), ((0, -height % side), (0, -width % side)), constant_values=-1)
    members = index.reshape(len(index) // side, side, -1, side).swapaxes(1, 2).reshape(-1, side * side)
    members = members[(members >= 0).any(axis=1)]
    inside = members >= 0
    variance = np.where(inside, local_variance(features).ravel()[members], np.inf)
    chosen = members[np.arange(len(members)), variance.argmin(axis=1)]
    flat = features.reshape(mask.size, -1)
    offsets = flat.take(members, axis=0) - flat[chosen, None]
    weights = np.exp(-np.minimum(np.einsum("ijk,ijk->ij", offsets, offsets) / sigma**2, 30)) * inside
    weights /= weights.sum(axis=1, keepdims=True)
    starts = np.concatenate([[0], inside.sum(axis=1).cumsum()]).astype(np.int32)
    samples = sparse.csr_array((weights[inside], members[inside], starts), shape=(len(members), mask.size))
    return Cells(mask.shape, chosen // width, chosen % width, samples)


def embedding_term(cells: Cells, chosen: Array, search: Array, rebuild: Array) -> Energy:
    """sum_p (s_p - sum_q a_pq s_q)^2 over the `chosen` cells.

    The neighbours q are the nearest by `search`, and the weights a best rebuild `rebuild`. Both hold one row
    of features per chosen cell.
    """
    count = min(NEIGHBOURS, len(chosen) - 1)
    if count < 1:
        return Energy.of(cells.shape)
    neighbours = _nearest_others(search, count)
    weights = reconstruction_weights(rebuild[neighbours].astype(float) - rebuild[:, None])
    values = np.column_stack([np.ones(len(chosen)), -weights])
    columns = np.column_stack([chosen, chosen[neighbours]]).astype(np.int32)
    starts = np.arange(0, values.size + 1, count + 1, dtype=np.int32)
    rows = sparse.csr_array((values.ravel(), columns.ravel(), starts), shape=(len(chosen), len(cells.rows)))
    return Energy.of(cells.shape, rows=rows, samples=cells.samples)


def reconstruction_weights(offsets: Array) -> Array:
    """Solve (Z Z^T + ridge trace I) a = 1 and scale a to sum to 1, for each (neighbours, features) Z.

    By Woodbury's identity, which needs only a solve of the features' size.
    """
    gram = offsets.swapaxes(1, 2) @ offsets
    ridge = RIDGE * np.trace(gram, axis1=1, axis2=2) + 1e-12
    gram += ridge[:, None, None] * np.eye(gram.shape[1])
    weights = 1 - (offsets @ np.linalg.solve(gram, offsets.sum(axis=1)[..., None]))[..., 0]
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _nearest_others(points: Array, count: int) -> Array:
    found = spatial.KDTree(points).query(points, count + 1)[1]
    own = found == np.arange(len(points))[:, None]
    own[:, -1] |= ~own.any(axis=1)  # among equal points, a point may not find itself
    return np.asarray(found[~own].reshape(len(points), count))

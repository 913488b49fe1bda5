"""Geometric multigrid for a `GridMatrix`: bilinear interpolation, Galerkin coarse grids, Gauss-Seidel."""

from collections import Counter, defaultdict
from functools import cache
from itertools import combinations, product

import numpy as np
from scipy import linalg, sparse

from analysis.arrays import Array, Plane
from analysis.sparse import stencil
from analysis.sparse.general import Matrix
from analysis.sparse.grid import GridMatrix, pair_slices
from analysis.sparse.iteration import conjugate_gradients
from analysis.sparse.stencil import MARGIN, OFFSETS

DIRECT_NODES = 200
OVER_RELAXATION = 1.3
_INNER = np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]
_PARITIES = tuple(product(range(2), repeat=2))


def solve_grid(matrix: GridMatrix, rhs: Plane, *, tolerance: float = 1e-4) -> Plane:
    """Conjugate gradients with one V-cycle per step. Raises `ConvergenceError` if they fail."""
    mass = _padded(matrix.mass)
    columns = np.arange(mass.size, dtype=np.int32).reshape(mass.shape)[_INNER].ravel()
    given = sparse.csr_array(matrix.samples, dtype=np.float32)
    samples = sparse.csr_array(
        (given.data, columns[given.indices], given.indptr), (given.shape[0], mass.size)
    )
    level = _Level(_padded(matrix.links), mass, matrix.rows.astype(np.float32), samples)
    solution = conjugate_gradients(level.multiply, _padded(rhs), level.cycle, tolerance=tolerance)
    return np.ascontiguousarray(solution[_INNER])


class _Level:
    """One grid, with the coarser ones below it. Every plane has the stencil's margin."""

    def __init__(self, links: Array, mass: Plane, rows: Matrix, samples: Matrix) -> None:
        self.links, self.mass, self.rows, self.samples = links, mass, rows, samples
        self.inverse = None
        if (nodes := mass[_INNER].size) <= DIRECT_NODES:
            coupling = rows @ samples.toarray().reshape(-1, *mass.shape)[:, *_INNER].reshape(-1, nodes)
            near = GridMatrix(links[:, *_INNER], mass[_INNER], rows, samples).assembled()
            self.inverse = linalg.pinvh(near.toarray() + coupling.T @ coupling.astype(float), rtol=1e-10)
            return
        # The sweeps see the long-range rows only through a diagonal that bounds them.
        diagonal = mass + (samples.T @ (abs(rows).T @ (abs(rows) @ samples.sum(axis=1)))).reshape(mass.shape)
        for plane, (p, q) in zip(links, map(pair_slices, OFFSETS), strict=True):
            diagonal[p] += plane[p]
            diagonal[q] += plane[p]
        self.inverse_diagonal = _padded(OVER_RELAXATION / diagonal[_INNER])
        self.enlarge = sparse.kron(*map(_interpolation, mass[_INNER].shape), format="csr")
        coarse_links = _coarsened(links[:, *_INNER])
        coarse_mass = (self.enlarge.T @ mass.ravel()).reshape(coarse_links.shape[1:])
        self.coarser = _Level(coarse_links, coarse_mass, rows, samples @ self.enlarge)

    def multiply(self, x: Array) -> Array:
        out: Array = stencil.multiply(self.links, self.mass, x)
        out += (self.samples.T @ (self.rows.T @ (self.rows @ (self.samples @ x.ravel())))).reshape(x.shape)
        return out

    def cycle(self, rhs: Array) -> Array:
        """A symmetric approximation to the solution."""
        if self.inverse is not None:
            return _padded((self.inverse @ rhs[_INNER].ravel()).reshape(rhs[_INNER].shape))
        x: Array = stencil.sweep(self.links, self.inverse_diagonal, rhs, True)
        residual = self.enlarge.T @ (rhs - self.multiply(x)).ravel()
        correction = self.coarser.cycle(residual.reshape(self.coarser.mass.shape))
        x += (self.enlarge @ correction.ravel()).reshape(x.shape)
        x += stencil.sweep(self.links, self.inverse_diagonal, rhs - self.multiply(x), False)
        return x


def _padded(planes: Array) -> Array:
    padded = np.zeros((*planes.shape[:-2], *np.add(planes.shape[-2:], 2 * MARGIN)), np.float32)
    padded[..., *_INNER] = planes
    return padded


def _interpolation(length: int) -> Matrix:
    """Linear interpolation along one padded axis. Coarse node i lies on fine node 2 i."""
    fine = np.arange(length, dtype=np.int32)
    ends = np.tile(fine, 2) + MARGIN, np.concatenate([fine // 2, (fine + 1) // 2]) + MARGIN
    shape = (length + 2 * MARGIN, length // 2 + 1 + 2 * MARGIN)
    return sparse.csr_array((np.full(2 * length, 0.5, np.float32), ends), shape=shape)


def _coarsened(links: Array) -> Array:
    """The padded links of P^T L P. Each 2x2 block of fine nodes adds to the coarse links around it."""
    rows, columns = (length // 2 + 1 for length in links.shape[1:])
    places, shares = _coarsening_table()
    coarse = np.zeros((len(OFFSETS), rows + 2 * MARGIN, columns + 2 * MARGIN), np.float32)
    for top in range(0, rows, 32):  # bands stay in the processor's cache
        blocks = np.zeros((len(_PARITIES), len(OFFSETS), min(32, rows - top), columns), np.float32)
        for block, (down, right) in zip(blocks, _PARITIES, strict=True):
            part = links[:, 2 * top + down : 2 * top + 64 : 2, right::2]
            block[:, : part.shape[1], : part.shape[2]] = part
        added = np.tensordot(shares, blocks, 2)
        for plane, (link, down, right) in zip(added, places, strict=True):
            coarse[link, MARGIN + top + down :, MARGIN + right :][: len(plane), :columns] += plane
    return coarse


@cache
def _coarsening_table() -> tuple[list[tuple[int, int, int]], Array]:
    """The coarse links (index, row, column) that a block touches, and each one's share of its fine links.

    A fine link w (x_p - x_q)^2 becomes w (v . x)^2 for v = P_p - P_q, which links nodes i and j by -w v_i v_j.
    """
    shares: dict[tuple[int, int, int], Array] = defaultdict(lambda: np.zeros((4, len(OFFSETS)), np.float32))
    for (parity, (row, column)), (link, (down, right)) in product(enumerate(_PARITIES), enumerate(OFFSETS)):
        quarters = _parents(row, column)
        quarters.subtract(_parents(row + down, column + right))
        for i, j in combinations(sorted(node for node in quarters if quarters[node]), 2):
            place = (OFFSETS.index((j[0] - i[0], j[1] - i[1])), *i)
            shares[place][parity, link] -= quarters[i] * quarters[j] / 16
    return list(shares), np.array(list(shares.values()))


def _parents(row: int, column: int) -> Counter[tuple[int, int]]:
    """The coarse nodes that a fine node is interpolated from, with weights in quarters."""
    return Counter(product((row // 2, (row + 1) // 2), (column // 2, (column + 1) // 2)))

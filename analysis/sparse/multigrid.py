"""Geometric multigrid for a `GridMatrix`: bilinear interpolation, Galerkin coarse grids, Gauss-Seidel."""

from itertools import product

import numpy as np
from scipy import linalg, sparse

from analysis.arrays import Array, Plane
from analysis.sparse import stencil
from analysis.sparse.general import Matrix
from analysis.sparse.grid import GridMatrix, pair_slices
from analysis.sparse.iteration import conjugate_gradients
from analysis.sparse.stencil import MARGIN, OFFSETS

DIRECT_NODES = 200
_INNER = np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]
_HAT = {-1: 0.5, 0: 1.0, 1: 0.5}


def solve_grid(matrix: GridMatrix, rhs: Plane, *, tolerance: float = 1e-4) -> Plane:
    """Conjugate gradients with one V-cycle per step. Raises `ConvergenceError` if they fail."""
    index = np.arange(np.prod(np.add(rhs.shape, 2 * MARGIN)), dtype=np.int32)
    columns = index.reshape(-1, rhs.shape[1] + 2 * MARGIN)[_INNER].ravel()
    given = sparse.csr_array(matrix.samples, dtype=np.float32)
    samples = sparse.csr_array(
        (given.data, columns[given.indices], given.indptr), shape=(given.shape[0], index.size)
    )
    level = _Level(_coefficients(matrix.links), matrix.mass, matrix.rows.astype(np.float32), samples)
    solution = conjugate_gradients(level.multiply, _padded(rhs), level.cycle, tolerance=tolerance)
    return np.ascontiguousarray(solution[_INNER])


class _Level:
    """One grid, with the coarser ones below it. Vectors are planes with the stencil's margin."""

    def __init__(self, coefficients: Array, mass: Plane, rows: Matrix, samples: Matrix) -> None:
        links = -np.stack([coefficients[down + 2, right + 2] for down, right in OFFSETS])
        self.links, self.mass, self.rows, self.samples = _padded(links), _padded(mass), rows, samples
        self.inverse = None
        if mass.size <= DIRECT_NODES:
            inside = samples.toarray().reshape(-1, *self.mass.shape)[:, *_INNER].reshape(-1, mass.size)
            coupling = rows @ inside.astype(float)
            near = GridMatrix(links, mass, rows, samples).assembled()
            self.inverse = linalg.pinvh(near.toarray() + coupling.T @ coupling, rtol=1e-10)
            return
        # The sweeps see the long-range rows only through a diagonal that bounds them.
        bound = (samples.T @ (abs(rows).T @ abs(rows).sum(axis=1))).reshape(self.mass.shape)
        self.inverse_diagonal = _padded(1 / (coefficients[2, 2] + mass + bound[_INNER]))
        self.enlarge = sparse.kron(*map(_interpolation, mass.shape), format="csr")
        coarse = _halved(np.ascontiguousarray(_halved(coefficients).transpose(1, 0, 3, 2)))
        coarse = coarse.transpose(1, 0, 3, 2)
        coarse_mass = (self.enlarge.T @ self.mass.ravel()).reshape(-1, coarse.shape[3] + 2 * MARGIN)
        self.coarser = _Level(coarse, coarse_mass[_INNER], rows, samples @ self.enlarge)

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


def _coefficients(links: Array) -> Array:
    """The Laplacian's row at each pixel, as (5, 5, rows, columns)."""
    coefficients = np.zeros((5, 5, *links.shape[1:]), np.float32)
    for plane, (down, right) in zip(links, OFFSETS, strict=True):
        first, second = pair_slices((down, right))
        coefficients[2 + down, 2 + right][first] = coefficients[2 - down, 2 - right][second] = -plane[first]
    coefficients[2, 2] = -coefficients.sum(axis=(0, 1))
    return coefficients


def _halved(coefficients: Array) -> Array:
    """P^T A P for interpolation P down the columns only."""
    rows, columns = coefficients.shape[2:]
    coarse = np.zeros((5, 5, rows // 2 + 1, columns), np.float32)
    for reach, own, other in product(range(-2, 3), _HAT, _HAT):
        if abs(step := 2 * reach + other - own) <= 2:
            source = coefficients[2 + step, :, own % 2 :: 2]
            start = int(own < 0)
            coarse[2 + reach, :, start : start + source.shape[1]] += _HAT[own] * _HAT[other] * source
    return coarse

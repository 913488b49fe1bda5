"""Quadratic energies that add and scale as they do on paper."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from analysis.arrays import Array, Plane
from analysis.sparse.general import Matrix
from analysis.sparse.grid import GridMatrix
from analysis.sparse.multigrid import solve_grid
from analysis.sparse.stencil import OFFSETS


@dataclass(frozen=True)
class Energy:
    """E(s) = s^T A s - 2 b^T s + constant, for one log shading value s per pixel. A is symmetric."""

    matrix: GridMatrix
    rhs: Plane

    @classmethod
    def of(
        cls,
        shape: tuple[int, ...],
        *,
        links: Array | None = None,
        mass: Plane | None = None,
        rows: Matrix = None,
        samples: Matrix = None,
        rhs: Plane | None = None,
    ) -> "Energy":
        """The energy with only the given parts of a `GridMatrix`."""
        zeros = np.zeros(shape, np.float32)
        matrix = GridMatrix(
            np.zeros((len(OFFSETS), *shape), np.float32) if links is None else links,
            zeros if mass is None else mass,
            sparse.csr_array((0, 0)) if rows is None else rows,
            sparse.csr_array((0, zeros.size), dtype=np.float32) if samples is None else samples,
        )
        return cls(matrix, zeros if rhs is None else rhs)

    def __add__(self, other: "Energy") -> "Energy":
        a, b = self.matrix, other.matrix
        if a.samples is b.samples:
            rows, samples = sparse.vstack([a.rows, b.rows], "csr"), a.samples
        elif a.samples.nnz and b.samples.nnz:
            rows, samples = sparse.block_diag([a.rows, b.rows], "csr"), sparse.vstack([a.samples, b.samples])
        else:
            rows, samples = (a.rows, a.samples) if a.samples.nnz else (b.rows, b.samples)
        return Energy(GridMatrix(a.links + b.links, a.mass + b.mass, rows, samples), self.rhs + other.rhs)

    def __rmul__(self, weight: float) -> "Energy":
        a = self.matrix
        scaled = GridMatrix(weight * a.links, weight * a.mass, weight**0.5 * a.rows, a.samples)
        return Energy(scaled, weight * self.rhs)

    def minimiser(self) -> Plane:
        """The solution of A s = b."""
        return solve_grid(self.matrix, self.rhs)

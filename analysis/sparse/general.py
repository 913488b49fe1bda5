"""Any symmetric positive definite system, by algebraic multigrid."""

from typing import Any

import numpy as np

from analysis.arrays import Array
from analysis.sparse.iteration import ConvergenceError, conjugate_gradients

Matrix = Any
"""A SciPy sparse matrix or array."""


def solve_spd(matrix: Matrix, rhs: Array, *, tolerance: float = 1e-4) -> Array:
    """x with |matrix x - rhs| <= tolerance |rhs|, as float64. Raises `ConvergenceError` otherwise.

    `rhs` is (n,), or (n, k) for k systems that share the matrix and its set-up cost.
    """
    import pyamg
    from scipy import sparse

    matrix = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    if not (np.isfinite(matrix.data).all() and np.isfinite(rhs).all()):
        raise ConvergenceError("The linear system holds NaN or infinite values.")
    if not rhs.any():
        return np.zeros(rhs.shape)
    matrix.indices, matrix.indptr = sparse.safely_cast_index_arrays(matrix, np.int32)
    hierarchy = pyamg.ruge_stuben_solver(
        matrix,
        presmoother=("gauss_seidel", {"sweep": "forward"}),
        postsmoother=("gauss_seidel", {"sweep": "backward"}),
        max_coarse=100,
        coarse_solver=("gauss_seidel", {"sweep": "symmetric", "iterations": 20}),
        max_levels=30,
    )
    cycle = hierarchy.aspreconditioner()
    columns = rhs.reshape(len(rhs), -1).T.astype(float)
    solved = [conjugate_gradients(matrix.dot, each, cycle.matvec, tolerance=tolerance) for each in columns]
    return np.transpose(solved).reshape(rhs.shape)

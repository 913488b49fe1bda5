"""Preconditioned conjugate gradients."""

from collections.abc import Callable

import numpy as np

from analysis.arrays import Array
from analysis.errors import AnalysisError

Operator = Callable[[Array], Array]


class ConvergenceError(AnalysisError):
    """An iterative solve stopped short of its tolerance."""


def conjugate_gradients(
    multiply: Operator,
    rhs: Array,
    precondition: Operator,
    *,
    tolerance: float = 1e-4,
    max_iterations: int = 500,
) -> Array:
    """x with |A x - rhs| <= tolerance |rhs|, where `multiply` applies a symmetric positive definite A."""
    from scipy.sparse import linalg

    def flat(operator: Operator) -> linalg.LinearOperator:
        shape = (rhs.size, rhs.size)
        return linalg.LinearOperator(shape, lambda x: operator(x.reshape(rhs.shape)).ravel(), dtype=rhs.dtype)

    with np.errstate(divide="ignore", invalid="ignore"):
        x, stopped = linalg.cg(
            flat(multiply), rhs.ravel(), rtol=tolerance, maxiter=max_iterations, M=flat(precondition)
        )
    if stopped:
        raise ConvergenceError(
            f"The linear solve did not converge to {tolerance:g} in {max_iterations} steps.",
            "Check the input for extreme values.",
        )
    return np.asarray(x.reshape(rhs.shape))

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
    guess: Array | None = None,
    tolerance: float = 1e-4,
    max_iterations: int = 500,
) -> Array:
    """x with |A x - rhs| <= tolerance |rhs|, where `multiply` applies a symmetric positive definite A."""
    scale = float(np.linalg.norm(rhs))
    if scale == 0:
        return np.zeros_like(rhs)
    x = np.zeros_like(rhs) if guess is None else np.array(guess, rhs.dtype)
    residual = rhs - multiply(x)
    direction = np.zeros_like(rhs)
    previous = 1.0
    for _ in range(max_iterations):
        if np.linalg.norm(residual) <= tolerance * scale:
            return x
        step = precondition(residual)
        current = float(np.vdot(residual, step))
        direction = step + current / previous * direction
        change = multiply(direction)
        curvature = float(np.vdot(direction, change))
        if not (curvature > 0 and current > 0):  # also true of NaN
            break
        x += current / curvature * direction
        residual -= current / curvature * change
        previous = current
    left = np.linalg.norm(residual) / scale
    raise ConvergenceError(
        f"The linear solve did not converge: its relative residual is {left:.2g}, above {tolerance:g}.",
        "Check the input for extreme values.",
    )

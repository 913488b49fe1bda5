"""A plane from its steps."""

import cv2
import numpy as np

from analysis.arrays import Array, Plane
from analysis.decompose.working import NEIGHBOURS


def integrated(steps: Array, guess: Plane, reach_px: float) -> Plane:
    """Minimises sum (step of x - steps)^2 + sum (x - guess)^2 / reach_px^2.

    So a misjudged edge spoils only its surroundings. `steps` is (2, rows, columns), across and then down.
    """
    rhs = guess / np.float32(reach_px**2)
    for (p, q), step in zip(NEIGHBOURS, steps, strict=True):
        rhs[p] -= step[p]
        rhs[q] += step[p]
    return _screened_poisson(rhs, 1 / reach_px**2)


def _screened_poisson(rhs: Plane, screen: float) -> Plane:
    """Solve (Laplacian + screen) x = rhs by a cosine transform, padded to a size at which that is fast."""
    rows, columns = rhs.shape
    padded = [2 * cv2.getOptimalDFTSize((length + 1) // 2) for length in rhs.shape]
    rhs = cv2.copyMakeBorder(rhs, 0, padded[0] - rows, 0, padded[1] - columns, cv2.BORDER_REFLECT)
    down, across = (4 * np.sin(np.arange(n, dtype=np.float32) * (np.pi / 2 / n)) ** 2 for n in padded)
    return np.asarray(cv2.idct(cv2.dct(rhs) / (down[:, None] + across + screen))[:rows, :columns])

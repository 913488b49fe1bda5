"""Retinex with a soft colour test and a short memory."""

import cv2
import numpy as np

from analysis.arrays import Array, Plane
from analysis.decompose.default.colour import blurred, squared_length
from analysis.decompose.working import NEIGHBOURS


def gated_retinex(
    log_image: Plane, chroma: Array, exposure: Plane, prior: Plane, threshold: float, reach_px: float
) -> Plane:
    """Log reflectance that takes the image's steps where colour changes, and fades back to `prior`.

    It minimises sum (step of r - gate x step of image)^2 + sum (r - prior)^2 / reach_px^2, so a misjudged
    edge spoils only its surroundings. A colour step counts in proportion to its signal-to-noise ratio,
    which under shot noise grows as the square root of `exposure`.
    """
    rhs = prior / np.float32(reach_px**2)
    for p, q in NEIGHBOURS:
        change = blurred(squared_length(chroma[q] - chroma[p]) * exposure[p], 1) ** 2
        step = (log_image[q] - log_image[p]) * change / (change + np.float32(threshold**4 + 1e-20))
        rhs[p] -= step
        rhs[q] += step
    return _screened_poisson(rhs, 1 / reach_px**2)


def _screened_poisson(rhs: Plane, screen: float) -> Plane:
    """Solve (Laplacian + screen) x = rhs by a cosine transform, padded to a size at which that is fast."""
    rows, columns = rhs.shape
    padded = [2 * cv2.getOptimalDFTSize((length + 1) // 2) for length in rhs.shape]
    rhs = cv2.copyMakeBorder(rhs, 0, padded[0] - rows, 0, padded[1] - columns, cv2.BORDER_REFLECT)
    down, across = (4 * np.sin(np.arange(n, dtype=np.float32) * (np.pi / 2 / n)) ** 2 for n in padded)
    return np.asarray(cv2.idct(cv2.dct(rhs) / (down[:, None] + across + screen))[:rows, :columns])

"""A focus drive can accept every move and make none, so sharpness must be seen to travel."""

import cv2
import numpy as np

from analysis.quality.findings import Finding, judged, retake
from analysis.quality.views import block_means
from analysis.shots import Shot

LEAST_SHARPNESS_CHANGE = 1.15
_COLUMNS = 1100


def check_bracket(condition: str, slices: list[Shot]) -> Finding:
    detail = []
    for shot in slices:
        green = shot.binned(_COLUMNS)[..., 1]
        curvature = cv2.Laplacian(green / max(float(green.mean()), 1e-6), -1)
        detail.append(block_means(curvature**2, max(8, green.shape[1] // 12)).ravel())
    sharpest, softest = np.max(detail, axis=0), np.min(detail, axis=0)
    textured = sharpest >= np.median(sharpest)
    change = float(np.percentile(sharpest[textured] / np.maximum(softest[textured], 1e-12), 75))
    return judged(
        "focus-travel",
        f"focus {condition}",
        1 / max(change, 1e-6),
        1 / LEAST_SHARPNESS_CHANGE,
        f"Sharpness changes by a factor of {change:.2f} across the bracket.",
        f"The focus did not move. Set lens and body to AF, widen the bracket, then {retake('focus', condition)}.",
    )

"""How the light varies across a chart, from how its patches differ from any one mixture of their colours."""

import numpy as np

from analysis.arrays import Array, Mask
from analysis.calibration.chart import LIGHT_TERMS, REFERENCE_RGB


def light_on_patches(seen: Array, used: Mask) -> Array:
    """(24, 3) factors, 1 on average. Brightness may bend across the chart, and colour may slope."""
    from scipy.optimize import least_squares

    level = seen[used] / seen[used].mean(axis=0)
    colours = np.column_stack([REFERENCE_RGB, np.ones(len(seen))])[used]  # the last is veiling glare

    def light(unknowns: Array) -> Array:
        log = LIGHT_TERMS[:, :2] @ unknowns[:6].reshape(2, 3) + LIGHT_TERMS[:, 2:] @ unknowns[6:8, None]
        return np.asarray(np.exp(log - log.mean(axis=0)))

    def misfit(unknowns: Array) -> Array:
        predicted = colours @ unknowns[8:].reshape(4, 3) * light(unknowns)[used]
        return np.asarray((predicted - level) / (np.maximum(level, 0) + 0.1)).ravel()

    start = np.append(np.zeros(8), np.linalg.lstsq(colours, level)[0])
    return light(least_squares(misfit, start, loss="soft_l1", f_scale=0.03).x)

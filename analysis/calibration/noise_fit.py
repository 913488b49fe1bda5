"""Shot and read noise from a still burst, where its levels lie far enough apart to tell the two."""

import numpy as np

from analysis.arrays import Array
from analysis.raw.noise import NoiseModel

BINS = 24
CUT_SIGMAS = 4.0
MODEL_ERROR = 0.02
"""However many samples there are, a real sensor's variance leaves the straight line by about this share."""
ASKED_LEVELS = (0.01, 0.5)
MOST_DOUBT = 0.25
"""Of the variance at either asked level."""
_MAD_TO_SIGMA = 1.4826


def fit_noise(values: Array, count: float, *, black_clipped: bool) -> NoiseModel:
    """From (frames, samples) unclipped values without flicker. `count` is one step of the sensor's scale.

    Where the levels cannot tell read noise from shot noise, `read` is 0 and `shot` explains all that was seen.
    """
    signal, changes = values.mean(axis=0), np.diff(values, axis=0) / np.sqrt(2)
    groups = np.array_split(np.argsort(signal), min(BINS, len(signal) // 4))
    levels = np.array([max(signal[group].mean(), 0) for group in groups])
    variances = np.array([_variance(changes[:, group], count) for group in groups])
    whole = levels > 2 * np.sqrt(
        variances
    )  # below that, a sensor that clips at black hides part of its noise
    if black_clipped and whole.sum() >= 3:
        levels, variances = levels[whole], variances[whole]
    share = np.hypot(np.sqrt(3 * len(groups) / changes.size), MODEL_ERROR)
    design, expected = np.column_stack([levels, np.ones_like(levels)]), variances
    for _ in range(5):  # errors relative to the fit: relative to the data, they would favour low values
        weighted = design * (np.minimum(2 * expected / variances, 1) ** 2 / (share * expected))[:, None]
        shot, read = np.linalg.lstsq(weighted, weighted[:, 1] * variances)[0]
        model = NoiseModel(max(float(shot), 0.0), max(float(read), count**2 / 12))
        expected = model.variance(levels)
    scatter = max(float(np.median(np.abs(variances / expected - 1))) * _MAD_TO_SIGMA / share, 1)
    asked = np.column_stack([ASKED_LEVELS, np.ones(2)])
    doubt = scatter * np.linalg.norm(asked @ np.linalg.pinv(weighted, rtol=0), axis=1)
    if (doubt < MOST_DOUBT * model.variance(asked[:, 0])).all():
        return model
    return NoiseModel(float(variances.mean() / max(levels.mean(), count)), 0.0)


def _variance(changes: Array, count: float) -> float:
    """The mean square without wild samples. A median alone fails on noise of about one count."""
    sigma = _MAD_TO_SIGMA * np.median(np.abs(changes))
    tame = changes[np.abs(changes) <= CUT_SIGMAS * (sigma + count / 2)]
    return max(float(np.mean(tame**2)), (count / 100) ** 2)

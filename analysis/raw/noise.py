"""A burst's noise, measured from the burst itself."""

from dataclasses import dataclass

import numpy as np

from analysis.arrays import Array

_BINS = 24
_MAD_TO_SIGMA = 1.4826
_LEAST_VARIANCE = 1e-12
_TEXTURED = 2.5
"""A brightness level with this many times the fitted variance shows texture, not noise."""


@dataclass(frozen=True)
class NoiseModel:
    """One frame's variance is `shot * signal + read`, with the white level at 1."""

    shot: float
    read: float

    def variance(self, signal: Array) -> Array:
        return self.shot * np.maximum(signal, 0) + self.read

    def of_mean(self, frames: int) -> "NoiseModel":
        return NoiseModel(self.shot / frames, self.read / frames)

    def scaled(self, gain: float) -> "NoiseModel":
        """The noise of the image once it is multiplied by `gain`."""
        return NoiseModel(self.shot * gain, self.read * gain**2)

    def signal_for(self, snr: float, frames: int) -> float:
        """The signal at which the mean of this many frames reaches a signal-to-noise ratio."""
        k = snr**2 / frames
        return float(k * self.shot / 2 + np.sqrt((k * self.shot / 2) ** 2 + k * self.read))


def temporal_noise(samples: Array, *, black_clipped: bool) -> NoiseModel:
    """From (frames, pixels) unclipped values of a still scene. Flicker is taken out first."""
    mean = samples.mean(axis=0)
    gains = samples @ mean / max(float(mean @ mean), _LEAST_VARIANCE)
    deviations = (samples - gains[:, None] * mean) * np.sqrt(len(samples) / (len(samples) - 1))
    return _fit(mean, deviations, black_clipped)


def spatial_noise(plane: Array, *, black_clipped: bool) -> NoiseModel:
    """From one colour's samples of a single frame. Texture makes this an overestimate."""
    rows, columns = plane.shape[0] // 3, plane.shape[1] // 3
    step = max(1, rows // 200)
    blocks = plane[: 3 * rows, : 3 * columns].reshape(rows, 3, columns, 3)[::step, :, ::step]
    curvature = np.array([1, -2, 1], np.float32)
    deviations = np.einsum("aibj,i,j->ab", blocks, curvature, curvature) / 6
    return _fit(blocks.mean(axis=(1, 3)).ravel(), deviations.reshape(1, -1), black_clipped)


def _fit(signal: Array, deviations: Array, black_clipped: bool) -> NoiseModel:
    groups = np.array_split(np.argsort(signal), min(_BINS, len(signal)))
    levels = np.array([max(signal[group].mean(), 0) for group in groups])
    sigmas = np.array([_MAD_TO_SIGMA * median(np.abs(deviations[:, group]).ravel()) for group in groups])
    variances = np.maximum(sigmas**2, _LEAST_VARIANCE)
    whole = levels > 2 * sigmas  # below that, a sensor that clips at black hides part of its noise
    used = whole if black_clipped and whole.sum() >= 3 else np.ones_like(whole)
    design, weights = np.column_stack([levels, np.ones_like(levels)]), used / variances
    for _ in range(4):  # relative errors, against the fit: against the data they would favour low values
        shot, read = np.linalg.lstsq(design * weights[:, None], variances * weights)[0]
        model = NoiseModel(max(float(shot), 0.0), max(float(read), float(variances.min()) / 10))
        expected = model.variance(levels)
        weights = (used & (variances < _TEXTURED * expected)) / expected
    return model


def median(values: Array) -> Array:
    """Along the last axis. NumPy's vectorised sort is several times quicker than its `median`."""
    ordered, count = np.sort(values), values.shape[-1]
    return np.asarray((ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2)

"""Random numbers and fields that every part of the generator draws on."""

import math

import cv2
import numpy as np

from analysis.arrays import Array, Plane

Rng = np.random.Generator


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def pick(rng: Rng, weights: dict) -> object:
    """One key, in proportion to its value."""
    sums = np.cumsum(list(weights.values()))
    return list(weights)[np.searchsorted(sums, rng.uniform(0, sums[-1]))]


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12))


def noise(rng: Rng, side: int, cell: float, stretch: float = 1.0) -> Plane:
    """Smooth, with a deviation near 1. Its features are `cell` pixels tall and `stretch` times as wide."""
    counts = [min(side, int(side / size) + 2) for size in (cell, cell * stretch)]
    coarse = rng.standard_normal(counts, np.float32)
    return np.asarray(cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC))


def fractal(rng: Rng, side: int, cell: float, stretch: float = 1.0) -> Plane:
    """Up to four octaves of `noise`, from `cell` downwards."""
    decay = rng.uniform(0.25, 0.9)
    gains = [decay**octave for octave in range(4) if cell / 2.3**octave >= 1]
    total = sum(gain * noise(rng, side, cell / 2.3**octave, stretch) for octave, gain in enumerate(gains))
    return np.asarray(total / math.hypot(*gains))


def waves(rng: Rng, points: Array, frequency: float, count: int = 6) -> Array:
    """A smooth function of 3-D points, (..., 3), with a deviation near 1."""
    phases = points @ rng.normal(0, frequency, (3, count)).astype(np.float32)
    return np.asarray(
        np.sin(phases + rng.uniform(0, 7, count).astype(np.float32)).sum(-1) / (count / 2) ** 0.5
    )

"""Colour without brightness, and how far to trust it."""

import cv2
import numpy as np

from analysis.arrays import Array, Image, Plane
from analysis.decompose.resample import channel_mean

AXES = np.array([[1, 0, -1] / np.sqrt(2), [-1, 2, -1] / np.sqrt(6)], np.float32)
"""Blue to red, and magenta to green: orthonormal, and at right angles to gray."""


def log_chroma(image: Image) -> Array:
    """(rows, columns, 2) along `AXES`; 0 is gray. The image's mean should be near 1."""
    shares = (image + np.float32(1e-4)) / (channel_mean(image) + np.float32(1e-4))[..., None]
    return np.asarray(np.log(shares + np.float32(0.02)) @ AXES.T)


def squared_length(vectors: Array) -> Plane:
    return np.asarray(vectors[..., 0] ** 2 + vectors[..., 1] ** 2)


def trust(brightness: Plane, half_level: float) -> Plane:
    """From 0 in the dark to 1 in the light."""
    return np.asarray(brightness / (brightness + np.float32(half_level)))


def blurred(values: Array, sigma_px: float) -> Array:
    return np.asarray(cv2.GaussianBlur(values, (0, 0), sigma_px)).reshape(values.shape)

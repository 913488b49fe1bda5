"""The sRGB transfer curve."""

import numpy as np

from analysis.arrays import Array


def decode(encoded: Array) -> Array:
    """Linear float32 values from sRGB values in [0, 1]."""
    encoded = np.asarray(encoded, np.float32)
    curve = ((np.maximum(encoded, 0) + 0.055) / 1.055) ** 2.4
    return np.where(encoded <= 0.04045, encoded / 12.92, curve)


def encode(linear: Array) -> Array:
    """sRGB float32 values from linear ones. Values above 1 stay above 1."""
    linear = np.asarray(linear, np.float32)
    curve = 1.055 * np.maximum(linear, 0) ** (1 / 2.4) - 0.055
    return np.where(linear <= 0.0031308, linear * 12.92, curve)

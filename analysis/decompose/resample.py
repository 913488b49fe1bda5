"""The working size at which methods solve, and the way between it and the image's own."""

import math

import cv2
import numpy as np

from analysis.arrays import Array, Image, Mask, Plane
from analysis.images import preview

MAX_PIXELS = 500_000
GAMMA = 2.2
BLACK = 0.01


def working_shape(image: Array, max_pixels: int = MAX_PIXELS) -> tuple[int, int]:
    rows, columns = image.shape[:2]
    factor = min(1.0, math.sqrt(max_pixels / (rows * columns)))
    return max(1, round(rows * factor)), max(1, round(columns * factor))


def size_record(shape: tuple[int, ...]) -> dict[str, int]:
    return {"working_columns": shape[1], "working_rows": shape[0]}


def resized(values: Array, shape: tuple[int, ...]) -> Array:
    """Area averages when shrinking and bilinear when enlarging, for any number of channels."""
    if values.ndim == 3 and values.shape[2] > 4:
        return np.dstack([resized(values[..., k : k + 4], shape) for k in range(0, values.shape[2], 4)])
    method = cv2.INTER_AREA if shape[0] < len(values) else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(values, shape[::-1], interpolation=method))


def channel_mean(values: Array) -> Plane:
    return np.asarray(cv2.transform(values, np.full((1, 3), 1 / 3))).reshape(values.shape[:2])


def masked_white(image: Image, mask: Mask) -> float:
    """A level just below the highlights inside a mask of the working size."""
    return preview.white_point(resized(image, mask.shape)[mask][None])


def display_encoded(linear: Array, white: float) -> Array:
    """White near 1, and never quite black."""
    return np.asarray(cv2.pow(np.clip(linear / np.float32(white), 0, 4), 1 / GAMMA) + np.float32(BLACK))


def enlarged_shading(log_shading: Plane, image: Image, white: float) -> Plane:
    """Linear shading at the image's size, from the log of display-encoded shading at the working size.

    A local fit to log brightness is applied at full size, so the image's edges stay sharp.
    """

    def brightness(values: Image) -> Plane:
        return np.asarray(np.log(display_encoded(channel_mean(values), white)))

    def mean(values: Array) -> Array:
        return np.asarray(cv2.blur(values, (3, 3)))

    full = image.shape[:2]
    if log_shading.shape != full:
        guide = brightness(resized(image, log_shading.shape))
        covariance = mean(guide * log_shading) - mean(guide) * mean(log_shading)
        slope = mean(covariance / (mean(guide * guide) - mean(guide) ** 2 + 0.03**2))
        log_shading = resized(slope, full) * brightness(image) + resized(log_shading - slope * guide, full)
    return np.asarray(np.exp(np.clip(GAMMA * log_shading, -20, 20)))

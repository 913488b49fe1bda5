"""Splits that know nothing about the scene. A method is worth something only if it beats them."""

import cv2
import numpy as np

from analysis.arrays import Array, Image
from analysis.decompose.method import Decomposition, Inputs


def constant_shading(inputs: Inputs) -> Decomposition:
    return Decomposition(inputs.image, np.ones_like(inputs.image))


def constant_reflectance(inputs: Inputs) -> Decomposition:
    return Decomposition(np.ones_like(inputs.image), inputs.image)


def square_root(inputs: Inputs) -> Decomposition:
    root = np.sqrt(inputs.image)
    return Decomposition(root, root)


def brightness_power(inputs: Inputs, *, power: float = 0.7) -> Decomposition:
    """Shading is gray: the channel mean to this power."""
    shading = (inputs.image.mean(axis=2, keepdims=True) ** np.float32(power)).repeat(3, axis=2)
    return Decomposition(
        np.divide(inputs.image, shading, out=np.zeros_like(shading), where=shading > 0), shading
    )


def gray_light(inputs: Inputs) -> Decomposition:
    """The illumination baseline of Beigpour et al."""
    return _under_one_light(inputs.image, np.ones(3))


def gray_world(inputs: Inputs) -> Decomposition:
    mask = None if inputs.mask is None else inputs.mask.view(np.uint8)
    mean = np.array(cv2.mean(inputs.image, mask)[:3])
    return _under_one_light(inputs.image, np.maximum(mean / mean.mean(), 1e-4))


def _under_one_light(image: Image, colour: Array) -> Decomposition:
    """Shading takes the sum of the channels, which keeps reflectance within [0, 1]."""
    light = colour.astype(np.float32)
    balanced = image / light
    level = (balanced @ np.ones(3, np.float32))[..., None]
    return Decomposition(
        np.divide(balanced, level, out=np.full_like(image, 1 / 3), where=level > 0), level * light
    )

"""Bringing inputs down to a working size, and a solution back up to two full-size layers."""

from typing import Any

import cv2
import numpy as np

from analysis.arrays import Array, Image, Mask, Plane
from analysis.decompose.method import Decomposition, Inputs
from analysis.decompose.resample import (
    GAMMA,
    MAX_PIXELS,
    channel_mean,
    enlarged_shading,
    masked_white,
    resized,
    size_record,
    working_shape,
)
from analysis.errors import InputError
from analysis.images.holes import fill_from_nearest

ACROSS = np.s_[:, :-1], np.s_[:, 1:]
DOWN = np.s_[:-1], np.s_[1:]
NEIGHBOURS: tuple[tuple[Any, Any], ...] = (ACROSS, DOWN)
"""Where the first and the second pixel of each pair of neighbours lie."""


def resized_inputs(inputs: Inputs, shape: tuple[int, ...]) -> Inputs:
    """The image, mask and depth at another size. Depth is sampled, since a mean across an edge is no surface."""
    if shape == inputs.image.shape[:2]:
        return inputs
    mask, depth = inputs.mask, inputs.depth
    if mask is not None:
        mask = resized(mask.astype(np.float32), shape) > 0.999
    if depth is not None:
        depth = cv2.resize(depth, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return Inputs(resized(inputs.image, shape), mask, depth)


def reduced(inputs: Inputs, max_pixels: int = MAX_PIXELS) -> Inputs:
    return resized_inputs(inputs, working_shape(inputs.image, max_pixels))


def counted(inputs: Inputs) -> Mask:
    """The mask, or everything."""
    if inputs.mask is None:
        return np.ones(inputs.image.shape[:2], bool)
    if not inputs.image.any(where=inputs.mask[..., None]):
        raise InputError("The mask leaves nothing to decompose at the working size.", "Crop the image to it.")
    return inputs.mask


def layers(
    inputs: Inputs, log_reflectance: Plane, mask: Mask, light: Image | None = None, **parameters: Any
) -> Decomposition:
    """Full-size layers, whose product is the image, from the log of reflectance's channel mean.

    `light` is the colour of shading at any size; without it shading is gray. Reflectance peaks near 1.
    """
    full = inputs.image.shape[:2]
    colour = None if light is None else resized(light, full)
    reflectance: Array = inputs.image.copy() if colour is None else inputs.image / colour
    brightness = channel_mean(reflectance)
    log_reflectance = fill_from_nearest(log_reflectance.astype(np.float32), mask)
    level = np.exp(np.clip(log_reflectance - np.percentile(log_reflectance[mask], 99), -20, 20))
    if mask.shape == full:
        shading = brightness / level
    else:
        small = resized(brightness, mask.shape) / level
        small = np.log(small + np.float32(1e-4 * small.mean()))
        small -= np.percentile(small[mask], 99)
        shading = enlarged_shading(small / GAMMA, reflectance, masked_white(reflectance, mask))
    lit = shading > 0
    np.divide(reflectance, shading[..., None], out=reflectance, where=lit[..., None])
    reflectance[~lit] = resized(level, full)[~lit][:, None]
    peak = np.float32(masked_white(reflectance, mask))
    reflectance /= peak
    coloured = cv2.cvtColor(shading * peak, cv2.COLOR_GRAY2RGB)
    if colour is not None:
        coloured *= colour
    return Decomposition(reflectance, coloured, parameters | size_record(mask.shape))

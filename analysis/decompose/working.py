"""Bringing inputs down to a working size, and a solution back up to two full-size layers."""

import math
from typing import Any

import cv2
import numpy as np

from analysis import preview
from analysis.arrays import Array, Image, Mask, Plane
from analysis.decompose.energy.workspace import GAMMA, MAX_PIXELS, Workspace, resized
from analysis.decompose.method import Decomposition, Inputs
from analysis.errors import InputError
from analysis.focus.holes import fill_from_nearest

ACROSS = np.s_[:, :-1], np.s_[:, 1:]
DOWN = np.s_[:-1], np.s_[1:]
NEIGHBOURS = (ACROSS, DOWN)
"""Where the first and the second pixel of each pair of neighbours lie."""


def channel_mean(values: Array) -> Plane:
    return np.asarray(cv2.transform(values, np.full((1, 3), 1 / 3))).reshape(values.shape[:2])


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
    rows, columns = inputs.image.shape[:2]
    factor = min(1.0, math.sqrt(max_pixels / (rows * columns)))
    return resized_inputs(inputs, (max(1, round(rows * factor)), max(1, round(columns * factor))))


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
    rows, columns = mask.shape
    full = inputs.image.shape[:2]
    colour = None if light is None else resized(light, full)
    reflectance: Array = inputs.image.copy() if colour is None else inputs.image / colour
    brightness = channel_mean(reflectance)
    log_reflectance = fill_from_nearest(log_reflectance.astype(np.float32), mask)
    level = np.exp(np.clip(log_reflectance - np.percentile(log_reflectance[mask], 99), -20, 20))
    if mask.shape == full:
        shading = brightness / level
    else:
        shading = _enlarged(resized(brightness, mask.shape) / level, reflectance, mask)
    lit = shading > 0
    np.divide(reflectance, shading[..., None], out=reflectance, where=lit[..., None])
    reflectance[~lit] = resized(level, full)[~lit][:, None]
    peak = np.float32(preview.white_point(resized(reflectance, mask.shape)[mask][None]))
    reflectance /= peak
    coloured = cv2.cvtColor(shading * peak, cv2.COLOR_GRAY2RGB)
    if colour is not None:
        coloured *= colour
    return Decomposition(
        reflectance, coloured, parameters | {"working_columns": columns, "working_rows": rows}
    )


def _enlarged(shading: Array, guide: Image, mask: Mask) -> Plane:
    """Shading at the guide's size, with its edges."""
    small = resized(guide, mask.shape)
    workspace = Workspace(guide, small, small, mask, preview.white_point(small[mask][None]))
    log_shading: Array = np.log(shading + np.float32(1e-4 * shading.mean())) / GAMMA
    return np.ascontiguousarray(workspace.decomposition(log_shading).shading[..., 0])

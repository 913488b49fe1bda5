"""Whatever a method returns, as a `Decomposition`."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from analysis.arrays import Array, Image
from analysis.decompose.method import Decomposition, Inputs
from analysis.decompose.resample import resized
from analysis.errors import InputError
from analysis.images import preview
from analysis.images.holes import fill_from_nearest
from analysis.images.npy import channels_last
from analysis.notes import note

NAMES = {"reflectance": ("reflectance", "albedo"), "shading": ("shading",), "residual": ("residual",)}
"""What each layer may be called, as a key or as a file."""
DERIVED = "derived_layer"
"""The parameter that names a layer which the method left to us."""
_DIVISOR_FLOOR = 0.01
"""Of the given layer's white."""
_ASPECT_TOLERANCE = 1.2
"""Networks round each side to a multiple of up to 64."""


def as_decomposition(result: Any, inputs: Inputs) -> Decomposition:
    """From one, from (reflectance, shading, residual) or its start, from a dictionary, or from an albedo alone.

    A layer is linear, gray or RGB, with its channels first or last, at any size that shows the whole view.
    """
    layers = {
        name: _layer(name, given, inputs) for name, given in _by_name(result).items() if given is not None
    }
    text = json.dumps(getattr(result, "parameters", {}), default=str)
    parameters = json.loads(text, parse_constant=str)  # NaN is not JSON
    lacking = [name for name in ("reflectance", "shading") if name not in layers]
    if len(lacking) == 2:
        raise InputError(f"It returned {type(result).__name__}, with neither reflectance nor shading.")
    for name in lacking:
        other = layers["shading" if name == "reflectance" else "reflectance"]
        floor = _DIVISOR_FLOOR * preview.white_point(
            other if inputs.mask is None else other[inputs.mask][None]
        )
        diffuse = np.maximum(inputs.image - layers.get("residual", 0), 0)
        layers[name] = _layer(name, diffuse / np.maximum(other, floor), inputs)
        parameters[DERIVED] = name
        note(f"The method gave no {name}, so that is the image over its other layer.")
    return Decomposition(layers["reflectance"], layers["shading"], parameters, layers.get("residual"))


def _by_name(result: Any) -> dict[str, Any]:
    if isinstance(result, Decomposition):
        return {name: getattr(result, name) for name in NAMES}
    if isinstance(result, Mapping):
        keys = {str(key).lower(): key for key in result}
        return {name: result[keys[key]] for name in NAMES for key in NAMES[name][::-1] if key in keys}
    if isinstance(result, tuple | list) and len(result) <= len(NAMES):
        return dict(zip(NAMES, result, strict=False))
    return {"reflectance": result} if hasattr(result, "shape") else {}


def _layer(name: str, given: Any, inputs: Inputs) -> Image:
    if hasattr(given, "detach"):  # a tensor
        given = given.detach().cpu().float().numpy()
    layer = np.atleast_3d(channels_last(np.asarray(given, np.float32), f"Its {name}"))
    mask = np.ones(inputs.image.shape[:2], bool) if inputs.mask is None else inputs.mask
    if layer.shape[:2] != mask.shape:
        layer = np.atleast_3d(_at_image_size(name, layer, mask))
    layer = np.where(mask[..., None], layer, np.zeros(3, np.float32))
    if not np.isfinite(layer).all():
        raise InputError(f"Its {name} holds NaN or infinite values.")
    return layer


def _at_image_size(name: str, layer: Array, mask: Array) -> Array:
    (rows, columns), (image_rows, image_columns) = layer.shape[:2], mask.shape
    stretch = columns / rows * image_rows / image_columns
    if not 1 / _ASPECT_TOLERANCE <= stretch <= _ASPECT_TOLERANCE:
        if rows != columns:
            raise InputError(
                f"Its {name} is {columns}x{rows}, but the image is {image_columns}x{image_rows}.",
                "Another size must have the image's proportions, or be square.",
            )
        note("The method's square layers are taken to show the whole view, and are stretched to the image.")
    elif rows * columns < mask.size:
        note("The method's layers are smaller than the image, and are enlarged.")
    cover = resized(mask.astype(np.float32), (rows, columns))
    inside = cover > (0.5 if rows * columns < mask.size else 0)
    known = inside & (np.isfinite(layer).all(axis=2) | (cover > 0.999))
    # What a method puts outside the mask must not seep in.
    return resized(fill_from_nearest(layer, known) if known.any() else layer, mask.shape)

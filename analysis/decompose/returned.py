"""Whatever a method returns, as a `Decomposition`."""

import json
from typing import Any

import numpy as np

from analysis.arrays import Image
from analysis.decompose.method import Decomposition, Inputs, require_size
from analysis.errors import InputError


def as_decomposition(result: Any, inputs: Inputs) -> Decomposition:
    """From one, or from (reflectance, shading). Either layer may be gray, and anything outside the mask."""
    pair = (result.reflectance, result.shading) if isinstance(result, Decomposition) else result
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(
            f"It returned {type(result).__name__}, not a Decomposition or (reflectance, shading)."
        )
    text = json.dumps(getattr(result, "parameters", {}), default=str)
    parameters = json.loads(text, parse_constant=str)  # NaN is not JSON
    return Decomposition(
        _layer("reflectance", pair[0], inputs), _layer("shading", pair[1], inputs), parameters
    )


def _layer(name: str, given: Any, inputs: Inputs) -> Image:
    layer = np.atleast_3d(np.asarray(given, np.float32))
    require_size(f"Its {name}", layer, inputs.image)
    if layer.shape[2:] not in ((1,), (3,)):
        raise InputError(f"Its {name} has the shape {layer.shape}, which is neither gray nor RGB.")
    layer = np.where(True if inputs.mask is None else inputs.mask[..., None], layer, np.zeros(3, np.float32))
    if not np.isfinite(layer).all():
        raise InputError(f"Its {name} holds NaN or infinite values.")
    return layer

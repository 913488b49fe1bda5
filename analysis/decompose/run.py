"""Running a method on arrays."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from analysis.arrays import Array
from analysis.decompose.method import Decomposition, Inputs, require_size
from analysis.decompose.registry import DEFAULT, METHODS, method_name, method_named
from analysis.decompose.returned import as_decomposition
from analysis.errors import AnalysisError, InputError
from analysis.remedies import Argument, Task, Text

_REMEDIES = {
    "depth": Text("Give a depth map with ", Argument("depth"), "."),
    "lightings": "After the image to decompose, list the same view under other lights.",
    "focus": Text(
        "Give the slices of a focal stack, or one image and ", Argument("depth"), " to simulate them."
    ),
}


def decompose(inputs: Inputs, method: str = DEFAULT, **parameters: Any) -> Decomposition:
    """Check the inputs and run a built-in method, or `module:Name` or `file.py:Name`. Negative values count as black.

    `rgbf` takes depth in place of focus, and then simulates the focal stack as its paper does.
    """
    name = method_name(method)
    entry = method_named(name)
    defaults = entry.defaults()
    if unknown := parameters.keys() - defaults.keys():
        raise InputError(
            f"{name} has no parameter {min(unknown)!r}.", f"It takes {', '.join(defaults) or 'none'}."
        )
    inputs = _checked(inputs)
    if entry.needs == "focus" and inputs.focus is None and inputs.depth is not None:
        inputs = replace(inputs, focus=_simulated_focus(inputs.image, inputs.depth))
    if entry.needs and ((given := getattr(inputs, entry.needs)) is None or len(given) == 0):
        raise InputError(f"{name} needs {entry.needs}.", _REMEDIES[entry.needs])
    if name in METHODS:
        with threadpool_limits(1, "blas"):  # on vectors this short its threads only spin
            result: Decomposition = entry.load()(inputs, **parameters)
    else:
        try:
            result = as_decomposition(entry.load()(deepcopy(inputs), **parameters), inputs)
        except (Exception, SystemExit) as error:
            reason = str(error) if isinstance(error, AnalysisError) else f"{type(error).__name__}: {error}"
            raise InputError(f"{name} failed.", reason) from error
    return replace(result, parameters=defaults | parameters | result.parameters)


def _checked(inputs: Inputs) -> Inputs:
    image = np.ascontiguousarray(inputs.image, np.float32)
    if image.ndim != 3 or image.shape[2] != 3 or image.size == 0:
        raise InputError(f"The image has the shape {image.shape}, not (rows, columns, 3).")
    if not np.isfinite(image).all():
        raise InputError("The image holds NaN or infinite values.", "Replace them with numbers.")
    if image.min() < 0:
        image = np.maximum(image, 0)
    mask = None if inputs.mask is None else np.asarray(inputs.mask, bool)
    if mask is not None:
        require_size("The mask", mask, image)
        if not mask.any():
            raise InputError("The mask is black everywhere.", "It must be non-zero where the image counts.")
    if not image.any(where=True if mask is None else mask[..., None]):
        raise InputError("The image is black everywhere, so it has no layers to tell apart.")
    if inputs.depth is not None:
        require_size("The depth map", inputs.depth, image, Text("Enlarge it with ", Task.UPSAMPLE, "."))
    return replace(inputs, image=image, mask=mask)


def _simulated_focus(image: Array, depth: Array) -> Array:
    from analysis.decompose.working import reduced
    from analysis.focus.defocus import synthetic_stack
    from analysis.focus.fusion import fuse

    small = reduced(Inputs(image, depth=depth))
    assert small.depth is not None
    return fuse(synthetic_stack(small.image, small.depth), align=False).probabilities

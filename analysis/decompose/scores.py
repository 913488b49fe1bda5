"""Scoring a decomposition against true layers: the one way, for the benchmark, the window and the reports."""

from collections.abc import Mapping, Sequence

import numpy as np

from analysis.arrays import Array, Mask
from analysis.decompose.method import Decomposition
from analysis.errors import InputError
from analysis.images import preview, srgb
from analysis.judgements import Judgements, whdr
from analysis.metrics import METRICS

LAYERS = ("reflectance", "shading")
AVERAGE = "average"
ILLUMINATION = "illumination"
DISPLAY_METRICS = ("si-mse", "chen-lmse", "dssim")
"""Defined on sRGB-encoded layers. The others take linear ones."""
MAX_EXPOSURE_RATIO = 4


def scores(
    result: Decomposition,
    truth: Mapping[str, Array],
    mask: Mask | None,
    measures: Sequence[tuple[str, str]],
    judgements: Judgements | None = None,
) -> dict[str, float]:
    """By `layer/metric`, for each such pair in `measures`. The true layers are linear, with white at 1."""
    found, encoded = {}, dict[str, tuple[Array, Array]]()
    for layer, metric in measures:
        if metric == "whdr":
            if judgements and len(judgements.weights):
                found[f"{layer}/{metric}"] = whdr(judgements, result.reflectance, mask)
            continue
        true, estimate = truth[layer], result.reflectance if layer == "reflectance" else result.shading
        if metric in DISPLAY_METRICS:
            if layer not in encoded:
                encoded[layer] = _encoded(true, estimate, mask)
            true, estimate = encoded[layer]
        found[f"{layer}/{metric}"] = METRICS[metric](true, estimate, mask)
        if all(f"{each}/{metric}" in found for each in LAYERS):
            found[f"{AVERAGE}/{metric}"] = sum(found[f"{each}/{metric}"] for each in LAYERS) / 2
    if not np.isfinite(list(found.values())).all():
        raise InputError("Its layers are too large to be scored.")
    return found


def exposed(layer: Array, mask: Mask) -> Array:
    """A captured layer with its white at 1."""
    valid = layer[::3, ::3][mask[::3, ::3]]
    return np.asarray(np.maximum(layer, 0) / (preview.white_point(valid[None]) if valid.size else 1))


def _encoded(truth: Array, estimate: Array, mask: Mask | None) -> tuple[Array, Array]:
    """The sRGB curve is no pure power, so a layer on a far-off scale is first brought to the truth's."""
    chosen = None if mask is None else np.flatnonzero(mask)
    true, own = (
        layer if chosen is None else layer.reshape(-1, 3).take(chosen, axis=0)[None]
        for layer in (truth, estimate)
    )
    ratio = preview.white_point(true) / preview.white_point(own)
    if not 1 / MAX_EXPOSURE_RATIO <= ratio <= MAX_EXPOSURE_RATIO:
        own = own * np.float32(ratio)
    if chosen is None:
        return srgb.encode(true), srgb.encode(own)
    layers = np.zeros((2, truth.size // 3, 3), np.float32)
    layers[:, chosen] = srgb.encode(np.vstack([true, own]))
    return layers[0].reshape(truth.shape), layers[1].reshape(truth.shape)

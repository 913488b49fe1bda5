"""Running and scoring methods on one case. It happens in a worker, which a method may bring down."""

import time
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np

from analysis import metrics, notes
from analysis.arrays import Array
from analysis.benchmark.entrants import Entrant
from analysis.benchmark.outcome import Outcome, Slot
from analysis.benchmark.suite import EXTRAS, RECONSTRUCTION, Case
from analysis.decompose.files import shown
from analysis.decompose.method import Decomposition, Inputs
from analysis.decompose.returned import DERIVED, as_decomposition
from analysis.decompose.scores import ILLUMINATION, LAYERS, exposed, scores
from analysis.errors import AnalysisError
from analysis.images import preview
from analysis.workers.process import held

TILE_PX = 280
FULL_SCALE_DEG = 30
CASE = ""
"""The name that a worker holds its `Trials` under. It holds each entrant under the entrant's."""


def attempt(method: str, slot: Slot) -> None:
    entrant: Entrant = held[method]
    try:
        found = held[CASE].run(entrant)
    except Exception as error:
        reason = str(error) if isinstance(error, AnalysisError) else f"{type(error).__name__}: {error}"
        found = (
            Outcome(
                error=reason.encode(errors="backslashreplace").decode(),
                given=["image", *(entrant.takes or ())],
            ),
        )
    slot.save(*found)


class Trials:
    def __init__(
        self, case: Case, side_px: int, lightings: bool, measures: Sequence[tuple[str, str]], slot: Slot
    ) -> None:
        self.name, self.sample, self.measures = case.name, case.load(side_px, lightings), measures
        inputs, truth = self.sample.inputs, self.sample.truth
        self.to_srgb = case.to_srgb
        self.inputs = inputs if case.to_srgb is None else _in_srgb(inputs, case.to_srgb)
        self._tile_mask = (
            None if inputs.mask is None else preview.shrink(inputs.mask.astype(np.float32), TILE_PX) > 0
        )
        self._tile_truth = {name: self._tile(layer) for name, layer in truth.items()}
        tiles = (*self._tile_truth.values(), self._tile(inputs.image))
        picture = np.hstack([shown(tile, self._tile_mask, TILE_PX) for tile in tiles])
        slot.save_truth(picture, truth, inputs.mask)

    def run(self, entrant: Entrant) -> tuple[Outcome, Array, dict[str, Array]]:
        """With the gallery's picture, and the layers."""
        sample, inputs, takes = self.sample, self.inputs, entrant.takes
        handed = {name: getattr(inputs, name) for name in EXTRAS if takes is None or name in takes}
        own = _Watched(*deepcopy((inputs.image, inputs.mask)), **deepcopy(handed))  # it may write into them
        said: list[str] = []
        with notes.reported(said.append):
            started = time.perf_counter()
            returned = entrant.run(self.name, own)
            seconds = time.perf_counter() - started
            result = as_decomposition(returned, inputs)
        fit = {} if DERIVED in result.parameters else {RECONSTRUCTION.score: _misfit(result, inputs)}
        if self.to_srgb is not None:
            result = _in_camera_rgb(result, self.to_srgb)
        outcome = Outcome(
            scores=scores(result, sample.truth, inputs.mask, self.measures, sample.judgements) | fit,
            seconds=seconds,
            resolution="{1}x{0}".format(*inputs.image.shape),
            parameters=result.parameters,
            given=["image", *(sorted(own.read) if takes is None else takes)],
            notes=said,
        )
        layers = {layer: getattr(result, layer) for layer in LAYERS}
        return outcome, self._picture(layers), layers

    def _tile(self, layer: Array) -> Array:
        mask = self.sample.inputs.mask
        return preview.shrink(
            layer if mask is None else cv2.copyTo(layer, np.ascontiguousarray(mask).view(np.uint8)), TILE_PX
        )

    def _picture(self, layers: dict[str, Array]) -> Array:
        """Both layers, then an error map for each true layer."""
        mask, truths = self._tile_mask, self._tile_truth
        layers = {name: self._tile(layer) for name, layer in layers.items()}
        tiles = [shown(layer, mask, TILE_PX) for layer in layers.values()]
        for name, truth in truths.items():
            if name == ILLUMINATION:
                error = metrics.angles_deg(truth, layers["shading"], mask) / FULL_SCALE_DEG
            else:
                error = metrics.scaled_error(truth, layers[name], mask)
            tiles.append(preview.heat_map(error, 0, 1))
        return np.hstack(tiles)


@dataclass(frozen=True)
class _Watched(Inputs):
    read: set[str] = field(default_factory=set)
    """Those of the `EXTRAS` that the method has taken."""

    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        if name in EXTRAS and value is not None and len(value):
            self.read.add(name)
        return value


def _misfit(result: Decomposition, inputs: Inputs) -> float:
    chosen = np.arange(inputs.image.size // 3) if inputs.mask is None else np.flatnonzero(inputs.mask)
    layers = (inputs.image, result.reflectance, result.shading, result.residual)
    image, reflectance, shading, *rest = (
        each.reshape(-1, 3).take(chosen, axis=0) for each in layers if each is not None
    )
    return metrics.reconstruction_error(image, [np.multiply(reflectance, shading, dtype=float), *rest])


def _in_srgb(inputs: Inputs, matrix: Array) -> Inputs:
    """Colours beyond sRGB's are clipped."""
    image, *lightings = (
        np.maximum(cv2.transform(each, matrix), 0) for each in (inputs.image, *inputs.lightings)
    )
    return replace(
        inputs, image=image if inputs.mask is None else exposed(image, inputs.mask), lightings=lightings
    )


def _in_camera_rgb(result: Decomposition, matrix: Array) -> Decomposition:
    """Shading is light. Reflectance is a ratio, in which equal channels are neutral in either space."""
    back = np.linalg.inv(matrix)
    white = back.sum(axis=1, keepdims=True)
    reflectance, shading = (
        cv2.transform(result.reflectance, back / white),
        cv2.transform(result.shading, back / white.max()),
    )
    return replace(result, reflectance=reflectance, shading=shading)

"""Running and scoring methods on one case. It happens in a worker, which a method may bring down."""

import time
from collections.abc import Sequence
from copy import deepcopy

import numpy as np

from analysis import metrics
from analysis.arrays import Array
from analysis.benchmark.entrants import Entrant
from analysis.benchmark.outcome import Outcome, Slot
from analysis.benchmark.suite import Case
from analysis.decompose.files import shown
from analysis.decompose.returned import as_decomposition
from analysis.decompose.scores import ILLUMINATION, LAYERS, scores
from analysis.errors import AnalysisError
from analysis.images import preview
from analysis.workers.process import held

TILE_PX = 280
FULL_SCALE_DEG = 30
CASE = ""
"""The name that a worker holds its `Trials` under. It holds each entrant under the entrant's."""


def attempt(method: str, slot: Slot) -> None:
    try:
        found = held[CASE].run(held[method])
    except Exception as error:
        reason = str(error) if isinstance(error, AnalysisError) else f"{type(error).__name__}: {error}"
        found = (Outcome(error=reason.encode(errors="backslashreplace").decode()),)
    slot.save(*found)


class Trials:
    def __init__(
        self, case: Case, side_px: int, lightings: bool, measures: Sequence[tuple[str, str]], slot: Slot
    ) -> None:
        self.name, self.sample, self.measures = case.name, case.load(side_px, lightings), measures
        inputs, truth = self.sample.inputs, self.sample.truth
        picture = np.hstack([shown(layer, inputs.mask, TILE_PX) for layer in (*truth.values(), inputs.image)])
        slot.save_truth(picture, truth, inputs.mask)

    def run(self, entrant: Entrant) -> tuple[Outcome, Array, dict[str, Array]]:
        """With the gallery's picture, and the layers."""
        inputs = self.sample.inputs
        own = deepcopy(inputs)  # a method that writes into its input must not affect the next
        started = time.perf_counter()
        returned = entrant.run(self.name, own)
        seconds = time.perf_counter() - started
        result = as_decomposition(returned, inputs)
        outcome = Outcome(
            scores=scores(result, self.sample.truth, inputs.mask, self.measures),
            seconds=seconds,
            resolution="{1}x{0}".format(*inputs.image.shape),
            parameters=result.parameters,
        )
        layers = {layer: getattr(result, layer) for layer in LAYERS}
        return outcome, self._picture(layers), layers

    def _picture(self, layers: dict[str, Array]) -> Array:
        """Both layers, then an error map for each true layer."""
        mask = self.sample.inputs.mask
        tiles = [shown(layer, mask, TILE_PX) for layer in layers.values()]
        for name, truth in self.sample.truth.items():
            if name == ILLUMINATION:
                error = metrics.angles_deg(truth, layers["shading"], mask) / FULL_SCALE_DEG
            else:
                error = metrics.scaled_error(truth, layers[name], mask)
            tiles.append(preview.heat_map(preview.shrink(error, TILE_PX), 0, 1))
        return np.hstack(tiles)

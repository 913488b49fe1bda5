"""A few methods on one captured picture, with their layers kept for looking at."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from analysis.benchmark import captured
from analysis.benchmark.entrants import named
from analysis.benchmark.jobs import fill
from analysis.benchmark.outcome import slots_in
from analysis.benchmark.run import SIDE_PX, TIMEOUT_S, require_offered
from analysis.benchmark.suite import layer_columns
from analysis.dataset import Scene
from analysis.decompose.scores import LAYERS
from analysis.errors import InputError
from analysis.progress import Progress, silent

TRUTH = "truth"
METRIC = "grosse-lmse-rgb"


@dataclass(frozen=True)
class Tried:
    layers: dict[str, Path]
    """Linear float TIFFs in camera RGB, black outside the mask."""
    scores: dict[str, float]
    """`METRIC`, by layer."""


def try_methods(
    scene: Scene, condition: str, methods: Sequence[str], *, run: bool = True, progress: Progress = silent
) -> dict[str, Tried]:
    """By method, with the truth as `TRUTH`, on the picture, the mask and the size that the benchmark uses.

    Methods are names or addresses. Without `run`, it gives only the results that are there, current and whole.
    """
    folder = scene.derived / "decompositions"
    if not (run or (folder / condition).exists()):
        return {}
    suite = captured.dataset(scene.dataset.folder, [scene.name], progress)
    cases = [
        replace(each, name=condition) for each in suite.cases if each.name == f"{scene.name}/{condition}"
    ]
    if not cases:
        raise InputError(f"{scene.name} has no ground truth under {condition}.")
    suite, entrants = (
        replace(suite, cases=cases, tables={"": layer_columns(METRIC)}),
        list(map(named, methods)),
    )
    slots, found = slots_in(folder, suite, entrants, SIDE_PX, LAYERS), {}
    if run:
        require_offered(suite, entrants)
        fill(slots, suite, entrants, SIDE_PX, TIMEOUT_S, progress, workers=1)
    for method, entrant in zip(methods, entrants, strict=True):
        slot = slots[condition, entrant.name]
        if slot.truth_entry.load():
            found[TRUTH] = Tried(slot.layer_files(slot.truth_picture), {})
        if (outcome := slot.load()) and not outcome.error:
            scores = {layer: outcome.scores[f"{layer}/{METRIC}"] for layer in LAYERS}
            found[method] = Tried(slot.layer_files(slot.picture), scores)
        elif outcome and run:
            raise InputError(f"{method} failed. {outcome.error}")
    return found

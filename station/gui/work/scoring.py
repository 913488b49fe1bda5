"""Trying a method on one picture, and the benchmark over all of them."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from analysis import images
from analysis.cache import Entry, recipes
from analysis.dataset import Dataset
from analysis.dataset.records import Record, fingerprint
from analysis.decompose.registry import METHODS
from analysis.errors import InputError, QualityError
from analysis.truth import load_truth
from analysis.truth.settings import truth_options
from analysis.truth.wanted import wanted_key, was_built
from station.gui.work.link import link
from station.gui.work.viewing import Source, display_matrices, file_source

if TYPE_CHECKING:
    from analysis.arrays import Image
    from analysis.benchmark.suite import Case

TRUTH = "truth"
METRIC = "grosse-lmse-rgb"
LAYERS = ("reflectance", "shading")


class Trial(Record):
    seconds: float = 0.0
    scores: dict[str, float] = {}
    """By layer."""


@dataclass(frozen=True)
class Tried:
    trial: Trial
    layers: dict[str, Source]


class ScoreTable(Record):
    header: list[str]
    rows: list[list[str]]
    best: list[tuple[int, int]]


class Scores(Record):
    heading: str
    notes: list[str]
    tables: dict[str, ScoreTable]


def try_methods(dataset: Dataset, scene: str, condition: str, methods: list[str]) -> None:
    """On the picture, the mask and the size that the benchmark uses."""
    from analysis.benchmark.run import SIDE_PX
    from analysis.decompose.run import decompose
    from analysis.metrics import METRICS

    case, folder = _case(dataset, scene, condition), _trials_folder(dataset, scene, condition)
    for method in methods:
        if not case.offers(METHODS[method].needs):
            if METHODS[method].needs == "lightings":
                raise InputError(
                    f"{method} needs the scene under several white lights.", "Sweep W1W2, W1N and NW2."
                )
            raise InputError(
                f"{method} needs depth.", "Calibrate the cameras, then build the ground truth again."
            )
    link.progress(f"Loading {case.name}", 0, 1)
    sample = case.load(SIDE_PX, any(METHODS[method].needs == "lightings" for method in methods))
    mask = sample.inputs.mask

    def keep(name: str, layers: dict[str, "Image"], trial: Trial) -> None:
        def write(out: Path) -> Trial:
            for layer in LAYERS:
                shown = (
                    layers[layer] if mask is None else np.where(mask[..., None], layers[layer], np.float32(0))
                )
                images.write_image(out / f"{layer}.tif", shown)
            return trial

        _trial_entry(folder, name, case).put(write)

    keep(TRUTH, sample.truth, Trial())
    for done, method in enumerate(methods):
        link.progress(f"Decomposing with {method}", done, len(methods))
        started_s = time.perf_counter()
        layers = vars(decompose(sample.inputs, method))
        seconds = time.perf_counter() - started_s
        scores = {layer: METRICS[METRIC](sample.truth[layer], layers[layer], mask) for layer in LAYERS}
        keep(method, layers, Trial(seconds=seconds, scores=scores))


def tried(dataset: Dataset, scene: str, condition: str) -> dict[str, Tried]:
    """By method, with the truth as `TRUTH`. Results that are stale or damaged are left out."""
    folder, found = _trials_folder(dataset, scene, condition), {}
    names = [name for name in (TRUTH, *METHODS) if (folder / name).exists()]
    if not names:
        return {}
    try:
        case = _case(dataset, scene, condition)
    except (InputError, QualityError):
        return {}
    for_light, for_ratio = display_matrices(load_truth(dataset.scene(scene)))
    for name in names:
        if trial := _trial_entry(folder, name, case).load():
            matrices = zip(LAYERS, (for_ratio, for_light), strict=True)
            found[name] = Tried(
                trial,
                {layer: file_source(folder / name / f"{layer}.tif", matrix) for layer, matrix in matrices},
            )
    return found


def benchmark_folder(dataset: Dataset) -> Path:
    """Its dot keeps it apart from the scenes' folders."""
    return dataset.derived / ".benchmark"


def benchmark(dataset: Dataset, methods: list[str]) -> None:
    from analysis.benchmark.run import run_benchmark

    entry = _scores_entry(dataset)
    report = run_benchmark(dataset.folder, benchmark_folder(dataset), methods, progress=link.progress)
    tables = {}
    for table in report.tables:
        header, *rows = table.texts(intervals=True)
        cells = (
            (row, index, method)
            for row, method in enumerate(table.rows)
            for index in range(len(table.columns))
        )
        best = [(row, index + 1) for row, index, method in cells if table.is_best(method, index)]
        tables[table.title] = ScoreTable(header=header, rows=rows, best=best)
    failures = [f"{each.method} failed on {each.case}: {each.outcome.error}" for each in report.failures[:3]]
    scores = Scores(heading=report.heading, notes=[*report.protocol["notes"], *failures], tables=tables)
    entry.store(scores, {})


def stored_scores(dataset: Dataset) -> Scores | None:
    """None once any scene's truth has changed."""
    return _scores_entry(dataset).load() if benchmark_folder(dataset).exists() else None


def _scores_entry(dataset: Dataset) -> Entry[Scores]:
    from analysis.truth.depth import products_key

    options = truth_options(dataset)
    scenes = [scene for scene in dataset.scenes() if was_built(scene) and not scene.record.abandoned_utc]
    keys = {scene.name: products_key(scene, wanted_key(scene, options)) for scene in scenes}
    return Entry(benchmark_folder(dataset), "tables.json", Scores, fingerprint(recipes.SCORES, keys))


def _trial_entry(folder: Path, name: str, case: "Case") -> Entry[Trial]:
    from analysis.benchmark.entrants import built_in

    key = fingerprint(recipes.SCORES, case.stamp, name == TRUTH or built_in(name).stamp)
    return Entry(folder / name, "trial.json", Trial, key)


def _trials_folder(dataset: Dataset, scene: str, condition: str) -> Path:
    return dataset.scene(scene).derived / "decompositions" / condition


def _case(dataset: Dataset, scene: str, condition: str) -> "Case":
    from analysis.benchmark import captured

    for case in captured.dataset(dataset.folder, [scene]).cases:
        if case.name == f"{scene}/{condition}":
            return case
    raise InputError(f"{scene} has no ground truth under {condition}.")

"""Trying a method on one picture, and the benchmark over all of them."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from analysis import images
from analysis.dataset import Dataset
from analysis.dataset.records import Record
from analysis.decompose.registry import METHODS
from analysis.errors import InputError
from analysis.truth.layers import load_truth
from station.gui.work.link import link
from station.gui.work.viewing import Source, display_matrices, file_source

if TYPE_CHECKING:
    from analysis.arrays import Image
    from analysis.benchmark.suite import Case

TRUTH = "truth"
METRIC = "grosse-lmse-rgb"
LAYERS = ("reflectance", "shading")
_TABLES_NAME = "tables.json"


class Trial(Record):
    stamp: str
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
    from analysis.benchmark.metrics import METRICS
    from analysis.benchmark.run import SIDE_PX
    from analysis.decompose.run import decompose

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
        (folder / name / "trial.json").unlink(missing_ok=True)
        for layer in LAYERS:
            shown = layers[layer] if mask is None else np.where(mask[..., None], layers[layer], np.float32(0))
            images.write_image(folder / name / f"{layer}.tif", shown)
        trial.save(folder / name / "trial.json", durable=False)

    keep(TRUTH, sample.truth, Trial(stamp=case.stamp))
    for done, method in enumerate(methods):
        link.progress(f"Decomposing with {method}", done, len(methods))
        started_s = time.perf_counter()
        layers = vars(decompose(sample.inputs, method))
        seconds = time.perf_counter() - started_s
        scores = {layer: METRICS[METRIC](sample.truth[layer], layers[layer], mask) for layer in LAYERS}
        keep(method, layers, Trial(stamp=case.stamp, seconds=seconds, scores=scores))


def tried(dataset: Dataset, scene: str, condition: str) -> dict[str, Tried]:
    """By method, with the truth as `TRUTH`. Results on an earlier ground truth are left out."""
    records = sorted(_trials_folder(dataset, scene, condition).glob("*/trial.json"))
    if not records:
        return {}
    stamp, found = _case(dataset, scene, condition).stamp, {}
    for_light, for_ratio = display_matrices(load_truth(dataset.scene(scene)))
    for path in records:
        if (trial := Trial.load_derived(path)) and trial.stamp == stamp:
            matrices = zip(LAYERS, (for_ratio, for_light), strict=True)
            found[path.parent.name] = Tried(
                trial, {name: file_source(path.with_name(f"{name}.tif"), matrix) for name, matrix in matrices}
            )
    return found


def benchmark_folder(dataset: Dataset) -> Path:
    """Its dot keeps it apart from the scenes' folders."""
    return dataset.derived / ".benchmark"


def benchmark(dataset: Dataset, methods: list[str]) -> None:
    from analysis.benchmark.run import run_benchmark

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
    scores.save(benchmark_folder(dataset) / _TABLES_NAME, durable=False)


def stored_scores(dataset: Dataset) -> Scores | None:
    return Scores.load_derived(benchmark_folder(dataset) / _TABLES_NAME)


def _trials_folder(dataset: Dataset, scene: str, condition: str) -> Path:
    return dataset.scene(scene).derived / "decompositions" / condition


def _case(dataset: Dataset, scene: str, condition: str) -> "Case":
    from analysis.benchmark import captured

    for case in captured.dataset(dataset.folder).cases:
        if case.name == f"{scene}/{condition}":
            return case
    raise InputError(f"{scene} is abandoned, or has no ground truth under {condition}.")

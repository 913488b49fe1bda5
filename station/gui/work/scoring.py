"""Trying a method on one picture, and the benchmark over all of them."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from analysis.cache import Entry, recipes
from analysis.dataset import Dataset
from analysis.dataset.records import Record, fingerprint
from analysis.dataset.settings import truth_options
from analysis.errors import InputError, QualityError
from analysis.truth import load_truth
from analysis.truth.wanted import wanted_key, was_built
from station.api import Station
from station.gui.work.link import link
from station.gui.work.viewing import LayerSource, display_matrices, file_source

TRUTH = "truth"
LAYERS = ("reflectance", "shading")


@dataclass(frozen=True)
class ShownTrial:
    scores: dict[str, float]
    layers: dict[str, LayerSource]


class ScoreTable(Record):
    header: list[str]
    rows: list[list[str]]
    best: list[tuple[int, int]]


class Scores(Record):
    heading: str
    notes: list[str]
    tables: dict[str, ScoreTable]


def try_methods(station: Station, scene: str, condition: str, methods: list[str]) -> None:
    station.try_methods(scene, condition, methods, progress=link.progress)


def tried(station: Station, scene: str, condition: str, methods: list[str]) -> dict[str, ShownTrial]:
    """By method, with the truth as `TRUTH`. Results that are stale or damaged are left out."""
    found = {}
    with suppress(InputError, QualityError):
        for name, each in station.try_methods(scene, condition, methods, run=False).items():
            for_light, for_ratio = display_matrices(load_truth(station.dataset.scene(scene)))
            sources = map(file_source, each.layers.values(), (for_ratio, for_light))
            found[name] = ShownTrial(each.scores, dict(zip(LAYERS, sources, strict=True)))
    return found


def benchmark_folder(dataset: Dataset) -> Path:
    """Its dot keeps it apart from the scenes' folders."""
    return dataset.derived / ".benchmark"


def benchmark(station: Station, methods: list[str]) -> None:
    entry = _scores_entry(station.dataset)
    report = station.benchmark(benchmark_folder(station.dataset), methods, progress=link.progress)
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

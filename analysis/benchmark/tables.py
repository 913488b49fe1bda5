"""Means over cases, with intervals over scenes and a count of the failures."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from analysis.benchmark.outcome import Outcome
from analysis.benchmark.suite import Column

RESAMPLES = 2000


@dataclass(frozen=True)
class Result:
    case: str
    scene: str
    group: str
    method: str
    outcome: Outcome
    picture: Path
    """Its reflectance, shading and error maps, side by side. There is none after a failure."""

    truth_picture: Path


@dataclass(frozen=True)
class Cell:
    mean: float | None
    """Over the cases that gave a result."""

    low: float | None
    high: float | None
    """The 95% interval. One scene gives none."""

    cases: int
    failed: int


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    rows: dict[str, list[Cell]]
    """By method."""

    def text(self, method: str, index: int) -> str:
        cell = self.rows[method][index]
        failures = f"{cell.failed} of {cell.cases} failed"
        if cell.mean is None:
            return failures if cell.cases else "-"
        return self._number(cell.mean, index) + (f" ({failures})" if cell.failed else "")

    def interval(self, method: str, index: int) -> str:
        cell = self.rows[method][index]
        if cell.low is None or cell.high is None:
            return ""
        return f"[{self._number(cell.low, index)}, {self._number(cell.high, index)}]"

    def is_best(self, method: str, index: int) -> bool:
        """A mean that lacks some cases cannot be compared, so it is never the best."""
        cells = {name: row[index] for name, row in self.rows.items()}
        means = {name: cell.mean for name, cell in cells.items() if cell.mean is not None and not cell.failed}
        return method in means and means[method] <= min(means.values()) + 1e-9

    def texts(self, *, intervals: bool = False) -> list[list[str]]:
        """The header, then a row for each method."""
        indices = range(len(self.columns))
        return [["method", *(column.label for column in self.columns)]] + [
            [name, *(f"{self.text(name, k)} {self.interval(name, k) * intervals}".strip() for k in indices)]
            for name in self.rows
        ]

    def _number(self, value: float, index: int) -> str:
        return f"{value:.2f}" if self.columns[index].metric == "angular" else f"{value:.4f}"


@dataclass(frozen=True)
class Report:
    protocol: dict[str, Any]
    tables: list[Table]
    results: list[Result]

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if result.outcome.error]

    @property
    def heading(self) -> str:
        origin = " (SIMULATED DATA)" if self.protocol["simulated"] else ""
        return "{layout}{origin}. Scenes: {scenes}; cases: {cases}".format(origin=origin, **self.protocol)


def summarise(tables: dict[str, list[Column]], results: list[Result]) -> list[Table]:
    by_method = defaultdict(list)
    for result in results:
        by_method[result.method].append(result)
    return [
        Table(
            title, columns, {name: [_cell(own, each) for each in columns] for name, own in by_method.items()}
        )
        for title, columns in tables.items()
    ]


def _cell(results: list[Result], column: Column) -> Cell:
    chosen = [result for result in results if column.group in (None, result.group)]
    by_scene = defaultdict(list)
    for result in chosen:
        if not result.outcome.error:
            by_scene[result.scene].append(result.outcome.scores[column.score])
    sums, counts = (np.array([total(scores) for scores in by_scene.values()]) for total in (sum, len))
    low = high = None
    if len(by_scene) > 1:
        draws = np.random.default_rng(0).integers(len(sums), size=(RESAMPLES, len(sums)))
        low, high = np.percentile(sums[draws].sum(axis=1) / counts[draws].sum(axis=1), [2.5, 97.5]).tolist()
    mean = float(sums.sum() / counts.sum()) if by_scene else None
    return Cell(mean, low, high, len(chosen), len(chosen) - int(counts.sum()))

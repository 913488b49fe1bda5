"""Means over cases, with intervals over scenes, a count of the failures, and the winners among equals."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from analysis.benchmark.outcome import Outcome
from analysis.benchmark.suite import EXTRAS, RECONSTRUCTION, UNSTATED, Column
from analysis.metrics import HIGHER_IS_BETTER

RESAMPLES = 2000
SIGNIFICANCE = 0.05
WINNER_RULE = (
    "A winner beats every method that was given the same, in a two-sided paired t-test over scenes at 5%"
)
_TIE = 1e-7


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
    p_value: float | None = None
    """Of its difference from the leader among its equals. The leader has the largest of theirs."""

    best: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    rows: dict[str, list[Cell]]
    """By method. Those that were given the same stand together."""

    given: dict[str, str]
    """By method, such as `image + depth`."""

    def text(self, method: str, index: int) -> str:
        cell = self.rows[method][index]
        failures = f"{cell.failed} of {cell.cases} failed"
        if cell.mean is None:
            return failures if cell.failed else "-"
        return self._number(cell.mean, index) + (f" ({failures})" if cell.failed else "")

    def interval(self, method: str, index: int) -> str:
        cell = self.rows[method][index]
        if cell.low is None or cell.high is None:
            return ""
        return f"[{self._number(cell.low, index)}, {self._number(cell.high, index)}]"

    def is_best(self, method: str, index: int) -> bool:
        """By the `WINNER_RULE`."""
        return self.rows[method][index].best

    def texts(self, *, intervals: bool = False, mark: str = "") -> list[list[str]]:
        """The header, then a row for each method, ending with what it was given. `mark` follows a winner."""

        def cell(name: str, k: int) -> str:
            return f"{self.text(name, k)}{mark * self.is_best(name, k)} {self.interval(name, k) * intervals}"

        return [["method", *(column.label for column in self.columns), "given"]] + [
            [name, *(cell(name, k).strip() for k in range(len(self.columns))), self.given[name]]
            for name in self.rows
        ]

    def _number(self, value: float, index: int) -> str:
        return (
            f"{value:.2f}" if self.columns[index].metric in ("angular", *HIGHER_IS_BETTER) else f"{value:.4f}"
        )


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
        text = "{layout}{origin}. Scenes: {scenes}; cases: {cases}; truth: {truth}"
        return text.format(origin=origin, **self.protocol)


def summarise(tables: dict[str, list[Column]], results: list[Result]) -> list[Table]:
    by_method = defaultdict(list)
    for result in results:
        by_method[result.method].append(result)
    given = {name: _given(own) for name, own in by_method.items()}
    equals = [
        {name: own for name, own in by_method.items() if given[name] == kind}
        for kind in sorted(set(given.values()))
    ]
    made = []
    for title, columns in tables.items():
        rows = defaultdict(list)
        for methods in equals:
            for column in columns:
                ranked = column != RECONSTRUCTION and given[next(iter(methods))] != UNSTATED
                for name, cell in _cells(methods, column, ranked).items():
                    rows[name].append(cell)
        made.append(Table(title, columns, dict(rows), given))
    return made


def _given(results: list[Result]) -> str:
    """All that it had in any case."""
    had = {name for result in results for name in result.outcome.given}
    if UNSTATED in had or not had:
        return UNSTATED
    return " + ".join(name for name in ("image", *EXTRAS) if name in had)


def _cells(equals: dict[str, list[Result]], column: Column, ranked: bool) -> dict[str, Cell]:
    """A mean that lacks some cases cannot be compared, so it takes no part."""
    cells, totals = {}, {}
    for name, results in equals.items():
        chosen = [result for result in results if column.group in (None, result.group)]
        by_scene = defaultdict(list)
        for result in chosen:
            if column.score in result.outcome.scores:
                by_scene[result.scene].append(result.outcome.scores[column.score])
        sums, counts = (np.array([total(scores) for scores in by_scene.values()]) for total in (sum, len))
        cells[name] = _cell(sums, counts, sum(bool(result.outcome.error) for result in chosen))
        if ranked and len(sums) > 1 and not cells[name].failed:
            totals[name] = -sums if column.metric in HIGHER_IS_BETTER else sums
    if len(totals) > 1:
        leader = min(totals, key=lambda name: totals[name].sum())
        p_values = {name: _paired_p(own - totals[leader]) for name, own in totals.items() if name != leader}
        p_values[leader] = max(p_values.values())
        for name, p_value in p_values.items():
            cells[name] = replace(
                cells[name], p_value=p_value, best=name == leader and p_value < SIGNIFICANCE
            )
    return cells


def _cell(sums: Any, counts: Any, failed: int) -> Cell:
    low = high = None
    if len(sums) > 1:
        draws = np.random.default_rng(0).integers(len(sums), size=(RESAMPLES, len(sums)))
        low, high = np.percentile(sums[draws].sum(axis=1) / counts[draws].sum(axis=1), [2.5, 97.5]).tolist()
    mean = float(sums.sum() / counts.sum()) if len(sums) else None
    return Cell(mean, low, high, int(counts.sum()) + failed, failed)


def _paired_p(differences: Any) -> float:
    """Two-sided, which also allows for the leader's having been picked from the same scores."""
    from scipy.special import stdtr

    standard_error = max(differences.std(ddof=1) / np.sqrt(len(differences)), _TIE)
    return float(2 * stdtr(len(differences) - 1, -abs(differences.mean()) / standard_error))

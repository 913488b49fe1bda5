"""`run_benchmark`: from a folder of data to the tables."""

import platform
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from analysis.benchmark import public
from analysis.benchmark.entrants import Entrant, named
from analysis.benchmark.formats import write_reports
from analysis.benchmark.jobs import fill
from analysis.benchmark.outcome import VERSIONS, Outcome, Slot, slots_in
from analysis.benchmark.plain import plain
from analysis.benchmark.suite import RECONSTRUCTION, Suite, chosen_scenes
from analysis.benchmark.tables import WINNER_RULE, Report, Result, summarise
from analysis.decompose.registry import BASELINES, METHODS
from analysis.errors import FileError, InputError
from analysis.progress import Progress, silent

SIDE_PX = 1024
TIMEOUT_S = 600.0
_NOTES_PER_METHOD = 3


def run_benchmark(
    data: Path,
    output: Path,
    methods: Sequence[str | Entrant] | None = None,
    *,
    scenes: Sequence[str] = (),
    side_px: int = SIDE_PX,
    timeout_s: float = TIMEOUT_S,
    scheduler: str | None = None,
    workers: int | None = None,
    srgb: bool = False,
    linear_data: bool = False,
    progress: Progress = silent,
) -> Report:
    """Score the methods (by default, every built-in one that the data allows) and the baselines.

    Results already in `output` are kept if their data, method and settings are unchanged; failures run again.
    With `srgb`, captured scenes reach the methods as white-balanced linear sRGB. With `linear_data`, a plain
    folder's integer files are not sRGB.

    >>> report = run_benchmark(Path("MIT"), Path("out"), ["gehler", "mine.py:split"])  # doctest: +SKIP
    >>> report.tables[0].rows["gehler"][0].mean  # doctest: +SKIP
    """
    if side_px < 32 or not timeout_s > 0:
        raise InputError("The size must be at least 32 pixels, and the timeout above 0.")
    suite = open_suite(data, scenes, progress, srgb=srgb, linear=linear_data)
    entrants = _entrants(suite, methods)
    output = output.absolute()
    protocol = _protocol(suite, entrants, data, side_px, timeout_s)
    slots = slots_in(output / "cases", suite, entrants, side_px)
    fill(slots, suite, entrants, side_px, timeout_s, progress, scheduler, workers)
    results = [
        Result(
            case.name, case.scene, case.group, entrant.name, _stored(slot), slot.picture, slot.truth_picture
        )
        for case in suite.cases
        for entrant in entrants
        for slot in [slots[case.name, entrant.name]]
    ]
    protocol["resolution"] = sorted({each.outcome.resolution for each in results if each.outcome.resolution})
    protocol["notes"] += _methods_notes(results)
    tables = suite.tables | {"What the layers leave of the image": [RECONSTRUCTION]}
    report = Report(protocol, summarise(tables, results), results)
    write_reports(report, output)
    return report


def open_suite(
    data: Path,
    scenes: Sequence[str] = (),
    progress: Progress = silent,
    *,
    srgb: bool = False,
    linear: bool = False,
) -> Suite:
    """Recognise the folder's layout, and take these scenes from it, or all."""
    folder = data.resolve()
    layouts = (public.mit, public.sintel, public.two_illuminant, public.iiw, partial(plain, linear=linear))
    if (folder / "dataset.json").is_file() or (folder / "manifest.json").is_file():
        from analysis.benchmark import captured

        read = captured.dataset if (folder / "dataset.json").is_file() else captured.export
        suites = iter([read(folder, scenes, progress, srgb)])
    else:
        suites = (layout(folder) for layout in layouts)
    for suite in suites:
        if suite.cases:
            return _only(suite, scenes)
    raise InputError(
        f"{data} holds nothing to benchmark." if folder.is_dir() else f"There is no folder {data}.",
        "Name a station dataset, its export, a folder of inputs and albedos, or the MIT, Sintel, IIW or "
        "two-illuminant data.",
    )


def _only(suite: Suite, scenes: Sequence[str]) -> Suite:
    chosen = chosen_scenes(dict.fromkeys(case.scene for case in suite.cases), scenes)
    if repeated := [name for name, count in Counter(case.name for case in suite.cases).items() if count > 1]:
        raise InputError(f"Two cases are called {repeated[0]}.", "Rename one, or name a folder further down.")
    return replace(suite, cases=[case for case in suite.cases if case.scene in chosen])


def _entrants(suite: Suite, methods: Sequence[str | Entrant] | None) -> list[Entrant]:
    if methods is None:
        methods = [name for name, entry in METHODS.items() if any(c.offers(entry.needs) for c in suite.cases)]
    chosen: dict[str, Entrant] = {}
    for method in (*methods, *BASELINES):
        entrant = named(method) if isinstance(method, str) else method
        if chosen.setdefault(entrant.name.casefold(), entrant).stamp != entrant.stamp:
            raise InputError(f"Two methods are called {entrant.name}.", "Give yours another name.")
    require_offered(suite, list(chosen.values()))
    return list(chosen.values())


def require_offered(suite: Suite, entrants: list[Entrant]) -> None:
    for entrant in entrants:
        if not any(case.offers(entrant.needs) for case in suite.cases):
            lacking = "other white lightings" if entrant.needs == "lightings" else "depth"
            raise InputError(f"{entrant.name} needs {lacking}, which this data does not have.")


def _protocol(
    suite: Suite, entrants: list[Entrant], data: Path, side_px: int, timeout_s: float
) -> dict[str, Any]:
    return {
        "data": str(data),
        "layout": suite.layout,
        "simulated": suite.simulated,
        "scenes": len({case.scene for case in suite.cases}),
        "cases": len(suite.cases),
        "truth": suite.truth,
        "mask": suite.mask,
        "colour_space": suite.colour_space,
        "longest_side_px": side_px,
        "timeout_s": timeout_s,
        "intervals": "95%, by bootstrap over scenes",
        "winners": WINNER_RULE,
        "methods": {entrant.name: entrant.source for entrant in entrants},
        "versions": VERSIONS | {"python": platform.python_version()},
        "notes": list(suite.notes),
    }


def _methods_notes(results: list[Result]) -> list[str]:
    said: dict[str, dict[str, None]] = defaultdict(dict)
    for result in results:
        said[result.method] |= dict.fromkeys(result.outcome.notes)
    return [f"{method}: {text}" for method, own in said.items() for text in list(own)[:_NOTES_PER_METHOD]]


def _stored(slot: Slot) -> Outcome:
    if (outcome := slot.load()) is None:
        raise FileError(
            f"No worker wrote {slot.record}.", "Every worker must see the output folder at this path."
        )
    return outcome

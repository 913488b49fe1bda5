"""`run_benchmark`: from a folder of data to the tables."""

import importlib.metadata
import platform
import sys
from collections.abc import Sequence
from concurrent import futures
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import cloudpickle

from analysis.benchmark import public
from analysis.benchmark.entrants import Entrant, built_in
from analysis.benchmark.formats import write_reports
from analysis.benchmark.outcome import Outcome, Slot
from analysis.benchmark.suite import Suite, chosen_scenes
from analysis.benchmark.supervisor import Entries, supervise
from analysis.benchmark.tables import Report, Result, summarise
from analysis.cache import recipes
from analysis.dataset.records import fingerprint
from analysis.decompose.registry import BASELINES, METHODS
from analysis.errors import AnalysisError, FileError, InputError
from analysis.progress import Progress, silent
from analysis.workers.executors import open_executor

SIDE_PX = 1024
TIMEOUT_S = 600.0
_PACKAGES = ("intrinsic-station", "numpy", "scipy", "opencv-contrib-python-headless")

Slots = dict[tuple[str, str], Slot]
"""By the names of the case and the method."""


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
    progress: Progress = silent,
) -> Report:
    """Score the methods (by default, every built-in one that the data allows) and the baselines.

    Results already in `output` are kept if their data, method and settings are unchanged; failures run again.
    """
    if side_px < 32 or not timeout_s > 0:
        raise InputError("The size must be at least 32 pixels, and the timeout above 0.")
    suite = open_suite(data, scenes, progress)
    entrants = _entrants(suite, methods)
    output = output.absolute()
    protocol = _protocol(suite, entrants, data, side_px, timeout_s)
    slots = {}
    for case in suite.cases:
        for entrant in entrants:
            data_key = fingerprint(recipes.SCORES, case.stamp, side_px)
            key = fingerprint(data_key, entrant.stamp, suite.measures, protocol["versions"])
            record = output / "cases" / case.name / "methods" / f"{quote(entrant.name, safe='')}.json"
            slots[case.name, entrant.name] = Slot(record, key, data_key)
    if jobs := _jobs(suite, entrants, slots, side_px):
        with open_executor(scheduler, workers) as executor:
            paths = [str(Path(path).absolute()) for path in sys.path]
            _await([executor.submit(supervise, *job, paths, timeout_s) for job in jobs], slots, progress)
    results = [
        Result(
            case.name, case.scene, case.group, entrant.name, _stored(slot), slot.picture, slot.truth_picture
        )
        for case in suite.cases
        for entrant in entrants
        for slot in [slots[case.name, entrant.name]]
    ]
    protocol["resolution"] = sorted({each.outcome.resolution for each in results if each.outcome.resolution})
    report = Report(protocol, summarise(suite.tables, results), results)
    write_reports(report, output)
    return report


def open_suite(data: Path, scenes: Sequence[str] = (), progress: Progress = silent) -> Suite:
    """Recognise the folder's layout, and take these scenes from it, or all."""
    folder = data.resolve()
    if (folder / "dataset.json").is_file() or (folder / "manifest.json").is_file():
        from analysis.benchmark import captured

        read = captured.dataset if (folder / "dataset.json").is_file() else captured.export
        suites = [read(folder, scenes, progress)]
    else:
        suites = [layout(folder) for layout in (public.mit, public.sintel, public.two_illuminant)]
    for suite in suites:
        if suite.cases:
            return _only(suite, scenes)
    raise InputError(
        f"{data} holds nothing to benchmark." if folder.is_dir() else f"There is no folder {data}.",
        "Name a station dataset, its export, or the MIT, Sintel or two-illuminant data.",
    )


def _only(suite: Suite, scenes: Sequence[str]) -> Suite:
    chosen = chosen_scenes(dict.fromkeys(case.scene for case in suite.cases), scenes)
    return replace(suite, cases=[case for case in suite.cases if case.scene in chosen])


def _entrants(suite: Suite, methods: Sequence[str | Entrant] | None) -> list[Entrant]:
    if methods is None:
        methods = [name for name, entry in METHODS.items() if any(c.offers(entry.needs) for c in suite.cases)]
    chosen: dict[str, Entrant] = {}
    for method in (*methods, *BASELINES):
        entrant = built_in(method) if isinstance(method, str) else method
        if not any(case.offers(entrant.needs) for case in suite.cases):
            lacking = "other lightings" if entrant.needs == "lightings" else "depth"
            raise InputError(f"{entrant.name} needs {lacking}, which this data does not have.")
        if chosen.setdefault(entrant.name.casefold(), entrant).stamp != entrant.stamp:
            raise InputError(f"Two methods are called {entrant.name}.", "Give yours another name.")
    return list(chosen.values())


def _protocol(
    suite: Suite, entrants: list[Entrant], data: Path, side_px: int, timeout_s: float
) -> dict[str, Any]:
    versions = {name: importlib.metadata.version(name) for name in _PACKAGES}
    return {
        "data": str(data),
        "layout": suite.layout,
        "simulated": suite.simulated,
        "scenes": len({case.scene for case in suite.cases}),
        "cases": len(suite.cases),
        "mask": suite.mask,
        "colour_space": suite.colour_space,
        "longest_side_px": side_px,
        "timeout_s": timeout_s,
        "intervals": "95%, by bootstrap over scenes",
        "methods": {entrant.name: entrant.source for entrant in entrants},
        "versions": versions | {"python": platform.python_version()},
        "notes": list(suite.notes),
    }


def _jobs(
    suite: Suite, entrants: list[Entrant], slots: Slots, side_px: int
) -> list[tuple[str, bytes, Entries]]:
    """One for each case with results still to come. It clears their slots."""
    packed = {entrant.name: cloudpickle.dumps(entrant) for entrant in entrants}
    jobs = []
    for case in suite.cases:
        due = []
        for entrant in entrants:
            slot = slots[case.name, entrant.name]
            if (kept := slot.load()) and not kept.error and slot.truth_entry.load():
                continue
            slot.record.unlink(missing_ok=True)
            if case.offers(entrant.needs):
                due.append(entrant)
            else:
                slot.save(Outcome(error=f"The case offers no {entrant.needs}."))
        if due:
            lightings = any(entrant.takes_lightings for entrant in due)
            task = {"case": case, "side_px": side_px, "lightings": lightings, "measures": suite.measures}
            entries = [(packed[entrant.name], slots[case.name, entrant.name]) for entrant in due]
            jobs.append((case.name, cloudpickle.dumps(task), entries))
    return jobs


def _await(submitted: list[futures.Future[None]], slots: Slots, progress: Progress) -> None:
    running, missing = set(submitted), list(slots.values())
    while True:
        missing = [slot for slot in missing if not slot.record.exists()]
        progress("Scoring methods", len(slots) - len(missing), len(slots))
        if not running:
            return
        finished, running = futures.wait(running, 0.25, futures.FIRST_EXCEPTION)
        for future in finished:
            try:
                future.result()
            except AnalysisError:
                raise
            except Exception as error:
                raise FileError(
                    f"A worker or the scheduler was lost ({error!r}).",
                    "Finished results are kept; run the same command again.",
                ) from error


def _stored(slot: Slot) -> Outcome:
    if (outcome := slot.load()) is None:
        raise FileError(
            f"No worker wrote {slot.record}.", "Every worker must see the output folder at this path."
        )
    return outcome

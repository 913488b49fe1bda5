"""Having workers run methods on cases, so that a method that crashes or hangs costs only its own result."""

from collections.abc import Callable
from concurrent import futures
from functools import partial

import cloudpickle

from analysis.benchmark import trial
from analysis.benchmark.entrants import Entrant
from analysis.benchmark.outcome import Outcome, Slot, Slots
from analysis.benchmark.suite import Suite
from analysis.errors import AnalysisError, FileError, InputError
from analysis.progress import Progress
from analysis.workers.pool import open_pool
from analysis.workers.process import Worker, WorkerLost

LOADING_TIMEOUT_S = 600


def fill(
    slots: Slots,
    suite: Suite,
    entrants: list[Entrant],
    side_px: int,
    timeout_s: float,
    progress: Progress,
    scheduler: str | None = None,
    workers: int | None = None,
) -> None:
    """Give every slot scores or a failure, and keep the scores that are there. Unreadable data raises."""
    packed = {entrant.name: cloudpickle.dumps(entrant.prepared) for entrant in entrants}
    jobs = []
    for case in suite.cases:
        due = {}
        for entrant in entrants:
            slot = slots[case.name, entrant.name]
            if (kept := slot.load()) and not kept.error and slot.truth_entry.load():
                continue
            slot.record.unlink(missing_ok=True)
            if case.offers(entrant.needs):
                due[entrant.name] = packed[entrant.name], slot
            else:
                slot.save(Outcome(error=f"The case offers no {entrant.needs}."))
        if due:
            lightings = any(e.takes is None or "lightings" in e.takes for e in entrants if e.name in due)
            load = partial(trial.Trials, case, side_px, lightings, suite.measures, slot)
            jobs.append((case.name, cloudpickle.dumps(load), due))
    if jobs:
        with open_pool(scheduler, workers) as submit:
            _await({submit(_supervise, *job, timeout_s) for job in jobs}, slots, progress)


def _supervise(
    own_worker: Callable[[], Worker],
    name: str,
    case: bytes,
    due: dict[str, tuple[bytes, Slot]],
    timeout_s: float,
) -> None:
    for method, (entrant, slot) in due.items():
        if slot.load():
            continue  # a cluster runs a lost worker's job again
        worker = own_worker()
        try:
            worker.hold(trial.CASE, case, LOADING_TIMEOUT_S)
        except AnalysisError as error:
            raise FileError(f"Cannot load the case {name}.", str(error)) from error
        try:
            worker.hold(method, entrant, LOADING_TIMEOUT_S)
        except WorkerLost as error:
            raise InputError(f"Cannot load {method}.", str(error)) from error
        try:
            worker.call(partial(trial.attempt, method, slot), timeout_s)
        except WorkerLost as error:
            slot.save(Outcome(error=str(error)))


def _await(running: set[futures.Future[None]], slots: Slots, progress: Progress) -> None:
    missing = list(slots.values())
    while True:
        missing = [slot for slot in missing if not slot.record.exists()]
        progress("Scoring methods", len(slots) - len(missing), len(slots))
        if not running:
            return
        finished, running = futures.wait(running, 0.25, futures.FIRST_EXCEPTION)
        for future in finished:
            future.result()

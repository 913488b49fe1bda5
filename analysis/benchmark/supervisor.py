"""Keeps a case's process in check, so that a method that crashes or hangs costs only its own result."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from analysis.benchmark.outcome import Outcome, Slot
from analysis.errors import FileError

LOADING_TIMEOUT_S = 600
POLL_S = 0.05

Entries = list[tuple[bytes, Slot]]
"""Pickled entrants, which only the case's process opens."""


def supervise(name: str, case: bytes, entries: Entries, import_paths: list[str], timeout_s: float) -> None:
    """Fill every slot with scores or with a failure. Data that cannot be read raises instead."""
    while entries := [entry for entry in entries if entry[1].load() is None]:
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            (scratch / "job").write_bytes(pickle.dumps((import_paths, case, entries)))
            current, status = _watch(scratch, timeout_s)
            log = (scratch / "log").read_bytes()[-500:].decode(errors="replace").strip()
        if current is None:
            raise FileError(f"Cannot load the case {name}.", log.rpartition("\n")[2] or _ending(status))
        slot = entries[current][1]
        if slot.load() is None:
            reason = f"It gave no result within {timeout_s:g} s." if status is None else _ending(status)
            slot.save(Outcome(error=f"{reason} {log}".strip()))


def _watch(scratch: Path, timeout_s: float) -> tuple[int | None, int | None]:
    """The last entry that was started, and the exit status, or None if time ran out."""
    command = [sys.executable, "-P", "-m", "analysis.benchmark.trial", str(scratch / "job")]
    environment = os.environ | {"TMPDIR": str(scratch)}
    with (
        (scratch / "log").open("wb") as log,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=log, stderr=log, env=environment, start_new_session=True
        ) as process,
    ):
        current, deadline = None, time.monotonic() + LOADING_TIMEOUT_S
        try:
            while True:
                status = process.poll()
                latest = max((int(mark.suffix[1:]) for mark in scratch.glob("started.*")), default=None)
                if latest != current:
                    current, deadline = latest, time.monotonic() + timeout_s
                if status is not None or time.monotonic() > deadline:
                    return current, status
                time.sleep(POLL_S)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # with whatever the method started


def _ending(status: int | None) -> str:
    if status is None:
        return "It took too long."
    if status < 0:
        return f"Its process was ended by a signal: {signal.strsignal(-status)}."
    return f"Its process ended with status {status}."

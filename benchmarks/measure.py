"""Whole-process CPU time, wall time and peak memory, and the table that every benchmark prints."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

STATION = str(Path(sys.executable).with_name("station"))
DATA = Path(os.environ.get("STATION_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    wall_s: float
    peak_mb: float


def run(*command: object) -> Cost:
    """Run a command to success. GNU time starts it, since a forked child inherits our own peak memory."""
    started = time.perf_counter()
    done = subprocess.run(
        ["time", "--format=\n%U %S %M", *map(str, command)], capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    user_s, system_s, peak_kb = map(float, done.stderr.splitlines()[-1].split())
    return Cost(user_s + system_s, time.perf_counter() - started, peak_kb / 1024)


def row(what: str, measured: str, target: str = "", met: bool | None = None) -> None:
    """Print one line of the Markdown table: what, measured beside its peer, target, verdict."""
    verdict = {None: "", True: "met", False: "**missed**"}[None if met is None else bool(met)]
    print(f"| {what} | {measured} | {target} | {verdict} |", flush=True)

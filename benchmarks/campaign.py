"""Twenty small scenes interleaved as in a lab, and then 200: cost must grow no faster than the data."""

import shutil
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import STATION, row, run
from benchmarks.simulated import capture, new_station
from station.api import Station

DRYING = 3
"""Scenes whose paint dries while later ones have their gray pass."""


def run_campaign(station, names, backup):
    """Every fifth scene has a retake. Returns the CPU seconds per scene."""
    started = time.process_time()
    for turn in range(len(names) + DRYING):
        if turn < len(names):
            capture(station, names[turn], ["gray"])
            if turn % 5 == 0:
                capture(station, names[turn], ["gray"], conditions=["OB"], retake=True)
        if turn % 20 == 10:
            station.backup(backup)
        if turn >= DRYING:
            verdict = capture(station, names[turn - DRYING], ["color", "specular"]).checked.verdict
            assert verdict.passed, (names[turn - DRYING], verdict.failures)
    return (time.process_time() - started) / len(names)


def command_costs(folder, scratch):
    for path in folder.glob("derived/*/truth.json"):
        path.unlink()
        shutil.rmtree(path.with_name("previews"))
    commands = {
        "truth": ("truth", folder),
        "status": ("status", folder),
        "verify": ("verify", folder),
        "backup": ("backup", folder, scratch / "copy"),
        "export": ("export", folder, scratch / "export"),
    }
    costs = {name: run(STATION, *command) for name, command in commands.items()}
    shutil.rmtree(scratch)
    return costs


def main():
    numpy, help_ = (
        min(run(*c).cpu_s for _ in range(5))
        for c in ((sys.executable, "-c", "import numpy"), (STATION, "--help"))
    )
    row("`station --help`", f"{help_ / numpy:.1f}x importing NumPy", "3x", help_ < 3 * numpy)
    with tempfile.TemporaryDirectory() as name:
        scratch, names = Path(name), [f"scene {number}" for number in range(200)]
        conditions = ["W1W2", "OB", "ON", "NB"]
        station = new_station(
            scratch / "data", 256, capture_frames=2, capture_conditions=conditions, depth_driver="none"
        )
        early = run_campaign(station, names[:20], scratch / "backup")
        station.backup(scratch / "backup")
        shutil.rmtree(station.folder)
        station = Station((scratch / "backup").rename(scratch / "restored and moved"))
        station.truth()
        small = command_costs(station.folder, scratch / "out")
        run_campaign(station, names[20:180], scratch / "backup")
        late = run_campaign(station, names[180:], scratch / "backup")
        large = command_costs(station.folder, scratch / "out")
    row("Capturing and checking scenes 181 to 200", f"{late / early:.1f}x the CPU of scenes 1 to 20")
    for command, cost in large.items():
        cpu, memory = cost.cpu_s / small[command].cpu_s, cost.peak_mb / small[command].peak_mb
        text = f"{cost.cpu_s:.1f} CPU s: {cpu:.1f}x the CPU and {memory:.1f}x the memory of 20 scenes"
        row(f"`{command}`, 200 small scenes", text, "10x", max(cpu, memory) <= 10)


if __name__ == "__main__":
    main()

"""How responsive the application stays. Run it on a screen, or under `xvfb-run -s "-screen 0 1366x768x24"`.

The arguments `opening`, `live` and `sweep` choose parts.
"""

import gc
import os
import shutil
import sys
import tempfile
import time
from contextlib import contextmanager, nullcontext
from itertools import pairwise
from pathlib import Path

import numpy as np
import psutil
from PySide6.QtCore import QSettings, Qt, QTimer

from benchmarks.measure import row
from station.api import Station
from station.gui.app import application
from station.gui.lanes import Lanes
from station.gui.window import Window
from station.gui.work.messages import Ended
from station.operator import Operator
from tests.gui.pilot import Pilot

LONGEST_STALL_MS = 50
FULL_SIZE = {"simulator.width": 4288, "simulator.height": 2848, "capture.conditions": ["OB", "W1W2"]}
FULL_SIZE |= {"capture.frames": 8, "capture.dark_frames": 1, "depth.driver": "none"}
TIMED_SWEEPS = 5


@contextmanager
def stalls(what):
    """The longest gap between the ticks of a 5 ms timer, and the most CPU that the event loop used in one."""
    ticks, timer = [], QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks.append((time.perf_counter(), time.thread_time())))
    timer.start()
    yield
    timer.stop()
    wall_ms, cpu_ms = (1000 * max(b - a for a, b in pairwise(clock)) for clock in zip(*ticks, strict=True))
    measured = f"{wall_ms:.0f} ms ({cpu_ms:.0f} ms of CPU) in {ticks[-1][0] - ticks[0][0]:.0f} s"
    row(
        f"Longest stall of the window, {what}",
        measured,
        f"{LONGEST_STALL_MS} ms",
        wall_ms <= LONGEST_STALL_MS,
    )


def opening(pilot, folder):
    """Twenty scenes with whole gray and color passes, and a worker that has not started yet."""
    station = Station.create(folder, sim=True, settings={"simulator.width": 192, "simulator.height": 128})
    for pass_ in ("gray", "color"):
        station.sweep("vase", pass_, yes=True, override="tiny frames")
    for number in range(19):
        for part in ("scenes", "derived"):
            shutil.copytree(folder / part / "vase", folder / part / f"scene-{number}", copy_function=os.link)
    started_s = time.perf_counter()
    pilot.window.open_dataset(folder)
    pilot.until(lambda: len(pilot.page.cards) == 20, 0.002)
    board_s = time.perf_counter() - started_s
    pilot.until(lambda: all(card.cover.image for card in pilot.page.cards.values()), 0.002)
    measured = f"{board_s:.2f} s; {time.perf_counter() - started_s:.2f} s with thumbnails made afresh"
    row("Opening a dataset of 20 scenes", measured, "2 s", board_s < 2)


def live_view(pilot, folder):
    pilot.open(Station.create(folder, sim=True).folder)
    for button in ("Live", "Clipping", "Focus peaking"):
        pilot.click(button)
    frames, marks = [], []
    pilot.page.feed.framed.connect(lambda: frames.append(None))
    processes = (psutil.Process(), psutil.Process(pilot.window.lanes.rig.pid))
    for count in (100, 1100):
        pilot.until(lambda count=count: len(frames) >= count)
        marks.append(
            (time.perf_counter(), len(frames), sum(each.memory_info().rss for each in processes) / 1e6)
        )
    seconds, shown, grown_mb = (after - before for before, after in zip(*marks, strict=True))
    row(
        "Live view with histogram, clipping and peaking",
        f"{shown / seconds:.1f} frames/s",
        "25",
        shown / seconds >= 25,
    )
    row(
        "Memory of window and worker over 1,000 frames",
        f"{grown_mb:+.1f} MB of {marks[0][2]:.0f} MB",
        "flat",
        grown_mb < 10,
    )


class Stopwatch(Operator):
    def confirm(self, instruction):
        self.started_s, self.started_cpu_s = time.perf_counter(), time.process_time()


def sweeping(pilot, folder):
    """The simulated devices take no time, so any cost of the window shows in full."""
    station, ends = Station.create(folder, sim=True, settings=FULL_SIZE), []
    station.sweep("vase", "gray", yes=True)
    pilot.open(folder)
    pilot.window.lanes.rig.heard.connect(
        lambda event: isinstance(event, Ended) and ends.append(time.perf_counter())
    )

    worker = psutil.Process(pilot.window.lanes.rig.pid)

    def cpu_s():
        return time.process_time() + sum(worker.cpu_times()[:2])

    def in_the_window(watch):
        pilot.workspace.go_sweep("vase", "gray")
        pilot.settle()
        for button in ("Retake", "Retake the gray pass", "Continue"):
            pilot.click(button)
        started_s, started_cpu_s = time.perf_counter(), cpu_s()
        with watch:
            pilot.until(lambda: pilot.workspace.sweeping is None, 0.25)
            pilot.settle()
        return ends[-1] - started_s, cpu_s() - started_cpu_s

    def headless():
        station.sweep("vase", "gray", retake=True, operator=(watch := Stopwatch()))
        return time.perf_counter() - watch.started_s, time.process_time() - watch.started_cpu_s

    in_the_window(stalls("12 MP sweep"))
    runs = np.array([(in_the_window(nullcontext()), headless()) for _ in range(TIMED_SWEEPS)])
    for clock, (window, alone) in zip(("wall time", "CPU time"), runs.T, strict=True):
        extra = window.min() / alone.min() - 1
        measured = f"{window.min():.2f} s against {alone.min():.2f} s headless ({extra:+.1%})"
        measured += f"; the slowest headless run took {alone.max():.2f} s"
        row(f"A 12 MP sweep with its checks, least {clock} of {TIMED_SWEEPS}", measured, "+2%", extra <= 0.02)
    return station


def decomposing(pilot, station):
    station.sweep("vase", "color", frames=2, yes=True)
    station.truth("vase")
    pilot.workspace.refresh()
    pilot.click("Results")
    with stalls("loading and zooming 12 MP layers"):
        for zoom in (1, 3, 8):
            viewport = pilot.until(lambda: pilot.page.layers.panes.viewers)[0].viewport
            viewport.move(viewport.centre, zoom)
            pilot.pause(0.3)
            pilot.settle()
    pilot.page.tabs.setCurrentWidget(pilot.page.compare)
    pilot.click("Decompose")
    with stalls("decomposition"):
        pilot.settle()
    assert len(pilot.page.compare.tried) == 3, pilot.text()


def main():
    parts = sys.argv[1:] or ["opening", "live", "sweep"]
    app, lanes = application(), Lanes()
    with tempfile.TemporaryDirectory() as name:
        pilot = Pilot(Window(lanes, QSettings(f"{name}/gui.ini", QSettings.Format.IniFormat)), 900)
        pilot.window.resize(app.primaryScreen().size().boundedTo(pilot.window.size()))
        pilot.window.show()
        gc.freeze()  # as `station gui` does
        try:
            if "opening" in parts:
                opening(pilot, Path(name, "many"))
            if "live" in parts:
                live_view(pilot, Path(name, "live"))
            if "sweep" in parts:
                decomposing(pilot, sweeping(pilot, Path(name, "large")))
        finally:
            lanes.shut_down()


if __name__ == "__main__":
    main()

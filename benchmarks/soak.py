"""Seeded sweeps through the real engine and drivers while the emulated devices fail at random.

Which light each stored frame shows is judged from its pixels, against a rig that no driver has touched.
"""

import argparse
import functools
import random
import sys
import tempfile
import threading
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import psutil

from analysis.raw.mosaic import decode_mosaic
from benchmarks.measure import row
from drivers.errors import DeviceError
from drivers.protocols import Exposure
from drivers.sim.rig import Rig
from drivers.sim.state import RigSpec
from drivers.sim.wire.emulators import CAMERA_MODEL, emulate
from drivers.sim.wire.stage import CAMERA_FAULTS, WHEEL_FAULTS
from station.api import Station
from station.operator import Operator, Stored
from station.settings.schema import Settings

PAPER = Settings()
SPEC = RigSpec(192, 128)
KILLED = "killed child"
FAULTS = (*CAMERA_FAULTS, *WHEEL_FAULTS, KILLED)
WHEELS = (("fw102c", "ifw"), ("sutter",) * 2, ("sutter 10-2",) * 2)
MOST_STOPS = 20


@dataclass
class Tally:
    frames: int = 0
    lost: int = 0
    wrong_light: int = 0
    stops: int = 0
    checksums: set = field(default_factory=set)
    struck: Counter = field(default_factory=Counter)
    resident_mb: list = field(default_factory=list)
    open_files: list = field(default_factory=list)


def station_on(emulators, folder, wheels=WHEELS[0], **capture):
    """An ordinary dataset for real hardware, whose ports happen to be the emulators'."""
    settings = {
        "camera.port": emulators.camera_port,
        "camera.model": CAMERA_MODEL,
        "wheels.left.driver": wheels[0].split()[0],
        "wheels.left.port": emulators.left_port,
        "wheels.right.driver": wheels[1].split()[0],
        "wheels.right.port": emulators.right_port,
        "depth.driver": "none",
    }
    return Station.create(folder, settings=settings | {f"capture.{k}": v for k, v in capture.items()})


class Saboteur(Operator):
    """Deals the faults from a shuffled deck, so that each kind comes as often as any other."""

    def __init__(self, emulators, rng, faults_per_frame, tally):
        super().__init__(yes=True)
        self._emulators, self._rng, self._rate, self._tally = emulators, rng, faults_per_frame, tally
        self._deck = []
        self.storing = False

    def notify(self, event):
        self.storing |= isinstance(event, Stored)

    def checkpoint(self):
        if not self.storing or self._rng.random() > self._rate:
            return
        self._deck = self._deck or self._rng.sample(FAULTS, len(FAULTS))
        fault = self._deck.pop()
        if fault == KILLED:
            threading.Timer(self._rng.uniform(0, 0.02), self._kill_camera_process).start()
        else:
            self._emulators.inject(fault)

    def _kill_camera_process(self):
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                if "drivers.camera.session:Session" in child.cmdline():
                    child.kill()
                    self._tally.struck[KILLED] += 1


@functools.lru_cache(maxsize=32)
def _looks(exposure):
    rig, looks = Rig(SPEC), {}
    for condition in PAPER.lighting.states:
        rig.move(**PAPER.positions(condition).slots)
        looks[condition] = decode_mosaic(rig.expose(exposure), condition).samples.astype(np.float32)
    return looks


def light_in(mosaic):
    looks = _looks(Exposure(mosaic.tags.exposure_s, mosaic.tags.f_number, round(mosaic.tags.iso)))
    return min(looks, key=lambda condition: np.square(looks[condition] - mosaic.samples).mean())


def judge(take, tally):
    missing = take.missing_steps()
    tally.lost += len(missing)
    for step in set(take.plan.steps) - set(missing):
        frame = take.frame(step)
        tally.frames += 1
        tally.wrong_light += light_in(frame.mosaic()) != step.condition
        tally.checksums.add(frame.sidecar.sha256)


def _sweep_to_the_end(station, scene, saboteur, tally):
    while True:
        saboteur.storing = False
        try:
            return station.sweep(scene, "gray", operator=saboteur, check=False).take
        except DeviceError as error:
            print(f"Resuming after: {error}", file=sys.stderr)
            tally.stops += 1
            if tally.stops > MOST_STOPS:
                raise


def soak(folder, least_frames, faults_per_frame, seed, wheel_pairs=WHEELS, **capture):
    tally, rng, process = Tally(), random.Random(seed), psutil.Process()
    _looks(Exposure(1, 16, 200))  # Compiles the renderer, which the emulator would be too slow to do.
    for leg, wheels in enumerate(wheel_pairs, start=1):
        with emulate(SPEC, folder / "rig.json", wheels) as emulators:
            station = station_on(emulators, folder / f"dataset-{leg}", wheels, **capture)
            station.change_settings({"camera.timeout_s": 1.5})
            saboteur = Saboteur(emulators, rng, faults_per_frame, tally)
            while tally.frames < least_frames * leg / len(wheel_pairs):
                judge(_sweep_to_the_end(station, f"scene-{tally.frames}", saboteur, tally), tally)
                tally.resident_mb.append(process.memory_info().rss / 1e6)
                tally.open_files.append(process.num_fds())
            tally.struck += emulators.struck()
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tally = soak(Path(folder), options.frames, 0.125, options.seed)
    faults, twice = tally.struck.total(), tally.frames - len(tally.checksums)
    kinds = ", ".join(f"{tally.struck[fault]} {fault}" for fault in FAULTS)
    first_mb, last_mb = tally.resident_mb[0], tally.resident_mb[-1]
    row("Soak: frames stored over the wire", f"{tally.frames}", "2000", tally.frames >= 2000)
    row("Soak: faults that struck", f"{faults}: {kinds}", "200", faults >= 200)
    row(
        "Soak: frames lost; under the wrong light; stored twice",
        f"{tally.lost}; {tally.wrong_light}; {twice} ({tally.stops} sweeps stopped and resumed)",
        "0; 0; 0",
        not (tally.lost or tally.wrong_light or twice),
    )
    row(
        "Soak: memory and open files, after the first sweep and the last",
        f"{first_mb:.0f} and {last_mb:.0f} MB; {tally.open_files[0]} and {tally.open_files[-1]} files",
        "flat",
        last_mb < 1.05 * first_mb and tally.open_files[-1] <= tally.open_files[0],
    )


if __name__ == "__main__":
    main()

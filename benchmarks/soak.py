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
from drivers.sim.wire.emulators import emulate
from drivers.sim.wire.stage import CAMERA_FAULTS, LAMP_FAULTS, WHEEL_FAULTS
from station.api import Station
from station.operator import Operator, Stored
from station.rig.simulated import rig_spec
from station.settings.presets import RIGS
from station.settings.schema import Settings

PAPER = Settings(simulator={"width": 192, "height": 128})
DOME = Settings(simulator=PAPER.simulator, **RIGS["dome"])
SPEC = rig_spec(PAPER)
KILLED = "killed child"
FAULTS = tuple(dict.fromkeys((*CAMERA_FAULTS, *WHEEL_FAULTS, *LAMP_FAULTS, KILLED)))
LEGS = (
    (PAPER, ("fw102c", "ifw")),
    (PAPER, ("sutter",) * 2),
    (PAPER, ("sutter 10-2",) * 2),
    (DOME, ("dmx",) * 16),
    (DOME, ("firmata",) * 16),
)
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


def station_on(emulators, folder, rig=PAPER, **capture):
    """An ordinary dataset for real hardware, whose ports happen to be the emulators'."""
    settings = {
        "camera.port": emulators.camera.port,
        "camera.model": emulators.camera.model,
        "depth.driver": "none",
    }
    for name in rig.sources:
        section = f"{'wheels' if name in rig.wheels else 'lamps'}.{name}"
        settings |= {f"{section}.driver": emulators.drivers[name], f"{section}.port": emulators.ports[name]}
    return Station.create(folder, settings=settings | {f"capture.{k}": v for k, v in capture.items()})


def faults_of(rig):
    return (*CAMERA_FAULTS, *(WHEEL_FAULTS if rig.wheels else LAMP_FAULTS), KILLED)


class Saboteur(Operator):
    """Deals the faults from a shuffled deck, so that each kind comes as often as any other."""

    def __init__(self, emulators, rig, rng, faults_per_frame, tally):
        super().__init__(yes=True)
        self._emulators, self._rng, self._rate, self._tally = emulators, rng, faults_per_frame, tally
        self._kinds, self._deck = faults_of(rig), []
        self.storing = False

    def notify(self, event):
        self.storing |= isinstance(event, Stored)

    def checkpoint(self):
        if not self.storing or self._rng.random() > self._rate:
            return
        self._deck = self._deck or self._rng.sample(self._kinds, len(self._kinds))
        fault = self._deck.pop()
        if fault == KILLED:
            threading.Timer(self._rng.uniform(0, 0.02), self._kill_camera_process).start()
        else:
            self._emulators.inject(fault)

    def _kill_camera_process(self):
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                if any(word.endswith("Tether") for word in child.cmdline()):
                    child.kill()
                    self._tally.struck[KILLED] += 1


@functools.lru_cache(maxsize=32)
def _looks(exposure, has_lamps):
    settings = DOME if has_lamps else PAPER
    rig, looks = Rig(rig_spec(settings)), {}
    for condition in settings.lighting.states:
        positions = settings.positions(condition)
        rig.move(**dict.fromkeys(settings.lamps, 0) | positions.levels | positions.slots)
        looks[condition] = decode_mosaic(rig.expose(exposure), condition).samples.astype(np.float32)
    return looks


def light_in(mosaic, rig=PAPER):
    """None where it is far from every condition, as under two lamps at once."""
    looks = _looks(
        Exposure(mosaic.tags.exposure_s, mosaic.tags.f_number, mosaic.tags.iso or 200), bool(rig.lamps)
    )
    errors = {
        condition: np.sqrt(np.square(look - mosaic.samples).mean()) for condition, look in looks.items()
    }
    nearest = min(errors, key=errors.get)
    return nearest if errors[nearest] < 3 * np.sqrt(looks[nearest].mean()) else None


def judge(take, tally, rig=PAPER):
    missing = take.missing_steps()
    tally.lost += len(missing)
    for step in set(take.plan.steps) - set(missing):
        frame = take.frame(step)
        tally.frames += 1
        tally.wrong_light += light_in(frame.mosaic(), rig) != step.condition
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


def soak(folder, least_frames, faults_per_frame, seed, legs=LEGS, **capture):
    tally, rng, process = Tally(), random.Random(seed), psutil.Process()
    Rig(SPEC).expose(
        Exposure(1, 16, 200)
    )  # Compiles the renderer, which the emulator would be too slow to do.
    for leg, (rig, models) in enumerate(legs, start=1):
        with emulate(rig_spec(rig), folder / "rig.json", models) as emulators:
            station = station_on(emulators, folder / f"dataset-{leg}", rig, **capture)
            station.change_settings({"camera.timeout_s": 1.5})
            saboteur = Saboteur(emulators, rig, rng, faults_per_frame, tally)
            while tally.frames < least_frames * leg / len(legs):
                judge(_sweep_to_the_end(station, f"scene-{tally.frames}", saboteur, tally), tally, rig)
                _looks.cache_clear()  # the judge's memory is not the station's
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

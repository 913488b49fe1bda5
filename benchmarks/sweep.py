"""Gray passes against emulators with realistic timings, beside their floor and a plain script.

The floor is a bare gphoto2 loop that fetches the same frames, plus the least that the wheels must travel
or the lamps must settle.
The emulator renders small frames and pads them to a NEF's size, so that rendering is not what is timed.
"""

import argparse
import hashlib
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from fractions import Fraction
from multiprocessing import get_context
from pathlib import Path

import gphoto2 as gp
import psutil

from analysis import files
from analysis.raw.mosaic import decode_mosaic
from benchmarks.measure import row
from benchmarks.soak import DOME, PAPER, station_on
from drivers.camera.gphoto import GphotoCamera
from drivers.protocols import Exposure
from drivers.sim.state import RigSpec
from drivers.sim.wire.emulators import emulate
from drivers.sim.wire.stage import REALISTIC, Timings
from station.operator import Operator, Planned, Stored
from station.rig.build import Site, sources_of
from station.rig.simulated import rig_spec


class Stopwatch(Operator):
    def __init__(self):
        super().__init__(yes=True)
        self.at_s = {}

    def notify(self, event):
        self.at_s[type(event)] = time.perf_counter()


@contextmanager
def bare_camera(address):
    camera, models, ports = gp.Camera(), gp.CameraAbilitiesList(), gp.PortInfoList()
    models.load()
    ports.load()
    camera.set_abilities(models[models.lookup_model(address.model)])
    camera.set_port_info(ports[ports.lookup_path(address.port)])
    camera.init()
    yield camera
    camera.exit()


def set_shutter(camera, step):
    widget = camera.get_single_config("shutterspeed2")
    listed = [text for text in widget.get_choices() if text[0].isdigit()]
    text = min(listed, key=lambda text: abs(Fraction(text) - step.state.camera.exposure_s))
    if text != widget.get_value():
        widget.set_value(text)
        camera.set_single_config("shutterspeed2", widget)


def bare_loop_s(address, steps):
    with bare_camera(address) as camera:
        started = time.perf_counter()
        for step in steps:
            set_shutter(camera, step)
            camera.trigger_capture()
            while (event := camera.wait_for_event(5))[0] != gp.GP_EVENT_CAPTURE_COMPLETE:
                if event[0] == gp.GP_EVENT_FILE_ADDED:
                    camera.file_get(event[1].folder, event[1].name, gp.GP_FILE_TYPE_NORMAL)
        return time.perf_counter() - started


def plain_script_s(address, settings, steps, folder):
    """One thing after another, with the conditions in the order of the paper's table."""
    sources, standing = sources_of(Site(folder, settings, Operator().ask)), {}
    with bare_camera(address) as camera, ExitStack() as opened:
        for source in sources.values():
            opened.enter_context(closing(source)).open()
        started = time.perf_counter()
        for step in sorted(steps, key=lambda step: list(settings.lighting.states).index(step.condition)):
            levels = step.state.positions.levels
            wanted = step.state.positions.slots | {name: 255 * (name in levels) for name in settings.lamps}
            for name in (name for name in wanted if wanted[name] != standing.get(name)):
                sources[name].start_move(wanted[name])
                sources[name].finish_move()
            standing = wanted
            set_shutter(camera, step)
            path = camera.capture(gp.GP_CAPTURE_IMAGE)
            file = camera.file_get(path.folder, path.name, gp.GP_FILE_TYPE_NORMAL)
            data = bytes(file.get_data_and_size())
            decode_mosaic(data, step.name)
            files.write_bytes(folder / f"{hashlib.sha256(data).hexdigest()}.nef", data, durable=True)
        return time.perf_counter() - started


def apart(function, *arguments):
    """In a process of its own, since libgphoto2 may close descriptors that are not its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def time_sweep(folder, name, rig, frames):
    folder.mkdir()
    spec = replace(rig_spec(rig), width=1072, height=712)
    with emulate(spec, folder / "rig.json", timings=REALISTIC) as emulators:
        station, watch = station_on(emulators, folder / "dataset", rig, frames=frames), Stopwatch()
        started = time.perf_counter()
        steps = station.sweep("scene", "gray", operator=watch, check=False).take.plan.steps
        sweep_s = watch.at_s[Stored] - watch.at_s[Planned]
        camera_s = apart(bare_loop_s, emulators.camera, steps)
        plain_s = apart(plain_script_s, emulators.camera, station.settings, steps, folder / "plain")
    conditions = len(rig.lighting.conditions)
    change_s = REALISTIC.slot_s if rig.wheels else max(lamp.settle_s for lamp in rig.lamps.values())
    floor_s = camera_s + conditions * change_s
    row(
        f"Sweep, {name}: {conditions} x {frames} and {len(steps) - conditions * frames} darks, against the floor",
        f"{sweep_s / floor_s:.3f}x: {sweep_s:.1f} s against {camera_s:.1f} s + {floor_s - camera_s:.1f} s of changes",
        "1.02x",
        sweep_s <= 1.02 * floor_s,
    )
    row("A plain sequential script, against that floor", f"{plain_s / floor_s:.3f}x: {plain_s:.1f} s")
    row("Connecting and metering, before that sweep", f"{watch.at_s[Planned] - started:.1f} s")


def time_handover(folder, frames=150):
    """With an instant camera, what the child process and the driver's checks add to each frame."""
    with emulate(RigSpec(96, 64), folder / "quick.json", timings=Timings(file_bytes=25_000_000)) as emulators:
        camera = GphotoCamera(Operator().ask, port=emulators.camera.port, model=emulators.camera.model)
        with closing(camera):
            camera.open()
            camera.apply(Exposure(1, 16, 200))
            child, resident_mb = psutil.Process(camera.child.pid), []
            started = time.process_time()
            for _ in range(frames):
                camera.capture()
                resident_mb.append(child.memory_info().rss / 1e6)
            taken_ms = (time.process_time() - started) / frames * 1000
    row("Taking a 25 MB frame from the camera's process", f"{taken_ms:.1f} ms of CPU")
    row(
        f"That process's memory after 10 and {frames} such frames",
        f"{resident_mb[9]:.0f} and {resident_mb[-1]:.0f} MB",
        "flat",
        resident_mb[-1] < 1.05 * resident_mb[9],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=10)
    frames = parser.parse_args().frames
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(HOME=folder, XDG_CONFIG_HOME=folder)  # Where libgphoto2 saves its settings.
        time_handover(Path(folder))
        for name, rig in (("two wheels", PAPER), ("dome", DOME)):
            time_sweep(Path(folder) / name, name, rig, frames)


if __name__ == "__main__":
    main()

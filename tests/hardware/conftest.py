import json
import re
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pytest

from drivers.camera.gphoto import GphotoCamera
from drivers.depth.realsense import RealSense
from drivers.protocols import Exposure
from drivers.sim.mocks import SimLamp
from drivers.sim.presets import Lamp
from drivers.sim.rig import Rig
from drivers.sim.state import RigSpec
from drivers.sim.wire.emulators import emulate
from station.rig.build import Site, built
from station.settings.schema import Settings


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def state_file(tmp_path):
    return tmp_path / "rig.json"


@pytest.fixture
def rig(state_file):
    """The test's own view of the rig behind the emulators."""
    return Rig(RigSpec(96, 64), state_file)


@pytest.fixture(scope="session")
def compiled_renderer():
    """So that an emulator finds numba's cache warm, and keeps to the drivers' deadlines."""
    Rig(RigSpec(96, 64)).expose(Exposure(1, 16, 200))


@pytest.fixture
def start_emulators(cleanup, rig, state_file):
    return lambda *options, **named: cleanup.enter_context(emulate(rig.spec, state_file, *options, **named))


@pytest.fixture
def emulators(start_emulators, compiled_renderer):
    return start_emulators()


@pytest.fixture
def prompts():
    return []


@pytest.fixture
def camera_on(cleanup, prompts, monkeypatch):
    def build(emulators, **options):
        monkeypatch.setattr("drivers.camera.gphoto.WORKER", emulators.camera.worker)
        camera = GphotoCamera(
            prompts.append, port=emulators.camera.port, model=emulators.camera.model, **options
        )
        return cleanup.enter_context(closing(camera))

    return build


@pytest.fixture
def wheels_on(cleanup, prompts):
    """Both wheels, unopened, as the station builds them from its settings."""

    def build(emulators, model):
        ports = {"left": emulators.ports["left"], "right": emulators.ports["right"]}
        settings = Settings(
            wheels={side: {"driver": model.split()[0], "port": ports[side]} for side in ports}
        )
        wheels = built(Site(Path(), settings, prompts.append), "wheels").values()
        return [cleanup.enter_context(closing(wheel)) for wheel in wheels]

    return build


LAMPS = ("a", "b", "c")
SWITCH = "import sys, pathlib; pathlib.Path(sys.argv[1] + '.level').write_text(sys.argv[2])"


@pytest.fixture
def lamp_rig(tmp_path):
    return Rig(RigSpec(96, 64, sources=tuple(map(Lamp, LAMPS))), tmp_path / "lamps.json")


@pytest.fixture
def lamp_emulators(cleanup, lamp_rig, tmp_path):
    return lambda driver: cleanup.enter_context(emulate(lamp_rig.spec, tmp_path / "lamps.json", [driver] * 3))


@pytest.fixture
def lamps_on(cleanup, lamp_rig, lamp_emulators, tmp_path):
    """Three unopened lamps, of which only the first states its controller, and a way to see their levels."""

    def obey(instruction):
        lamp_rig.move(**{name: float(name in re.findall(r"\w+", instruction)) for name in LAMPS})

    def shining():
        by_program = {file.stem: int(file.read_text()) / 255 for file in tmp_path.glob("*.level")}
        return tuple(by_program.get(name, lamp_rig.position(name)) for name in LAMPS)

    def build(driver, emulators=None, **first):
        if driver == "mock":
            return [SimLamp(lamp_rig, name) for name in LAMPS], shining
        if driver in ("dmx", "firmata"):
            first.setdefault("port", (emulators or lamp_emulators(driver)).ports["a"])
        elif driver == "command":
            first.setdefault("command", [sys.executable, "-Sc", SWITCH, "{name}", "{level}"])
        settings = Settings(
            lamps={name: {"driver": driver} | (first if name == "a" else {}) for name in LAMPS}
        )
        lamps = built(Site(tmp_path, settings, obey), "lamps").values()
        return [cleanup.enter_context(closing(lamp)) for lamp in lamps], shining

    return build


class KinectWorld:
    def __init__(self, path):
        self._path = path
        self._values = {"serials": ["012345"], "wall_mm": 1000, "faults": []}
        self.change()

    def change(self, **values):
        self._values |= values
        self._path.write_text(json.dumps(self._values))

    @property
    def emitter_on(self):
        return self._path.with_suffix(".emitter").exists()


@pytest.fixture
def kinect_world(tmp_path, monkeypatch):
    """Child processes import the stand-in for pylibfreenect2."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("standin")), prepend=":")
    monkeypatch.setenv("KINECT_STANDIN", str(tmp_path / "kinect.json"))
    return KinectWorld(tmp_path / "kinect.json")


class RealSenseWorld:
    def __init__(self, path, cleanup):
        self._path, self._cleanup = path, cleanup
        wall = np.ones((48, 84))
        self._values = {"depth_mm": 1000 * wall, "infrared": 40 * 257 * wall, "faults": []}
        self.change(lens=(60, 60, 42, 24, 0, 0, 0, 0, 0))

    def change(self, **values):
        self._values |= values
        np.savez(self._path.with_name("next.npz"), **self._values)
        self._path.with_name("next.npz").replace(self._path)

    def camera(self, worker="Live", **options):
        driver = type("Driver", (RealSense,), {"worker": f"realsense_world:{worker}"})
        return self._cleanup.enter_context(closing(driver(**options)))

    @property
    def emitter_on(self):
        return self._path.with_suffix(".emitter").exists()


@pytest.fixture
def realsense_world(tmp_path, monkeypatch, cleanup):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("standin")), prepend=":")
    monkeypatch.setenv("REALSENSE_WORLD", str(tmp_path / "realsense.npz"))
    return RealSenseWorld(tmp_path / "realsense.npz", cleanup)


@pytest.fixture
def eventually():
    def wait(condition):
        for _ in range(3000):
            if condition():
                return
            time.sleep(0.02)
        pytest.fail("it never happened")

    return wait

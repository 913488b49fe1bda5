"""`station.api`: that it can do what the commands can, and that the examples in public docstrings are true."""

import doctest
import inspect
import pkgutil
import shutil
from functools import partial

import pytest

from analysis.errors import InputError
from drivers.errors import DeviceSetupError
from drivers.sim.mocks import SimCamera, SimWheel
from station import api
from station.api import Station
from station.rig.simulated import simulated_rig
from tests.package.test_wording import COMMANDS

CALLS = {
    "init": "Station.create",
    "import": "Station.import_pass",
    "witnesses": "Station.apply_witnesses",
    "demo": "run_demo",
    "develop": "develop_to_file",
    "fuse": "fuse_to_file",
    "defocus": "defocus_to_folder",
    "upsample": "upsample_files",
    "decompose": "decompose_files",
    "photometric": "photometric_files",
    "score": "score_files",
    "bench": "run_benchmark",
    "calibrate board": "write_board",
}
"""Where a command is not the method of its own name."""
METHODS = {name: method for name, method in inspect.getmembers(Station, inspect.isroutine) if name[0] != "_"}
EXAMPLES = {"Station": Station} | {name: method for name, method in METHODS.items() if name != "writing"}


@pytest.mark.parametrize("command", sorted(COMMANDS.keys() - {"gui", "calibrate"}))
def test_python_can_do_what_the_command_does(command):
    name = CALLS.get(command, f"Station.{command.replace(' ', '_').replace('-', '_')}")
    assert callable(pkgutil.resolve_name(f"station.api:{name}"))
    assert name.partition(".")[0] in api.__all__


@pytest.fixture(scope="module")
def painted(tmp_path_factory):
    small = {"simulator.width": 128, "simulator.height": 86, "depth.frames": 1}
    quick = {"capture.conditions": ["W1W2"], "capture.frames": 2, "capture.dark_frames": 1}
    station = Station.create(tmp_path_factory.mktemp("examples") / "data", sim=True, settings=small | quick)
    for pass_ in ("gray", "color"):
        station.sweep("vase", pass_, yes=True)
    return station.folder


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_is_true(name, painted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    known = {"Station": Station, "station": Station(shutil.copytree(painted, tmp_path / "data"))}
    example = doctest.DocTestParser().get_doctest(EXAMPLES[name].__doc__ or "", known, name, None, None)
    assert example.examples
    assert not doctest.DocTestRunner().run(example).failed


def test_a_sweep_uses_the_devices_that_it_is_given(painted, tmp_path):
    class Watched(SimWheel):
        def start_move(self, slot):
            moves.append(slot)
            super().start_move(slot)

    station, moves = Station(shutil.copytree(painted, tmp_path / "data")), []
    rig = simulated_rig(station.folder, station.settings)
    rig.update(polarizer="parallel")
    devices = {
        "camera": SimCamera(rig),
        "wheels.left": Watched(rig, "left"),
        "wheels.right": SimWheel(rig, "right"),
    }
    sweep = partial(station.sweep, "vase", "specular", conditions=["W1W2"], yes=True)
    with pytest.raises(InputError, match=r"no device 'left'. Use camera, wheels.left"):
        sweep(devices={"left": devices["wheels.left"]})
    with pytest.raises(DeviceSetupError, match="Watched lacks"):
        sweep(devices={"camera": devices["wheels.left"]})
    assert not sweep(devices=devices).failed("specular")
    assert {3, 4} <= set(moves)

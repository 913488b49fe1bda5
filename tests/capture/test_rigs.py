"""Rigs other than the paper's: from `init` to `export` by command, and lamps that disobey."""

from dataclasses import replace

import numpy as np
import pytest

from analysis import images
from analysis.errors import InputError
from drivers.errors import DeviceError
from drivers.sim.mocks import SimLamp
from drivers.sim.state import WrongLight
from station.api import Station
from station.operator import Operator, Stored
from station.rig.simulated import simulated_rig

SMALL = {
    "simulator.width": 192,
    "simulator.height": 128,
    "capture.frames": 2,
    "capture.dark_frames": 1,
    "depth.frames": 1,
}
THREE_WHEELS = """
[wheels.key]
slots = { R = 1, W = 2, N = 3 }
[wheels.fill]
slots = { B = 1, N = 2 }
[wheels.rim]
slots = { W = 1, N = 2 }
[lamps.top]
driver = "sim"
[conditions]
all-white = { key = "W", rim = "W", top = "on" }
dusk = { fill = "B", top = "40%" }
"""


def test_the_limits_are_refused_by_name(tmp_path):
    with pytest.raises(InputError, match="65 lights, and the limit is 64"):
        Station.create(tmp_path / "a", settings={f"lamps.L{n}": {} for n in range(65)})
    with pytest.raises(InputError, match="511 conditions, and the limit is 256"):
        Station.create(tmp_path / "b", settings={f"wheels.w{n}.slots": {"A": 1, "N": 2} for n in range(9)})


@pytest.mark.parametrize("rig", ["dome", "three wheels and a lamp"])
def test_a_rig_goes_from_init_to_export_with_the_right_truth(cli, tmp_path, rig):
    folder, out = tmp_path / "data", tmp_path / "out"
    assert cli("init", folder, "--sim", *["--rig", "dome"] * (rig == "dome")).code == 0
    station = Station(folder)
    witnesses = station.settings.truth.witnesses
    if rig != "dome":
        (folder / "station.toml").write_text(THREE_WHEELS)
    station.change_settings(SMALL | {"truth.witnesses": witnesses})
    for pass_ in ("gray", "color", "specular"):
        outcome = cli("sweep", folder, "vase", "--pass", pass_, "--yes")
        assert outcome.code == 0, outcome.out + outcome.err
    assert cli("export", folder, out).code == 0
    assert not any(folder.rglob("orphans/*"))

    lighting, simulator = station.settings.lighting, simulated_rig(folder, station.settings)
    assert len(lighting.conditions) == (16 if rig == "dome" else 14)
    for name in lighting.conditions:
        truth, valid = (
            simulator.truth(lit=lighting.states[name]),
            images.read_mask(out / "vase" / name / "mask.png"),
        )
        ratios = images.read_image(out / "vase" / name / "shading.tif")[valid] / truth.gray[valid]
        assert valid.mean() > 0.1 and np.median(np.abs(ratios / np.median(ratios) - 1)) < 0.03
    bound = images.read_stored(out / "vase/uncertainty.tif")
    sure = bound < 0.2
    error = np.abs(images.read_image(out / "vase/reflectance.tif")[sure] / truth.reflectance[sure] - 1).mean(
        1
    )
    assert sure.mean() > 0.2 and np.median(error) < 0.02 and np.mean(error <= bound[sure]) > 0.88


class Breaks(Operator):
    """Spoils the simulated rig once this many steps are stored."""

    def __init__(self, station, done, faults):
        super().__init__(yes=True)
        self._rig, self._done, self._faults = simulated_rig(station.folder, station.settings), done, faults

    def notify(self, event):
        if isinstance(event, Stored) and event.done == self._done:
            self.spoil()

    def spoil(self):
        state = self._rig.reload()
        self._rig.update(faults=replace(state.faults, **self._faults(state.shutter_count)))


@pytest.fixture
def lamps(tmp_path):
    settings = (
        SMALL | {f"lamps.{name}": {} for name in "abcd"} | {"depth.driver": "none", "capture.retries": 2}
    )
    return Station.create(tmp_path / "data", sim=True, settings=settings | {"capture.frames": 3})


@pytest.mark.parametrize("pass_", ["gray", "color"])
@pytest.mark.parametrize(
    ("faults", "words"),
    [({"stuck": {"a": 1}}, "Lamp a: .*stuck on"), ({"gains": {"d": 0}}, "Lamp d: .*adds no light")],
)
def test_a_lamp_that_fails_stops_the_sweep_by_name_and_no_wrong_frame_counts(lamps, pass_, faults, words):
    if pass_ == "color":
        lamps.sweep("vase", "gray", yes=True)
    with pytest.raises(DeviceError, match=words):
        lamps.sweep("vase", pass_, operator=Breaks(lamps, 2, lambda _: faults))
    Breaks(lamps, 0, lambda _: {"stuck": {}, "gains": {}}).spoil()
    result = lamps.sweep("vase", pass_, yes=True)
    assert result.take.name == "take-01" and not result.failed(pass_)
    assert not [repair for repair in result.checked.verdict.repairs if "left out" in str(repair)]


def test_one_frame_under_another_lamp_is_kept_aside_and_shot_again(lamps):
    wrong = Breaks(
        lamps, 1, lambda count: {"wrong_light": (WrongLight(count + 6, {"a": 1, "b": 0, "c": 0, "d": 0}),)}
    )
    result = lamps.sweep("vase", "gray", operator=wrong)
    assert not result.failed("gray") and any(result.take.folder.glob("orphans/*"))


def test_plugs_exchanged_between_the_passes_are_refused(lamps):
    lamps.sweep("vase", "gray", yes=True)
    simulator = simulated_rig(lamps.folder, lamps.settings)
    swapped = {f"lamps.{name}": SimLamp(simulator, other) for name, other in zip("abcd", "abdc", strict=True)}
    with pytest.raises(
        DeviceError, match=r"c lights the scene as d did before|d lights the scene as c did before"
    ):
        lamps.sweep("vase", "color", yes=True, devices=swapped)


@pytest.mark.parametrize(("wheels", "count"), [(0, 64), (4, 1)], ids=["64 lights", "256 conditions"])
def test_the_largest_rigs_work(tmp_path, wheels, count):
    settings = {f"wheels.w{n}.slots": {"R": 1, "B": 2, "W": 3, "N": 4} for n in range(wheels)}
    settings |= {f"lamps.L{n}": {} for n in range(count)} | SMALL | {"depth.driver": "none"}
    tiny = {"simulator.width": 96, "simulator.height": 64, "capture.frames": 1 if wheels else 2}
    station = Station.create(tmp_path / "data", sim=True, settings=settings | tiny)
    for pass_ in ("gray", "color"):
        station.sweep("vase", pass_, yes=True, check=False)
    station.export(tmp_path / "out")
    assert len([*tmp_path.glob("out/vase/*/shading.tif")]) == (256 if wheels else 64)

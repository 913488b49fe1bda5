"""The real engine on the real drivers."""

import pytest

from benchmarks.soak import LEGS, SPEC, Tally, faults_of, judge, soak, station_on
from drivers.errors import DeviceError
from drivers.sim.rig import Rig
from drivers.sim.wire.cameras import BODIES
from station.api import Station
from station.operator import Operator, Stored


@pytest.fixture
def rig(state_file):
    return Rig(SPEC, state_file)


@pytest.mark.parametrize("leg", [LEGS[0], LEGS[3]], ids=["wheels", "lamps"])
def test_a_short_soak_loses_nothing_and_files_nothing_wrongly(tmp_path, leg):
    tally = soak(tmp_path, 1, faults_per_frame=0.5, seed=1, legs=[leg], frames=3, dark_frames=1)
    assert set(+tally.struck) >= set(faults_of(leg[0])) - {"killed child", "stale frame"}
    assert tally.frames == len(tally.checksums) > 45
    assert (tally.lost, tally.wrong_light) == (0, 0)


@pytest.mark.parametrize("maker", ["canon", "sony"])
def test_a_body_without_a_shutter_count_sweeps(
    start_emulators, compiled_renderer, maker, monkeypatch, tmp_path
):
    emulators = start_emulators(body=BODIES[maker])
    monkeypatch.setattr("drivers.camera.gphoto.WORKER", emulators.camera.worker)
    station = station_on(emulators, tmp_path / "data", frames=1, conditions=["OB"], dark_frames=1, f_number=4)
    take, tally = station.sweep("vase", "gray", yes=True, check=False).take, Tally()
    judge(take, tally)
    assert (tally.frames, tally.lost, tally.wrong_light) == (2, 0, 0)
    assert take.frame(take.plan.steps[0]).path.suffix == {"canon": ".cr3", "sony": ".arw"}[maker]


def test_the_judge_sees_a_wrong_light(emulators, tmp_path):
    station = station_on(emulators, tmp_path / "data", frames=1, conditions=["OB", "NG"], dark_frames=0)
    station.change_settings({"wheels.left.slots": {"O": 2, "Y": 1, "W1": 3, "N": 4}})
    tally = Tally()
    judge(station.sweep("vase", "gray", yes=True, check=False).take, tally)
    assert (tally.frames, tally.wrong_light) == (2, 1)


def test_when_retries_run_out_the_sweep_stops_with_a_remedy_and_resumes(emulators, tmp_path):
    station = station_on(emulators, tmp_path / "data", frames=6, conditions=["OB", "NG"], retries=1)

    class BreaksTheCable(Operator):
        def notify(self, event):
            if isinstance(event, Stored) and event.done == 2:
                emulators.inject("dropped link", times=2)

    with pytest.raises(DeviceError, match="Check the USB cable"):
        station.sweep("vase", "gray", operator=BreaksTheCable(yes=True), check=False)
    kept = {path: path.read_bytes() for path in station.folder.rglob("*.dng")}
    take, tally = station.sweep("vase", "gray", yes=True, check=False).take, Tally()
    judge(take, tally)
    assert 2 <= len(kept) < tally.frames
    assert all(path.read_bytes() == data for path, data in kept.items())
    assert (take.name, tally.lost, tally.wrong_light) == ("take-01", 0, 0)


def test_a_turned_dial_is_turned_back_whether_metering_or_storing(emulators, tmp_path):
    station = station_on(emulators, tmp_path / "data", frames=8, conditions=["OB"])

    class TurnsTheDial(Operator):
        def notify(self, event):
            if isinstance(event, Stored) and event.done == 1:
                emulators.inject("turned dial")

    emulators.inject("turned dial")
    take = station.sweep("vase", "gray", operator=TurnsTheDial(yes=True), check=False).take
    assert "frame.dng was shot at" in (station.folder / "station.log").read_text()
    assert emulators.struck()["turned dial"] == 2 and any(take.folder.glob("orphans/*"))
    assert all(take.frame(step).mosaic().tags.matches(step.state.camera) for step in take.plan.steps)


def test_every_pass_runs_over_the_wire(tmp_path, cli):
    folder = tmp_path / "data"
    assert cli("init", folder, "--sim", "--wire").code == 0
    station = Station(folder)
    small = {"simulator.width": 192, "simulator.height": 128, "capture.conditions": ["W1W2", "OB"]}
    station.change_settings(small | {"capture.frames": 2, "depth.frames": 2, "focus.slices": 3})
    assert cli("doctor", folder).code == 0
    for pass_ in ("gray", "color", "specular", "focus"):
        take = station.sweep("vase", pass_, yes=True, check=False, override="unchecked in this test").take
        assert not take.missing_steps()
        assert take.frame(take.plan.steps[-1]).sidecar.source == "Nikon D300 emulated"

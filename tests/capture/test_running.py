"""What happens between the last frame and the verdict, and running a scene's next steps in one go."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from analysis.dataset.take import Frame
from analysis.shots import develop_pass
from benchmarks.simulated import new_station
from drivers.sim.state import Faults, WarmUp, WrongLight
from station.capture.exposure import bright_level
from station.operator import Activity, Operator, Planned, Stopped, Stored
from station.rig.simulated import simulated_rig


def rig_of(station):
    return simulated_rig(station.folder, station.settings)


class Listener(Operator):
    """Calls `act` with each event."""

    def __init__(self, act=id):
        super().__init__(yes=True)
        self.events, self._act = [], act

    def notify(self, event):
        self.events.append(event)
        self._act(event)


def lighting_wrongly(station, frames):
    """Once the sweep is planned, these of its first frames get the wrong light."""
    rig, armed = rig_of(station), []

    def act(event):
        if isinstance(event, Planned) and not armed:
            first = rig.reload().shutter_count + 1
            armed.append(True)
            wrong = tuple(WrongLight(first + n, {"left": 1, "right": 4}) for n in frames)
            rig.update(faults=replace(rig.state.faults, wrong_light=wrong))

    return Listener(act)


@pytest.fixture
def lab(tmp_path):
    return new_station(tmp_path / "data", 192, capture_frames=2, capture_dark_frames=1, depth_driver="none")


def test_no_frame_is_read_back_and_the_verdict_is_that_of_the_files(lab, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Frame, "mosaic", lambda frame: pytest.fail(f"{frame.path} was unpacked again"))
        lab.sweep("vase", "gray", yes=True)
        early = lab.sweep("vase", "color", yes=True).checked.verdict
    scene = lab.dataset.scene("vase")
    codes = {name: shot.codes() for name, shot in develop_pass(scene, "color").items()}
    assert len(list(scene.derived.glob("shots/*.npz"))) == 30
    shutil.rmtree(lab.dataset.derived)
    assert lab.check("vase").verdict == early
    assert all(
        np.array_equal(shot.codes(), codes[name]) for name, shot in develop_pass(scene, "color").items()
    )


def test_only_single_lights_are_metered_and_their_sums_get_the_right_times(lab):
    take = lab.sweep("vase", "gray", operator=(heard := Listener())).take
    metered = {
        event.text.split()[1]
        for event in heard.events
        if isinstance(event, Activity) and "Metering" in event.text
    }
    assert metered == set(lab.settings.lighting.singles)
    levels = [bright_level(take.frame(step).mosaic()) for step in take.plan.steps if step.condition != "NN"]
    assert min(levels) > 0.18 and max(levels) < 0.26


def test_a_burst_whose_frames_disagree_is_kept_aside_and_shot_again_at_once(lab, tmp_path):
    result = lab.sweep("vase", "gray", operator=(heard := lighting_wrongly(lab, [1])))
    stored = [event for event in heard.events if isinstance(event, Stored)]
    again = [event.step for event in stored].index(stored[0].step, 1)
    assert result.checked.verdict.passed and again < 8 and stored[-1].done == stored[-1].total
    assert (
        sorted(path.suffix for path in result.take.folder.glob("orphans/*")) == [".dng"] * 2 + [".json"] * 2
    )
    lab.backup(tmp_path / "copy")
    assert not lab.verify().problems and lab.check("vase").safe_to_paint


def test_a_frame_of_an_earlier_run_is_never_withdrawn(lab):
    class Stopping(Listener):
        def checkpoint(self):
            if any(isinstance(event, Planned) for event in self.events):
                self.events.append(None)
                if self.events.count(None) > 1:
                    raise Stopped

    with pytest.raises(Stopped):
        lab.sweep("vase", "gray", operator=Stopping())
    result = lab.sweep("vase", "gray", operator=lighting_wrongly(lab, [0]))
    assert result.failed("gray") and not list(result.take.folder.glob("orphans/*"))


def test_each_run_goes_as_far_as_the_next_step_that_needs_a_hand(tiny, cli, tmp_path):
    first = cli("run", tiny.folder, "vase", "--backup", tmp_path / "copy", "--yes")
    assert first.code == 0 and "Safe to paint" in first.out and "Next: Paint" in first.out
    assert cli("run", tiny.folder, "vase").code == 3 and not tiny.status()[0].painted
    assert "Next: Sweep the specular pass" in cli("run", tiny.folder, "vase", "--yes").out
    assert "Next: Export" in cli("run", tiny.folder, "vase", "--yes").out
    assert tiny.status()[0].has_truth and list((tmp_path / "copy").glob("scenes/vase/specular/*/OB/*.dng"))


def test_a_run_without_a_backup_does_not_clear_the_scene(tiny):
    ran = tiny.run("vase", yes=True)
    assert ran.next_step.action == "backup" and not ran.checked.safe_to_paint


def test_a_run_retakes_a_shot_under_the_wrong_light(lab):
    ran = lab.run("vase", operator=lighting_wrongly(lab, [2, 3]))
    assert [step.action for step in ran.done] == ["sweep", "retake"], ran.checked.verdict.failures
    assert not ran.failed


def test_a_run_waits_until_the_lamps_are_steady(tiny):
    rig_of(tiny).update(faults=Faults(warm_up=WarmUp({"left": (0.3, 0.3, 0.3)}, frames=3)))
    tiny.run("vase", yes=True)
    take = tiny.dataset.scene("vase").takes("gray")[0]
    first = next(take.frame(step).sidecar.shutter_count for step in take.plan.steps if step.state)
    assert 0.3 * np.exp(-first / 3) < 0.01 and first < 25

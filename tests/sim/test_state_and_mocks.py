import subprocess
import sys

import pytest
from pytest import approx

from drivers.errors import DeviceError, DeviceSetupError
from drivers.protocols import Exposure
from drivers.sim.mocks import SLOT_S, SimCamera, SimDepthCamera, SimWheel
from drivers.sim.rig import BACKLASH_STEPS, Rig
from drivers.sim.state import FOCUS_RANGE_STEPS, Faults, RigSpec


def opened(device):
    device.open()
    return device


def test_rigs_that_share_a_file_keep_each_others_changes(tmp_path):
    first, second = (Rig(RigSpec(), tmp_path / "rig.json") for _ in range(2))
    first.update(painted={"vase"}, faults=Faults(swapped_filters=("O", "Y")))
    second.move(left=1)
    assert first.reload() == second.state == Rig(RigSpec(), tmp_path / "rig.json").state
    assert (first.state.painted, first.position("left")) == ({"vase"}, 1)


def test_a_failed_save_changes_nothing(tmp_path):
    rig = Rig(RigSpec(), tmp_path / "rig.json")
    (tmp_path / "rig.json.new").mkdir()
    with pytest.raises(OSError):
        rig.update(scene="toys")
    assert rig.state.scene == "vase"


def test_bad_settings_are_refused_by_name(tmp_path):
    (tmp_path / "rig.json").touch()
    for build, cause in (
        (lambda: Rig(RigSpec(), tmp_path / "rig.json"), "damaged"),
        (lambda: RigSpec(641, 426), "641x426"),
        (lambda: RigSpec(sensor="film"), "film"),
        (lambda: Rig(RigSpec()).update(faults=Faults(swapped_filters=("O", "B"))), "one wheel"),
        (lambda: Rig(RigSpec()).update(faults=Faults(gains={"top": 0})), "no wheel or lamp"),
        (lambda: Rig(RigSpec()).truth("B", "O"), "left wheel"),
    ):
        with pytest.raises(DeviceSetupError, match=cause):
            build()


def test_a_rig_starts_without_numba():
    code = (
        "import sys, drivers.sim.mocks as m, drivers.sim.state as s; m.Rig(s.RigSpec()); print(*sys.modules)"
    )
    assert "numba" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_wheels_turn_together(rig):
    left, right = (opened(SimWheel(rig, side)) for side in ("left", "right"))
    left.start_move(1)
    right.start_move(4)
    assert (
        (left.finish_move(), right.finish_move()) == (rig.position("left"), rig.position("right")) == (1, 4)
    )
    assert rig.clock.now_s() == approx(2 * SLOT_S)
    with pytest.raises(DeviceSetupError, match="slot 7"):
        left.start_move(7)


def test_the_camera_takes_listed_times_and_counts_releases(rig):
    camera = SimCamera(rig)
    info = camera.open()
    assert camera.apply(Exposure(0.33, 16, 200)).exposure_s == 1 / 3
    with pytest.raises(DeviceSetupError, match="60 s"):
        camera.apply(Exposure(60, 16, 200))
    files = [camera.capture() for _ in range(2)]
    assert [file.shutter_count for file in files] == [1, 2]
    assert len(files[0].data) <= info.frame_bytes
    assert rig.clock.now_s() == approx(2 * (1 / 3 + info.frame_s), abs=0.1)


def test_focus_has_backlash_and_stops_and_can_stick(rig):
    camera = opened(SimCamera(rig))
    camera.home_focus()
    for steps, position in ((500, 500), (-100, 400 + BACKLASH_STEPS), (100, 500), (9999, FOCUS_RANGE_STEPS)):
        camera.move_focus(steps)
        assert rig.state.focus_steps == position
    rig.update(faults=Faults(stuck_focus=True))
    camera.home_focus()
    assert rig.state.focus_steps == FOCUS_RANGE_STEPS


def test_the_emitter_glows_red_until_it_stops(rig, shoot):
    depth = opened(SimDepthCamera(rig))
    depth.start()
    glow = shoot(rig, 2, positions={"left": 4, "right": 4})
    assert glow[::2, ::2].mean() > 2 * glow[::2, 1::2].mean() > 0.001
    depth.stop()
    assert shoot(rig, 2).mean() < 0.0001
    with pytest.raises(DeviceError, match="not streaming"):
        depth.grab()


def test_closed_mocks_refuse(rig):
    for device, call in (
        (SimCamera(rig), "capture"),
        (SimWheel(rig, "left"), "position"),
        (SimDepthCamera(rig), "start"),
    ):
        opened(device).close()
        device.close()
        with pytest.raises(DeviceError, match="not open"):
            getattr(device, call)()

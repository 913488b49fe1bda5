import json
from collections import Counter
from dataclasses import replace
from itertools import groupby
from unittest import mock

import pytest

from analysis.presets import TWO_WHEELS
from benchmarks.simulated import capture, new_station, rig_of
from drivers.errors import DeviceError
from drivers.protocols import Exposure
from drivers.sim.mocks import SimCamera, SimWheel
from drivers.sim.rig import Rig
from station.capture.exposure import bright_level
from station.capture.plan import Pace
from station.operator import Operator, Stored


def test_a_gray_pass_is_metered_ordered_and_complete(tmp_path):
    station = new_station(tmp_path / "data", 128, depth_frames=1, capture_frames_by_condition={"nb": 12})
    estimate, events, emitter = station.dry_run("a", "gray"), [], []
    operator, expose = Operator(yes=True), Rig.expose
    operator.notify = events.append
    with mock.patch.object(
        Rig, "expose", lambda rig, how: emitter.append(rig.emitter_on) or expose(rig, how)
    ):
        take = station.sweep("a", "gray", operator=operator).take
    scene, photographs = station.dataset.scene("a"), [step for step in take.plan.steps if step.state]
    bursts = scene.bursts("gray")
    assert {name: len(burst.steps) for name, burst in bursts.items()} == dict.fromkeys(
        TWO_WHEELS.conditions, 10
    ) | {"NB": 12}
    assert all(0.17 < bright_level(burst.frames[0].mosaic()) < 0.27 for burst in bursts.values())
    assert all(burst.darks().camera == burst.camera for burst in bursts.values())
    assert take.depth().valid.any()
    assert not any(emitter)
    assert Pace().travel([step.state.positions for step in photographs]).diagonal(1).sum() == 15
    assert len(photographs) <= estimate.frames
    assert len(emitter) <= estimate.shutter_releases
    stored = [event for event in events if isinstance(event, Stored)]
    assert [event.done for event in stored] == list(range(1, len(take.plan.steps) + 1))
    assert stored[-1].seconds_left == 0


def test_the_color_pass_keeps_the_first_exposures_whatever_the_settings_say(tiny):
    capture(tiny, "a", ["gray"])
    tiny.change_settings({"capture.iso": 400, "capture.f_number": 8})
    capture(tiny, "a", ["color", "specular"])
    gray, color, specular = (tiny.dataset.scene("a").bursts(name) for name in ("gray", "color", "specular"))
    assert {name: burst.camera for name, burst in gray.items()} == {
        name: burst.camera for name, burst in color.items()
    }
    assert {(burst.polarizer, burst.camera.f_number) for burst in specular.values()} == {("parallel", 16)}


def test_the_same_seed_gives_the_same_bytes(tmp_path):
    def frames(name, seed):
        station = new_station(tmp_path / name, 96, simulator_seed=seed, depth_driver="none")
        take = station.sweep("a", "gray", conditions=["OB"], frames=2, yes=True, check=False).take
        return [take.frame(step).sidecar.sha256 for step in take.plan.steps]

    assert frames("a", 1) == frames("b", 1) != frames("c", 2)


def test_a_dry_run_and_an_unconfirmed_sweep_leave_no_trace(tiny, cli):
    before = set(tiny.folder.rglob("*"))
    outcome = cli("sweep", tiny.folder, "a", "--pass", "gray", "--dry-run", "--json")
    assert json.loads(outcome.out)["frames"] == 6
    assert set(tiny.folder.rglob("*")) == before
    assert cli("sweep", tiny.folder, "a", "--pass", "gray").code == 3
    assert not tiny.dataset.scenes()


def test_a_finished_pass_says_so_and_more_conditions_are_added(tiny, cli):
    command = ("sweep", tiny.folder, "a", "--pass", "gray", "--yes", "--conditions")
    assert cli(*command, "ob").code == 0
    releases = rig_of(tiny).state.shutter_count
    again = cli(*command, "OB")
    assert (again.code, "finished" in again.out, rig_of(tiny).state.shutter_count) == (0, True, releases)
    assert cli(*command, "OB, NG").code == 0
    assert {name: b.take.name for name, b in tiny.dataset.scene("a").bursts("gray").items()} == {
        "OB": "take-01",
        "NG": "take-02",
    }


@pytest.mark.parametrize(
    "arguments",
    [
        *([name, "--pass", "gray"] for name in ("a/b", "..", "", " a", "a\nb", "x" * 300, "previews")),
        ["a", "--pass", "color"],
        ["a", "--pass", "gray", "--conditions", "NN"],
        ["a", "--pass", "gray", "--conditions", ","],
        ["a", "--pass", "gray", "--frames", "0"],
        ["a", "--pass", "gray", "--slices", "4"],
        ["a", "--pass", "focus", "--slices", "101"],
    ],
)
def test_wrong_usage_is_refused_with_nothing_written(tiny, cli, arguments):
    assert cli("sweep", tiny.folder, *arguments, "--yes").code == 2
    assert not (tiny.folder / "scenes").exists()


def test_too_little_disk_is_refused_before_the_first_frame(tiny, cli):
    with mock.patch("shutil.disk_usage", return_value=mock.Mock(free=1000)):
        outcome = cli("sweep", tiny.folder, "a", "--pass", "gray", "--yes")
    assert (outcome.code, "GB free" in outcome.err, rig_of(tiny).state.shutter_count) == (1, True, 0)


def test_a_bracket_travels_one_way_with_focus_as_the_outer_loop(tiny):
    moves = []
    with mock.patch.object(
        Rig, "drive_focus", lambda rig, steps, drive=Rig.drive_focus: moves.append(steps) or drive(rig, steps)
    ):
        take = tiny.sweep("a", "focus", conditions=["OB", "W1W2"], slices=4, yes=True).take
    lit = [step for step in take.plan.steps if step.slice is not None]
    assert [(number, len(list(steps))) for number, steps in groupby(step.slice for step in lit)] == [
        (n, 2) for n in range(4)
    ]
    assert [move > 0 for move in moves] == [False, True, True, True, True]
    assert {step.state.camera.f_number for step in lit} == {1.4}


def spoiling(numbers, spoil):
    """Patch the camera so that these releases of the pass's own frames go wrong."""
    calls, honest = Counter(), SimCamera.capture

    def capture_(camera):
        calls["n"] += 1
        return spoil(camera, honest) if calls["n"] in numbers else honest(camera)

    return mock.patch.object(SimCamera, "capture", capture_)


def cut_short(camera, honest):
    file = honest(camera)
    return replace(file, data=file.data[:2000])


def wrongly_exposed(camera, honest):
    camera.apply(Exposure(2.0, 16, 200))
    return honest(camera)


def unplugged(camera, honest):
    raise DeviceError("Camera", "it is gone.", "Plug it in.")


@pytest.mark.parametrize(("spoil", "kept"), [(cut_short, 2), (wrongly_exposed, 2), (unplugged, 0)])
def test_a_bad_frame_is_shot_again_and_never_filed(tiny, spoil, kept):
    capture(tiny, "a", ["gray"])
    with spoiling({2, 4}, spoil):
        result = capture(tiny, "a", ["color"])
    assert result.checked.verdict.passed
    assert len(list(result.take.folder.glob("orphans/*"))) == kept


@pytest.mark.parametrize("spoil", [cut_short, unplugged])
def test_when_retries_run_out_the_sweep_stops_and_resumes_later(tiny, cli, spoil):
    capture(tiny, "a", ["gray"])
    command = ("sweep", tiny.folder, "a", "--pass", "color", "--yes")
    with spoiling(range(4, 1000), spoil):
        assert cli(*command).code == 1
    assert str(tiny.status()[0].passes["color"]).startswith("2/")
    assert cli(*command).code == 0


def test_a_wheel_turned_by_hand_in_mid_shot_costs_only_that_frame(tiny):
    def nudge(camera, honest):
        wheel = SimWheel(rig_of(tiny), "left")
        wheel.open()
        wheel.start_move(2)
        wheel.finish_move()
        return honest(camera)

    capture(tiny, "a", ["gray"])
    with spoiling({3}, nudge):
        assert capture(tiny, "a", ["color"]).checked.verdict.passed

"""No slip and no change of the rig ends a scene whose frames can still serve."""

import json
import shutil
from itertools import count
from pathlib import Path
from unittest import mock

import pytest

from analysis import files
from analysis.errors import InputError, QualityError
from benchmarks.simulated import capture, new_station, rig_of, set_faults
from drivers.child import Child
from drivers.errors import DeviceError
from station.api import Station
from station.log import logged
from station.operator import Operator
from tests.capture.test_sweep import cut_short, spoiling, unplugged

ON_THE_OBJECTS = [0.3, 0.3, 0.7, 0.7]


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    root, quick = tmp_path_factory.mktemp("stages"), {"capture_frames": 2, "capture_dark_frames": 1}
    station = new_station(
        root / "color", 160, capture_conditions=["W1W2"], focus_slices=3, depth_frames=1, **quick
    )
    capture(station, "vase", ["gray"])
    shutil.copytree(station.folder, root / "gray")
    capture(station, "vase", ["color"])
    return root


@pytest.fixture
def gray(stages, tmp_path):
    return Station(shutil.copytree(stages / "gray", tmp_path / "data"))


@pytest.fixture
def finished(stages, tmp_path):
    return Station(shutil.copytree(stages / "color", tmp_path / "data"))


class Listener(Operator):
    def __init__(self):
        super().__init__()
        self.heard = []

    def ask(self, instruction):
        self.heard.append(instruction)


def test_a_new_setup_that_changed_nothing_ends_nothing(gray):
    gray.new_setup("checked the bulb", override="it looked dim")
    step = gray.status()[0].next_step
    assert (step.action, step.pass_) == ("sweep", "color")
    with pytest.raises(InputError, match="awaits its color pass"):
        capture(gray, "vase", ["focus"])
    assert capture(gray, "vase", ["color"]).checked.verdict.passed
    gray.new_setup("again")
    operator = Listener()
    assert not gray.sweep("vase", "specular", operator=operator).failed("specular")
    assert ["90 degrees" in words for words in operator.heard] == [False, True]
    retake = capture(gray, "vase", ["color"], retake=True).take
    assert gray.dataset.scene("vase").bursts("color")["W1W2"].take == retake
    assert gray.truth()[0].rebuilt


def test_a_setup_that_does_not_match_is_refused_by_its_test_shot(gray):
    gray.new_setup("new bulb", override="it broke")
    set_faults(gray, object_shift_px=8)
    with pytest.raises(QualityError, match="test shot"):
        capture(gray, "vase", ["color"])
    assert not gray.status()[0].painted


def test_a_take_forced_in_from_another_setup_is_set_aside(finished):
    finished.new_setup("moved the table")
    set_faults(finished, object_shift_px=8)
    result = capture(finished, "vase", ["color"], retake=True, override="a mistake")
    assert (result.failed("color"), result.checked.verdict.passed) == (True, True)
    finished.abandon("vase", take="color/take-02", undo=True)
    assert not finished.check("vase").verdict.passed


def test_a_stray_take_that_was_never_judged_gives_way(finished):
    finished.new_setup("moved the table")
    plan = capture(finished, "vase", ["color"], retake=True, check=False).take.plan_path
    stored = json.loads(plan.read_text())
    del stored["settings"]["across_setups"]
    plan.write_text(json.dumps(stored))
    finished.abandon("vase", take="color/take-02", undo=True)
    assert finished.dataset.scene("vase").bursts("color")["W1W2"].take.name == "take-01"


@pytest.mark.parametrize("imported", [False, True])
def test_a_gray_retake_of_painted_objects_displaces_nothing(gray, stages, cli, imported):
    rig_of(gray).update(painted=frozenset({"vase"}))
    command = ("import", stages / "color/scenes/vase/color/take-01") if imported else ("sweep", "--yes")
    outcome = cli(command[0], gray.folder, "vase", command[1], "--pass", "gray", "--retake")
    assert (outcome.code, "set aside" in outcome.out) == (4, True)
    scene = gray.dataset.scene("vase")
    assert (scene.bursts("gray")["W1W2"].take.name, gray.status()[0].verdict) == ("take-01", "passed")
    gray.abandon("vase", take="gray/take-02", undo=True)
    assert not gray.check("vase").verdict.passed
    assert gray.status()[0].next_step.action != "retake"


def test_a_patch_for_a_later_scene_leaves_a_finished_one_alone(finished, cli):
    finished.truth()
    own = finished.settings.truth.witnesses
    finished.dataset.scene("vase").history_path.unlink()  # as it was stored before patches were recorded
    finished.dataset.scene("vase").inventory.path.unlink()
    finished.change_settings({"truth.witnesses": [ON_THE_OBJECTS]})
    [status] = finished.status()
    assert (status.verdict, status.has_truth, status.other_witnesses) == ("passed", True, True)
    cli("witnesses", finished.folder, "vase")
    assert finished.dataset.scene("vase").witnesses(()) == (tuple(ON_THE_OBJECTS),)
    assert not finished.status()[0].has_truth
    assert cli("witnesses", finished.folder, "vase", "--undo").code == 0
    assert finished.dataset.scene("vase").witnesses(()) == own


def test_a_drying_scene_takes_up_only_the_new_patches_that_are_bare(gray):
    first, second = gray.settings.truth.witnesses
    half = (*second[:2], (second[0] + second[2]) / 2, second[3])
    gray.change_settings({"truth.witnesses": [list(first), list(half), ON_THE_OBJECTS]})
    assert capture(gray, "vase", ["color"]).checked.verdict.passed
    assert set(gray.dataset.scene("vase").witnesses(())) == {first, second, half}


def test_a_mistaken_painted_is_taken_back(gray, tmp_path, cli):
    gray.dataset.scene("vase").mark_painted()
    assert "Needs a backup" in cli("status", gray.folder).out
    gray.backup(tmp_path / "copy")
    assert not gray.status()[0].needs_backup
    assert cli("unpaint", gray.folder, "vase").code == 0
    gray.backup(tmp_path / "copy")
    [status] = Station(tmp_path / "copy").status()
    assert (status.painted, "mistake" in status.notes[0]) == (False, True)
    assert gray.check("vase").safe_to_paint


def test_a_scene_with_a_color_pass_stays_painted(finished):
    with pytest.raises(InputError, match="color/take-01"):
        finished.unpaint("vase")


def test_a_bracket_warns_of_the_depth_that_it_would_lose(finished):
    with (
        mock.patch.object(Listener, "confirm_loss", side_effect=KeyboardInterrupt) as asked,
        pytest.raises(KeyboardInterrupt),
    ):
        finished.sweep("vase", "focus", operator=Listener())
    assert "dense depth of vase" in asked.call_args.args[0]


def test_a_misplaced_scene_does_not_cost_the_focus(finished):
    set_faults(finished, object_shift_px=8)
    with pytest.raises(QualityError, match="test shot"):
        capture(finished, "vase", ["focus"])
    assert finished.dataset.current_setup().id == "setup-01"


def test_a_renamed_scene_goes_on_and_its_backup_follows(gray, tmp_path, cli):
    gray.backup(tmp_path / "copy")
    assert cli("rename", gray.folder, "vase", "Väse 2").code == 0
    assert gray.check("Väse 2").safe_to_paint
    assert capture(gray, "Väse 2", ["color"]).checked.verdict.passed
    assert capture(gray, "vase", ["gray"]).checked.verdict.passed
    gray.backup(tmp_path / "copy")
    for old, new in (("vase", "x"), ("Väse 2", "vase"), ("x", "Väse 2")):
        gray.rename(old, new)
    assert gray.backup(tmp_path / "copy").copied == 2
    copy = Station(tmp_path / "copy")
    assert [(s.name, s.painted) for s in copy.status()] == [("Väse 2", False), ("vase", True)]
    assert (copy.verify().problems, gray.dataset.scene("vase").former_names) == ([], ("Väse 2",))


@pytest.mark.parametrize("name", ["OTHER", "../up", "", "previews"])
def test_a_rename_overwrites_nothing(gray, name):
    gray.note("other", "here first")
    with pytest.raises(InputError):
        gray.rename("vase", name)
    assert [status.name for status in gray.status()] == ["other", "vase"]


def test_a_kill_at_any_write_of_a_rename_leaves_one_whole_scene(gray, tmp_path):
    gray.backup(tmp_path / "copy")
    shutil.rmtree(gray.dataset.derived)
    for point in count():
        station = Station(shutil.copytree(gray.folder, tmp_path / str(point)))
        with mock.patch.object(files, "_sync", side_effect=[None] * point + [KeyboardInterrupt] * 9):
            try:
                station.rename("vase", "urn")
                break
            except KeyboardInterrupt:
                pass
        [scene] = station.dataset.scenes()
        copy = shutil.copytree(tmp_path / "copy", tmp_path / f"copy-{point}")
        station.rename(scene.name, "urn")
        station.backup(copy)
        assert (station.verify().problems, [s.name for s in Station(copy).dataset.scenes()]) == ([], ["urn"])
    assert point > 8


def test_only_an_empty_scene_is_removed(gray, tmp_path, cli):
    gray.note("vsae", "typo")
    gray.note("crup", "typo")
    gray.backup(tmp_path / "copy")
    assert [cli("remove", gray.folder, name).code for name in ("vsae", "vase")] == [0, 2]
    gray.rename("crup", "cup")
    gray.backup(tmp_path / "copy")
    assert not gray.restore().restored
    for station in (gray, Station(tmp_path / "copy")):
        assert ([s.name for s in station.status()], station.verify().problems) == (["cup", "vase"], [])


def test_the_same_command_exits_4_while_the_checks_fail(gray, cli):
    set_faults(gray, object_shift_px=8)
    take = capture(gray, "vase", ["color"], override="to fail", check=False).take
    assert cli("sweep", gray.folder, "vase", "--pass", "color", "--yes").code == 4
    assert (
        cli("import", gray.folder, "b", "--pass", "gray", gray.folder / "scenes/vase/gray/take-01").code == 0
    )
    assert [cli("import", gray.folder, "b", "--pass", "color", take.folder).code for _ in range(2)] == [4, 4]


@pytest.mark.parametrize(
    ("spoil", "words"), [(cut_short, "orphans/"), (unplugged, "it is gone. Reconnecting")]
)
def test_the_log_keeps_retries_and_rejections(gray, spoil, words):
    with spoiling({2}, spoil):
        capture(gray, "vase", ["color"], check=False)
    _, this_sweep = (gray.folder / "station.log").read_text().split("Began: color pass of vase")
    assert [words in line for line in this_sweep.splitlines() if "WARNING" in line] == [True]
    assert this_sweep.endswith("Finished: color pass of vase\n")


def test_the_log_has_what_a_device_last_said_before_trouble(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    child = Child("Camera", "tests.capture.talkative:Talkative", "Plug it in.")
    child.start()
    with pytest.raises(DeviceError), logged(tmp_path, "a job"):
        child.call("release", 3, deadline_s=60)
    child.kill()
    lines = [line.split(maxsplit=1)[1] for line in (tmp_path / "station.log").read_text().splitlines()]
    assert lines[1:3] == ["DEBUG   Camera: release(3,)", "DEBUG   Camera: busy"]
    assert lines[3].startswith("ERROR   Failed: a job. DeviceError: Camera: It is busy.")

"""The rules that hold across scenes, and looking after a dataset."""

import json
import shutil

import pytest

from analysis.errors import FileError, InputError
from benchmarks.simulated import capture, set_faults
from station.api import Station


def test_status_leads_through_the_job(tiny, tmp_path):
    def next_step():
        step = tiny.status()[0].next_step
        return step.pass_ or step.action

    tiny.note("a", "glued on Monday")
    steps = [next_step()]
    for do in (
        lambda: tiny.sweep("a", "gray", yes=True, check=False),
        lambda: tiny.check("a"),
        lambda: tiny.backup(tmp_path / "copy"),
        lambda: capture(tiny, "a", ["color"]),
        lambda: capture(tiny, "a", ["specular"]),
        tiny.truth,
        lambda: tiny.abandon("a"),
    ):
        do()
        steps.append(next_step())
    assert steps == ["gray", "check", "backup", "color", "specular", "truth", "export", "none"]


def test_a_bracket_waits_for_every_color_pass_and_says_what_it_forecloses(tiny, cli):
    capture(tiny, "done", ["gray", "color"])
    capture(tiny, "drying", ["gray"])
    bracket = ("sweep", tiny.folder, "done", "--pass", "focus")
    refused = cli(*bracket, "--yes")
    assert (refused.code, "drying" in refused.err) == (2, True)
    assert cli("new-setup", tiny.folder, "new bulb").code == 2
    assert cli("abandon", tiny.folder, "drying").code == 0
    asked = cli(*bracket)
    assert (asked.code, "the specular pass of done" in asked.err) == (3, True)
    assert tiny.dataset.current_setup().id == "setup-01"
    assert cli(*bracket, "--yes").code == 0
    assert tiny.dataset.current_setup().previous == "setup-01"
    set_faults(tiny, blur_px=2.5)  # at this size, what the bracket itself leaves can be repaired
    assert cli("sweep", tiny.folder, "done", "--pass", "specular", "--yes").code == 4
    set_faults(tiny)
    assert tiny.check("done").verdict.passed
    assert capture(tiny, "next", ["gray", "color"]).checked.verdict.passed


def test_a_painted_scene_takes_no_gray_pass(tiny):
    capture(tiny, "a", ["gray", "color"])
    with pytest.raises(InputError, match="painted"):
        capture(tiny, "a", ["gray"], retake=True)


def test_two_spellings_of_a_name_are_one_scene(tiny):
    tiny.note("caf\u00e9", "composed")
    tiny.note("cafe\u0301", "decomposed")
    assert [len(scene.notes) for scene in tiny.status()] == [2]
    with pytest.raises(InputError, match="Spell"):
        tiny.note("CAF\u00c9", "would collide on a disk that ignores case")


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0x40
    path.write_bytes(data)


@pytest.mark.parametrize(
    "name",
    [
        "gray/take-01/OB/00.dng",
        "gray/take-01/OB/00.json",
        "gray/take-01/depth/00.npz",
        "gray/take-01/plan.json",
        "scene.json",
    ],
)
@pytest.mark.parametrize(
    "damage", [flip_a_bit, lambda path: path.write_bytes(b""), lambda path: path.unlink()]
)
def test_verify_names_any_damaged_file(tiny, cli, name, damage):
    tiny.sweep("a", "gray", yes=True, check=False)
    assert cli("verify", tiny.folder).code == 0
    damage(tiny.folder / "scenes/a" / name)
    outcome = cli("verify", tiny.folder, "--json")
    assert outcome.code == 1
    assert name in json.loads(outcome.out)["problems"][0]


def test_a_backup_is_incremental_and_can_take_over(tiny, tmp_path):
    capture(tiny, "a", ["gray"])
    first, second = tiny.backup(tmp_path / "copy"), tiny.backup(tmp_path / "copy")
    assert (second.copied, second.unchanged) == (0, first.copied)
    shutil.rmtree(tiny.folder)
    restored = Station(tmp_path / "copy")
    assert not restored.check("a").safe_to_paint
    assert capture(restored, "a", ["color"]).checked.verdict.passed


def test_a_backup_never_harms_what_is_at_its_destination(tiny, tmp_path):
    capture(tiny, "a", ["gray"])
    older = Station(shutil.copytree(tiny.folder, tmp_path / "older"))
    capture(tiny, "a", ["color"])
    tiny.backup(tmp_path / "copy")
    for station, destination in (
        (older, tmp_path / "copy"),
        (Station.create(tmp_path / "other"), tmp_path / "copy"),
        (tiny, tiny.folder / "inside"),
        (tiny, tmp_path / "copy/scenes"),
    ):
        with pytest.raises(InputError):
            station.backup(destination)
    flip_a_bit(tiny.folder / "scenes/a/gray/take-01/OB/00.dng")
    tiny.backup(tmp_path / "copy")
    assert not Station(tmp_path / "copy").verify().problems
    with pytest.raises(FileError, match="checksum"):
        tiny.backup(tmp_path / "fresh")


def test_a_newer_format_is_refused_by_name(tiny, cli):
    (tiny.folder / "dataset.json").write_text('{"format_version": 2, "shape": "unknown"}')
    outcome = cli("status", tiny.folder)
    assert (outcome.code, "format version 2" in outcome.err) == (2, True)


@pytest.mark.parametrize("name", ["gray/take-01/plan.json", "gray/take-01/OB/00.json", "scene.json"])
@pytest.mark.parametrize("damage", [lambda path: path.write_bytes(b"{}"), lambda path: path.unlink()])
def test_a_damaged_record_never_replaces_its_backup(tiny, cli, tmp_path, name, damage):
    tiny.sweep("a", "gray", yes=True, check=False)
    tiny.backup(tmp_path / "copy")
    good = (tiny.folder / "scenes/a" / name).read_bytes()
    damage(tiny.folder / "scenes/a" / name)
    assert cli("backup", tiny.folder, tmp_path / "copy").code in (1, 2)
    assert (tmp_path / "copy/scenes/a" / name).read_bytes() == good


def test_a_scene_linked_from_another_disk_is_backed_up(tiny, tmp_path):
    tiny.sweep("a", "gray", yes=True, check=False)
    (tiny.folder / "scenes/a").symlink_to((tiny.folder / "scenes/a").rename(tmp_path / "elsewhere"))
    tiny.backup(tmp_path / "copy")
    assert Station(tmp_path / "copy").verify() == tiny.verify()


def test_a_gray_pass_from_an_earlier_setup_is_shot_again_whole(tiny):
    capture(tiny, "a", ["gray"])
    tiny.new_setup("new bulb", override="it broke")
    capture(tiny, "a", ["gray"], conditions=["OB"])
    assert {(name, b.take.name) for name, b in tiny.dataset.scene("a").bursts("gray").items()} == {
        ("OB", "take-02"),
        ("W1W2", "take-02"),
    }


def test_a_color_pass_that_lacks_conditions_is_not_forgotten(tiny):
    capture(tiny, "a", ["gray"])
    capture(tiny, "a", ["color"], conditions=["OB"])
    assert tiny.status()[0].next_step.pass_ == "color"
    with pytest.raises(InputError, match="color pass of a under W1W2"):
        tiny.new_setup("new bulb")


def test_a_stray_take_in_a_later_setup_spoils_no_finished_scene(tiny):
    capture(tiny, "a", ["gray", "color", "focus"])
    tiny.sweep("a", "color", conditions=["OB"], retake=True, override="a mistake", yes=True)
    assert tiny.truth()[0].rebuilt


def test_nothing_is_written_where_an_open_dataset_used_to_be(tiny, tmp_path):
    tiny.folder.rename(tmp_path / "unplugged")
    with pytest.raises(FileError, match="has gone"):
        tiny.note("a", "lost?")
    assert not tiny.folder.exists()

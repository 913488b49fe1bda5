"""A backup loses no good version of any file, mends itself, and mends the dataset."""

import errno
import os
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from analysis import files, images
from analysis.calibration import store
from analysis.calibration.records import ColorCalibration
from analysis.dataset import disks
from analysis.dataset.records import now_utc
from analysis.errors import FileError, InputError
from benchmarks.simulated import new_station
from station.api import Station

VERSION_1 = Path(__file__).parents[1] / "format/version-1"
FRAME = "scenes/a/gray/take-01/OB/00.dng"
RECORDS = [
    "station.toml",
    "setups/setup-01/setup.json",
    "setups/setup-01/color.json",
    "setups/setup-01/frames/color-01/chart.dng",
    "scenes/a/scene.json",
    "scenes/a/history.json",
    "scenes/a/objects.png",
    "scenes/a/gray/take-01/plan.json",
    "scenes/a/gray/take-01/OB/00.json",
    FRAME,
]


def calibrate(station):
    result = ColorCalibration.load(VERSION_1 / "setups/setup-01/color.json")
    store.save(station.dataset, "setup-01", result.model_copy(update={"created_utc": now_utc()}))


@pytest.fixture(scope="module")
def shot(tmp_path_factory):
    quick = {"capture_frames": 1, "capture_dark_frames": 1, "depth_driver": "none"}
    station = new_station(tmp_path_factory.mktemp("shot") / "data", 96, capture_conditions=["OB"], **quick)
    for name in "ab":
        station.sweep(name, "gray", yes=True, check=False)
    station.dataset.scene("a").mark_painted()
    files.write_bytes(station.folder / RECORDS[3], (station.folder / FRAME).read_bytes())
    calibrate(station)
    images.write_mask(station.dataset.scene("a").own_objects_mask, np.eye(64, 96, dtype=bool))
    return station.folder


@pytest.fixture
def station(shot, tmp_path):
    return Station(shutil.copytree(shot, tmp_path / "data"))


@pytest.fixture
def copy(station, tmp_path):
    station.backup(tmp_path / "copy")
    return Station(tmp_path / "copy")


def contents(station):
    skipped = ("replaced", "derived", "backups.json", ".lock", "simulator.json.lock")
    paths = (path.relative_to(station.folder) for path in station.folder.rglob("*") if path.is_file())
    return {
        path: (station.folder / path).read_bytes()
        for path in paths
        if path.parts[0] not in skipped and path.name != "checksums.json"
    }


def rot(path):
    """One digit changes, so that a record stays readable, and the file keeps its date."""
    status, data = path.stat(), bytearray(path.read_bytes())
    data[max(data.rfind(digit) for digit in b"234567")] ^= 1
    path.write_bytes(data)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def empty(path):
    path.write_bytes(b"")


def cut(path):
    data = path.read_bytes()
    path.write_bytes(data[: max(data.find(b"# Frames averaged") + 9, 30)])


@pytest.mark.parametrize("damage", [rot, empty, cut, Path.unlink])
def test_damage_to_the_dataset_is_named_kept_out_of_the_backup_and_restored(station, copy, cli, damage):
    good = contents(station)
    for name in RECORDS:
        damage(station.folder / name)
        assert [name in problem for problem in station.verify().problems] == [True]
        outcome = cli("backup", station.folder, copy.folder)
        assert outcome.code == 1 or name.endswith(".dng"), name
        assert contents(copy) == good
        assert cli("restore", station.folder).code == 0
        assert contents(station) == good


@pytest.mark.parametrize("damage", [rot, empty, Path.unlink])
def test_a_backup_mends_its_own_copies(station, copy, damage):
    for name in (*RECORDS, "checksums.json", "scenes/a/checksums.json", "dataset.json"):
        damage(copy.folder / name)
        if name in RECORDS:
            assert name in copy.verify().problems[0]
        result = station.backup(copy.folder)
        assert result.mended == (name in RECORDS) or damage is Path.unlink
        assert (contents(copy), copy.verify().problems) == (contents(station), [])


def test_a_quick_backup_reads_again_only_what_painting_relies_on(station, copy):
    for scene in "ab":
        rot(copy.folder / FRAME.replace("/a/", f"/{scene}/"))
    assert station.backup(copy.folder, quick=True).mended == 1
    assert station.backup(copy.folder).mended == 1


def test_edits_are_no_fault_and_every_earlier_version_is_kept(station, copy):
    before = contents(station)
    with (station.folder / "station.toml").open("a") as file:
        file.write("# new bulb on Friday\n")
    images.write_mask(station.dataset.scene("a").own_objects_mask, ~np.eye(64, 96, dtype=bool))
    calibrate(station)
    station.note("a", "dry")
    verification = station.verify()
    assert (verification.problems, len(verification.edited)) == ([], 2)
    station.backup(copy.folder)
    assert contents(copy) == contents(station)
    kept = {path.read_bytes() for path in copy.folder.rglob("*") if path.is_file()}
    assert kept >= set(before.values())


@pytest.mark.parametrize("listed", [True, False])
def test_an_older_scene_record_does_not_unpaint_the_copy(station, copy, listed):
    scene = station.dataset.scene("b")
    older = scene.record_path.read_bytes()
    scene.mark_painted()
    station.backup(copy.folder)
    scene.record_path.write_bytes(older)
    if listed:
        with pytest.raises(FileError, match="not as the station left it"):
            station.note("b", "would hide the loss")
    else:
        scene.inventory.path.unlink()
    with pytest.raises((FileError, InputError), match=r"scene\.json"):
        station.backup(copy.folder)
    assert copy.dataset.scene("b").record.painted_utc
    assert station.restore().restored == [scene.record_path]
    assert scene.record.painted_utc


def test_a_lost_scene_is_missed_and_comes_back(station, copy):
    good = contents(station)
    shutil.rmtree(station.folder / "scenes/a")
    assert "scenes/a is missing" in station.verify().problems[0]
    with pytest.raises(FileError, match="scenes/a is missing"):
        station.backup(copy.folder)
    assert not station.restore().problems
    assert contents(station) == contents(copy) == good


@pytest.mark.parametrize("name", ["scenes/a/objects.png", "scenes/b", "setups/setup-01/frames"])
def test_what_was_deleted_on_purpose_can_be_accepted(station, copy, cli, name):
    before, path = contents(station), station.folder / name
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert cli("verify", station.folder).code == 1
    assert cli("verify", station.folder, "--accept", name).code == 0
    station.backup(copy.folder)
    assert (station.restore().restored, copy.verify().problems) == ([], [])
    assert {path.read_bytes() for path in copy.folder.rglob("*") if path.is_file()} >= set(before.values())


def test_accepting_makes_no_damaged_gray_pass_safe_and_no_empty_settings_sound(station, copy):
    frame = FRAME.replace("/a/", "/b/")
    assert station.check("b").safe_to_paint
    rot(station.folder / frame)
    station.accept(frame)
    assert (station.verify().problems, station.check("b").safe_to_paint) == ([], False)
    empty(station.folder / "station.toml")
    with pytest.raises(InputError, match="cannot be given up"):
        station.accept("station.toml")


def test_a_damaged_frame_holds_up_nothing_else(station, tmp_path):
    rot(station.folder / FRAME)
    with pytest.raises(FileError, match=FRAME):
        station.backup(tmp_path / "copy")
    assert contents(station).keys() - contents(Station(tmp_path / "copy")).keys() == {Path(FRAME)}
    assert station.check("b").safe_to_paint


def test_a_name_that_the_disk_cannot_hold_holds_up_nothing_else(station, tmp_path, cli):
    def exfat_mkdir(path, *arguments, mkdir=Path.mkdir, **options):
        if path.is_relative_to(tmp_path / "copy") and ":" in path.name:
            raise OSError(errno.EINVAL, "Invalid argument")
        mkdir(path, *arguments, **options)

    station.note("0 cup 12:30?", "first in line")
    with mock.patch.object(Path, "mkdir", exfat_mkdir):
        outcome = cli("backup", station.folder, tmp_path / "copy")
    assert (outcome.code, "station rename" in outcome.err, "room" in outcome.err) == (2, True, False)
    assert station.check("b").safe_to_paint


def test_nor_does_a_file_of_such_a_name(station, tmp_path):
    def exfat_replace(path, target, replace=Path.replace):
        if ":" in target.name:
            raise OSError(errno.EINVAL, "Invalid argument")
        replace(path, target)

    (station.folder / "scenes/b/bench 12:30.txt").write_text("a note of my own")
    with mock.patch.object(Path, "replace", exfat_replace), pytest.raises(FileError, match="cannot hold"):
        station.backup(tmp_path / "copy")
    assert station.check("b").safe_to_paint


def test_the_simulated_rig_is_restored_too(station, copy):
    empty(station.folder / "simulator.json")
    assert len(station.verify().problems) == 1
    assert station.restore().restored == [station.folder / "simulator.json"]


def test_a_read_only_dataset_is_backed_up(station, tmp_path):
    def read_only(call):
        def guarded(path, *arguments, **options):
            writes = call is not os.open or arguments[0] & (os.O_WRONLY | os.O_RDWR)
            if writes and Path(path).is_relative_to(station.folder):
                raise OSError(errno.EROFS, "Read-only file system")
            return call(path, *arguments, **options)

        return guarded

    before = {path: path.read_bytes() for path in station.folder.rglob("*") if path.is_file()}
    with (
        mock.patch("os.open", read_only(os.open)),
        mock.patch.object(Path, "write_bytes", read_only(Path.write_bytes)),
    ):
        result = station.backup(tmp_path / "copy")
    assert "keeps no record" in result.notes[0]
    assert before == {path: path.read_bytes() for path in station.folder.rglob("*") if path.is_file()}
    assert contents(Station(tmp_path / "copy")) == contents(station)


def test_a_real_scene_is_not_safe_with_a_copy_on_its_own_disk(station, tmp_path):
    real, source = Station.create(tmp_path / "real"), station.folder / "scenes/b/gray/take-01"
    real.import_pass("b", "gray", source)
    assert "own disk" in real.backup(tmp_path / "beside").notes[0]
    checked = real.check("b")
    assert (checked.safe_to_paint, "same disk" in checked.advice) == (False, True)
    with mock.patch.object(disks, "share_a_disk", return_value=False):
        assert real.check("b").safe_to_paint


def test_partitions_and_volumes_count_as_their_disk(tmp_path):
    for folder in ("sda/sda1", "sda/sda2", "sdb/sdb1", "dm-0/slaves"):
        (tmp_path / folder).mkdir(parents=True)
    for partition in tmp_path.glob("sd?/sd??"):
        (partition / "partition").touch()
    (tmp_path / "dm-0/slaves/sda2").symlink_to(tmp_path / "sda/sda2")
    found = [disks._disks_under(tmp_path / name) for name in ("sda/sda1", "dm-0", "sdb/sdb1")]
    assert found == [{tmp_path / "sda"}, {tmp_path / "sda"}, {tmp_path / "sdb"}]


def test_a_dataset_without_checksums_is_guarded_from_its_first_backup(tmp_path):
    station = Station(shutil.copytree(VERSION_1, tmp_path / "stored"))
    station.backup(tmp_path / "copy")
    assert Station(tmp_path / "copy").verify() == station.verify()
    rot(station.folder / "setups/setup-01/cameras.json")
    shutil.rmtree(station.folder / "scenes/unfinished")
    assert len(station.verify().problems) == 2
    assert not station.restore().problems


class Killed(BaseException):
    pass


def test_a_kill_at_any_write_of_a_backup_leaves_both_sound(station, copy, tmp_path):
    station.note("a", "changed")
    calibrate(station)
    station.sweep("b", "color", yes=True, check=False)
    for point in count(0, 3):
        target = Station(shutil.copytree(copy.folder, tmp_path / str(point)))
        with mock.patch.object(files, "_sync", side_effect=[None] * point + [Killed] * 99):
            try:
                station.backup(target.folder)
                break
            except Killed:
                pass
        assert (station.verify().problems, target.verify().problems) == ([], [])
        station.backup(target.folder)
        assert contents(target) == contents(station)
    assert point > 20


def test_a_killed_writer_leaves_no_partial_file_for_long(station):
    script = "import os, sys, pathlib; from analysis import files\n"
    script += "with files.replacing(pathlib.Path(sys.argv[1])) as p: p.write_text('half'); os._exit(0)"
    subprocess.run([sys.executable, "-c", script, station.folder / "derived/a/x"], check=True)
    assert len(list(station.folder.rglob("*.partial"))) == 1
    with files.replacing(station.folder / "derived/b/y") as living:
        living.write_text("in the making")
        station.note("a", "any writer")
        assert list(station.folder.rglob("*.partial")) == [living]


@pytest.mark.parametrize(
    "command",
    [
        ("note", "a", "caf\udce9"),
        ("new-setup", "caf\udce9", "--override", "x"),
        ("new-setup", "x", "--override", "caf\udce9"),
    ],
)
def test_text_that_is_not_utf8_is_refused_by_name(station, cli, command):
    before = contents(station)
    outcome = cli(command[0], station.folder, *command[1:])
    assert (outcome.code, "not UTF-8" in outcome.err, contents(station)) == (2, True, before)

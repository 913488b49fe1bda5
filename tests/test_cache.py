"""The cache's own promises, on entries of a few bytes."""

import errno
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from analysis.cache import Entry, prune
from analysis.cache import entry as entry_module
from analysis.cache.staging import clear_leftovers, contents
from analysis.dataset.records import Record
from analysis.errors import FileError


class Note(Record):
    gain: float


def writing(gain, **texts):
    def build(out):
        for name, text in texts.items():
            (out / name).write_text(text)
        return Note(gain=gain)

    return build


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def entry(folder, key="one"):
    return Entry(folder, "note.json", Note, key)


def test_it_is_built_once_and_again_under_another_key_without_its_old_files(tmp_path):
    assert entry(tmp_path).get(writing(1, a="a", b="b")).gain == 1
    assert entry(tmp_path).get(writing(2)).gain == 1
    assert entry(tmp_path, "two").peek() is None
    assert entry(tmp_path, "two").get(writing(3, a="new")).gain == 3
    assert names(tmp_path) == ["a", "note.json"]
    assert entry(tmp_path, None).load().gain == 3
    with pytest.raises(FileError, match="while in use"):
        entry(tmp_path).path("a")


@pytest.mark.parametrize("name", ["a", "note.json"])
def test_no_flipped_bit_or_cut_gives_a_wrong_answer(tmp_path, name):
    entry(tmp_path).put(writing(1.25, a="text"))
    good = (tmp_path / name).read_bytes().rstrip()
    for index in range(len(good)):
        flips = [good[:index] + bytes([good[index] ^ 1 << bit]) + good[index + 1 :] for bit in range(8)]
        for damaged in (good[:index], *flips):
            (tmp_path / name).write_bytes(damaged)
            assert entry(tmp_path).load() is None, damaged


def test_an_unchanged_file_is_read_once_and_a_changed_one_again_though_it_keeps_its_date(
    tmp_path, monkeypatch
):
    entry(tmp_path).put(writing(1, a="text"))
    read, checksum = [], entry_module._checksum
    monkeypatch.setattr(entry_module, "_SETTLED_NS", 0)
    monkeypatch.setattr(entry_module, "_checksum", lambda path: read.append(path) or checksum(path))
    assert all(entry(tmp_path).load() for _ in range(3))
    assert len(read) == 1
    before = (tmp_path / "a").stat()
    while (tmp_path / "a").stat().st_ctime_ns == before.st_ctime_ns:
        (tmp_path / "a").write_text("test")
        os.utime(tmp_path / "a", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert entry(tmp_path).load() is None


def test_a_failed_build_leaves_the_old_entry(tmp_path):
    entry(tmp_path).put(writing(1, a="old"))

    def full_disk(out):
        (out / "a").write_text("ne")
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(FileError, match="No space left"):
        entry(tmp_path, "two").get(full_disk)
    assert entry(tmp_path).load().gain == 1
    assert names(tmp_path) == ["a", "note.json"]


def test_builders_at_once_leave_one_whole_entry_and_no_one_clears_their_work(tmp_path):
    together, gains = threading.Barrier(4), []

    def build(gain):
        def write(out):
            record = writing(gain, a=str(gain), b=str(gain))(out)
            together.wait(30)
            clear_leftovers(tmp_path)
            prune(tmp_path)
            together.wait(30)
            return record

        gains.append(entry(tmp_path, str(gain)).put(write).gain)

    threads = [threading.Thread(target=build, args=(gain,)) for gain in range(4)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert sorted(gains) == [0, 1, 2, 3]
    last = entry(tmp_path, None)
    assert [float(path.read_text()) for path in last.paths()] == [last.load().gain] * 2


def test_what_a_killed_builder_leaves_is_cleared_by_the_next(tmp_path):
    script = (
        "import os, sys; from pathlib import Path; from analysis.cache import Entry\n"
        "from analysis.dataset.records import Record\n"
        "Entry(Path(sys.argv[1]), 'note.json', Record, 'one').put(lambda out: ((out / 'a').touch(), os._exit(9)))"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], cwd=Path(__file__).parents[1], check=False)
    assert len(list(tmp_path.glob(".*.partial/a"))) == 1
    assert contents(tmp_path) == []
    entry(tmp_path).get(writing(1))
    assert names(tmp_path) == ["note.json"]

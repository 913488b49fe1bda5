"""Kill it at any instant, or fill the disk: no committed frame is lost, and the same command resumes."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from itertools import count
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis import files
from analysis.errors import FileError
from benchmarks.simulated import capture, new_station
from station.api import Station
from station.operator import Operator, Stopped

QUICK = {"capture_frames": 2, "capture_dark_frames": 1, "capture_conditions": ["OB"], "depth_frames": 1}


class Killed(BaseException):
    pass


def committed(station):
    sidecars = station.folder.glob("scenes/*/*/take-*/*/[0-9]*.json")
    return {
        path: path.read_bytes() for sidecar in sidecars for path in sidecar.parent.glob(f"{sidecar.stem}.*")
    }


def dying_at(point, failure):
    """From the given sync on, nothing more reaches the disk, and no temporary file is cleaned away."""
    calls, dead, sync, unlink = count(), [], files._sync, Path.unlink

    def failing_sync(path):
        if dead or next(calls) == point:
            dead.append(True)
            raise failure
        sync(path)

    def frozen_unlink(path, missing_ok=False):
        if not (dead and isinstance(failure, Killed) and path.suffix == files.PARTIAL_SUFFIX):
            unlink(path, missing_ok)

    return mock.patch.object(files, "_sync", failing_sync), mock.patch.object(Path, "unlink", frozen_unlink)


def sweep_dying(station, pass_, point, failure):
    """Whether the sweep got to its end first."""
    sync, unlink = dying_at(point, failure)
    try:
        with sync, unlink:
            station.sweep("a", pass_, yes=True, check=False)
    except (Killed, FileError):
        return False
    return True


def assert_resumes(station, pass_):
    before = committed(station)
    assert not station.verify().problems
    station.status()
    station.sweep("a", pass_, yes=True, check=False)
    scene = station.dataset.scene("a")
    [take] = scene.takes(pass_)
    assert scene.record.accepted[pass_] == (take.name,)
    assert not take.missing_steps()
    assert not take.uncommitted_files()
    assert before.items() <= committed(station).items()
    assert not station.verify().problems


@pytest.mark.parametrize(
    ("pass_", "failure"),
    [("gray", Killed()), ("color", OSError(errno.ENOSPC, "No space left on device")), ("focus", Killed())],
)
def test_an_interruption_at_every_write(tmp_path, pass_, failure):
    start = new_station(tmp_path / "start", 96, focus_slices=2, **QUICK)
    if pass_ == "color":
        capture(start, "a", ["gray"])
    for point in count():
        station = Station(shutil.copytree(start.folder, tmp_path / str(point)))
        if sweep_dying(station, pass_, point, failure):
            break
        assert_resumes(station, pass_)
    assert point > 15


@settings(max_examples=8)
@given(st.lists(st.integers(0, 25), min_size=2, max_size=5))
def test_any_run_of_interruptions_ends_in_one_whole_take(tmp_path_factory, points):
    station = new_station(tmp_path_factory.mktemp("runs") / "data", 96, **QUICK)
    for point in points:
        before = committed(station)
        sweep_dying(station, "gray", point, Killed())
        assert before.items() <= committed(station).items()
    assert_resumes(station, "gray")


def test_an_image_without_a_sidecar_is_kept_among_the_orphans(tiny):
    interrupted(tiny, 8)
    take = tiny.dataset.scene("a").unfinished_take("gray")
    stray = take.folder / f"{take.missing_steps()[0].name}.dng"
    stray.parent.mkdir(exist_ok=True)
    stray.write_bytes(b"half a commit")
    assert_resumes(tiny, "gray")
    assert [path.read_bytes() for path in (take.folder / "orphans").iterdir()] == [b"half a commit"]


def interrupted(station, after, **options):
    class Impatient(Operator):
        def checkpoint(self):
            take = station.dataset.scene("a", may_be_new=True).unfinished_take("gray")
            if take and next(steps) >= after - 5:
                raise Stopped

    steps = count()
    with pytest.raises(Stopped):
        station.sweep("a", "gray", operator=Impatient(yes=True), **options)


@pytest.mark.parametrize(
    "change",
    [{"capture.iso": 400}, {"capture.frames": 3}, {"wheels.left.slots": {"O": 2, "Y": 1, "W1": 3, "N": 4}}],
)
def test_changed_settings_cannot_slip_into_a_resumed_take(tiny, cli, change):
    interrupted(tiny, 8)
    before = committed(tiny)
    tiny.change_settings(change)
    outcome = cli("sweep", tiny.folder, "a", "--pass", "gray", "--yes")
    assert (outcome.code, next(iter(change)).split(".")[-1] in outcome.err) == (2, True)
    assert committed(tiny) == before
    cli("sweep", tiny.folder, "a", "--pass", "gray", "--yes", "--retake")
    assert tiny.dataset.scene("a").record.accepted["gray"] == ("take-02",)
    assert before.items() <= committed(tiny).items()


def test_an_interrupted_retake_resumes_rather_than_starting_a_third(tiny):
    capture(tiny, "a", ["gray"])
    interrupted(tiny, 7, retake=True, conditions=["OB"], frames=5)
    capture(tiny, "a", ["gray"], retake=True, conditions=["OB"], frames=5)
    bursts = tiny.dataset.scene("a").bursts("gray")
    assert {name: (b.take.name, len(b.steps)) for name, b in bursts.items()} == {
        "OB": ("take-02", 5),
        "W1W2": ("take-01", 2),
    }


@pytest.mark.parametrize(("signal_", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_real_signal_in_mid_sweep(tiny, cli, signal_, code):
    tiny.change_settings({"capture.frames": 200})
    command = [
        Path(sys.executable).with_name("station"),
        "sweep",
        tiny.folder,
        "a",
        "--pass",
        "gray",
        "--yes",
    ]
    heed_interrupts = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed_interrupts) as process:
        while process.poll() is None and not list(tiny.folder.glob("scenes/a/gray/take-01/*/03.json")):
            time.sleep(0.005)
        os.kill(process.pid, signal.SIGSTOP)
        second = cli("sweep", tiny.folder, "b", "--pass", "gray", "--yes")
        process.send_signal(signal_)
        process.send_signal(signal.SIGCONT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == code
    assert (second.code, "Another station program" in second.err) == (1, True)
    assert_resumes(tiny, "gray")

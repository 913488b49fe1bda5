import os
import signal
import subprocess
import sys

import psutil
import pytest

from drivers.child import Child
from drivers.errors import DeviceError

SCRIPT = """
import signal, sys
from drivers.depth.kinect import Kinect

print("script ran", flush=True)
signal.signal(signal.SIGINT, lambda *_: print("interrupted", flush=True))
kinect = Kinect()
kinect.open()
print(kinect.child.pid, flush=True)
sys.stdin.readline()
print(kinect.start().fx, flush=True)
sys.stdin.readline()
"""


@pytest.fixture
def script(tmp_path, kinect_world, cleanup):
    """A user's script with no main guard, running in a folder that shadows our packages."""
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "work").mkdir()
    for name in ("drivers.py", "analysis.py"):
        (tmp_path / "work" / name).write_text("raise SystemExit('the wrong module')")
    process = subprocess.Popen(
        [sys.executable, tmp_path / "script.py"],
        cwd=tmp_path / "work",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    cleanup.enter_context(process)
    cleanup.callback(process.kill)
    assert process.stdout.readline() == "script ran\n"
    return process, psutil.Process(int(process.stdout.readline()))


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_child_survives_ctrl_c_and_ends_with_the_script(script, eventually):
    parent, child = script
    os.killpg(parent.pid, signal.SIGINT)
    assert parent.communicate("\n")[0] == "interrupted\n365.456\n"
    eventually(lambda: is_gone(child))


def test_a_child_that_hangs_in_native_code_dies_with_its_killed_parent(script, kinect_world, eventually):
    parent, child = script
    kinect_world.change(faults=["hangs at start"])
    print(file=parent.stdin, flush=True)
    eventually(lambda: kinect_world.emitter_on)
    parent.kill()
    eventually(lambda: is_gone(child))


def test_an_idle_child_switches_the_emitter_off_when_its_parent_is_killed(script, kinect_world, eventually):
    parent, child = script
    print(file=parent.stdin, flush=True)
    assert parent.stdout.readline() and kinect_world.emitter_on
    parent.kill()
    eventually(lambda: is_gone(child))
    assert not kinect_world.emitter_on


def test_an_unexpected_exception_is_a_device_error_and_leaks_nothing():
    child, open_files = Child("List", "builtins:list", "Try again."), psutil.Process().num_fds()
    child.start()
    with pytest.raises(DeviceError, match=r"List: .*IndexError.*Try again"):
        child.call("pop", deadline_s=60)
    child.call("append", 7, deadline_s=60)
    assert child.call("pop", deadline_s=60) == 7
    child.stop(60)
    assert psutil.Process().num_fds() <= open_files

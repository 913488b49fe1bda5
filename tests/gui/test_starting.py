import configparser
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from station.gui import desktop, system


def test_missing_libraries_are_named_as_debian_packages(cli, monkeypatch, capsys):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    monkeypatch.setattr(system, "ON_X11", {"libxcb-absent.so.4": "libxcb-absent4", "libc.so.6": "libc6"})
    assert system.main() == 0
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    assert system.main() == 1
    assert capsys.readouterr().out.endswith("sudo apt-get install libxcb-absent4\n")
    outcome = cli("gui")
    assert outcome.code == 1 and "libxcb-absent4" in outcome.err


def test_without_a_screen_it_says_so(cli, monkeypatch):
    for name in ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    outcome = cli("gui")
    assert outcome.code == 2 and "no screen" in outcome.err


def test_a_screen_that_cannot_be_opened_is_no_abort(tmp_path):
    environment = os.environ | {"XDG_CONFIG_HOME": str(tmp_path), "QT_QPA_PLATFORM": "absent"}
    command = [Path(sys.executable).with_name("station"), "gui"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (2, f"Error: {system.NO_SCREEN}\n")


def test_the_desktop_entry_starts_this_python(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setattr(sys, "executable", "/opt/my lab/bin/python")
    assert cli("gui", "--install-desktop").code == 0
    entry = configparser.ConfigParser(interpolation=None)
    entry.read(desktop.entry_path())
    assert shlex.split(entry["Desktop Entry"]["Exec"])[:4] == [
        "/opt/my lab/bin/python",
        "-P",
        "-m",
        "station.gui",
    ]
    assert (tmp_path / f"icons/hicolor/scalable/apps/{entry['Desktop Entry']['Icon']}.svg").is_file()


@pytest.mark.parametrize(("ending", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_no_process_outlives_the_application(make_station, tmp_path, ending, code):
    station = make_station(wire=True)
    (tmp_path / "analysis.py").write_text("raise SystemExit('a file of the user')")
    environment = os.environ | {"XDG_CONFIG_HOME": str(tmp_path), "QT_QPA_PLATFORM": "offscreen"}
    command = [Path(sys.executable).with_name("station"), "gui", station.folder]
    with psutil.Popen(
        command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True
    ) as application:
        try:
            while len(family := application.children(recursive=True)) < 3:  # two workers, and the emulators
                assert application.poll() is None
                time.sleep(0.02)
            application.send_signal(ending)
            errors = application.communicate()[1]  # ends only once no descendant holds the pipe
        finally:
            if application.poll() is None:
                application.kill()
    assert application.returncode == code and "Traceback" not in errors
    _, lingering = psutil.wait_procs(family, timeout=1)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in lingering)

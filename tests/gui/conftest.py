import os
import shutil

import pytest
from PySide6.QtCore import QEvent, QSettings

from station.api import Station
from station.gui.lanes import Lanes
from station.gui.theme import apply_theme
from station.gui.window import Window
from tests.gui.pilot import Pilot

SMALL = {
    "simulator.width": 320,
    "simulator.height": 214,
    "capture.conditions": ["OB", "W1W2"],
    "capture.frames": 3,
    "capture.dark_frames": 1,
    "focus.slices": 4,
    "focus.f_number": 1.4,
    "depth.frames": 2,
}


@pytest.fixture(scope="session")
def lanes(qapp):
    """The tests share the workers, which take long to start."""
    apply_theme(qapp)
    lanes = Lanes()
    yield lanes
    lanes.shut_down()


@pytest.fixture
def memory(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", os.fspath(tmp_path / "share"))
    return QSettings(os.fspath(tmp_path / "gui.ini"), QSettings.Format.IniFormat)


@pytest.fixture
def launch(qtbot, qapp, lanes, memory):
    """Opens a window; `qtbot` fails a test in which a slot raises."""
    pilots = []

    def launch():
        pilots.append(Pilot(Window(lanes, memory)))
        pilots[-1].window.resize(1366, 700)
        pilots[-1].window.show()
        return pilots[-1]

    yield launch
    for pilot in pilots:
        pilot.window.stop_and_close()
        pilot.until(pilot.window.isHidden)
        pilot.settle()
        pilot.window.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture
def pilot(launch):
    return launch()


@pytest.fixture
def make_station(tmp_path):
    def make(changes=None, **options):
        station = Station.create(tmp_path / "data", sim=True, settings=SMALL | (changes or {}), **options)
        station.dataset.scene("vase", may_be_new=True).update()
        return station

    return make


@pytest.fixture(scope="session")
def _after_gray(tmp_path_factory):
    station = Station.create(tmp_path_factory.mktemp("gray") / "data", sim=True, settings=SMALL)
    station.sweep("vase", "gray", yes=True)
    return station.folder


@pytest.fixture
def gray_station(_after_gray, tmp_path):
    """The scene `vase` has a gray pass that passed its checks."""
    return Station(shutil.copytree(_after_gray, tmp_path / "data"))

import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from station.cli.app import main

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("STATION_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no real data in {folder}; set STATION_TEST_DATA")
    return folder


@pytest.fixture
def tiny(tmp_path):
    """A simulated station that sweeps in a blink."""
    from benchmarks.simulated import new_station

    quick = {"capture_frames": 2, "capture_dark_frames": 1, "focus_slices": 3, "depth_frames": 1}
    return new_station(tmp_path / "data", 128, capture_conditions=["W1W2", "OB"], **quick)


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the `station` command in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code, *capsys.readouterr())

    return run

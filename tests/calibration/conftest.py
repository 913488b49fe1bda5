import pytest

from station.api import Station

SMALL = {"simulator.width": 320, "simulator.height": 214}


@pytest.fixture
def station(tmp_path):
    return Station.create(tmp_path / "lab", sim=True, settings=SMALL)

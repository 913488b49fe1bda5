import json

import numpy as np
import pytest

from analysis.calibration.polarizer import polarizer_from_files
from analysis.errors import QualityError
from analysis.presets import TWO_WHEELS
from station.calibrate.polarizer import advise, calibrate_polarizer
from station.rig.devices import Hands
from station.rig.simulated import SimulatedHands, simulated_rig
from tests.dng import write_dng


def test_following_the_readings_crosses_one_lamp_after_the_other(station):
    rig, readings = simulated_rig(station.folder, station.settings), []
    rig.update(lens_polarizer_error_deg=17, polarizer_errors_deg={"right": -25})
    result = calibrate_polarizer(station.dataset, watch=readings.append).result
    state = rig.reload()
    assert readings[0].degrees == pytest.approx(17, abs=1.5)
    assert [reading.lamp for reading in readings] == sorted(reading.lamp for reading in readings)
    assert abs(state.lens_polarizer_error_deg) < 1.5
    assert abs(state.lens_polarizer_error_deg + state.polarizer_errors_deg["right"]) < 1.5
    assert (result.crossed, set(result.residuals), state.polarizer) == (
        True,
        set(TWO_WHEELS.singles),
        "crossed",
    )


def test_a_position_accepted_too_early_fails(station, monkeypatch):
    """With a person at the rig, nothing turns the polarizers but they."""
    rig = simulated_rig(station.folder, station.settings)
    rig.update(polarizer_errors_deg={"right": 15})
    monkeypatch.setattr(SimulatedHands, "turner", Hands.turner)
    result = calibrate_polarizer(station.dataset, watch=lambda reading: True).result
    assert not result.crossed
    assert result.residuals["W1N"] < 0.01 < 0.05 < result.residuals["NW2"]


@pytest.mark.parametrize(
    ("shares", "advice"),
    [
        ([0.2], "turn either way"),
        ([0.2, 0.201], "turn either way"),
        ([0.2, 0.1, 0.1], "keep turning"),
        ([0.2, 0.3], "turn back"),
        ([0.2, 0.3, 0.2], "keep turning"),
        ([0.2, 0.05, 0.002], "keep turning"),
        ([0.2, 0.002, 0.01], "turn back"),
        ([0.2, 0.002, 0.01, 0.0021], "at the null"),
    ],
)
def test_advice_follows_the_trend(shares, advice):
    assert advise(shares) == advice


def sphere(path, share, exposure_s):
    y, x = np.mgrid[:120, :160]
    light = 0.05 * (np.hypot(x - 60, y - 70) > 15) + 3 * share * np.exp(-((x - 62) ** 2 + (y - 66) ** 2) / 8)
    return write_dng(path, np.dstack([light * exposure_s] * 3), exposure_s=exposure_s)


def test_files_are_compared_per_unit_exposure(cli, station, tmp_path):
    paths = [sphere(tmp_path / "a.dng", 0.05, 2), sphere(tmp_path / "b.dng", 1, 0.25)]
    outcome = cli("calibrate", "polarizer", station.folder, *paths, "--json")
    assert outcome.code == 4
    assert list(json.loads(outcome.out)["residuals"].values()) == pytest.approx([0.05, 1], rel=0.02)
    assert (
        cli("calibrate", "polarizer", station.folder, *paths, sphere(tmp_path / "c.dng", 0.003, 4)).code == 0
    )


def test_a_clipped_or_absent_highlight_is_refused(tmp_path):
    dark = sphere(tmp_path / "dark.dng", 0, 1)
    with pytest.raises(QualityError, match="clipped"):
        polarizer_from_files([dark, sphere(tmp_path / "bright.dng", 1, 1)])
    with pytest.raises(QualityError, match="No highlight"):
        polarizer_from_files([dark, dark])

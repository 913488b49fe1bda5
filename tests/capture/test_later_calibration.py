"""A calibration made after the setup has changed serves the scenes whose frames show that it fits."""

import json
import shutil

import pytest

from analysis.calibration import store
from analysis.errors import InputError
from analysis.truth import load_truth
from analysis.truth.calibrations import cameras_for, color_for
from benchmarks.simulated import capture, new_station
from station.api import Station
from station.calibrate.cameras import calibrate_cameras
from station.calibrate.chart import calibrate_color


@pytest.fixture(scope="module")
def calibrated_late(tmp_path_factory):
    quick = {"capture_frames": 2, "capture_dark_frames": 1, "focus_slices": 2, "depth_frames": 3}
    station = new_station(tmp_path_factory.mktemp("late") / "data", 480, capture_conditions=["W1W2"], **quick)
    capture(station, "vase", ["gray", "color", "focus"], check=False)
    calibrate_cameras(station.dataset, views=7)
    calibrate_color(station.dataset)
    return station.folder


@pytest.fixture
def station(calibrated_late, tmp_path):
    return Station(shutil.copytree(calibrated_late, tmp_path / "data"))


def replace_calibration(station, name, result):
    (station.folder / f"setups/setup-02/{name}.json").unlink()
    store.save(station.dataset, "setup-02", result)


def test_it_serves_where_it_fits(station):
    scene = station.dataset.scene("vase")
    assert station.scenes_without_depth() == {}
    assert cameras_for(scene) == store.load_cameras(station.dataset, "setup-02")
    assert color_for(scene) == store.load_color(station.dataset, "setup-02")
    assert load_truth(scene).depth_mm is not None


@pytest.mark.parametrize(("zoom", "shift_px"), [(1.03, 0), (1, 4), (1, 40)])
def test_status_says_where_it_does_not_fit(station, cli, zoom, shift_px):
    found = store.load_cameras(station.dataset, "setup-02")
    lens = found.color
    moved = lens.model_copy(update={"fx": lens.fx * zoom, "fy": lens.fy * zoom, "cx": lens.cx + shift_px})
    replace_calibration(station, "cameras", found.model_copy(update={"color": moved}))
    with pytest.raises(InputError, match="does not lay") as refused:
        cameras_for(station.dataset.scene("vase"))
    assert "does not serve vase" in cli("status", station.folder).out
    assert json.loads(cli("status", station.folder, "--json").out)["scenes_without_depth"] == {
        "vase": str(refused.value).replace("`Station.calibrate_cameras()`", "`station calibrate cameras`")
    }


def test_a_colour_calibration_under_another_bulb_does_not_serve(station):
    found = store.load_color(station.dataset, "setup-02")
    red, green, blue = found.white_rgb
    replace_calibration(
        station, "color", found.model_copy(update={"white_rgb": (red * 0.85, green, blue * 1.2)})
    )
    with pytest.raises(InputError, match="no white light"):
        color_for(station.dataset.scene("vase"))

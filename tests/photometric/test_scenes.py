"""A dome's scenes, with and without paint."""

import json
import shutil

import numpy as np
import pytest

from analysis import images
from analysis.errors import InputError
from analysis.truth import load_truth
from benchmarks import photometric as measured
from station.api import Refusal, Station
from station.rig.simulated import simulated_rig


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    settings = {"simulator.width": 480, "simulator.height": 320, "capture.frames": 1, "depth.driver": "none"}
    station = Station.create(
        tmp_path_factory.mktemp("dome") / "data", sim=True, rig="dome", settings=settings
    )
    checked = station.sweep("vase", "color", yes=True).checked
    assert checked.verdict.passed and not checked.safe_to_paint
    station.truth()
    return station.folder


@pytest.fixture
def station(swept, tmp_path):
    return Station(shutil.copytree(swept, tmp_path / "data"))


def test_a_color_pass_alone_is_exported_and_scored_as_estimated(station, cli, tmp_path):
    out = tmp_path / "out"
    assert cli("export", station.folder, out).code == 0
    exact = simulated_rig(station.folder, station.settings).truth(lit={"L01": "on"})
    at = exact.objects & images.read_mask(out / "vase/L01/mask.png")
    layers = {
        name: images.read_image(out / f"vase/L01/{name}.tif")[at]
        for name in ("shading", "reflectance", "diffuse")
    }
    assert at.sum() > 0.8 * exact.objects.sum()
    assert measured.degrees(images.read_stored(out / "vase/normals.tif")[at], exact.normals[at]).mean() < 5
    assert np.median(np.abs(layers["reflectance"] / exact.reflectance[at] - 1)) < 0.05
    assert measured.albedo_error(layers["shading"], exact.gray[at]) < 0.04
    np.testing.assert_allclose(layers["shading"] * layers["reflectance"], layers["diffuse"], rtol=2e-3)
    ratios = (images.read_depth(out / "vase/depth.tif") / exact.depth_mm)[at]
    scale = np.median(ratios)  # that of the focal length, which two small spheres give only roughly
    assert abs(scale - 1) < 0.25 and np.median(np.abs(ratios / scale - 1)) < 0.03
    objects = images.read_mask(out / "vase/objects.png")
    assert (objects & exact.objects).sum() > 0.7 * (objects | exact.objects).sum()
    assert json.loads((out / "manifest.json").read_text())["scenes"]["vase"]["estimated"]
    assert "estimated from many lights" in (station.folder / "derived/vase/report.html").read_text()
    scored = cli("bench", out, "-o", tmp_path / "scores", "--methods", "square-root", "--size", 64)
    assert "truth: ESTIMATED" in scored.out


def test_it_is_never_painted(station):
    [status] = station.status()
    assert (status.never_painted, status.painted, status.next_step.action) == (True, False, "export")
    with pytest.raises(Refusal, match="never painted"):
        station.sweep("vase", "gray", yes=True)


def test_marks_stay_with_their_setup_and_wrong_ones_are_refused(station):
    scene, spheres = station.dataset.scene("vase"), station.settings.truth.spheres
    key = load_truth(scene).record.key
    for wrong, words in (
        ([], "No chrome sphere is marked"),
        ([spheres[0], (0.45, 0.4, 0.55, 0.55)], "marks"),
    ):
        station.change_settings({"truth.spheres": wrong})
        with pytest.raises(InputError, match=words):
            station.truth()
    station.change_settings({"truth.spheres": spheres})
    station.new_setup("the spheres move")
    station.change_settings({"truth.spheres": []})
    assert load_truth(scene).record.key == key and station.verify().problems == []


def test_five_lamps_are_too_few(tmp_path):
    small = {"simulator.width": 96, "simulator.height": 64, "capture.frames": 1, "depth.driver": "none"}
    station = Station.create(tmp_path, sim=True, rig="dome", settings=small)
    station.sweep("vase", "color", conditions=[f"L0{n}" for n in range(1, 6)], yes=True)
    with pytest.raises(InputError, match="six single lamps"):
        station.truth("vase")


def test_with_a_gray_pass_the_two_reflectances_agree(tmp_path):
    apart, error, bound, degrees = measured.simulated(tmp_path, width=480, calibrated=False)
    assert np.median(apart) < 0.035 and np.mean(error <= bound) > 0.9 and degrees.mean() < 4
    assert "differs from the paint" in Station(tmp_path).truth()[0].report.read_text()

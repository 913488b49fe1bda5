import shutil

import cv2
import numpy as np
import pytest

from analysis import images
from analysis.products.focus import build_scene_focus
from analysis.truth import load_truth
from benchmarks.simulated import capture, new_station
from station.api import Station
from tests.dng import write_dng


def test_a_simulated_bracket_is_registered_scored_and_kept(cli, tmp_path):
    settings = {"capture_frames": 2, "capture_dark_frames": 1, "focus_slices": 5, "depth_frames": 1}
    station = new_station(tmp_path / "data", 400, capture_conditions=["W1W2"], **settings)
    capture(station, "mug", ("gray", "color", "focus"))
    assert cli("truth", station.folder).code == 0
    scene = station.dataset.scene("mug")
    folder = scene.derived / "focus" / "W1W2"
    written = (folder / "fused.tif").stat().st_mtime_ns

    (record,) = build_scene_focus(scene)
    assert (folder / "fused.tif").stat().st_mtime_ns == written
    assert record.agreement > 0.995
    ours, trivial = (
        record.scores[name]["reflectance grosse-lmse"] for name in ("rgbf", "constant-reflectance")
    )
    assert ours < trivial
    fused = images.read_image(folder / "fused.tif")
    assert np.corrcoef(fused.ravel(), load_truth(scene)["W1W2"].diffuse.ravel())[0, 1] > 0.995

    shutil.rmtree(scene.derived / "focus" / "previews")
    assert build_scene_focus(scene) == [record]
    assert len(list(scene.derived.glob("focus/previews/*.jpg"))) == 2


@pytest.fixture
def imported(cli, tmp_path):
    """Import lists of linear images as passes of one scene, and return its focus record."""
    station = Station.create(tmp_path / "data")

    def build(**passes):
        for pass_, frames in passes.items():
            (folder := tmp_path / pass_ / "W1W2").mkdir(parents=True)
            for index, image in enumerate(frames):
                rng = np.random.default_rng([index, len(pass_)])
                write_dng(folder / f"{index}.dng", 0.6 * image[:250, :382], noise=0.001, rng=rng)
            cli("import", station.folder, "tile", "--pass", pass_, folder.parent)
        return build_scene_focus(station.dataset.scene("tile"))[0]

    return build


def test_an_imported_bracket_is_brought_into_the_color_frame(imported, bands):
    zoom = cv2.getRotationMatrix2D((190, 125), 0, 1.04)
    slices = [
        cv2.warpAffine(image, zoom, (383, 251), borderMode=cv2.BORDER_REFLECT) for image in bands.slices
    ]
    record = imported(gray=[0.5 + 0 * bands.sharp] * 2, color=[bands.sharp] * 2, focus=slices)
    assert np.abs((np.array(record.motion)[:2] - zoom) @ [382, 250, 1]).max() < 0.3


def test_a_bracket_of_something_else_is_not_scored(imported, bands):
    record = imported(gray=[0.5 + 0 * bands.sharp] * 2, color=[bands.sharp[::-1]] * 2, focus=bands.slices)
    assert "does not match the color pass" in record.note
    assert (record.motion, record.scores) == (None, {})


def test_a_bracket_alone_is_decomposed_in_its_own_frame(imported, bands):
    record = imported(focus=bands.slices)
    assert "no color pass" in record.note
    assert record.parameters["working_columns"] == 382


def test_a_stuck_lens_is_noted(imported, bands):
    assert "never moved" in imported(focus=[bands.slices[0]] * 3).note

"""What an export gives its readers: small layers, a loader, a camera, stacks, splits, a citation and the mask."""

import json
import re
import shutil
import subprocess
import sys
from urllib.parse import unquote

import cv2
import numpy as np
import pytest
import tifffile

from analysis import images
from analysis.errors import InputError
from analysis.options import Publication
from analysis.products.export.covers import split_scenes
from analysis.truth import load_truth
from benchmarks.simulated import new_station
from station.api import Station
from station.rig.simulated import simulated_rig

SCENE = "vase <b>#1"
ABOUT = {
    "publish.title": 'Paint: "gray" <i>',
    "publish.authors": ["Family, Given", "A Lab"],
    "publish.licence": "CC-BY-4.0",
}
BARE_LOADER = """
import sys
sys.modules.update(dict.fromkeys(["imagecodecs", "cv2", "PIL", "analysis"]))
import load, numpy
numpy.savez(sys.argv[1], **load.load(*load.cases("train")[0]))
"""


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    station = new_station(
        folder / "data", 400, capture_conditions=["OB", "W1W2"], focus_slices=3, depth_frames=1
    )
    station.calibrate_cameras(views=8)
    for pass_ in ("gray", "color", "specular", "focus"):
        station.sweep(SCENE, pass_, yes=True)
    station.change_settings(ABOUT)
    station.export(folder / "out")
    return station, folder / "out"


@pytest.fixture
def own(published, tmp_path):
    return Station(shutil.copytree(published[0].folder, tmp_path / "data"))


def test_layers_take_a_third_of_the_space_and_are_rounded_far_below_their_noise(published):
    station, out = published
    layers, paths = load_truth(station.dataset.scene(SCENE))["OB"], sorted((out / SCENE).glob("[OW]*/*.tif"))
    assert sum(path.stat().st_size for path in paths) < len(paths) * layers.shading.nbytes / 3
    read = {path.stem: tifffile.imread(path) for path in paths if path.parent.name == "OB"}
    assert np.array_equal(
        cv2.imread(out / SCENE / "OB/shading.tif", cv2.IMREAD_UNCHANGED)[..., ::-1], read["shading"]
    )
    record = layers.shot(layers.record.gray).record
    errors = (read["shading"] - layers.shading) / np.sqrt(
        record.noise.of_mean(record.frames).variance(layers.shading)
    )
    assert errors.std() < 0.15 and abs(errors.mean()) < 0.01
    valid = layers.mask
    assert np.allclose(read["diffuse"][valid], (read["shading"] * read["reflectance"])[valid], 2**-10, 0)


def test_exact_layers_are_the_truths_own(published, tmp_path):
    published[0].export(tmp_path, exact=True)
    truth = load_truth(published[0].dataset.scene(SCENE))
    assert np.array_equal(tifffile.imread(tmp_path / SCENE / "OB/diffuse.tif"), truth["OB"].diffuse)


def test_the_loader_needs_only_numpy_and_tifffile(published, tmp_path):
    station, out = published
    subprocess.run([sys.executable, "-B", "-c", BARE_LOADER, tmp_path / "got.npz"], cwd=out, check=True)
    got, truth = np.load(tmp_path / "got.npz"), load_truth(station.dataset.scene(SCENE))
    assert np.array_equal(got["mask"], truth["OB"].mask) and np.array_equal(got["objects"], truth.objects)
    assert np.allclose(got["reflectance"], truth["OB"].reflectance, 2**-8, 0)


def test_a_reduced_export_scales_every_image_and_its_camera(published, tmp_path, cli):
    station, out = published
    assert cli("export", station.folder, tmp_path, "--size", 200).code == 0
    own_size = {"depth_sensor.tif", "color_in_depth.tif"}
    paths = [path for path in (tmp_path / SCENE).rglob("*.[tp][in][fg]") if path.name not in own_size]
    assert {images.read_stored(path).shape[:2] for path in paths} == {(133, 200)}
    assert len(list((tmp_path / SCENE).glob("focus/W1W2/slice_0[012].tif"))) == 3
    true = simulated_rig(station.folder, station.settings).true_calibration().color_matrix
    full, half = (
        np.array(json.loads((at / SCENE / "camera.json").read_text())["camera_matrix"])
        for at in (out, tmp_path)
    )
    assert np.allclose(full, true, atol=4) and np.allclose(half[:2], (full[:2] - [0, 0, 0.5]) / 2, atol=0.01)
    diffuse, shading, reflectance = (
        tifffile.imread(tmp_path / SCENE / f"OB/{n}.tif") for n in ("diffuse", "shading", "reflectance")
    )
    valid = images.read_mask(tmp_path / SCENE / "OB/mask.png")
    assert valid.mean() > 0.3 and np.allclose(diffuse[valid], (shading * reflectance)[valid], 2**-10, 0)
    assert cli("bench", tmp_path, "-o", tmp_path / "scores", "--methods", "gray-light").code == 0


def test_the_gallery_and_the_citation_keep_text_as_text(published):
    out = published[1]
    page, citation = (out / "index.html").read_text(), (out / "CITATION.cff").read_text()
    links = re.findall(r'(?:href|src)="([^"]*)"', page)
    assert len(links) > 20 and all((out / unquote(link)).is_file() and "#" not in link for link in links)
    assert "<i>" not in page and "<b>" not in page
    assert r'title: "Paint: \"gray\" <i>"' in citation and 'license: "CC-BY-4.0"' in citation
    assert (
        '{"family-names": "Family", "given-names": "Given"}' in citation and '{"name": "A Lab"}' in citation
    )


def test_a_cover_follows_the_settings_until_the_publisher_edits_it(own, tmp_path):
    own.export(out := tmp_path / "out", size=64)
    (out / "index.html").write_text("mine")
    own.change_settings({"publish.title": "Second"})
    own.export(out, size=64)
    assert "Second" in (out / "CITATION.cff").read_text() and (out / "index.html").read_text() == "mine"


def test_scenes_keep_their_split_as_the_dataset_grows():
    splits = {}
    for count in range(1, 21):
        before, splits = splits, split_scenes(list(map(str, range(count))), Publication())
        assert before.items() <= splits.items()
        assert count == 1 or set(splits.values()) == {"train", "test"}
    assert list(splits.values()).count("test") == 5
    assert split_scenes(["a", "b"], Publication(test_scenes=("a",))) == {"a": "test", "b": "train"}


def test_labels_and_approval_reach_the_export_and_lapse_with_an_edit_elsewhere(own, tmp_path, cli):
    scene, out = own.dataset.scene(SCENE), tmp_path / "out"
    labels = np.zeros(own.objects(SCENE).labels.shape, np.uint8)
    labels[50:100, 50:150], labels[120:200, 200:300] = 1, 2
    images.write_mask(scene.folder / "objects.tif", labels == 1)
    own.set_objects(SCENE, labels, ["jug", "box"], approved=True)
    own.export(out)
    entry = json.loads((out / "manifest.json").read_text())["scenes"][SCENE]
    assert entry["objects_approved"] and entry["object_names"] == ["jug", "box"]
    assert np.array_equal(images.read_stored(out / SCENE / "labels.png"), labels)
    assert np.array_equal(images.read_mask(out / SCENE / "objects.png"), labels > 0)
    assert list(own.folder.glob("replaced/*/scenes/*/objects.tif")) and not own.verify().problems

    images.write_mask(scene.own_objects_mask, labels == 2)
    assert not own.objects(SCENE).approved
    assert cli("approve", own.folder, SCENE).code == 0 and own.objects(SCENE).approved
    with pytest.raises(InputError, match="empty"):
        own.set_objects(SCENE, labels * 0, [])


@pytest.mark.parametrize("by", ["grabcut", "sam"])
def test_a_click_selects_an_object(published, by):
    if by == "sam":
        pytest.importorskip("transformers", reason="the sam extra is not installed")
    station = published[0]
    objects = simulated_rig(station.folder, station.settings).truth("W1", "W2").objects > 0
    depth = cv2.distanceTransform(objects.view(np.uint8), cv2.DIST_L2, 3)
    y, x = np.divide(np.unravel_index(depth.argmax(), depth.shape), depth.shape)
    found = station.select_object(SCENE, (x, y, x, y), by=by)
    assert found.sum() > 0.2 * objects.sum() and objects[found].mean() > 0.85

"""The report, the export, and rebuilding."""

import hashlib
import json
import re
import shutil

import numpy as np
import pytest
import tifffile

from analysis import images
from analysis.dataset import Dataset
from analysis.truth import load_truth
from benchmarks.simulated import capture, set_faults
from station.api import Station
from tests.mishaps import COVERS

AWKWARD = '=é <b>"x" & y'


@pytest.fixture
def built(tiny):
    capture(tiny, AWKWARD)
    tiny.truth()
    return tiny


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_the_export_reads_without_this_software(built, cli, tmp_path):
    out = tmp_path / "out"
    assert cli("export", built.folder, out).code == 0
    manifest = json.loads((out / "manifest.json").read_text())
    listed = manifest["scenes"][AWKWARD]["sha256"]
    assert manifest["simulated"]
    assert {str(path.relative_to(out)) for path in snapshot(out)} == {*listed, *COVERS}
    assert all(hashlib.sha256((out / name).read_bytes()).hexdigest() == sha for name, sha in listed.items())
    layer = {path.stem: tifffile.imread(path) for path in (out / AWKWARD / "OB").glob("*.tif")}
    valid = images.read_mask(out / AWKWARD / "OB/mask.png")
    assert valid.mean() > 0.2
    assert all(image.dtype == np.float32 and np.isfinite(image).all() for image in layer.values())
    np.testing.assert_allclose(
        (layer["shading"] * layer["reflectance"])[valid], layer["diffuse"][valid], rtol=2**-10
    )
    np.testing.assert_allclose(layer["diffuse"] + layer["specular"], layer["original"], 2**-10, 1e-6)
    np.testing.assert_allclose(np.linalg.norm(layer["illumination"][valid], axis=1), 1, rtol=2**-8)


def test_exporting_again_mends_only_what_is_damaged_and_never_enters_a_foreign_folder(built, cli, tmp_path):
    out = tmp_path / "out"
    built.export(out)
    path = out / AWKWARD / "OB/shading.tif"
    good, before = path.read_bytes(), snapshot(out / AWKWARD)
    built.export(out)
    assert snapshot(out / AWKWARD) == before
    path.write_bytes(good[:-1])
    built.export(out)
    assert path.read_bytes() == good
    assert cli("export", built.folder, built.folder).code == 2


def test_the_report_stands_alone_and_keeps_names_as_text(built):
    built.note(AWKWARD, "<script>alert(1)</script>")
    page = built.truth()[0].report.read_text()
    assert "<script>" not in page
    assert '<b>"x"' not in page
    assert "&lt;script&gt;" in page
    sources = re.findall(r'src="([^"]{0,30})', page)
    assert len(sources) >= 15
    assert all(source.startswith("data:image/jpeg") for source in sources)


def test_rebuilding_skips_what_is_up_to_date_and_follows_changes(built):
    before = snapshot(built.dataset.derived)
    assert not built.truth()[0].rebuilt
    assert snapshot(built.dataset.derived) == before
    scene = built.dataset.scene(AWKWARD)
    light, shots = load_truth(scene)["W1W2"].illumination, snapshot(scene.derived / "shots")
    built.change_settings({"truth.gray_paint_rgb": [0.54, 0.287, 0.283]})
    assert built.truth()[0].rebuilt
    assert snapshot(scene.derived / "shots") == shots
    tinted = load_truth(scene)["W1W2"].illumination
    assert tinted[60, 64, 0] / tinted[60, 64, 1] == pytest.approx(
        light[60, 64, 0] / light[60, 64, 1] / 2, rel=1e-4
    )


def test_a_moved_dataset_rebuilds_the_same_truth_without_its_derived_files(built, tmp_path):
    before = load_truth(built.dataset.scene(AWKWARD)).reflectance
    shutil.rmtree(built.dataset.derived)
    moved = built.folder.rename(tmp_path / "moved here")
    Station(moved).truth()
    np.testing.assert_array_equal(load_truth(Dataset(moved).scene(AWKWARD)).reflectance, before)


def test_an_own_mask_replaces_the_automatic_one(built, cli):
    scene = built.dataset.scene(AWKWARD)
    mask = np.zeros(load_truth(scene).shape, bool)
    mask[5:20, 7:30] = True
    images.write_mask(scene.own_objects_mask, mask)
    built.truth()
    np.testing.assert_array_equal(load_truth(scene).objects, mask)
    images.write_mask(scene.own_objects_mask, mask[:-2])
    outcome = cli("truth", built.folder)
    assert (outcome.code, "objects.png" in outcome.err) == (2, True)


def test_a_failed_scene_is_refused_until_overridden_and_holds_up_no_other(tiny, cli, tmp_path):
    capture(tiny, "good", ("gray", "color"))
    capture(tiny, "bad", ("gray",))
    set_faults(tiny, light_leak=0.03)
    assert cli("sweep", tiny.folder, "bad", "--pass", "color", "--yes").code == 4
    assert cli("truth", tiny.folder).code == 4
    assert load_truth(tiny.dataset.scene("good")).conditions
    assert cli("truth", tiny.folder, "bad", "--override", " ").code == 2
    assert cli("truth", tiny.folder, "bad", "--override", "for the record").code == 0
    assert cli("export", tiny.folder, tmp_path / "out").code == 4
    assert not (tmp_path / "out").exists()
    assert cli("export", tiny.folder, tmp_path / "out", "--override", "as a warning").code == 0
    exported = json.loads((tmp_path / "out/manifest.json").read_text())["scenes"]
    assert (exported["bad"]["override"], exported["good"]["override"]) == ("as a warning", None)
    assert [entry.reason for entry in tiny.dataset.scene("bad").record.overrides] == [
        "for the record",
        "as a warning",
    ]


def test_an_abandoned_scene_leaves_the_export(tiny, tmp_path):
    for scene in ("kept", "dropped"):
        capture(tiny, scene, ("gray", "color"))
    tiny.truth()
    tiny.export(tmp_path / "out")
    tiny.abandon("dropped")
    tiny.export(tmp_path / "out")
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "kept",
        "previews",
        *COVERS,
    }


def test_a_damaged_frame_never_enters_the_truth(tiny, cli):
    capture(tiny, "vase", ("gray", "color"))
    shutil.rmtree(tiny.dataset.derived)
    path = tiny.folder / "scenes/vase/gray/take-01/OB/01.dng"
    data = bytearray(path.read_bytes())
    data[-100] ^= 1
    path.write_bytes(data)
    outcome = cli("truth", tiny.folder)
    assert (outcome.code, "OB/01.dng" in outcome.err) == (1, True)

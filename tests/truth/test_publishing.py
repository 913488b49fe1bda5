"""Nothing stale, damaged or withdrawn is served, and an export is the dataset's present truth."""

import errno
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from analysis import images
from analysis.benchmark.run import open_suite
from analysis.cache import recipes
from analysis.calibration import store
from analysis.calibration.records import CameraCalibration
from analysis.errors import FileError, InputError, QualityError
from analysis.truth import load_truth
from benchmarks.simulated import capture, new_station
from station.api import Station
from station.calibrate.cameras import calibrate_cameras
from station.gui.work import scoring
from tests.mishaps import COVERS, afresh, assert_honest, damage, killed_at, manifest_of, tree

ROOT = Path(__file__).parents[2]
SINGLES = ["OB", "ON", "NB"]


def quick_station(folder, width, conditions):
    quick = {"capture_frames": 2, "capture_dark_frames": 1, "depth_frames": 1, "focus_slices": 3}
    return new_station(folder, width, capture_conditions=conditions, **quick)


@pytest.fixture(scope="module")
def two_scenes(tmp_path_factory):
    station = quick_station(tmp_path_factory.mktemp("two") / "data", 128, ["W1W2"])
    for scene in ("vase", "toys"):
        capture(station, scene, ("gray", "color"))
    station.truth()
    return station.folder


@pytest.fixture(scope="module")
def one_with_everything(tmp_path_factory):
    station = quick_station(tmp_path_factory.mktemp("all") / "data", 480, ["W1W2"])
    calibrate_cameras(station.dataset, views=7)
    capture(station, "vase", ("gray", "color", "specular", "focus"))
    station.truth()
    return station.folder


@pytest.fixture
def lab(two_scenes, tmp_path):
    return Station(shutil.copytree(two_scenes, tmp_path / "lab"))


@pytest.fixture
def full(one_with_everything, tmp_path):
    return Station(shutil.copytree(one_with_everything, tmp_path / "lab"))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def fresh(tmp_path):
    return lambda station, **options: afresh(station, tmp_path / "afresh", **options)


def truth_of(station, scene="vase"):
    return load_truth(station.dataset.scene(scene))


def give_mask(station, scene="vase"):
    mask = np.zeros(truth_of(station, scene).shape, bool)
    mask[30:70, 30:90] = True
    images.write_mask(station.dataset.scene(scene).own_objects_mask, mask)
    return mask


def test_an_abandoned_take_is_not_published_scored_or_loaded(lab, out, fresh):
    first, stamp = truth_of(lab)["W1W2"].diffuse, open_suite(lab.folder).cases[-1].stamp
    capture(lab, "vase", ("color",), retake=True)
    lab.truth()
    lab.export(out)
    assert not np.array_equal(truth_of(lab)["W1W2"].diffuse, first)
    lab.abandon("vase", take="color/take-02")
    assert open_suite(lab.folder).cases[-1].stamp == stamp
    np.testing.assert_array_equal(truth_of(lab)["W1W2"].diffuse, first)
    lab.export(out)
    assert tree(out) == fresh(lab)
    assert manifest_of(out)["scenes"]["vase"]["takes"]["color"] == ["take-01"]


def test_a_new_mask_and_new_settings_reach_every_reader(lab, out):
    lab.export(out)
    mask = give_mask(lab)
    lab.export(out)
    np.testing.assert_array_equal(images.read_mask(out / "vase/objects.png"), mask)
    lab.change_settings({"truth.gray_paint_rgb": [0.5, 0.3, 0.3]})
    assert truth_of(lab).record.options.gray_paint_rgb == (0.5, 0.3, 0.3)


def test_depth_follows_its_calibration_and_its_recipe(full, out, fresh, monkeypatch):
    full.export(out)
    before, path = truth_of(full).depth_mm, full.dataset.scene("vase").derived / "depth/depth.tif"
    stored = full.dataset.setup_folder("setup-01") / "cameras.json"
    values = json.loads(stored.read_text())
    values["stereo"]["translation_mm"][2] += 20
    store.save(full.dataset, "setup-01", CameraCalibration.model_validate_json(json.dumps(values)))
    full.export(out)
    assert abs(np.median(images.read_depth(out / "vase/depth.tif") - before)) == pytest.approx(20, abs=3)
    written = path.stat().st_mtime_ns
    monkeypatch.setattr(recipes, "DEPTH", ("a better solver",))
    assert truth_of(full).depth_mm is not None
    assert path.stat().st_mtime_ns != written
    shutil.rmtree(stored.with_name("earlier"))
    stored.unlink()
    assert truth_of(full).depth_mm is None
    full.export(out)
    assert not any("depth" in name for name in tree(out))
    assert tree(out) == fresh(full)


def test_checks_that_fail_under_new_settings_refuse_and_are_in_the_manifest(lab, out, cli, tmp_path):
    lab.change_settings({"truth.min_snr": 400})
    with pytest.raises(QualityError):
        truth_of(lab)
    assert cli("bench", lab.folder, "-o", tmp_path / "scores").code == 4
    assert cli("export", lab.folder, out).code == 4
    assert cli("export", lab.folder, out, "--override", "x").code == 0
    scene = manifest_of(out)["scenes"]["vase"]
    assert (
        scene["failed_checks"] == [each.statement for each in lab.check("vase").verdict.truth_failures] != []
    )
    assert (scene["override"], scene["options"]["min_snr"]) == ("x", 400)
    lab.export(out, override="a better reason")
    assert manifest_of(out)["scenes"]["vase"]["override"] == "a better reason"
    mask = give_mask(lab)
    np.testing.assert_array_equal(truth_of(lab).objects, mask)  # the same failures stay overridden
    lab.change_settings({"truth.max_shift_px": 1e-6, "truth.min_snr": 900})
    with pytest.raises(QualityError):
        truth_of(lab)


def test_damage_to_any_kind_of_derived_file_is_mended(full):
    derived = full.dataset.scene("vase").derived
    good = tree(derived)
    kinds = {(path.parent, path.suffix): path for path in sorted(derived.rglob("*")) if path.is_file()}
    assert len(kinds) > 12
    for turn, how in enumerate(("flip", "cut", "delete")):
        for path in list(kinds.values())[turn::3]:
            damage(path, how)
        full.truth()
        assert tree(derived) == good


@pytest.mark.parametrize("name", ["depth/depth.tif", "truth.json", "objects.png", "previews/objects.jpg"])
def test_a_damaged_derived_file_is_not_exported(full, out, tmp_path, name):
    full.export(tmp_path / "good")
    path = full.dataset.scene("vase").derived / name
    if name == "truth.json":
        text = path.read_text()
        digit = text.index(".", text.index('gain"')) + 2
        path.write_text(text[:digit] + chr(ord(text[digit]) ^ 1) + text[digit + 1 :])
    else:
        damage(path, "cut")
    full.export(out)
    assert tree(out) == tree(tmp_path / "good")


def test_a_rotten_record_that_still_reads_publishes_nothing(lab, out, cli, tmp_path):
    capture(lab, "vase", ("color",), retake=True)
    lab.abandon("vase", take="color/take-02")
    damage(lab.dataset.scene("vase").folder / "color/take-02/W1W2/00.json", "empty")
    lab.export(out)  # a take that does not count holds nothing up
    before, path = tree(out), lab.dataset.scene("vase").record_path
    path.write_text("take-03".join(path.read_text().rsplit("take-02", 1)))
    for command in (
        ("export", lab.folder, out),
        ("truth", lab.folder),
        ("bench", lab.folder, "-o", tmp_path / "b"),
    ):
        outcome = cli(*command)
        assert (outcome.code, "scene.json no longer matches" in outcome.err) == (1, True)
    assert tree(out) == before


def test_a_rebuild_keeps_the_joint_fit(tmp_path, out):
    station = quick_station(tmp_path / "data", 128, SINGLES)
    capture(station, "vase", ("gray", "color"))
    station.truth(joint=True)
    fitted, derived = truth_of(station)["OB"].shading, station.dataset.scene("vase").derived
    for path in (derived / "truth.json", derived / "shots" / truth_of(station)["OB"].record.gray):
        damage(path, "cut")
        np.testing.assert_array_equal(truth_of(station)["OB"].shading, fitted)
    give_mask(station)
    station.export(out)
    before = tree(out)
    assert manifest_of(out)["scenes"]["vase"]["fitted_jointly"]
    shutil.rmtree(station.dataset.derived)
    station.export(out)
    assert tree(out) == before


def test_bench_refuses_an_export_that_is_damaged_or_unfinished(lab, out, cli, tmp_path):
    lab.export(out)
    damage(out / "vase/W1W2/shading.tif", "flip")
    outcome = cli("bench", out, "-o", tmp_path / "scores")
    assert (outcome.code, "vase/W1W2/shading.tif" in outcome.err) == (1, True)
    assert open_suite(out, ["toys"]).cases
    with killed_at(4):
        lab.export(out)
    with pytest.raises(FileError, match="interrupted"):
        open_suite(out)


def test_after_a_kill_at_any_point_the_manifest_is_honest_and_an_abandoned_scene_goes(
    lab, out, fresh, tmp_path
):
    lab.export(tmp_path / "earlier")
    give_mask(lab)
    lab.truth()
    lab.abandon("vase")
    expected = fresh(lab)
    for step in count(0, 5):
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(tmp_path / "earlier", out)
        lab.abandon("vase", undo=True)
        with killed_at(step) as struck:
            lab.export(out)
        assert_honest(out)
        lab.abandon("vase")
        lab.export(out)
        assert tree(out) == expected
        if not struck:
            break
    assert step > 20
    assert not list(lab.dataset.derived.rglob("*.partial"))


def test_a_process_that_dies_leaves_no_partial_file_for_good(lab, out, fresh):
    script = (
        "import os, sys, numpy, tifffile; from station.api import Station\n"
        "def die(path, *_, **__): open(path, 'w').close(); os._exit(9)\n"
        "numpy.savez = tifffile.imwrite = die; Station(sys.argv[1]).export(sys.argv[2])"
    )
    shutil.rmtree(lab.dataset.derived)
    for folder in (lab.dataset.derived, out):
        assert subprocess.run([sys.executable, "-c", script, lab.folder, out], cwd=ROOT).returncode == 9
        assert list(folder.rglob("*.partial"))
        lab.truth()
    lab.export(out)
    assert not list(lab.folder.rglob("*.partial"))
    assert tree(out) == fresh(lab)


def test_the_last_scene_and_a_named_one_leave_when_abandoned_and_the_users_files_stay(lab, out, cli):
    lab.export(out)
    own = {"LICENSE": "CC-BY", "vase/notes.txt": "mine", "README.md": "Our credits"}
    for name, text in own.items():
        (out / name).write_text(text)
    lab.abandon("vase")
    outcome = cli("export", lab.folder, out, "--scene", "vase")
    assert (outcome.code, "abandoned" in outcome.err) == (2, True)
    assert list(manifest_of(out)["scenes"]) == ["toys"]
    lab.abandon("toys")
    assert cli("export", lab.folder, out).code == 0
    assert tree(out).keys() == {*own, "vase", *COVERS}
    assert all((out / name).read_text() == text for name, text in own.items())


@pytest.mark.parametrize("scene", [None, "jug", "toys"])
def test_a_renamed_scene_is_renamed_in_the_export(lab, out, fresh, scene):
    lab.export(out)
    lab.rename("vase", "jug")
    lab.export(out, scene)
    assert list(manifest_of(out)["scenes"]) == ["jug", "toys"]
    assert tree(out) == fresh(lab)


def test_srgb_copies_come_from_the_stored_calibration_and_go_when_not_asked_for(lab, out, tmp_path):
    with pytest.raises(InputError, match="cannot be given in sRGB"):
        lab.export(out, srgb=True)
    stored = Station(shutil.copytree(ROOT / "tests/format/version-1", tmp_path / "stored"))
    stored.export(out, srgb=True)
    matrix = json.loads((stored.folder / "setups/setup-01/color.json").read_text())["matrix"]
    raw, converted = (images.read_image(out / f"café/W1W2/diffuse{end}.tif") for end in ("", "_srgb"))
    np.testing.assert_allclose(converted, raw @ np.transpose(matrix), 2**-10, 1e-6)
    stored.export(out)
    assert not list(out.rglob("*_srgb.tif"))


def test_emptied_settings_publish_nothing(lab, out):
    damage(lab.folder / "station.toml", "empty")
    with pytest.raises(FileError, match="no settings"):
        lab.export(out)


def test_a_users_file_is_never_written_over(lab, out):
    lab.export(out, "vase")
    (out / "toys").mkdir()
    (out / "toys/mask.png").write_text("mine")
    with pytest.raises(InputError, match="in the way"):
        lab.export(out)
    assert (out / "toys/mask.png").read_text() == "mine"


def test_exporting_one_scene_leaves_no_other_stale(lab, out, fresh):
    lab.export(out)
    shutil.rmtree(lab.dataset.derived)
    lab.export(out, "toys")
    assert not lab.dataset.scene("vase").derived.exists()  # what is current costs nothing
    give_mask(lab)
    lab.export(out, "toys")
    assert tree(out) == fresh(lab)
    lab.change_settings({"truth.min_snr": 400})
    assert "vase was removed from the export." in lab.export(out, "toys", override="x").notes
    assert tree(out) == fresh(lab, scene="toys", override="x")


def test_two_writers_at_once_lose_nothing(lab, out, fresh):
    shutil.rmtree(lab.dataset.derived)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda scene: Station(lab.folder).export(out, scene), ("vase", "toys", "vase")))
    assert tree(out) == fresh(lab)


@pytest.mark.parametrize("how", ["cut", "delete"])
def test_an_export_outlives_its_manifest(lab, out, fresh, how):
    lab.export(out)
    damage(out / "manifest.json", how)
    lab.abandon("toys")
    lab.export(out)
    assert tree(out) == fresh(lab)


def test_a_read_only_dataset_serves_what_is_current_and_says_why_it_cannot_rebuild(
    lab, out, fresh, monkeypatch
):
    expected, make = fresh(lab), os.mkdir

    def read_only(path, *arguments):  # permissions do not bind root
        if Path(path).is_relative_to(lab.folder) and not Path(path).exists():
            raise OSError(errno.EROFS, "Read-only file system")
        make(path, *arguments)

    monkeypatch.setattr(os, "mkdir", read_only)
    before = tree(lab.folder)
    lab.export(out)
    assert (tree(out), tree(lab.folder)) == (expected, before)
    damage(lab.dataset.scene("vase").derived / "objects.png", "flip")
    with pytest.raises(FileError, match=r"derived/vase: Read-only file system"):
        truth_of(lab)


def test_the_window_shows_no_score_of_an_earlier_truth_and_no_damaged_picture(lab, monkeypatch):
    monkeypatch.setattr(scoring.link, "progress", lambda *_: None)
    lab.abandon("toys")
    asked = lab, "vase", "W1W2", ["square-root", "gray-light"]
    scoring.try_methods(*asked)
    scoring.benchmark(lab, [])
    assert scoring.stored_scores(lab.dataset).tables
    derived = lab.dataset.scene("vase").derived
    damage(derived / "decompositions/W1W2/methods/gray-light.shading.tif", "flip")
    assert scoring.tried(*asked).keys() == {scoring.TRUTH, "square-root"}
    give_mask(lab)
    assert (scoring.stored_scores(lab.dataset), scoring.tried(*asked)) == (None, {})
    cover = lab.thumbnail("vase")
    damage(next(derived.glob("thumbnails/*.jpg")), "cut")
    assert lab.thumbnail("vase") == cover


def test_status_loads_no_image_library(lab):
    script = (
        "import sys; from station.api import Station\n"
        "assert all(scene.has_truth for scene in Station(sys.argv[1]).status())\n"
        "assert not {'cv2', 'tifffile', 'rawpy'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script, lab.folder], cwd=ROOT, check=True)

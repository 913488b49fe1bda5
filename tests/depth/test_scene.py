from dataclasses import replace

import cv2
import numpy as np
import pytest
import tifffile

from analysis import images
from analysis.calibration.records import DepthOffset
from analysis.depth.register import color_in_depth, register
from analysis.errors import InputError
from analysis.truth.depth_maps import FILES, PREVIEWS, build_scene_depth
from benchmarks.depth import calibrated_rig, kinect_errors, measured_scene


@pytest.fixture(scope="module")
def calibrated(tmp_path_factory):
    return calibrated_rig(tmp_path_factory.mktemp("rig"))


@pytest.fixture(scope="module")
def scene(calibrated):
    return measured_scene(calibrated[0], "vase")


@pytest.fixture(scope="module")
def built(calibrated, scene, tmp_path_factory):
    out = tmp_path_factory.mktemp("depth")
    return out, build_scene_depth(scene[0], calibrated[1], scene[1].gray, out)


def test_it_beats_the_global_smoother_and_halves_the_error_of_inpainting(calibrated, tmp_path):
    ours, inpainting, *smoother = kinect_errors(*calibrated, "vase", tmp_path)[:, :2]
    assert (ours < np.min(smoother, axis=0)).all()
    assert (ours < 0.5 * inpainting).all()


def test_hidden_and_flying_samples_are_left_out(built, scene):
    out, record = built
    sparse, truth = images.read_depth(out / "depth_measured.tif"), scene[1]
    inner = (cv2.erode(np.uint8(truth.objects), np.ones((3, 3))) > 0) & (sparse > 0)
    errors = np.abs(sparse - truth.depth_mm)[inner]
    assert min(record.flying, record.occluded) > 500
    assert np.median(errors) < 1
    assert np.mean(errors > 30) < 0.003


def test_confidence_tells_good_depth_from_bad(built, scene):
    trust = images.read_stored(built[0] / "depth_confidence.png")
    wrong = np.abs(images.read_depth(built[0] / "depth.tif") - scene[1].depth_mm) > 25
    assert wrong[trust > 127].mean() < 0.01 < 0.1 < wrong[trust < 25].mean()
    assert np.median(trust[scene[1].chrome]) < 64 < 200 < np.median(trust[scene[1].objects])


def test_normals_and_cloud_agree_with_the_true_surface(built, scene, calibrated):
    truth, matrix = scene[1], calibrated[0].true_calibration().color_matrix
    y, x = np.indices(truth.depth_mm.shape)
    places = np.dstack([x, y, np.ones_like(x)]) @ np.linalg.inv(matrix).T * truth.depth_mm[..., None]
    exact = np.cross(np.gradient(places, axis=0), np.gradient(places, axis=1))
    exact /= np.linalg.norm(exact, axis=2, keepdims=True)
    normals = images.read_stored(built[0] / "normals.png") / 127.5 - 1
    assert np.median(np.linalg.norm(normals - exact, axis=2)[truth.objects]) < np.radians(5)
    assert np.median(normals[truth.objects, 2]) < -0.5

    header, body = (built[0] / "cloud.ply").read_bytes().split(b"end_header\n")
    cloud = np.frombuffer(body, [("place", "<f4", 3), ("normal", "<f4", 3), ("rgba", "u1", 4)])
    assert f"element vertex {len(cloud)}\n".encode() in header
    column, row = np.rint((cloud["place"] @ matrix.T)[:, :2] / cloud["place"][:, 2:]).astype(int).T
    assert (
        np.median(np.abs(cloud["place"][:, 2] - truth.depth_mm[row, column])[truth.objects[row, column]]) < 1
    )


def test_every_listed_file_is_written_compactly(built):
    out = built[0]
    assert all(images.read_stored(out / "previews" / name).any() for name in PREVIEWS)
    assert tifffile.imread(out / "color_in_depth.tif").shape == (424, 512, 3)
    assert sum((out / name).stat().st_size for name in FILES) < 6e6


def test_fine_stripes_do_not_alias_in_the_depth_camera(calibrated, scene):
    stripes = np.zeros((426, 640, 3), np.float32)
    stripes[:, ::2] = 1
    registration = register(scene[0].depth_mm, calibrated[1], (426, 640))
    colours = color_in_depth(stripes, registration)
    assert colours[registration.seen].std() < 0.02
    assert not colours[~registration.seen].any()


def test_distortion_is_undone_and_folds_nothing_into_the_image(calibrated):
    calibration, distortion = calibrated[1], (-0.3, 0.05, 0.002, -0.001, -0.7)
    color = calibration.color.model_copy(update={"distortion": distortion})
    wall = np.full((424, 512), 1000, np.float32)
    plain, bent = (
        register(wall, calibration.model_copy(update={"color": c}), (426, 640))
        for c in (calibration.color, color)
    )
    assert plain.seen.sum() < bent.seen.sum() < 1.3 * plain.seen.sum()
    both = plain.seen & bent.seen
    before, after = (np.column_stack([r.samples.x, r.samples.y])[both[r.seen]] - 0.5 for r in (plain, bent))
    matrix = np.array([[color.fx, 0, color.cx], [0, color.fy, color.cy], [0, 0, 1]])
    undone = cv2.undistortPoints(after[:, None], matrix, np.array(distortion), P=matrix).reshape(-1, 2)
    assert np.abs(undone - before).mean() < 0.1


@pytest.mark.parametrize(("applied", "shift_mm"), [(True, -24), (False, 0)])
def test_only_a_determined_offset_is_subtracted(calibrated, applied, shift_mm):
    wall = np.full((424, 512), 1000, np.float32)
    offsets = (None, DepthOffset(offset_mm=24, sd_mm=1, applied=applied))
    plain, moved = (
        register(
            wall, calibrated[1].model_copy(update={"depth_offset": offset}), (426, 640)
        ).samples.value.mean()
        for offset in offsets
    )
    assert moved - plain == pytest.approx(shift_mm, abs=0.2)


def test_a_calibration_from_an_earlier_setup_is_named_in_the_result(calibrated, scene, built, tmp_path):
    stale = calibrated[1].model_copy(update={"needs_recheck": True})
    assert "re-check" in build_scene_depth(scene[0], stale, scene[1].gray, tmp_path).notes[0]
    assert not any("re-check" in note for note in built[1].notes)


def test_other_cameras_and_empty_depth_are_refused(calibrated, scene, tmp_path):
    stored, guide = scene[0], scene[1].gray
    cases = {
        "calibrated at 640x426": (stored, guide[::2, ::2]),
        "own intrinsics": (replace(stored, camera_matrix=stored.camera_matrix * 1.05), guide),
        "Only 0 depth": (replace(stored, valid=np.zeros_like(stored.valid)), guide),
    }
    for cause, (measurement, image) in cases.items():
        with pytest.raises(InputError, match=cause):
            build_scene_depth(measurement, calibrated[1], image, tmp_path)
    assert not list(tmp_path.iterdir())

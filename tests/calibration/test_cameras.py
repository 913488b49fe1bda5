import json
import re
from pathlib import Path

import cv2
import numpy as np
import pytest

from analysis.calibration import store
from analysis.calibration.corners import find_corners, guess_corners
from analysis.calibration.view_files import sort_into_views
from analysis.errors import InputError
from benchmarks.calibration import pose_errors
from station.calibrate.cameras import calibrate_cameras
from station.operator import Stopped
from station.rig.simulated import simulated_rig


def calibrate(cli, station, *arguments):
    outcome = cli("calibrate", "cameras", station.folder, *arguments, "--json")
    assert outcome.code == 0, outcome.err
    return json.loads(outcome.out)


def test_stereo_opencv_gives_the_published_focal_length(cli, station, real_data):
    folder = real_data / "stereo_opencv"
    published = json.loads((folder / "published_left_calibration.json").read_text())["fx"]
    pair = calibrate(cli, station, folder, "--square-mm", 25)
    alone = calibrate(cli, station, *folder.glob("left*.jpg"), "--board", "6x9")
    assert (pair["color"]["fx"], alone["color"]["fx"]) == pytest.approx((published, published), rel=0.005)
    assert (pair["board"], pair["stereo"]["baseline_mm"]) == ([9, 6], pytest.approx(83.6, abs=1))
    assert "one camera alone" in alone["unused"]


def test_kinect_v2_uses_all_views_and_is_never_applied_to_another_camera(cli, station, real_data):
    own = calibrate_cameras(station.dataset, views=5).result
    result = calibrate(cli, station, real_data / "kinect_v2", "--board", "5x7", "--square-mm", 30)
    assert result["stereo"]["views"] == 17
    assert result["stereo"]["rms_px"] < 0.3
    assert result["stereo"]["baseline_mm"] == pytest.approx(52, abs=3)
    assert "depth offset" in result["undetermined"]
    assert not result["depth_offset"]["applied"]
    assert "another camera" in result["unused"]
    assert store.load_cameras(station.dataset, "setup-01") == own


def test_one_mismatched_real_pair_is_dropped_and_spoils_nothing(cli, station, real_data, tmp_path):
    for path in (real_data / "kinect_v2").glob("*.png"):
        if "depth" not in path.name and path.name != "0072_ir.png":
            (tmp_path / path.name.replace("0078_ir", "0072_ir")).symlink_to(path)
    result = calibrate(cli, station, *tmp_path.glob("*.png"), "--board", "5x7", "--square-mm", 30)
    assert set(result["dropped"]) == {"0072_color.png", "0072_ir.png"}
    assert result["stereo"]["baseline_mm"] == pytest.approx(52, abs=3)


def test_the_guided_routine_finds_the_true_pose_and_its_frames_give_it_again(cli, station):
    seen = []
    result = calibrate_cameras(station.dataset, views=9, watch=seen.append).result
    rig = simulated_rig(station.folder, station.settings)
    mm, degrees = pose_errors(result.stereo, rig.true_calibration())
    assert (mm < 1, degrees < 0.1, rig.state.target) == (True, True, None)
    assert [progress.good_views for progress in seen] == list(range(1, 10))
    assert seen[0].coverage[0].mean() < seen[-1].coverage[0].mean() == result.color.coverage
    again = calibrate(cli, station, seen[0].files[0].parent, "--square-mm", 30)
    assert again["stereo"]["translation_mm"] == pytest.approx(result.stereo.translation_mm, abs=0.01)


def test_a_new_setup_needs_a_recheck_and_nothing_is_lost(station):
    dataset = station.dataset

    def stop(progress):
        raise Stopped

    with pytest.raises(Stopped):
        calibrate_cameras(dataset, watch=stop)
    assert store.load_cameras(dataset, "setup-01") is None
    first = calibrate_cameras(dataset, watch=lambda progress: progress.good_views == 4)
    before = first.path.read_bytes()
    calibrate_cameras(dataset, views=5)
    assert (first.path.parent / "earlier/cameras-01.json").read_bytes() == before
    assert [len(list(folder.glob("*.dng"))) for folder in sorted(first.path.parent.glob("frames/*"))] == [
        1,
        4,
        5,
    ]
    dataset.start_setup("moved focus")
    assert [store.load_cameras(dataset, name).needs_recheck for name in ("setup-01", "setup-02")] == [
        False,
        True,
    ]
    calibrate_cameras(dataset, [first.path.parent / "frames/cameras-03"])
    assert not store.load_cameras(dataset, "setup-02").needs_recheck


def test_a_rig_without_a_depth_camera_calibrates_its_one_camera(station):
    station.change_settings({"depth.driver": "none"})
    result = calibrate_cameras(station.dataset, views=5).result
    assert (result.stereo, result.color.fx) == (None, pytest.approx(30 / 23.6 * 320, rel=0.005))


@pytest.fixture
def printed(cli, tmp_path):
    """The printable board as a picture of 2 pixels to the millimetre, and its inner corners."""
    assert cli("calibrate", "board", "-o", tmp_path / "board.svg").code == 0
    svg = (tmp_path / "board.svg").read_text()
    assert 'width="420mm" height="297mm" viewBox="0 0 420 297"' in svg
    page = np.ones((594, 840), np.float32)
    squares = 2 * np.array(re.findall(r"M([\d.]+) ([\d.]+)h([\d.]+)v", svg), float)
    for x, y, side in squares.astype(int):
        page[y : y + side, x : x + side] = 0.05
    return page, squares[0, :2] + 60 * (np.mgrid[:9, :6].T + 1) - 0.5


def test_the_printed_board_is_found_under_perspective_blur_and_uneven_light(printed):
    page, corners = printed
    warp = np.array([[0.8, -0.35, 330], [0.45, 0.9, 30], [4e-4, 1e-4, 1]])
    picture = cv2.GaussianBlur(cv2.warpPerspective(page, warp, (900, 800)), (0, 0), 2)
    picture = (picture * np.linspace(0.2, 1, 900, dtype=np.float32)) ** 0.5
    assert guess_corners([picture]) == (9, 6)
    found, expected = find_corners(picture, (9, 6)), cv2.perspectiveTransform(corners, warp)
    assert min(np.abs(np.rot90(found, turns) - expected).max() for turns in (0, 2)) < 0.1
    assert find_corners(picture, (8, 6)) is None


@pytest.mark.parametrize(
    "names",
    [
        ["Left_1.JPG", "Right_1.JPG", "Left_02.JPG", "Right_2.JPG"],
        [
            "1_color.nef",
            "1_IR.png",
            "2_color.nef",
            "2_IR.png",
            "2_color.jpg",
            ".DS_Store",
            "._1_IR.png",
            "notes.txt",
        ],
        ["rgb/1.png", "ir/1.png", "rgb/2.png", "ir/2.png"],
        ["cam0/1.png", "cam1/1.png", "cam0/2.png", "cam1/2.png"],
        ["DSC_0098.NEF", "ir9.png", "DSC_0101.NEF", "ir10.png"],
        ["1_color.nef", "ir/1.png", "2_color.nef", "ir/2.png"],
    ],
)
def test_files_pair_up_as_people_name_them(tmp_path, names):
    paths = [tmp_path / name for name in names]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.touch()
    assert list(sort_into_views([tmp_path]).values()) == [
        dict(enumerate(paths[:2])),
        dict(enumerate(paths[2:4])),
    ]


def test_files_that_cannot_be_paired_are_refused_and_stray_words_make_no_second_camera():
    with pytest.raises(InputError, match="taken together"):
        sort_into_views([Path(name) for name in ("DSC_71.NEF", "DSC_72.NEF", "ir1.png")])
    views = sort_into_views([Path(name) for name in ("tilt_left.jpg", "tilt_right.jpg", "front.jpg")])
    assert [list(view) for view in views.values()] == [[0]] * 3


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["black.png"], 4, "No checkerboard"),
        (["tiny.png", "--board", "9x6"], 4, "0 different views"),
        (["empty.png"], 1, "not a readable image"),
        (["empty.nef"], 1, "not a readable RAW"),
        (["black.png", "--board", "nine"], 2, "inner corners"),
        (["black.png", "--square-mm", "nan"], 2, "cannot be nan"),
        (["black.png", "--setup", "../x"], 2, "no setup"),
        (["--views", "1"], 2, "3 to 200"),
    ],
)
def test_bad_input_is_refused_by_cause(cli, station, tmp_path, monkeypatch, arguments, code, cause):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("black.png", np.zeros((48, 64), np.uint8))
    cv2.imwrite("tiny.png", np.ones((1, 1), np.uint8))
    for name in ("empty.png", "empty.nef"):
        Path(name).touch()
    outcome = cli("calibrate", "cameras", station.folder, *arguments)
    assert (outcome.code, cause in outcome.err) == (code, True), outcome.err
    assert not list(station.folder.glob("setups/*/cameras.json"))

import cv2
import numpy as np
import pytest
from pytest import approx

from drivers.protocols import Exposure
from drivers.sim.light import WHITE_RGB
from drivers.sim.rig import Rig
from drivers.sim.state import RigSpec
from drivers.sim.targets import CHECKERBOARD_POSES, Target, colorchecker_albedo


def live_view(rig):
    return cv2.imdecode(np.frombuffer(rig.preview(Exposure(0.4, 16, 200)), np.uint8), cv2.IMREAD_COLOR)


def project(points_mm, matrix):
    return (points_mm / points_mm[:, 2:] @ matrix.T)[:, :2]


@pytest.mark.parametrize("pose", range(CHECKERBOARD_POSES))
def test_both_cameras_see_the_corners_where_the_calibration_says(pose):
    rig = Rig(RigSpec())
    rig.update(target="checkerboard", target_pose=pose)
    true, (rotation, middle_mm) = rig.true_calibration(), Target("checkerboard", pose).placement()
    board_mm = np.array([(30 * x - 120, 30 * y - 75, 0) for y in range(6) for x in range(9)])
    color_mm = board_mm @ rotation.T + middle_mm
    infrared = cv2.normalize(rig.depth_frame().infrared, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    for image, expected in (
        (live_view(rig), project(color_mm, true.color_matrix)),
        (infrared, project((color_mm - true.translation_mm) @ true.rotation, true.depth_matrix)),
    ):
        found, corners = cv2.findChessboardCornersSB(image, (9, 6))
        assert found
        assert min(np.abs(corners[::order] - expected).mean() for order in (1, -1)) < 0.15


def test_the_colorchecker_is_found_and_has_its_colours(shoot):
    rig = Rig(RigSpec())
    frame = shoot(rig, target="colorchecker")
    assert cv2.mcc.CCheckerDetector.create().process(live_view(rig))
    rotation, middle_mm = Target("colorchecker", 0).placement()
    chart_mm = np.array([(46 * x - 115, 46 * y - 69, 0) for y in range(4) for x in range(6)])
    centres = project(chart_mm @ rotation.T + middle_mm, rig.true_calibration().color_matrix) // 2
    rgb = np.dstack([frame[::2, ::2], frame[::2, 1::2], frame[1::2, 1::2]])
    seen = np.array([rgb[y - 5 : y + 5, x - 5 : x + 5].mean(axis=(0, 1)) for x, y in centres.astype(int)])
    gains = seen / WHITE_RGB / colorchecker_albedo()
    assert gains == approx(gains.mean(), rel=0.02)
    assert colorchecker_albedo()[21] == approx(0.19, abs=0.005)


def test_depth_lands_on_the_colour_cameras_surfaces():
    rig = Rig(RigSpec(480, 320))
    true, truth, depth_mm = rig.true_calibration(), rig.truth("W1", "W2"), rig.depth_frame().depth_mm
    rows, columns = np.nonzero(depth_mm)
    rays = np.column_stack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(true.depth_matrix).T
    points_mm = rays * depth_mm[rows, columns, None] @ true.rotation.T + true.translation_mm
    x, y = np.clip(np.rint(project(points_mm, true.color_matrix)), 0, (479, 319)).astype(int).T
    errors_mm = (points_mm[:, 2] - truth.depth_mm[y, x])[truth.objects[y, x]]
    assert np.median(errors_mm) == approx(0, abs=0.4)
    assert 0.7 < np.median(np.abs(errors_mm)) < 2
    assert 0.02 < np.mean(depth_mm == 0) < 0.6
    assert not np.array_equal(depth_mm, rig.depth_frame().depth_mm)

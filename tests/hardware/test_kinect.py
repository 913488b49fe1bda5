from contextlib import closing

import numpy as np
import pytest

from drivers.clock import VirtualClock
from drivers.depth.kinect import Kinect, honours_timeouts
from drivers.depth.measure import measure_depth, robust_mean
from drivers.errors import DeviceError, DeviceSetupError


@pytest.fixture
def kinect(kinect_world):
    with closing(Kinect(frame_wait_s=0.5)) as camera:
        yield camera


def test_frames_are_fresh_copied_unmirrored_and_free_of_invalid_values(kinect, kinect_world):
    kinect.open()
    kinect.start()
    for wall_mm in (1000, 2000, 1500):
        kinect_world.change(wall_mm=wall_mm)
        frame = kinect.grab()
        assert np.array_equal(frame.depth_mm[1], wall_mm + np.arange(512))
        assert np.array_equal(frame.infrared[1], 10 * frame.depth_mm[1])
        assert list(frame.depth_mm[0, :5]) == [0, 0, 0, 0, wall_mm + 4]


def test_the_intrinsics_project_a_point_onto_its_unmirrored_pixel(kinect):
    import cv2

    kinect.open()
    lens = kinect.start()

    def project(point, fx, cx, cy, distortion):
        matrix = np.array([[fx, 0, cx], [0, fx, cy], [0, 0, 1]])
        return cv2.projectPoints(np.array([point]), np.zeros(3), np.zeros(3), matrix, np.array(distortion))[
            0
        ].ravel()

    column, row = (
        project((-0.4, 0.3, 1), 365.456, 254.878, 205.395, (0.0905, -0.268, 1e-3, 2e-3, 0.0951)) - 0.5
    )
    assert project((0.4, 0.3, 1), lens.fx, lens.cx, lens.cy, lens.distortion) == pytest.approx(
        (511 - column, row)
    )


@pytest.mark.parametrize(
    ("faults", "complaint"),
    [
        (["no permission"], "No Kinect v2 was found.*LIBUSB_ERROR_ACCESS.*permissions"),
        (["in use"], "Segmentation fault.*LIBUSB_ERROR_BUSY"),
        (["no frames"], "No frame came"),
        (["crashes"], "Segmentation fault"),
        (["no frames", "ignores timeouts"], "did not finish grab"),
    ],
)
def test_a_fault_costs_a_reconnect(kinect, kinect_world, faults, complaint):
    kinect.open()
    kinect.start()
    kinect_world.change(faults=faults)
    with pytest.raises(DeviceError, match=complaint):
        kinect.open() if faults in (["no permission"], ["in use"]) else kinect.grab()
    kinect.stop()
    assert not kinect_world.emitter_on
    kinect_world.change(faults=[])
    kinect.open()
    assert measure_depth(kinect, VirtualClock(), frames=2).depth_mm[5, 5] == 1005
    assert not kinect_world.emitter_on


def test_a_failed_start_gives_the_librarys_reason_and_leaves_the_emitter_off(kinect, kinect_world):
    kinect.open()
    kinect_world.change(faults=["no USB memory"])
    with pytest.raises(DeviceError, match=r"No frame came.*failed to submit transfer"):
        kinect.start()
    assert not kinect_world.emitter_on


def test_the_right_kinect_is_chosen_and_a_missing_one_is_an_error(kinect, kinect_world):
    kinect_world.change(serials=[])
    with pytest.raises(DeviceError, match="No Kinect v2 was found"):
        kinect.open()
    kinect_world.change(serials=["1", "2"])
    with pytest.raises(DeviceSetupError, match="Several"):
        kinect.open()
    with closing(Kinect("2")) as second:
        assert second.open().serial == "2"


def test_a_library_that_ignores_timeouts_is_recognised(kinect_world):
    assert honours_timeouts(patience_s=30)
    kinect_world.change(faults=["ignores timeouts"])
    assert not honours_timeouts(patience_s=0.3)


def test_the_mean_ignores_holes_and_flying_pixels():
    samples = np.array(
        [[1000, 1000, 0], [1002, 1400, 0], [0, 1800, 0], [1700, 0, 0], [1004, 0, 900]], np.float32
    )
    depth_mm, valid = robust_mean(samples[:, None])
    assert (depth_mm.tolist(), valid.tolist()) == ([[1002, 0, 0]], [[True, False, False]])

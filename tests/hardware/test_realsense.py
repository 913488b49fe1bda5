"""The driver through the real pyrealsense2, on a software camera and on a recording of simulator frames."""

import numpy as np
import pytest

from drivers.clock import VirtualClock
from drivers.depth.measure import measure_depth
from drivers.errors import DeviceError


def test_recorded_simulator_frames_come_back_in_millimetres_with_their_lens(realsense_world, rig):
    rig.emitter_on = True
    seen, lens = rig.depth_frame(), rig.depth_intrinsics
    depth_mm, infrared = seen.depth_mm[100:300, 90:410], seen.infrared[100:300, 90:410]
    values = (lens.fx, lens.fy, lens.cx - 90, lens.cy - 100, *lens.distortion)
    realsense_world.change(depth_mm=depth_mm, infrared=infrared, lens=values)
    camera = realsense_world.camera("Recorded")
    assert camera.open().serial == "8123"
    measured = measure_depth(camera, VirtualClock(), frames=2)
    assert measured.valid.mean() > 0.5
    assert np.abs(measured.depth_mm - depth_mm).max() <= 0.13
    assert np.abs(measured.infrared - infrared).max() <= 129
    found = measured.intrinsics
    assert (found.fx, found.fy, found.cx, found.cy, *found.distortion) == pytest.approx(values)


def test_depth_is_fresh_and_has_the_projector_which_the_infrared_image_lacks(realsense_world):
    camera = realsense_world.camera()
    camera.open()
    camera.start()
    for wall_mm, expected_mm in ((900, 900), (1500.25, 1500.25), (99_000, 0)):
        realsense_world.change(depth_mm=np.full((48, 84), wall_mm))
        frame = camera.grab()
        assert frame.depth_mm == pytest.approx(np.full((48, 84), expected_mm))
        assert (frame.infrared == 40 * 257).all()


def test_a_silent_or_missing_camera_is_an_error_and_costs_a_reconnect(realsense_world):
    camera = realsense_world.camera(frame_wait_s=1)
    camera.open()
    realsense_world.change(faults=["no frames"])
    with pytest.raises(DeviceError, match="No frame came"):
        camera.start()
    assert not realsense_world.emitter_on
    realsense_world.change(faults=["unplugged"])
    with pytest.raises(DeviceError, match="No RealSense was found"):
        camera.open()

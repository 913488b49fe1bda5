"""What the engine relies on, asked of every mock and every real driver."""

from contextlib import closing

import numpy as np
import pytest

from analysis.raw.mosaic import decode_mosaic
from drivers.clock import VirtualClock
from drivers.depth.kinect import Kinect
from drivers.depth.measure import measure_depth
from drivers.errors import DeviceError, DeviceSetupError
from drivers.protocols import Exposure
from drivers.sim.mocks import SimCamera, SimDepthCamera, SimWheel
from drivers.wheels.hand import HandWheel


@pytest.fixture(params=["mock", "nikon"])
def camera(request, rig, nikon_on):
    return SimCamera(rig) if request.param == "mock" else nikon_on(request.getfixturevalue("emulators"))


@pytest.fixture(params=["mock", "hand", "fw102c", "ifw", "sutter", "sutter 10-2"])
def wheels(request, rig, start_emulators, wheels_on):
    def turned_by_hand(side):
        def obey(instruction):
            rig.update(**{f"{side}_slot": int(instruction.split("slot ")[1].split()[0])})

        return HandWheel(side, {"O": 1, "Y": 2, "W1": 3, "N": 4}, obey)

    if request.param == "mock":
        return [SimWheel(rig, side) for side in ("left", "right")]
    if request.param == "hand":
        return [turned_by_hand(side) for side in ("left", "right")]
    return wheels_on(start_emulators((request.param,) * 2), request.param)


@pytest.fixture(params=["mock", "kinect"])
def depth(request, rig, kinect_world):
    """A depth camera, and a way to see whether its emitter is on."""
    camera, world = (SimDepthCamera(rig), rig) if request.param == "mock" else (Kinect(), kinect_world)
    with closing(camera):
        yield camera, world


def test_a_camera_shoots_what_was_asked_under_the_light_of_the_moment(camera, rig):
    info = camera.open()
    assert list(info.shutter_choices_s) == sorted(set(info.shutter_choices_s))
    assert (info.shutter_choices_s[0], info.shutter_choices_s[-1]) == (1 / 8000, 30)
    wanted = Exposure(0.5, 16, 200)
    assert camera.apply(wanted) == wanted
    lit = camera.capture()
    rig.move(left=4, right=4)
    dark = camera.capture()
    assert (lit.suffix, dark.shutter_count) == (".dng", lit.shutter_count + 1)
    assert len(lit.data) <= info.frame_bytes
    lit, dark = (decode_mosaic(file.data, "frame.dng") for file in (lit, dark))
    assert (lit.tags.exposure_s, lit.tags.f_number, lit.tags.iso) == (0.5, 16, 200)
    assert lit.samples.mean() > dark.samples.mean() + 100
    for exposure_s in info.shutter_choices_s:
        assert camera.apply(Exposure(exposure_s, 5.6, 400)) == Exposure(exposure_s, 5.6, 400)
    for impossible in (Exposure(60, 16, 200), Exposure(0.5, 64, 200), Exposure(0.5, 16, 25)):
        with pytest.raises(DeviceSetupError):
            camera.apply(impossible)
    assert 0 <= camera.power().battery_percent <= 100


def test_a_camera_previews_focuses_and_reopens(camera, rig):
    camera.close()
    with pytest.raises(DeviceError):
        camera.capture()
    camera.open()
    camera.apply(Exposure(0.5, 16, 200))
    assert camera.preview().startswith(b"\xff\xd8")
    camera.home_focus()
    assert rig.reload().focus_steps == 0
    for steps in (700, 0, 300):
        camera.move_focus(steps)
    assert rig.reload().focus_steps == 1000
    before = camera.capture().shutter_count
    camera.end_preview()
    camera.close()
    camera.close()
    camera.open()
    camera.apply(Exposure(0.5, 16, 200))
    assert camera.capture().shutter_count == before + 1


def test_wheels_move_together_confirm_and_reopen(wheels, rig):
    for _ in range(2):
        infos = [wheel.open() for wheel in wheels]
        for slots in ((1, 4), (2, 4), (2, 4), (4, 1), (3, 3)):
            for wheel, slot in zip(wheels, slots, strict=True):
                wheel.start_move(slot)
            assert tuple(wheel.finish_move() for wheel in wheels) == slots
            assert (rig.position("left"), rig.position("right")) == slots
            for wheel, slot in [*zip(wheels, slots, strict=True)] * 2:
                assert wheel.position() in (slot, None)
        with pytest.raises(DeviceSetupError, match="slot"):
            wheels[0].start_move(infos[0].positions[-1] + 1)
        for wheel in wheels * 2:
            wheel.close()
        rig.move(left=2)


def test_a_depth_camera_lights_its_emitter_only_while_measuring(depth):
    camera, world = depth
    assert camera.open().serial
    assert not world.emitter_on
    with pytest.raises(DeviceError):
        camera.grab()
    lens = camera.start()
    assert world.emitter_on
    assert 300 < lens.fx < 400 and abs(lens.cx - 256) < 20
    frame = camera.grab()
    for image in (frame.depth_mm, frame.infrared):
        assert (image.shape, image.dtype, image.flags.owndata) == ((424, 512), np.float32, True)
        assert np.isfinite(image).all() and image.min() >= 0
    camera.close()
    camera.close()
    assert not world.emitter_on
    camera.open()
    measured = measure_depth(camera, VirtualClock(), frames=3, warm_up_s=5)
    assert not world.emitter_on
    assert measured.valid.any() and np.array_equal(measured.valid, measured.depth_mm > 0)

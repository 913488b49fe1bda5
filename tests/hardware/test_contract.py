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
from drivers.sim.wire.cameras import BODIES
from drivers.wheels.hand import HandWheel


@pytest.fixture(params=["mock", *BODIES])
def camera(request, rig, start_emulators, camera_on, compiled_renderer):
    return (
        SimCamera(rig) if request.param == "mock" else camera_on(start_emulators(body=BODIES[request.param]))
    )


def follows(later, earlier):
    """By the shutter count, on a body that tells it."""
    return later.data != earlier.data and later.shutter_count == (
        earlier.shutter_count and earlier.shutter_count + 1
    )


@pytest.fixture(params=["mock", "hand", "fw102c", "ifw", "sutter", "sutter 10-2"])
def wheels(request, rig, start_emulators, wheels_on):
    def turned_by_hand(side):
        def obey(instruction):
            rig.move(**{side: int(instruction.split("slot ")[1].split()[0])})

        return HandWheel(side, {"O": 1, "Y": 2, "W1": 3, "N": 4}, obey)

    if request.param == "mock":
        return [SimWheel(rig, side) for side in ("left", "right")]
    if request.param == "hand":
        return [turned_by_hand(side) for side in ("left", "right")]
    return wheels_on(start_emulators((request.param,) * 2), request.param)


@pytest.fixture(params=["mock", "kinect", "realsense"])
def depth(request, rig, kinect_world, realsense_world):
    """A depth camera, and a way to see whether its emitter is on."""
    camera, world = {
        "mock": (SimDepthCamera(rig), rig),
        "kinect": (Kinect(), kinect_world),
        "realsense": (realsense_world.camera(), realsense_world),
    }[request.param]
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
    assert lit.suffix in (".dng", ".cr3", ".arw") and follows(dark, lit)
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


def test_a_camera_previews_focuses_and_reopens(camera, rig, prompts):
    camera.close()
    with pytest.raises(DeviceError):
        camera.capture()
    camera.open()
    camera.apply(Exposure(0.5, 16, 200))
    assert camera.preview().startswith(b"\xff\xd8")
    untouched = rig.reload().focus_steps
    camera.home_focus()
    assert rig.reload().focus_steps == (untouched if prompts else 0)
    for steps in (700, 0, 300):
        camera.move_focus(steps)
    before = camera.capture()
    assert rig.reload().focus_steps == (untouched if prompts else 1000)
    assert not prompts or (len(prompts) == 3 and "position 1000" in prompts[-1])
    camera.end_preview()
    camera.close()
    camera.close()
    camera.open()
    camera.apply(Exposure(0.5, 16, 200))
    assert follows(camera.capture(), before)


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


@pytest.mark.parametrize("driver", ["mock", "hand", "command", "dmx", "firmata"])
def test_lamps_start_off_change_together_and_end_off(lamps_on, driver):
    lamps, shining = lamps_on(driver)
    for _ in range(2):
        tops = [lamp.open().positions[-1] for lamp in lamps]
        for lit in ((0, 0, 0), (1, 0, 0), (0, 1, 1), (0, 1, 1), (1, 1, 0)):
            levels = [top * on for top, on in zip(tops, lit, strict=True)]
            for lamp, level in zip(lamps, levels, strict=True):
                lamp.start_move(level)
            assert [lamp.finish_move() for lamp in lamps] == levels
            assert shining() == lit
            assert all(lamp.position() in (level, None) for lamp, level in zip(lamps, levels, strict=True))
        with pytest.raises(DeviceSetupError, match="level"):
            lamps[0].start_move(tops[0] + 1)
        for lamp in lamps * 2:
            lamp.close()
        assert driver == "hand" or shining() == (0, 0, 0)


def test_a_depth_camera_lights_its_emitter_only_while_measuring(depth):
    camera, world = depth
    assert camera.open().serial
    assert not world.emitter_on
    with pytest.raises(DeviceError):
        camera.grab()
    lens = camera.start()
    assert world.emitter_on
    frame = camera.grab()
    shape = frame.depth_mm.shape
    assert 0.6 < lens.fx / shape[1] < 0.8 and abs(lens.cx / shape[1] - 0.5) < 0.04
    for image in (frame.depth_mm, frame.infrared):
        assert (image.shape, image.dtype, image.flags.owndata) == (shape, np.float32, True)
        assert np.isfinite(image).all() and image.min() >= 0
    camera.close()
    camera.close()
    assert not world.emitter_on
    camera.open()
    measured = measure_depth(camera, VirtualClock(), frames=3, warm_up_s=5)
    assert not world.emitter_on
    assert measured.valid.any() and np.array_equal(measured.valid, measured.depth_mm > 0)

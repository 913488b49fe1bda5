import io

import cv2
import numpy as np
import pytest
import rawpy
import tifffile
from pytest import approx

from drivers.protocols import Exposure
from drivers.sim import state
from drivers.sim.rig import Rig
from drivers.sim.scenes import BUILT_IN_SCENES
from drivers.sim.sensor import bayer, hot_pixels
from drivers.sim.state import Faults, RigSpec

DARK = {"positions": {"left": 4, "right": 4}}


@pytest.mark.parametrize("sensor", ["modern", "d300"])
@pytest.mark.parametrize("painted", [False, True])
def test_frames_are_the_truth_plus_the_predicted_noise(shoot, sensor, painted):
    rig = Rig(RigSpec(240, 160, sensor))
    frame = shoot(rig, positions={"left": 1, "right": 1}, painted={"vase"} if painted else set())
    truth = rig.truth("O", "B")
    expected = bayer(truth.color if painted else truth.gray) * 0.4
    full = rig.sensor.saturation_electrons
    sigma = np.sqrt(expected * full + rig.sensor.read_noise_electrons**2) / full
    errors = ((frame - expected) / sigma)[truth.objects]
    assert errors.mean() == approx(0, abs=0.06)
    assert errors.std() == approx(1, abs=0.05)


def test_truth_is_consistent(rig):
    truth = rig.truth("W1", "W2")
    clear = cv2.dilate(truth.painted.astype(np.uint8), np.ones((9, 9))) == 0
    # A sliver of paint seen edge-on can miss every pixel's centre, and so the mask.
    assert np.mean(truth.reflectance[clear & truth.objects] == 1) > 0.98
    assert np.median(np.abs(truth.reflectance[truth.painted] - 1)) > 0.3
    assert np.ptp(truth.illumination, axis=(0, 1)).max() < 1e-4
    added = rig.truth("O", "N").color + rig.truth("N", "B").color
    np.testing.assert_allclose(rig.truth("O", "B").color, added, rtol=1e-4)


def test_tags_and_the_d300s_traps(shoot):
    rig = Rig(RigSpec(96, 64, "d300"))
    data = rig.expose(Exposure(1 / 1.3, 2.8, 400))
    with rawpy.imread(io.BytesIO(data)) as raw:
        assert (raw.other.shutter_speed, raw.other.aperture) == approx((1 / 1.3, 2.8))
        assert (raw.raw_image.max(), raw.white_level) == (15236, 16383)
    tags = tifffile.TiffFile(io.BytesIO(data)).pages[0].tags
    assert (tags[34855].value, tags[37393].value) == (400, 1)
    dark = shoot(rig, **DARK)
    assert np.mean(dark == 0) == approx(0.55, abs=0.04)
    assert set(zip(*np.nonzero(dark > 0.01), strict=True)) == set(zip(*hot_pixels(rig.spec)[:2], strict=True))


def test_brightness_follows_the_exposure(rig, shoot):
    level = shoot(rig).mean()
    assert shoot(rig, 0.1, f_number=8).mean() == approx(level, rel=0.01)
    assert shoot(rig, 0.1, iso=800).mean() == approx(level, rel=0.01)


def test_noise_is_seeded(shoot):
    first, again, other = (shoot(Rig(RigSpec(96, 64, seed=seed)), frames=2) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert not np.array_equal(*first)


def test_polarizer(rig, shoot):
    truth = rig.truth("W1", "W2")
    shiny = truth.objects & (truth.specular[..., 1] > 0.1)
    crossed, specular = shoot(rig), bayer(truth.specular)[shiny].mean() * 0.4
    assert (shoot(rig, lens_polarizer_error_deg=30) - crossed)[shiny].mean() == approx(specular / 4, rel=0.03)
    parallel = shoot(rig, polarizer="parallel", lens_polarizer_error_deg=0)
    assert (parallel - crossed)[shiny].mean() == approx(specular, rel=0.01)
    assert parallel[truth.witness].mean() == approx(crossed[truth.witness].mean(), rel=0.005)
    removed = shoot(rig, polarizer="removed")
    assert removed[truth.witness].mean() == approx(crossed[truth.witness].mean() / 0.4, rel=0.02)


@pytest.mark.parametrize("size", [(96, 64), (128, 96)])
def test_every_scene_differs_and_leaves_the_witnesses_alone(size):
    rig, grays, witnesses = Rig(RigSpec(*size)), set(), []
    for scene in (*BUILT_IN_SCENES, "scene-1", "Größe 2"):
        rig.update(scene=scene)
        truth = rig.truth("O", "B")
        assert 0.08 < truth.painted.sum() / truth.objects.sum() < 0.35
        assert 600 < truth.depth_mm[truth.objects].min() < truth.depth_mm[truth.objects].max() < 1000
        grays.add(truth.gray.tobytes())
        for left, top, right, bottom in np.rint(
            np.array(state.witness_patches(rig.spec)) * (size * 2)
        ).astype(int):
            assert truth.witness[top - 1 : bottom + 1, left - 1 : right + 1].all()
            witnesses.append(truth.color[top:bottom, left:right].mean(axis=(0, 1)))
    assert len(grays) == 7
    np.testing.assert_allclose(witnesses, witnesses[:2] * 7, rtol=0.002)


def test_the_bracket_moves_sharpness_from_front_to_back(shoot):
    rig = Rig(RigSpec(480, 320))
    truth = rig.truth("W1", "W2")
    plate = cv2.erode(truth.plate.astype(np.uint8), np.ones((7, 7)))[::2, 1::2] > 0
    depth_mm = truth.depth_mm[::2, 1::2]
    near, far = (
        np.abs(cv2.Laplacian(shoot(rig, 1 / 320, 1.4, focus_steps=steps)[::2, 1::2], -1))
        for steps in (state.BRACKET_NEAR_STEPS, state.BRACKET_FAR_STEPS)
    )
    front, back = plate & (depth_mm < 650), plate & (depth_mm > 880)
    assert near[front].mean() > 2 * far[front].mean()
    assert far[back].mean() > 2 * near[back].mean()


def test_a_quarter_pixel_shift_is_faithful(rig, shoot):
    still = shoot(rig, 0.8, frames=8).mean(axis=0)
    quarter, whole = (
        shoot(rig, 0.8, frames=8, faults=Faults(object_shift_px=px)).mean(axis=0) for px in (0.25, 2)
    )
    neck = np.s_[16:50, 60:100]
    assert np.abs(whole - np.roll(still, 2, axis=1))[neck].mean() < 0.15 * np.abs(whole - still)[neck].mean()
    smooth = bayer(np.gradient(rig.truth("W1", "W2").gray, axis=1))[neck] * 0.8
    assert -np.sum((quarter - still)[neck] * smooth) / np.sum(smooth**2) == approx(0.27, abs=0.05)


@pytest.mark.parametrize(
    ("faults", "slots", "like", "gain"),
    [
        (Faults(gains={"left": 1.03}), (3, 4), (3, 4), 1.03),
        (Faults(gains={"left": 1.03}), (4, 3), (4, 3), 1),
        (Faults(tints={"right": (0.9, 0.9, 0.9)}), (4, 1), (4, 1), 0.9),
        (Faults(swapped_filters=("O", "Y")), (1, 1), (2, 1), 1),
        (Faults(swapped_filters=("N", "G")), (4, 4), (4, 2), 1),
        (Faults(opaque_leak=0.1), (4, 4), (5, 6), 0.1),
        (Faults(light_leak=0.2), (4, 4), (5, 6), 0.07),
    ],
)
def test_faults_of_the_light(rig, shoot, faults, slots, like, gain):
    clean = shoot(rig, positions={"left": like[0], "right": like[1]})
    faulty = shoot(rig, positions={"left": slots[0], "right": slots[1]}, faults=faults)
    assert faulty.mean() == approx(gain * clean.mean(), rel=0.003)


def test_faults_from_frame_to_frame(rig, shoot):
    level = shoot(rig).mean()

    def levels(exposure_s=0.4, **faults):
        return shoot(rig, exposure_s, frames=30, faults=Faults(**faults)).mean(axis=(1, 2)) / level

    assert levels(flicker=0.02).std() == approx(0.02, rel=0.4)
    assert np.sum(levels(outlier_every=10) < 0.9) == 3
    fixed = np.array([levels(time_s, shutter_error=0.05) * 0.4 / time_s for time_s in (0.1, 0.2, 0.25, 0.5)])
    assert fixed.std(axis=1).max() < 0.002
    assert fixed.mean(axis=1).std() > 0.01


def test_paint_bounces_only_once_it_is_there(rig, shoot):
    truth = rig.truth("W1", "W2")
    changes = []
    for painted in (set(), {"vase"}):
        clean, faulty = (
            shoot(rig, shutter_count=0, painted=painted, faults=Faults(interreflection=share))
            for share in (0, 0.5)
        )
        bare = truth.objects & ~truth.painted
        changes.append(np.abs(faulty - clean)[bare].mean() / clean[bare].mean())
    assert changes[0] == 0
    assert 0.02 < changes[1] < 0.3


def test_a_nudged_lens_is_a_moved_lens(shoot):
    nudged = shoot(Rig(RigSpec(96, 64)), faults=Faults(defocus_steps=200))
    assert np.array_equal(nudged, shoot(Rig(RigSpec(96, 64)), focus_steps=state.WORKING_FOCUS_STEPS + 200))
    assert not np.array_equal(nudged, shoot(Rig(RigSpec(96, 64))))

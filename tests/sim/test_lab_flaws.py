from dataclasses import replace

import cv2
import numpy as np
import pytest
from pytest import approx

from drivers.errors import DeviceSetupError
from drivers.sim.frames import light_on_sensor
from drivers.sim.pictures import Sight, picture
from drivers.sim.rig import Rig
from drivers.sim.state import Faults, Framing, Mote, Move, RigSpec, SimState, WarmUp, WrongLight

SPEC = RigSpec(240, 160)
PAINTED = {"painted": frozenset({"vase"})}


def seen(faults=None, **state):
    """Noise-free RGB."""
    return picture(Sight.of(SPEC, SimState(faults=Faults(**faults or {}), **state), 16, False))


def frame(faults=None, **state):
    """A noise-free mosaic."""
    return light_on_sensor(SPEC, SimState(faults=Faults(**faults or {}), **state), 16, False)


def answer(**faults):
    rig = Rig(SPEC)
    rig.update(faults=Faults(**faults))
    return rig.truth("W1", "W2", as_seen=True)


def eroded(mask, size=7):
    return cv2.erode(mask.astype(np.uint8), np.ones((size, size))) > 0


def motion(before, after, where=None, model=cv2.MOTION_TRANSLATION):
    criteria = (cv2.TERM_CRITERIA_COUNT, 40, 0)
    images = (np.ascontiguousarray(image) for image in (before, after))
    mask = None if where is None else where.astype(np.uint8)
    return cv2.findTransformECC(*images, np.eye(2, 3, dtype=np.float32), model, criteria, mask, 5)[1]


def test_shake_moves_each_frame_by_itself():
    still = frame()[::2, 1::2]
    shaken = [frame({"shake_px": 0.4}, shutter_count=count)[::2, 1::2] for count in range(30)]
    shifts_px = 2 * np.array([motion(still, image)[:, 2] for image in shaken])
    assert shifts_px.std(axis=0) == approx([0.4, 0.4], rel=0.3)
    assert np.mean(shaken) == approx(still.mean(), rel=0.002)


def test_the_whole_image_shifts_turns_and_grows():
    found = motion(
        seen()[..., 1], seen({"framing": Framing(1.5, -0.7, 0.5, 1.01)})[..., 1], model=cv2.MOTION_AFFINE
    )
    centre = np.array([119.5, 79.5])
    assert found @ [*centre, 1] - centre == approx([1.5, -0.7], abs=0.05)
    assert np.degrees((found[1, 0] - found[0, 1]) / 2) == approx(0.5, abs=0.05)
    assert np.sqrt(np.linalg.det(found[:, :2])) == approx(1.01, abs=0.001)


def test_any_object_moves_with_its_shadow_and_the_others_stay():
    before, after = answer(), answer(moves=(Move(1, -1.0, 1.5),))
    cube, vase = np.zeros((2, 160, 240), bool)
    cube[:, 118:160], vase[:, :100] = before.objects[:, 118:160], before.objects[:, :100]
    assert motion(before.color[..., 0], after.color[..., 0], cube)[:, 2] == approx([-1, 1.5], abs=0.25)
    assert np.median(np.abs(after.gray / before.gray - 1)[vase]) < 1e-4
    shadow_moved = np.abs(after.gray / before.gray - 1)[..., 1] > 0.1
    assert (shadow_moved & eroded(before.plate & after.plate)).sum() > 10


def test_an_object_leans_with_its_paint():
    before, after = answer(), answer(moves=(Move(0, lean_deg=2),))
    vase = before.objects & (np.arange(240) < 105)
    found = motion(before.reflectance[..., 0], after.reflectance[..., 0], eroded(vase), cv2.MOTION_EUCLIDEAN)
    assert np.degrees(found[1, 0]) == approx(2, abs=0.4)


def test_an_object_turns_and_a_missing_one_is_ignored():
    changed = np.abs(seen({"moves": (Move(1, turn_deg=3), Move(7, 5))}) / seen() - 1)[..., 1] > 0.05
    assert changed[:, 115:165].sum() > 30
    assert not changed[:, :60].any()


def test_blur_is_part_of_the_answer_as_seen():
    blurred = cv2.GaussianBlur(seen(), (0, 0), 1.2)
    np.testing.assert_allclose(seen({"blur_px": 1.2}), blurred, rtol=1e-4)
    exact = answer(blur_px=1.2, glare=0.1, gains={"left": 2})
    np.testing.assert_allclose(exact.gray[exact.objects], blurred[exact.objects], rtol=0.005)


def test_the_plain_truth_ignores_every_fault():
    rig = Rig(SPEC)
    rig.update(faults=Faults(blur_px=1, framing=Framing(2), moves=(Move(1, 2),), painted_all_over=(0,)))
    assert np.array_equal(rig.truth("W1", "W2").color, answer().color)


def test_glare_takes_from_the_bright_and_reaches_the_far_corners():
    clean = seen()[..., 1]
    added = seen({"glare": 0.02})[..., 1] - clean
    assert -0.02 < (added / clean)[clean > np.percentile(clean, 99)].mean() < -0.005
    assert added[:10, -10:].mean() > 0
    assert -0.005 < added.sum() / clean.sum() < 0


def test_vignetting_darkens_the_corners():
    passed = seen({"vignetting": 0.2}) / seen()
    assert passed[[80, 0, -1], [120, 0, -1], 1] == approx([1, 0.8, 0.8], abs=0.005)


def test_a_mote_shades_its_place_and_does_not_shake():
    shake = {"shake_px": 2.0, "glare": 0.05}
    passed = frame(shake | {"motes": (Mote(0.25, 0.75, 0.02, 0.1),)}) / frame(shake)
    assert passed[120, 60] == approx(0.9)
    assert np.argwhere(passed < 0.95).mean(axis=0) == approx([119.5, 59.5], abs=0.01)
    assert (passed < 0.95).sum() == approx(np.pi * 4.8**2, rel=0.1)


def test_a_lamp_warms_up_in_level_and_colour():
    faults = {"warm_up": WarmUp({"left": (0.06, 0.08, 0.1)}, shutter_count=100, frames=20)}
    for count, left in ((100, 1), (120, np.exp(-1)), (900, 0)):
        excess = (
            frame(faults, shutter_count=count, positions={"right": 4}) / frame(positions={"right": 4}) - 1
        )
        assert excess[[80, 80, 81], [60, 61, 61]] == approx(left * np.array([0.06, 0.08, 0.1]), abs=1e-5)
    np.testing.assert_allclose(frame(faults, positions={"left": 4}), frame(positions={"left": 4}), rtol=1e-5)


def test_lamps_flicker_independently():
    left, right = (
        np.array([frame({"lamp_flicker": 0.02}, shutter_count=n, **off).mean() for n in range(60)])
        for off in ({"positions": {"right": 4}}, {"positions": {"left": 4}})
    )
    assert [left.std() / left.mean(), right.std() / right.mean()] == approx([0.02, 0.02], rel=0.25)
    assert abs(np.corrcoef(left, right)[0, 1]) < 0.35


def test_shutter_jitter_weighs_more_on_short_times(rig, shoot):
    for exposure_s in (0.1, 0.4):
        levels = shoot(rig, exposure_s, frames=40, faults=Faults(shutter_jitter_s=0.002)).mean(axis=(1, 2))
        assert levels.std() / levels.mean() == approx(0.002 / exposure_s, rel=0.3)


def test_a_wheel_seats_anew_with_each_turn(rig):
    def gain(**changes):
        return light_on_sensor(SPEC, rig.move(**changes), 16, False) / frame(positions={"right": 4})

    rig.update(faults=Faults(wheel_seating=0.02))
    first = gain(right=4)
    rig.move(right=1)
    rig.update(shutter_count=5)
    assert np.array_equal(gain(right=4), first)
    rig.move(left=1)
    second = gain(left=3)
    assert 0.003 < np.abs(second - first).mean() < 0.1
    assert np.ptp(second) > 0.003


def test_one_frame_is_under_the_wrong_light():
    faults = {"wrong_light": (WrongLight(7, {"left": 2, "right": 4}),)}
    assert np.array_equal(frame(faults, shutter_count=7), frame(positions={"left": 2, "right": 4}))
    assert np.array_equal(frame(faults, shutter_count=8), frame())


@pytest.mark.parametrize("faults", [{"witness_gloss": 1.0}, {"polarized_diffuse": 0.1}])
def test_witnesses_brighten_through_parallel_polarizers_alone(faults):
    witness = eroded(answer().witness)
    crossed, parallel = (
        (seen(faults, polarizer=turned) / seen(polarizer=turned))[witness].mean()
        for turned in ("crossed", "parallel")
    )
    assert crossed == approx(1, abs=0.001)
    assert 1.05 < parallel < 1.3


def test_gloss_mirrors_the_same_light_before_and_after_painting():
    gray, color = (seen({"mirroring": 0.5}, **paint) - seen(**paint) for paint in ({}, PAINTED))
    np.testing.assert_allclose(gray, color, atol=1e-6)
    objects, share = answer().objects, gray[..., 1] / seen()[..., 1]
    assert 0.005 < np.median(share[objects]) < 0.05
    assert np.median(gray[objects & ~eroded(objects, 3)]) > 1.5 * np.median(gray[eroded(objects)])


def test_an_object_is_painted_all_over():
    sparse, coated = answer(), answer(painted_all_over=(0,))
    left = np.arange(240) < 100
    assert coated.painted[coated.objects & left].all()
    assert not sparse.painted[sparse.objects & left].all()
    assert np.array_equal(coated.painted[:, 125:], sparse.painted[:, 125:])
    assert np.median(np.abs(coated.gray / sparse.gray - 1)) < 1e-6


def test_the_flaws_are_shared_through_the_state_file(tmp_path):
    faults = Faults(framing=Framing(1), moves=(Move(1, 2),), motes=(Mote(0.1, 0.2),), warm_up=WarmUp())
    faults = replace(faults, wrong_light=(WrongLight(1, {"left": 2, "right": 3}),), painted_all_over=(1,))
    Rig(SPEC, tmp_path / "rig.json").update(faults=faults)
    assert Rig(SPEC, tmp_path / "rig.json").state.faults == faults


@pytest.mark.parametrize(
    "make", [lambda: Faults(shake_px=-1), lambda: Faults(glare=2), lambda: WarmUp(frames=0)]
)
def test_impossible_flaws_are_refused(make):
    with pytest.raises(DeviceSetupError):
        make()

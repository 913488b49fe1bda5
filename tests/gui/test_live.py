import cv2
import numpy as np
import pytest
from PySide6.QtCore import QPointF

from drivers.errors import DeviceSetupError
from drivers.sim.mocks import SimCamera
from station.campaign.rules import Refusal
from station.live import overlays
from station.live.layer import Layer
from station.live.session import Look
from station.rig.simulated import simulated_rig


def next_picture(pilot):
    """One that was asked for after whatever was just clicked."""
    for _ in range(2):
        before = pilot.page.viewer.picture
        pilot.until(lambda before=before: pilot.page.viewer.picture is not before)
    return pilot.page.viewer.picture


def test_working_the_rig_by_hand(pilot, gray_station):
    pilot.open(gray_station.folder)
    pilot.click("Live")
    page, rig = pilot.page, simulated_rig(gray_station.folder, gray_station.settings)
    white = next_picture(pilot).pixels.mean(axis=(0, 1))

    pilot.click(page.controls.lights.wheels["right"].buttons["N"])
    pilot.click(page.controls.lights.wheels["left"].buttons["O"])
    pilot.until(lambda: page.feed.controls.condition == "ON")
    orange = next_picture(pilot).pixels.mean(axis=(0, 1))
    assert (rig.position("left"), rig.position("right")) == (1, 4)
    assert orange[0] / orange[2] > 2 * white[0] / white[2]
    assert pilot.window.view.device_strip.reading("Left wheel") == "Orange"

    pilot.click("Meter")
    pilot.until(page.controls.meter.isEnabled)
    pilot.click("Test shot")
    pilot.read("stops spare")
    assert 1.9 < float(page.reading.text().split()[0]) < 2.6
    page.viewer.viewport.point_at(QPointF(0.5, 0.5))
    assert page.viewer.readout().startswith(f"x 160  y 107   R {page.viewer.picture.values[107, 160, 0]:.4g}")

    pilot.click("Back to live view")
    pilot.choose(page.controls.shutter, "30 s")
    pilot.click("Clipping")
    pilot.until(lambda: page.feed.controls.camera.exposure_s == 30)
    marked = (next_picture(pilot).pixels == overlays.CLIPPING_COLOUR).all(axis=2).mean()
    assert marked == pytest.approx(page.histogram.histogram.clipped_share) and marked > 0.1

    pilot.click(page.source.buttons["depth"])
    pilot.read("has depth")
    assert (
        page.viewer.picture.unit == "mm"
        and 500 < np.median(page.viewer.picture.values[190:230, 240:270]) < 2000
    )

    pilot.click(page.source.buttons["camera"])
    next_picture(pilot)
    pilot.click("Mark patches")
    pilot.drag(page.viewer, (0.2, 0.3), (0.3, 0.5))
    pilot.read("3 marked")
    assert gray_station.settings.truth.witnesses[2] == pytest.approx((0.2, 0.3, 0.3, 0.5), abs=0.005)

    pilot.click("Board")
    pilot.until(lambda: pilot.window.lanes.rig.job is None)
    gray_station.note("vase", "The lock is free again.")


def test_finding_a_brackets_ends_starts_one_setup_behind_the_refusal(pilot, gray_station):
    pilot.open(gray_station.folder)
    pilot.click("Live")
    page, rig = pilot.page, simulated_rig(gray_station.folder, gray_station.settings)
    focus_before = rig.state.focus_steps
    pilot.until(lambda: page.feed.controls)
    page.controls.steps.setValue(700)
    pilot.click("Drive there")
    pilot.read("still awaits its color pass")
    assert rig.reload().focus_steps == focus_before and len(gray_station.dataset.setups()) == 1
    pilot.type("a test scene")
    pilot.click("Go ahead anyway")
    pilot.click("Continue")
    pilot.click("Set near end")
    pilot.click("+100")
    pilot.until(lambda: page.feed.controls.focus_steps == 800)
    pilot.click("Set far end")
    pilot.read("from step 700 to step 800")
    assert rig.reload().focus_steps == pytest.approx(800, abs=12)
    assert [setup.reason for setup in gray_station.dataset.setups()[1:]] == [
        "focus moved in live view (overridden: a test scene)"
    ]


def test_the_emitter_is_off_for_photographs(gray_station):
    with gray_station.live() as session:
        rig = session._rig.hands.rig
        for photograph in (session.test_shot, session.meter, lambda: session.measure_seating("vase")):
            session.frame(Look("infrared"))
            assert rig.emitter_on
            photograph()
            assert not rig.emitter_on
        with pytest.raises(Refusal):
            session.focus(10)


def test_test_shots_need_no_live_view(gray_station, monkeypatch):
    def no_preview(self):
        raise DeviceSetupError("Camera", "It has no live view.", "")

    monkeypatch.setattr(SimCamera, "preview", no_preview)
    with gray_station.live() as session:
        session.reposition("vase", painted=False)
        with pytest.raises(DeviceSetupError):
            session.frame(Look())
        shot = session.test_shot()
        assert shot.histogram.counts.sum(axis=1) == pytest.approx([320 * 214 / 4] * 3)
        assert not session.measure_seating("vase").problems
    assert not gray_station.dataset.scene("vase").record.painted_utc


@pytest.fixture
def blocks():
    levels = np.random.default_rng(0).integers(30, 200, (12, 16), np.uint8)
    return cv2.cvtColor(cv2.resize(levels, (320, 240), interpolation=cv2.INTER_NEAREST), cv2.COLOR_GRAY2RGB)


def test_peaking_marks_only_the_sharp_half(blocks):
    blocks[:, 160:] = cv2.GaussianBlur(blocks, (0, 0), 3)[:, 160:]
    marked = overlays.in_focus(overlays.fine_detail(blocks))
    assert marked[:, :150].mean() > 0.05 and not marked[:, 170:].any()


def test_the_difference_shows_a_shift_but_not_a_tone_curve(blocks):
    frame = np.uint8(255 * (blocks / 255) ** 0.7)
    frame[:, 160:] = np.roll(frame, 2, axis=1)[:, 160:]
    shown = overlays.difference(frame, blocks).astype(int)
    coloured = np.abs(shown[..., 0] - shown[..., 2]) > 40
    assert coloured[:, :150].mean() < 0.002 < 0.05 < coloured[:, 170:].mean()


def test_a_zoomed_part_of_a_large_layer_has_its_own_pixels():
    values = np.random.default_rng(0).random((800, 2400, 3), np.float32)
    detail = Layer(values).picture((0.5, 0.25, 0.55, 0.5))
    np.testing.assert_allclose(detail.values, values[200:400, 1200:1320], atol=1e-3)
    assert detail.readout(0.1, 0.3) is None and detail.readout(0.5, 0.25).startswith("x 1200  y 200")

import numpy as np
from PySide6.QtCore import QPointF

from analysis import images
from analysis.truth import load_truth
from station.api import Station
from tests.gui.conftest import SMALL


def test_a_scene_from_the_start_screen_to_its_export(pilot, tmp_path):
    folder = tmp_path / "my data"
    pilot.click("Try the simulator")
    pilot.type(folder)
    pilot.click("Create")
    pilot.read("SIMULATED RIG")
    pilot.until(lambda: pilot.workspace.snapshot)
    pilot.settle()
    station = Station(folder)
    station.change_settings(SMALL)
    pilot.workspace.refresh()
    scene = station.dataset.scene("vase")

    pilot.click("Sweep the gray pass")
    pilot.read("shutter releases")
    assert pilot.page.grid.choice == ("OB", "W1W2")
    pilot.click(pilot.page.grid.cells["ON"])
    pilot.sweep("Sweep the gray pass")
    assert scene.conditions("gray") == ("OB", "ON", "W1W2")
    assert {name for name, cell in pilot.page.grid.cells.items() if cell.image} == {"OB", "ON", "W1W2", "NN"}
    pilot.read("Not safe to paint yet")

    pilot.click("Back up before painting")
    pilot.type(tmp_path / "backup")
    pilot.click("Back up")
    pilot.until(lambda: pilot.page.verdict.title.text() == "Safe to paint")

    _paint_and_reposition(pilot, scene)
    pilot.click("Sweep the color pass")
    pilot.sweep("Sweep the color pass")
    pilot.click("Sweep the specular pass")
    pilot.sweep("Sweep the specular pass")
    pilot.click("Focus")
    pilot.sweep("Sweep the focus pass")
    assert len(scene.brackets()["W1W2"]) == 4

    pilot.click("Build the ground truth")
    pilot.click("Export")
    pilot.type(tmp_path / "published")
    pilot.click("Export")
    pilot.read("Exported")
    pilot.click("Close")
    truth = load_truth(scene)["OB"]
    np.testing.assert_allclose(
        images.read_image(tmp_path / "published/vase/OB/reflectance.tif"), truth.reflectance, 2**-8
    )
    assert not scene.record.overrides
    _look_at_the_results(pilot, truth)


def _paint_and_reposition(pilot, scene):
    pilot.click("Check before painting")
    pilot.click("Go to Reposition")
    pilot.click("Reposition the painted objects")
    pilot.click("They are painted")
    assert not scene.record.painted_utc
    pilot.click("Continue")
    pilot.until(lambda: pilot.page.viewer.picture)
    assert scene.record.painted_utc
    pilot.until(lambda: pilot.workspace.status.painted)
    pilot.page.nudge.setValue(24)
    pilot.click("Measure the shift")
    pilot.read("Not in place")
    assert 5 < float(pilot.page.shift.value.text().removesuffix(" px")) < 7
    assert pilot.page.viewer.overlay.moved
    assert not pilot.find("Sweep the color pass")
    pilot.page.nudge.setValue(0)
    pilot.click("Measure the shift")
    pilot.read("In place")


def _look_at_the_results(pilot, truth):
    pilot.click("Results")
    page = pilot.page
    pilot.choose(page.layers.condition, "OB")
    pilot.settle()
    viewers = {viewer.title: viewer for viewer in page.layers.panes.viewers}
    np.testing.assert_array_equal(viewers["Shading"].picture.values, truth.shading)
    assert {"Diffuse", "Reflectance", "Specular", "Illumination"} < set(viewers)

    viewers["Shading"].viewport.move(QPointF(0.3, 0.5), 4)
    before = viewers["Diffuse"].visible_box()
    pilot.drag(viewers["Shading"], (0.3, 0.5), (0.25, 0.5))
    assert viewers["Diffuse"].visible_box()[0] > before[0] + 0.04 > 0.1
    dim = viewers["Diffuse"].picture.pixels.mean()
    page.layers.exposure.setValue(3)
    pilot.settle()
    assert viewers["Diffuse"].picture.pixels.mean() > 1.2 * dim
    np.testing.assert_array_equal(viewers["Diffuse"].picture.values, truth.diffuse)

    page.tabs.setCurrentWidget(page.focus)
    pilot.settle()
    slice_, fused = page.focus.panes.viewers[:2]
    nearest = slice_.picture.pixels
    page.focus.slice.setValue(3)
    pilot.settle()
    assert (slice_.title, fused.title) == ("Slice 4 of 4", "All in focus")
    assert fused.picture and not np.array_equal(slice_.picture.pixels, nearest)

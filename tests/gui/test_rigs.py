"""Rigs other than the paper's, from the start screen to the export."""

import numpy as np
import pytest
from PySide6.QtWidgets import QComboBox

from analysis import images
from analysis.lighting import Lighting, Source
from station.api import Station
from station.gui.widgets.lighting import LightingGrid
from station.rig.simulated import simulated_rig

TINY = {
    "simulator.width": 160,
    "simulator.height": 108,
    "capture.frames": 1,
    "capture.dark_frames": 1,
    "depth.driver": "none",
}


def begin(pilot, folder, rig):
    pilot.click("Try the simulator")
    pilot.type(folder)
    pilot.click(rig)
    pilot.click("Create")
    pilot.until(lambda: pilot.window.view and pilot.workspace.snapshot)
    pilot.settle()
    Station(folder).change_settings(TINY)
    pilot.workspace.refresh()
    pilot.settle()
    return Station(folder)


def add(pilot, button, name, **lights):
    pilot.click(button)
    pilot.type(name)
    for box in pilot.dialog.findChildren(QComboBox):
        box.setCurrentText(lights.get(box.accessibleName(), box.currentText()))
    pilot.click("Add")


def save(pilot):
    pilot.click("Save")
    pilot.until(lambda: pilot.dialog or "The settings are saved" in pilot.text())
    assert not pilot.dialog, pilot.text()
    pilot.settle()


def sweep_and_export(pilot, station, conditions):
    pilot.click("Board")
    pilot.click("Sweep the gray pass")
    pilot.read("shutter releases")
    assert pilot.page.grid.choice == station.settings.lighting.conditions
    if set(conditions) != set(pilot.page.grid.choice):
        pilot.click("All or none")
        for name in conditions:
            pilot.click(pilot.page.grid.cells[name])
    pilot.sweep("Sweep the gray pass")
    shown = {name for name, cell in pilot.page.grid.cells.items() if cell.image}
    assert shown == {*conditions, station.settings.lighting.dark}
    pilot.click("Color")
    pilot.click("Sweep the color pass")
    pilot.sweep("They are painted")
    pilot.click("Results")
    pilot.click("Export…")
    out = station.folder.with_name("published")
    pilot.type(out)
    pilot.click("Export")
    pilot.until(lambda: pilot.dialog)
    assert "Exported" in pilot.text()
    pilot.click("Close")
    pilot.until(lambda: pilot.page.layers.condition.count() == len(conditions))
    assert all((out / "vase" / name / "shading.tif").exists() for name in conditions)

    rig = simulated_rig(station.folder, station.settings)
    truth = rig.truth(lit=station.settings.lighting.states[conditions[0]])
    sure = images.read_stored(out / "vase/uncertainty.tif") < 0.2
    ratios = images.read_image(out / "vase/reflectance.tif")[sure] / truth.reflectance[sure]
    assert sure.mean() > 0.1 and np.median(np.abs(ratios / np.median(ratios) - 1)) < 0.05


def test_three_wheels_and_a_lamp_are_described_swept_and_exported(pilot, tmp_path):
    station = begin(pilot, tmp_path / "data", "Two filter wheels")
    pilot.click("Rig")
    add(pilot, "Add a wheel…", "back")
    add(pilot, "Add a filter to back", "R")
    pilot.click("Remove Y from left")
    add(pilot, "Add a lamp…", "top")
    add(pilot, "Add a mixture…", "all-white", left="W1", right="W2", back="W", top="on")
    save(pilot)
    lighting = station.settings.lighting
    assert len(lighting.conditions) == 3 * 4 * 3 - 1 + 2 and not pilot.page.form.changes
    assert lighting.lights_of("all-white") == ("W1NN", "NW2N", "NNW", "top")
    assert [pilot.window.view.device_strip.reading(each) for each in ("Wheels", "Lamps")] == ["Ready"] * 2

    pilot.click("Live")
    pilot.until(lambda: pilot.page.feed.controls)
    pilot.choose(pilot.page.controls.lights.named, "top")
    pilot.until(lambda: pilot.page.feed.controls.condition == "top")
    assert pilot.window.view.device_strip.reading("Lamps") == "top on"
    pilot.click(pilot.page.controls.lights.wheels["back"].buttons["R"])
    pilot.until(lambda: pilot.page.feed.controls.condition == "NNR")
    assert pilot.window.view.device_strip.reading("Lamps") == "Off"
    sweep_and_export(pilot, station, ["W1W2W", "OBR", "top", "all-white"])


def test_the_dome_is_swept_and_exported(pilot, tmp_path):
    station = begin(pilot, tmp_path / "data", "A dome of lamps")
    assert len(station.settings.lighting.conditions) == 16
    sweep_and_export(pilot, station, station.settings.lighting.conditions)


def test_wheels_give_way_to_one_lamp_and_a_wrong_rig_is_not_saved(pilot, make_station):
    station = make_station({"capture.conditions": None})
    pilot.open(station.folder)
    pilot.click("Rig")
    add(pilot, "Add a mixture…", "cool", left="W1", right="B")
    pilot.click("Remove right")
    assert pilot.page.form.changes == {"wheels.right": None, "conditions": {"cool": {"left": "W1"}}}
    pilot.click("Remove the mixture cool")
    save(pilot)
    assert station.settings.lighting.conditions == ("O", "Y", "W1")
    pilot.click("Add a lamp…")
    pilot.type("left")
    assert "There is a left already" in pilot.text() and not pilot.find("Add")
    pilot.type("sun")
    pilot.click("Add")
    pilot.click("Remove left")
    save(pilot)
    assert station.settings.lighting.conditions == ("sun",)
    pilot.click("Remove sun")
    pilot.click("Save")
    pilot.read("no light")
    pilot.click("Close")
    pilot.click("Revert")
    assert pilot.find("Remove sun") and station.settings.lighting.conditions == ("sun",)


@pytest.mark.parametrize(
    ("filters", "lamps"), [((3, 3, 3, 3), 1), ((1,) * 8, 0), ((15, 15), 0), ((63,), 1), ((), 64), ((), 1)]
)
def test_the_grid_reaches_every_condition_without_scrolling_sideways(qtbot, lanes, filters, lamps):
    wheels = [
        Source(
            name=f"w{n}", kind="wheel", states={f"{'abcdefgh'[n]}{slot}": "white" for slot in range(count)}
        )
        for n, count in enumerate(filters)
    ]
    others = [Source(name=f"lamp{n}", kind="lamp", states={"on": "white"}) for n in range(lamps)]
    lighting, grid = Lighting(sources=(*wheels, *others)), LightingGrid()
    qtbot.addWidget(grid)
    grid.show_lighting(lighting)
    grid.resize(900, 560)
    grid.show()
    assert grid.cells.keys() == lighting.states.keys()
    assert grid.horizontalScrollBar().maximum() == 0 and grid.verticalScrollBar().maximum() < 100
    grid.allow(lighting.conditions)
    grid.toggle(grid.cells)
    assert set(grid.choice) == set(lighting.conditions)


def test_a_dome_scene_gets_an_estimated_truth_without_paint(pilot, make_station):
    small = {"simulator.width": 400, "simulator.height": 266, "capture.frames": 1, "capture.conditions": None}
    station = make_station(small | {"depth.driver": "none"}, rig="dome")
    card = station.settings.truth.cards[0]
    station.change_settings({"truth.cards": []})
    pilot.open(station.folder)
    pilot.click("Live")
    pilot.until(lambda: pilot.page.viewer.picture)
    pilot.click("Card")
    pilot.click("Mark patches")
    pilot.drag(pilot.page.viewer, card[:2], card[2:])
    assert pilot.until(lambda: station.settings.truth.cards)[0] == pytest.approx(card, abs=0.01)
    pilot.click("Sweep")
    pilot.click("Color")
    pilot.sweep("Sweep the color pass")
    station.truth()
    pilot.workspace.refresh()
    pilot.click("Board")
    pilot.read("Estimated truth")
    pilot.click("Results")
    pilot.click("Normals")
    pilot.until(lambda: pilot.page.layers.contents.estimated >= {"Normals", "Reflectance"})
    pilot.settle()
    assert not pilot.dialog and not station.status()[0].painted

"""Makes the pictures in docs/images by working the application on the simulated rig.

    xvfb-run -s "-screen 0 1366x768x24" python -m docs.screenshots [FOLDER]

With a FOLDER, every screen also goes there as a PNG, to look over after a change.
"""

import os
import sys
import tempfile
from pathlib import Path

import cv2
from PySide6.QtCore import QPointF, QSettings

from station.api import Station
from station.gui.app import application
from station.gui.lanes import Lanes
from station.gui.window import Window
from tests.gui.pilot import Pilot

IN_THE_DOCS = (
    "board.jpg",
    "live.jpg",
    "sweep.jpg",
    "reposition.jpg",
    "calibrate.jpg",
    "rig.jpg",
    "frames.jpg",
    "objects.jpg",
    "results.png",
)
SETTINGS = {"capture.frames": 5, "capture.dark_frames": 1}


def campaign(folder):
    """Scenes at different stages."""
    station = Station.create(folder, sim=True, settings=SETTINGS)
    few = ["W1W2", "OB"]
    for scene, passes in (("blocks", 2), ("teapot", 2), ("toys", 2), ("desk", 1)):
        for pass_ in ("gray", "color", "specular")[:passes]:
            station.sweep(scene, pass_, conditions=few, yes=True)
    station.truth("blocks")
    station.note("teapot", "Acrylics, second coat")
    station.abandon("desk")
    return station


def tour(pilot, home, shoot):
    shoot("start")
    pilot.open(campaign(home / "Campaign").folder)
    calibrate(pilot, shoot)
    pilot.click("Board")
    pilot.click("New scene…")
    pilot.type("vase")
    pilot.click("Add the scene")
    pilot.settle()
    capture(pilot, shoot)
    results(pilot, shoot)
    pilot.click("Rig")
    shoot("rig")
    pilot.page.form.setCurrentIndex(2)
    shoot("rig-capture")
    pilot.page.form.setCurrentIndex(3)
    shoot("rig-truth")
    wrong = {"wheels.left.slots": {"O": 1, "Y": 2, "W1": 3, "N": 9}}
    pilot.open(Station.create(home / "Faulty", sim=True, settings=wrong).folder)
    shoot("board-empty")
    pilot.click("Rig")
    shoot("rig-problems")


def calibrate(pilot, shoot):
    pilot.click("Calibrate")
    pilot.page.cameras.views.setValue(9)
    for number, name in enumerate(("calibrate-polarizer", "calibrate", "calibrate-color", "calibrate-noise")):
        pilot.page.tabs.setCurrentIndex(number)
        pilot.click("Start")
        shoot(name)


def capture(pilot, shoot):
    pilot.click("Sweep the gray pass")
    shoot("sweep-choose")
    pilot.click("Sweep the gray pass")
    pilot.until(lambda: pilot.dialog)
    shoot("sweep-prompt", settle=False)
    pilot.click("Continue")
    pilot.until(lambda: pilot.workspace.sweeping is None)
    pilot.click("Back up before painting")
    pilot.click("Back up")
    pilot.read("Safe to paint")
    shoot("sweep-safe")
    pilot.click("Frames")
    pilot.click("Hold this one")
    pilot.click("Later")
    shoot("frames")
    pilot.click("Board")
    shoot("board")
    pilot.click("Check before painting")
    pilot.click("Go to Reposition")
    pilot.click("Reposition the painted objects")
    pilot.click("They are painted")
    pilot.click("Continue")
    pilot.until(lambda: pilot.workspace.status.painted)
    pilot.page.nudge.setValue(24)
    pilot.click("Measure the shift")
    pilot.read("Not in place")
    shoot("reposition")
    pilot.click("Difference")
    shoot("reposition-difference")
    pilot.page.nudge.setValue(0)
    pilot.click("Measure the shift")
    pilot.read("In place")
    shoot("reposition-done")
    pilot.click("Sweep the color pass")
    pilot.click("Sweep the color pass")
    pilot.click("Continue")
    pilot.until(lambda: sum(cell.image is not None for cell in pilot.page.grid.cells.values()) >= 8, 0.002)
    pilot.click("Pause")
    pilot.read("Paused")
    shoot("sweep", settle=False)
    pilot.click("Resume")
    pilot.click("Sweep the specular pass")
    pilot.sweep("Sweep the specular pass")
    pilot.click("Live")
    pilot.until(lambda: pilot.page.viewer.picture)
    pilot.click("Focus peaking")
    shoot("live-peaking")
    pilot.click("Focus peaking")
    pilot.click("Depth")
    pilot.read("has depth")
    shoot("live-depth")
    pilot.click("Test shot")
    pilot.read("stops spare")
    pilot.page.viewer.viewport.point_at(QPointF(0.45, 0.5))
    shoot("live")
    pilot.click("Sweep")
    pilot.click("Focus")
    pilot.sweep("Sweep the focus pass")


def results(pilot, shoot):
    pilot.click("Build the ground truth")
    pilot.settle()
    pilot.click("Results")
    pilot.choose(pilot.page.layers.condition, "OB")
    shoot("results")
    pilot.page.tabs.setCurrentIndex(1)
    canvas = pilot.page.objects.canvas
    for place in ((0.33, 0.45), (0.55, 0.62), (0.75, 0.22)):
        pilot.click("New label")
        pilot.drag(canvas, place, place)
        pilot.settle()
    shoot("objects")
    pilot.click("Approve")
    pilot.read("Approved")
    pilot.page.tabs.setCurrentIndex(2)
    shoot("results-focus")
    pilot.page.tabs.setCurrentIndex(3)
    pilot.click("Decompose")
    shoot("results-decompose")
    pilot.page.tabs.setCurrentIndex(4)
    pilot.click("Run the benchmark…")
    shoot("results-methods")
    for method in ("default", "gehler", "gray-retinex", "sirfs", "serra"):
        pilot.click(method)
    pilot.click("Run")
    shoot("results-benchmark")


def compact(path):
    """The two lowest bits hold sensor noise, and most of a PNG's size."""
    cv2.imwrite(path, cv2.imread(path) | 3, [cv2.IMWRITE_PNG_COMPRESSION, 9])


def main():
    everything = Path(sys.argv[1]) if sys.argv[1:] else None
    app, lanes = application(), Lanes()

    def shoot(name, settle=True):
        if settle:
            pilot.settle()
        pilot.pause(0.5)
        kept = [Path(__file__).with_name("images") / file for file in IN_THE_DOCS if Path(file).stem == name]
        for path in [*kept, everything / f"{name}.png"] if everything else kept:
            app.primaryScreen().grabWindow(0).save(str(path), quality=80)
            if path.suffix == ".png":
                compact(path)

    with tempfile.TemporaryDirectory() as home:
        os.environ["HOME"] = home
        window = Window(lanes, QSettings(f"{home}/gui.ini", QSettings.Format.IniFormat))
        window.setGeometry(app.primaryScreen().geometry())
        window.show()
        pilot = Pilot(window)
        try:
            tour(pilot, Path(home), shoot)
        finally:
            lanes.shut_down()


if __name__ == "__main__":
    main()

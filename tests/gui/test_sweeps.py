import psutil
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QCheckBox

from drivers.sim.state import Faults
from station.gui.work.messages import Paused
from station.operator import Stored
from station.rig.simulated import simulated_rig


def set_faults(station, **faults):
    simulated_rig(station.folder, station.settings).update(faults=Faults(**faults))


def stored_frames(station):
    return {path: path.read_bytes() for path in station.folder.glob("scenes/vase/gray/take-*/*/*.json")}


@pytest.fixture
def paused(pilot, make_station):
    """Begins a gray pass, far too long to end unnoticed, and pauses it once frames have come."""

    def begin(frames=100, **options):
        station = make_station({"capture.frames": frames}, **options)
        pilot.open(station.folder)
        pilot.click("Sweep the gray pass")
        pilot.click("Sweep the gray pass")
        heard, run = [], pilot.page.run

        def pause_at_first_frame(event):
            heard.append(event)
            if isinstance(event, Stored) and event.done == 2:
                run.pause.click()

        pilot.window.lanes.rig.heard.connect(pause_at_first_frame)
        pilot.click("Continue")
        pilot.until(lambda: any(isinstance(event, Paused) for event in heard))
        pilot.window.lanes.rig.heard.disconnect(pause_at_first_frame)
        return station

    return begin


def assert_finished(pilot, station, kept):
    pilot.until(lambda: pilot.workspace.sweeping is None)
    pilot.settle()
    assert [take.name for take in station.dataset.scene("vase").accepted_takes("gray")] == ["take-01"]
    assert kept and kept.items() < stored_frames(station).items()
    assert not station.verify().problems
    assert station.status()[0].verdict == "passed"


def test_pause_stop_and_resume(pilot, paused):
    station = paused()
    assert pilot.page.run.activity.text() == "Paused"
    assert pilot.page.run.left.text().endswith("left")
    pilot.click("Stop")
    pilot.read("This pass is unfinished")
    kept = stored_frames(station)
    assert sum(cell.stored for cell in pilot.page.grid.cells.values()) == len(kept) - 1  # one is depth
    pilot.sweep("Resume the gray pass")
    assert_finished(pilot, station, kept)


def test_over_the_wire_a_camera_that_drops_out_is_reconnected(pilot, paused):
    station = paused(frames=12, wire=True)
    kept, states = stored_frames(station), []
    devices = pilot.workspace.devices
    devices.changed.connect(lambda: states.append(devices.states["camera"].text))
    children = psutil.Process(pilot.window.lanes.rig.pid).children()
    [camera] = [child for child in children if "drivers.camera.tether:Tether" in child.cmdline()]
    camera.kill()
    pilot.click("Resume")
    assert_finished(pilot, station, kept)
    assert "Reconnecting, try 1" in pilot.text()
    assert "Reconnecting" in states and states[-1] == "Ready"
    assert b"Nikon" in next(text for path, text in kept.items() if path.parent.name != "depth")


def test_a_failed_device_names_its_remedy_and_the_sweep_runs_once_it_is_mended(pilot, make_station):
    station = make_station({"wheels.left.slots": {"O": 1, "Y": 2, "W1": 3, "N": 9}}, wire=True)
    pilot.open(station.folder)
    assert pilot.window.view.device_strip.reading("Left wheel") == "Problem"
    pilot.click("Sweep the gray pass")
    pilot.click("Sweep the gray pass")
    pilot.read("Left wheel needs attention")
    assert "the settings name 9" in pilot.text() and "on the Rig screen" in pilot.text()
    pilot.click("Close")
    pilot.click("Rig")
    pilot.page.form.editors["wheels.left.slots"].set({"O": 1, "Y": 2, "W1": 3, "N": 4})
    pilot.click("Save")
    pilot.read("The rig is ready")
    assert pilot.window.view.device_strip.reading("Left wheel") == "Ready"
    pilot.click("Sweep")
    pilot.sweep("Sweep the gray pass")
    assert station.status()[0].verdict == "passed"


def test_after_a_crash_the_next_start_offers_to_resume(pilot, paused, launch, memory):
    station = paused()
    remembered = {key: memory.value(key) for key in memory.allKeys()}
    pilot.window.lanes.rig.kill()
    pilot.read("ended unexpectedly")
    pilot.window.close()
    for key, value in remembered.items():  # as if the window had gone down with its worker
        memory.setValue(key, value)
    kept, again = stored_frames(station), launch()
    again.window.begin(None)
    again.read("A sweep was interrupted")
    again.sweep("Resume")
    assert_finished(again, station, kept)


def test_closing_in_mid_sweep_asks_first(pilot, paused):
    station = paused()
    pilot.window.close()
    pilot.click("Keep working")
    assert pilot.window.isVisible() and pilot.workspace.sweeping == "vase"
    kept = stored_frames(station)
    pilot.window.close()
    pilot.click("Stop and close")
    pilot.until(pilot.window.isHidden)
    assert kept.items() <= stored_frames(station).items()
    assert not station.dataset.scene("vase").unfinished_take("gray").uncommitted_files()


def test_a_finding_offers_to_retake_its_one_condition(pilot, gray_station):
    set_faults(gray_station, light_leak=0.02)
    gray_station.sweep("vase", "gray", conditions=["OB"], retake=True, yes=True)
    set_faults(gray_station)
    pilot.open(gray_station.folder)
    pilot.read("Failed checks")
    pilot.click("Retake the gray pass")
    pilot.read("Do not paint")
    assert pilot.page.grid.cells["OB"].flag == "bad" and "--retake" not in pilot.text()
    pilot.sweep("Retake OB")
    takes = {
        name: burst.take.name for name, burst in gray_station.dataset.scene("vase").bursts("gray").items()
    }
    assert takes == {"OB": "take-03", "W1W2": "take-01"}
    assert gray_station.status()[0].verdict == "passed"

    pilot.click("Takes…")
    pilot.click(pilot.until(lambda: pilot.dialog).findChildren(QCheckBox)[2])
    pilot.click("Apply")
    pilot.settle()
    assert gray_station.dataset.scene("vase").bursts("gray")["OB"].take.name == "take-02"


def test_a_refusal_yields_only_to_a_reason(pilot, gray_station):
    pilot.open(gray_station.folder)
    pilot.click("Sweep")
    pilot.click("Focus")
    pilot.read("still awaits its color pass")
    pilot.click("Sweep the focus pass")
    pilot.read("This would put data at risk")
    assert "--override" not in pilot.text() and not pilot.find("Go ahead anyway")
    pilot.type("the lens is due for repair")
    pilot.sweep("Go ahead anyway")
    scene = gray_station.dataset.scene("vase")
    assert scene.brackets() and scene.record.overrides[0].reason == "the lens is due for repair"


def test_misplaced_objects_lead_to_repositioning(pilot, gray_station):
    set_faults(gray_station, object_shift_px=10)
    pilot.open(gray_station.folder)
    pilot.click("Sweep")
    pilot.click("Color")
    pilot.click("Sweep the color pass")
    pilot.sweep("They are painted")
    pilot.read("The objects are not back in place")
    pilot.click("Reposition")
    assert pilot.window.view.current == "reposition"
    assert not gray_station.dataset.scene("vase").takes("color")


def test_clipping_is_reported_while_the_sweep_runs(pilot, make_station):
    station = make_station({"capture.spare_stops": 0.5, "truth.limits.clipped_share": 0.002})
    station.sweep("vase", "gray", yes=True)
    pilot.open(station.folder)
    notices = []
    pilot.window.view.pages["sweep"].run.noticed.connect(
        lambda text: notices.append((text, pilot.workspace.sweeping))
    )
    pilot.click("Sweep")
    pilot.click("Color")
    pilot.click("Sweep the color pass")
    pilot.sweep("They are painted")
    assert ("W1W2 clips. Check the lamp's dial and the polarizer.", "vase") in notices


def test_the_screen_is_black_from_the_prompt_to_the_last_frame(pilot, make_station):
    pilot.open(make_station().folder)
    attendant, dark = pilot.window.view.attendant, []
    attendant.set_darkens(True)
    run = pilot.window.view.pages["sweep"].run
    run.bar.valueChanged.connect(lambda: dark.append((run.activity.text(), bool(attendant.blackout.covers))))
    pilot.click("Sweep the gray pass")
    pilot.sweep("Sweep the gray pass")
    assert {black for activity, black in dark if activity.startswith("Shooting")} == {True}
    assert not attendant.blackout.covers

    pilot.click("blackout")
    [cover] = attendant.blackout.covers
    assert cover.grab().toImage().pixelColor(cover.rect().center()).name() == "#000000"
    QTest.keyClick(cover, Qt.Key.Key_A)
    pilot.until(lambda: not attendant.blackout.covers)

import shutil
import time
from dataclasses import replace
from functools import partial

import pytest
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu, QPlainTextEdit, QScrollArea, QSplitter

from analysis.calibration.store import load_cameras, load_color
from analysis.errors import FileError
from station.api import Station
from station.doctor import FoundDevice, install_udev_rules
from station.doctor.udev import udev_rules
from station.gui.lanes import Job
from station.gui.pages.settings_filters import FilterTable
from station.gui.pages.settings_form import SettingsForm
from station.gui.pages.settings_mixtures import MixtureList
from station.gui.work.calibrating import Needle
from station.gui.work.link import link
from station.settings.schema import Settings


def from_card_menu(pilot, scene, text):
    pilot.click(pilot.page.cards[scene].more)
    menu = pilot.until(QApplication.activePopupWidget)
    assert isinstance(menu, QMenu)
    action = next(action for action in menu.actions() if action.text() == text)
    menu.hide()
    action.trigger()


def test_scenes_notes_and_abandoning(pilot, gray_station):
    pilot.open(gray_station.folder)
    assert not pilot.page.cards["vase"].cover.image.isNull()
    name = "<b>Tom & Jerry"
    for attempt, expected in (("a/b", "it contains a slash"), ("vase", "already"), (name, name)):
        pilot.click("New scene…")
        pilot.type(attempt)
        pilot.click("Add the scene")
        pilot.read(expected)
        if attempt != name:
            pilot.click("Close")
    pilot.until(lambda: name in pilot.page.cards)
    from_card_menu(pilot, name, "Notes…")
    note = "<i>two coats, as `noted` in station.toml"
    pilot.type(note)
    pilot.click("Add the note")
    pilot.read(note)
    from_card_menu(pilot, name, "Notes…")
    assert pilot.dialog.findChild(QPlainTextEdit).toPlainText() == f"• {note}"
    pilot.click("Cancel")
    from_card_menu(pilot, "vase", "Abandon…")
    pilot.click("Abandon")
    pilot.read("Abandoned")
    assert [(each.name, each.notes, each.abandoned) for each in gray_station.status()] == [
        (name, (note,), False),
        ("vase", (), True),
    ]
    pilot.click("Put back in the campaign")
    pilot.read("Needs a backup")


def test_importing_and_verifying(pilot, gray_station, tmp_path):
    shutil.copytree(
        gray_station.folder / "scenes/vase/gray/take-01/OB",
        tmp_path / "card/OB",
        ignore=shutil.ignore_patterns("*.json"),
    )
    gray_station.dataset.scene("jug", may_be_new=True).update()
    pilot.open(gray_station.folder)
    from_card_menu(pilot, "jug", "Import RAW files…")
    pilot.type(tmp_path / "card")
    pilot.click("Import")
    pilot.read("Imported into jug")
    (gray_station.folder / "scenes/jug/gray/take-01/OB/01.dng").unlink()
    pilot.click("Verify files")
    pilot.read("1 problem among the stored files")


def test_the_form_holds_every_setting(qtbot):
    def keys(values, prefix=""):
        for name, value in values.items():
            is_section = isinstance(value, dict) and name not in (
                "slots",
                "colours",
                "options",
                "frames_by_condition",
                "conditions",
            )
            yield from keys(value, f"{prefix}{name}.") if is_section else [prefix + name]

    form = SettingsForm()
    form.load(Settings(), keep_edits=False)
    expected = {key for key in keys(Settings().model_dump()) if not key.startswith("simulator.")}
    assert set(form.editors) == {
        key for key in expected if not key.endswith((".witnesses", ".spheres", ".cards", ".options"))
    }
    assert all(
        editor.widget.toolTip()
        for editor in form.editors.values()
        if not isinstance(editor.widget, FilterTable | MixtureList)
    )
    assert not form.changes


def test_saving_settings_changes_only_their_lines(pilot, make_station):
    path = make_station().folder / "station.toml"
    path.write_text(path.read_text().replace("iso = 200", "iso = 200  # never higher"))
    before = path.read_text()
    pilot.open(path.parent)
    pilot.click("Rig")
    editors = pilot.page.form.editors
    editors["capture.conditions"].widget.setPlainText("OB, purple")
    pilot.click("Save")
    pilot.read("'purple' is not a lighting condition")
    pilot.click("Close")
    assert path.read_text() == before
    pilot.click("Revert")
    editors["capture.iso"].widget.setValue(400)
    pilot.click("Board")
    pilot.read("Save the settings?")
    pilot.click("Save")
    pilot.read("The settings are saved")
    assert path.read_text() == before.replace("iso = 200", "iso = 400")


def test_a_found_device_fills_in_its_wheel(pilot, make_station, tmp_path):
    pilot.open(make_station().folder)
    healthy = pilot.window.view.pages["rig"].diagnosis
    station = Station.create(tmp_path / "real")
    pilot.window.open_dataset(station.folder, "rig")
    page = pilot.page
    page._checked_once = True  # this computer's own USB devices stay untouched
    assert pilot.window.view.attendant.darkens and "SIMULATED" not in pilot.text()
    wheel = FoundDevice(
        "serial",
        "Optec IFW",
        "0403:6001",
        "A7",
        "/dev/ttyUSB0",
        12,
        "",
        False,
        {"driver": "ifw", "serial_number": "A7"},
    )
    pilot.until(lambda: page.form.editors)
    page.take_diagnosis(replace(healthy, found=(wheel,)))
    pilot.click("Use as right wheel")
    assert page.form.changes == {"wheels.right.driver": "ifw", "wheels.right.serial_number": "A7"}
    assert page.save.isEnabled()


def test_installing_the_usb_rules_hands_them_to_the_password_prompt(tmp_path, monkeypatch):
    program = tmp_path / "pkexec"
    program.write_text(f"#!/bin/sh\ncat > '{tmp_path}/given'\necho Not authorized >&2\nexit 127\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=":")
    with pytest.raises(FileError, match="Not authorized"):
        install_udev_rules()
    assert (tmp_path / "given").read_text() == udev_rules()


def test_folders_that_cannot_be_read_say_why(pilot, launch, make_station, tmp_path):
    pilot.window.open_dataset(tmp_path)
    pilot.read("is not a dataset")
    assert "station init" not in pilot.text()
    pilot.click("Close")
    path = make_station().folder / "station.toml"
    sound = path.read_text()
    path.write_text(sound + "\n[broken")
    pilot.open(path.parent)
    pilot.read("is not valid TOML")
    for name in pilot.window.view.pages:
        pilot.click(name.capitalize())
    pilot.click("Rig")
    path.write_text(sound)
    pilot.click("Read it again")
    pilot.read("The rig is ready")
    assert "is not valid TOML" not in pilot.text()

    pilot.settle()
    pilot.window.close()
    path.parent.rename(tmp_path / "moved")
    again = launch()
    again.click("data")
    again.read("data is not there")
    again.click("Remove from the list")
    again.read("will be listed here")


def test_every_screen_fits_a_small_laptop_and_the_layout_is_remembered(launch, gray_station):
    pilot = launch()
    pilot.open(gray_station.folder)
    for name in pilot.window.view.pages:
        pilot.click(name.capitalize())
        pilot.settle()
        needed = pilot.window.minimumSizeHint()
        assert needed.width() <= 1300 and needed.height() <= 660, name
        areas = [area for area in pilot.page.findChildren(QScrollArea) if area.isVisible()]
        assert not any(area.horizontalScrollBar().maximum() for area in areas), name
    pilot.click("Rig")
    pilot.page.findChild(QSplitter).moveSplitter(700, 1)
    sizes = pilot.page.findChild(QSplitter).sizes()
    pilot.window.close()
    pilot.until(pilot.window.isHidden)
    again = launch()
    again.click("data")
    again.read("Needs a backup")
    again.click("Rig")
    again.until(lambda: again.page.form.editors)
    assert again.page.findChild(QSplitter).sizes() == sizes and sizes[1] > 500


def test_keyboard_shortcuts(pilot, make_station):
    def press(keys):
        pilot.window.activateWindow()
        pilot.until(pilot.window.isActiveWindow)
        QTest.keySequence(pilot.window, QKeySequence(keys))

    pilot.open(make_station().folder)
    press("Ctrl+2")
    pilot.until(pilot.page.test_shot.isEnabled)
    press("P")
    pilot.until(lambda: pilot.page.viewer.title.startswith("Sharpness"))
    press("Space")
    pilot.read("stops spare")
    press("Ctrl+3")
    pilot.until(pilot.page.start.isEnabled)
    press("Ctrl+Return")
    pilot.read("Put the gray objects of vase in place")
    pilot.click("Cancel")
    pilot.settle()
    press("Ctrl+W")
    pilot.read("Try the simulator")


def test_calibrating(pilot, make_station):
    station = make_station({"simulator.width": 640, "simulator.height": 426})
    pilot.open(station.folder)
    pilot.click("Calibrate")
    page, needles = pilot.page, []
    page.cameras.views.setValue(4)
    page.noise.frames.setValue(4)
    page.polarizer.hear = lambda event, hear=page.polarizer.hear: (needles.append(event), hear(event))
    for panel, words in (
        (page.polarizer, "Crossed"),
        (page.cameras, "4 views cover"),
        (page.color, "mean colour error"),
        (page.noise, "a shot"),
    ):
        page.tabs.setCurrentWidget(panel)
        pilot.click("Start")
        pilot.settle()
        assert words in panel.state.title.text() + panel.state.text.text(), pilot.text()
    assert {event.lamp for event in needles if isinstance(event, Needle)} == {"left", "right"}
    assert all("covered" in viewer.title and viewer.picture for viewer in page.cameras.viewers)
    assert load_cameras(station.dataset, "setup-01") and load_color(station.dataset, "setup-01")


def test_a_calibrations_prompt_shows_beside_its_pictures(pilot, make_station):
    pilot.open(make_station().folder)
    pilot.click("Calibrate")
    panel = pilot.page.polarizer
    panel.call = lambda files: partial(link.ask, "Hold the board up.")
    pilot.click("Start")
    pilot.read("Hold the board up.")
    assert pilot.dialog is None and panel.job
    pilot.click("Continue")
    pilot.until(lambda: panel.job is None)


def test_comparing_methods_and_the_benchmark(pilot, gray_station):
    gray_station.sweep("vase", "color", conditions=["W1W2"], yes=True)
    pilot.open(gray_station.folder)
    pilot.click("Results")
    page = pilot.page
    pilot.click("Build ground truth…")
    pilot.click("This scene")
    pilot.settle()
    page.tabs.setCurrentWidget(page.compare)
    pilot.choose(page.compare.methods[0], "jeon")
    pilot.click("Decompose")
    pilot.read("jeon needs depth")
    pilot.click("Close")
    pilot.choose(page.compare.methods[0], "gray-light")
    pilot.choose(page.compare.methods[1], "constant-shading")
    pilot.click("Decompose")
    pilot.settle()
    assert all(viewer.picture for viewer in page.compare.panes.viewers[:6])
    score = f"{page.compare.tried['gray-light'].scores['reflectance']:.4f}"
    assert page.compare.panes.viewers[1].title.endswith(score)

    page.tabs.setCurrentWidget(page.benchmark)
    pilot.click("Run the benchmark…")
    for method in ("default", "gray-retinex", "color-retinex", "gehler"):
        pilot.click(method)
    pilot.click("Run")
    pilot.read("SIMULATED DATA")
    table = page.benchmark.table
    assert {table.item(row, 0).text(): table.item(row, 1).text() for row in range(table.rowCount())}[
        "gray-light"
    ] == score


def test_cancel_ends_a_job_that_never_looks_up(pilot, make_station):
    pilot.open(make_station().folder)
    lane, results = pilot.window.lanes.analysis, []
    pilot.workspace.run(lane, "Sleeping", partial(time.sleep, 600))
    lane.submit(Job(partial(divmod, 7, 2), on_done=results.append))
    pilot.click("Cancel")
    pilot.until(lambda: results == [(3, 1)])
    assert "Cancelled: sleeping" in pilot.text()

    pilot.workspace.run(lane, "Dividing", partial(divmod, 1, 0))
    pilot.read("ZeroDivisionError")
    assert pilot.find("Copy the details")

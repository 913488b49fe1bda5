"""The frame viewer, the mask editor, and running the rest."""

import numpy as np
from PySide6.QtWidgets import QApplication

from analysis.quality.findings import Subject
from station.gui.pages.sweep_findings import by_cause


def test_running_the_rest_ends_with_a_sound_and_the_frames_can_be_flicked_through(
    pilot, make_station, monkeypatch, tmp_path
):
    station, beeps = make_station(), []
    monkeypatch.setattr(QApplication, "beep", lambda: beeps.append(True))
    station.backup(tmp_path / "copy")
    pilot.open(station.folder)
    pilot.window.view.attendant.set_darkens(True)
    pilot.click("Sweep")
    pilot.sweep("Run the rest")
    pilot.read("Safe to paint")
    assert beeps == [True]
    pilot.click("Color")
    pilot.until(lambda: pilot.page.start.property("role") == "grave")

    pilot.click("Frames")
    page = pilot.page
    viewer = page.panes.viewers[0]
    mean = pilot.until(lambda: viewer.picture).values
    pilot.click("Hold this one")
    pilot.click("Later")
    pilot.until(lambda: "frame 1" in viewer.title and viewer.picture.values is not mean)
    assert 0 < np.abs(viewer.picture.values - mean).mean() < 0.01 and page.histogram.histogram.counts.any()
    pilot.click("Show the held one")
    pilot.until(lambda: np.array_equal(viewer.picture.values, mean))
    pilot.click("Mark clipping")  # a mean's hot pixels
    pilot.until(lambda: (viewer.picture.pixels == (255, 40, 60)).all(axis=2).any())


def test_a_mask_is_selected_brushed_undone_and_approved(pilot, make_station):
    station = make_station()
    for pass_ in ("gray", "color"):
        station.sweep("vase", pass_, yes=True)
    station.truth()
    pilot.open(station.folder)
    pilot.click("Results")
    pilot.page.tabs.setCurrentWidget(tab := pilot.page.objects)
    pilot.read("Not approved")
    pilot.until(lambda: tab.canvas.picture)
    pilot.click("New label")
    new = tab.names.count()
    tab.names.currentItem().setText("the vase")
    pilot.drag(tab.canvas, (0.33, 0.45), (0.33, 0.45))
    pilot.until(lambda: (tab.canvas.labels == new).mean() > 0.03)
    selected = tab.canvas.labels.copy()
    pilot.click("Erase")
    pilot.drag(tab.canvas, (0.2, 0.45), (0.5, 0.45))
    assert not tab.canvas.labels[96, 70:150].any()
    pilot.click("Undo")
    assert np.array_equal(tab.canvas.labels, selected)
    pilot.click("Brush")
    pilot.drag(tab.canvas, (0.1, 0.1), (0.2, 0.1))
    pilot.click("Approve")
    pilot.read("Approved")
    stored = station.objects("vase")
    assert stored.approved and stored.names[-1] == "the vase" and stored.labels[21, 48] == new
    assert np.array_equal(stored.labels, tab.canvas.labels) and station.status()[0].has_truth


def test_findings_of_one_cause_share_a_card_with_the_worst_first():
    found = [
        Subject(check, "gray", (name,)).judged(value, 0.1, "Too much.", "Mend it.")
        for check, name, value in (
            ("clipping", "OB", 0.2),
            ("light-leak", "OB", 0.2),
            ("clipping", "YG", 0.5),
        )
    ]
    assert by_cause(found) == [[found[2], found[0]], [found[1]]]

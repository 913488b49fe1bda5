"""Slips are put right, and losses are not agreed to by habit."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMenu


def from_the_menu(pilot, scene, text):
    card = pilot.until(lambda: pilot.page.cards.get(scene))
    pilot.click(card.more)
    [menu] = [menu for menu in card.findChildren(QMenu) if menu.isVisible()]
    [action] = [action for action in menu.actions() if action.text() == text]
    action.trigger()
    menu.close()


def test_a_scene_is_renamed_and_an_empty_one_removed(pilot, gray_station):
    gray_station.note("tpyo", "empty")
    pilot.open(gray_station.folder)
    from_the_menu(pilot, "vase", "Rename…")
    pilot.type("urn")
    pilot.click("Rename")
    pilot.until(lambda: "urn" in pilot.workspace.scenes)
    from_the_menu(pilot, "tpyo", "Remove…")
    pilot.click("Remove")
    pilot.until(lambda: list(pilot.workspace.scenes) == ["urn"])
    assert [name for name, card in pilot.page.cards.items() if card.isVisible()] == ["urn"]
    assert pilot.workspace.scenes["urn"].verdict == "passed"


def test_a_mistaken_painted_hides_no_missing_backup_and_is_taken_back(pilot, gray_station):
    gray_station.dataset.scene("vase").mark_painted()
    pilot.open(gray_station.folder)
    assert pilot.page.cards["vase"].chip.text() == "Needs a backup"
    from_the_menu(pilot, "vase", "Not painted after all…")
    pilot.click("They are still gray")
    pilot.until(lambda: not pilot.workspace.scenes["vase"].painted)
    assert pilot.find("Back up before painting")


def test_the_marked_patches_are_applied_on_request(pilot, gray_station):
    first, _ = gray_station.settings.truth.witnesses
    gray_station.change_settings({"truth.witnesses": [list(first)]})
    pilot.open(gray_station.folder)
    from_the_menu(pilot, "vase", "Witness patches…")
    pilot.click("Use the marked ones")
    pilot.until(lambda: not pilot.workspace.scenes["vase"].other_witnesses)
    assert gray_station.dataset.scene("vase").witnesses(()) == (first,)


def test_an_unreadable_dataset_is_restored_from_the_window(pilot, gray_station, tmp_path):
    gray_station.backup(tmp_path / "backup")
    gray_station.dataset.scene("vase").record_path.write_bytes(b"")
    pilot.open(gray_station.folder)
    pilot.click("Restore from a backup…")
    pilot.click("Restore")
    pilot.read("1 file restored")
    pilot.until(lambda: pilot.workspace.scenes)
    assert not gray_station.verify().problems


@pytest.mark.parametrize(
    "clicks",
    [
        ("Sweep", "Focus", "Sweep the focus pass"),
        ("Live", "Drive there"),
    ],
)
def test_enter_does_not_move_a_focus_that_other_work_depends_on(pilot, gray_station, clicks):
    gray_station.sweep("vase", "color", yes=True)
    pilot.open(gray_station.folder)
    for name in clicks:
        pilot.click(name)
    pilot.until(lambda: pilot.dialog)
    assert "the specular pass of vase" in pilot.text() and pilot.find("Leave the focus alone")
    QTest.keyClick(pilot.dialog, Qt.Key.Key_Return)
    pilot.settle()
    assert (pilot.dialog, gray_station.dataset.current_setup().id) == (None, "setup-01")

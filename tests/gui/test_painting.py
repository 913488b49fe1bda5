from PySide6.QtCore import Qt
from PySide6.QtTest import QTest


def test_only_a_fresh_check_says_safe_to_paint(pilot, gray_station, tmp_path):
    gray_station.backup(tmp_path / "backup")
    frame = next((tmp_path / "backup").glob("scenes/vase/gray/*/OB/00.dng"))
    sound = frame.read_bytes()
    frame.write_bytes(sound[:-1] + bytes([sound[-1] ^ 1]))
    pilot.open(gray_station.folder)
    chip = pilot.page.cards["vase"].chip
    assert chip.text() == "Backed up"

    pilot.click("Check before painting")
    pilot.read("Do not paint vase yet")
    assert not pilot.find("Go to Reposition")
    pilot.until(lambda: chip.text() == "Do not paint")
    pilot.click("Back up…")
    pilot.click("Back up")
    pilot.until(lambda: chip.text() == "Safe to paint")
    assert frame.read_bytes() == sound

    pilot.click("Sweep")
    pilot.read("read once more before you paint")
    assert "Safe to paint" not in pilot.text()


def test_pressing_enter_never_marks_a_scene_painted(pilot, gray_station):
    pilot.open(gray_station.folder)
    for clicks in (
        ("Reposition", "Reposition the painted objects"),
        ("Sweep", "Color", "Sweep the color pass"),
    ):
        for name in clicks:
            pilot.click(name)
        pilot.read("If they are still gray, do not paint them")
        QTest.keyClick(pilot.dialog, Qt.Key.Key_Return)
        assert pilot.dialog is None and pilot.window.lanes.rig.job is None
    assert not gray_station.dataset.scene("vase").record.painted_utc

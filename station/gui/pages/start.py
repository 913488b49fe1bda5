"""The first screen: a new dataset, an old one, or the simulator."""

import json
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QLabel, QPushButton, QWidget

from analysis.dataset.dataset import RECORD_NAME
from station.api import RIGS, Station
from station.gui import desktop, dialogs
from station.gui.lanes import Job, Lane, ignore
from station.gui.widgets.basics import (
    STRETCH,
    Elided,
    Segments,
    button,
    column,
    frame,
    label,
    refill,
    row,
    section,
)
from station.gui.work import reading
from station.version import __version__

_RECENT_KEY = "recent"
_RECENT_COUNT = 5
_RIG_NAMES = {"two-wheels": "Two filter wheels", "dome": "A dome of lamps"}


class StartPage(QWidget):
    def __init__(self, lane: Lane, memory: QSettings, open_dataset: Callable[[Path, str], object]) -> None:
        super().__init__()
        self._lane, self._memory, self._open = lane, memory, open_dataset
        logo = QLabel(pixmap=QIcon(str(desktop.ICON)).pixmap(76))
        motto = label(
            "Photograph objects gray, paint them, and measure their reflectance and shading.", "dim"
        )
        tiles = (
            _tile("New dataset", "Begin a campaign on your rig.", self._offer_real, "Ctrl+N"),
            _tile("Open a dataset", "Go on with one that you began.", self._offer_open, "Ctrl+O"),
            _tile(
                "Try the simulator", "Learn the whole job with no hardware.", self._offer_simulated, "Ctrl+T"
            ),
        )
        self._recent = column(spacing=6)
        self._install = button(
            "Add to the applications menu", self._install_entry, "quiet", "So that no terminal is needed"
        )
        content = frame(
            column(
                row(
                    logo,
                    column(STRETCH, label(desktop.APP_NAME, "hero"), motto, STRETCH, spacing=2),
                    STRETCH,
                    spacing=18,
                ),
                18,
                row(*tiles, spacing=12),
                14,
                section("Recent datasets"),
                self._recent,
                10,
                row(label(f"Version {__version__}", "hint"), STRETCH, self._install),
            )
        )
        content.setFixedWidth(760)
        self.setLayout(column(STRETCH, row(STRETCH, content, STRETCH), STRETCH))
        self._install.setVisible(not desktop.entry_path().exists())
        self._list_recent()

    def remember(self, station: Station) -> None:
        self._keep([(str(station.folder), station.dataset.simulated), *self._entries_without(station.folder)])

    def _keep(self, entries: list[tuple[str, bool]]) -> None:
        self._memory.setValue(_RECENT_KEY, json.dumps(entries[:_RECENT_COUNT]))
        self._list_recent()

    def _entries_without(self, folder: Path) -> list[tuple[str, bool]]:
        return [entry for entry in self._entries() if entry[0] != str(folder)]

    def _entries(self) -> list[tuple[str, bool]]:
        return [
            (path, simulated) for path, simulated in json.loads(str(self._memory.value(_RECENT_KEY, "[]")))
        ]

    def _list_recent(self) -> None:
        rows: list[QWidget] = [self._recent_row(Path(path), simulated) for path, simulated in self._entries()]
        refill(self._recent, rows or [label("Datasets that you open will be listed here.", "dim")])

    def _recent_row(self, folder: Path, simulated: bool) -> QPushButton:
        entry = button("", lambda: self._open_recent(folder), "tile", str(folder))
        path = Elided(str(folder.parent), "dim")
        marks = [label("Simulated", tone="simulated")] if simulated else []
        if not (folder / RECORD_NAME).exists():
            marks = [label("Not found", tone="warn")]
        entry.setLayout(
            row(label(folder.name[:40], "strong"), path, *marks, spacing=14, margins=(16, 0), grow=path)
        )
        entry.setAccessibleName(folder.name)
        entry.setFixedHeight(40)
        return entry

    def _open_recent(self, folder: Path) -> None:
        if (folder / RECORD_NAME).exists():
            self._open(folder, "board")
            return
        self._list_recent()
        text = f"It was in {folder.parent}. Connect its disk, or find it if it was moved."
        dialog = dialogs.Dialog(self, f"{folder.name} is not there", text, "warn")
        dialog.add_choice("Remove from the list", lambda: self._keep(self._entries_without(folder)))
        dialog.add_cancel("Close")
        dialog.add_choice("Find it…", self._offer_open, "primary")
        dialog.open()

    def _offer_open(self) -> None:
        near = next((str(Path(path).parent) for path, _ in self._entries()), "")
        dialogs.pick_folder(self, near, lambda folder: self._open(folder, "board"))

    def _offer_real(self) -> None:
        text = "Name a new folder on a disk with room: twenty scenes take up to 160 GB. Next you describe your rig."
        self._offer_new("New dataset", text, _unused("intrinsic-dataset"), simulated=False)

    def _offer_simulated(self) -> None:
        text = "The simulated rig renders its own scenes, and paints them for you. Its pictures go into this folder."
        self._offer_new("Try the simulator", text, _unused("simulated-dataset"), simulated=True)

    def _offer_new(self, title: str, text: str, near: Path, *, simulated: bool) -> None:
        def create(folder: Path) -> None:
            self._lane.submit(
                Job(
                    partial(reading.create, folder, simulated, rig.value),
                    on_done=lambda _: self._open(folder, "board" if simulated else "rig"),
                    on_failure=partial(dialogs.report, self),
                )
            )

        rig = Segments({name: _RIG_NAMES.get(name, name) for name in RIGS}, ignore)
        dialog = dialogs.folder_dialog(self, title, text, near, "Create", create)
        dialog.add_text(
            "Begin from one of these rigs. The Rig screen adds and removes wheels and lamps.", "dim"
        )
        dialog.add(rig)
        dialog.open()

    def _install_entry(self) -> None:
        desktop.install_entry()
        self._install.setText("Added to the applications menu")
        self._install.setEnabled(False)


def _tile(title: str, text: str, action: Callable[[], object], keys: str) -> QPushButton:
    tile = button("", action, "tile", title, keys)
    tile.setLayout(
        column(label(title, "heading"), label(text, "dim", wrap=True), STRETCH, spacing=5, margins=18)
    )
    tile.setAccessibleName(title)
    tile.setCursor(Qt.CursorShape.PointingHandCursor)
    tile.setFixedHeight(100)
    return tile


def _unused(name: str) -> Path:
    paths = (Path.home() / (f"{name}-{number}" if number > 1 else name) for number in count(1))
    return next(path for path in paths if not path.exists())

"""The settings as a form. Only what the operator changed is written, so the file's comments stay."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from pydantic import BaseModel
from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtWidgets import QAbstractSpinBox, QComboBox, QFrame, QTabWidget

from station.api import Changes, Settings
from station.gui.pages.settings_editors import Editor, card, editors_of
from station.gui.pages.settings_lights import LightsForm
from station.gui.widgets.basics import STRETCH, column, frame, row, scrolling
from station.gui.words import setting_name

TABS = {
    "Cameras": ({"camera": "Camera"}, {"depth": "Depth camera"}),
    "Capture": ({"capture": "Gray and color passes"}, {"focus": "Focus pass", "specular": "Specular pass"}),
    "Ground truth": ({"truth": "Checks and masks"}, {"publish": "Publishing", "simulator": "Simulator"}),
}
"""The sections in the two columns of each tab after the lights'."""


class SettingsForm(QTabWidget):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.lights = LightsForm(self._lights_edited)
        self._editors: dict[str, Editor] = {}
        self._loaded: dict[str, Any] = {}
        self._loaded_sources: set[str] = set()
        self.addTab(self.lights, "Lights")

    @property
    def editors(self) -> dict[str, Editor]:
        """By dotted key."""
        return self.lights.editors | self._editors

    @property
    def changes(self) -> Changes:
        if not self._loaded:
            return {}
        now, sources = self._values(), self.lights.sources
        edited = {key: value for key, value in now.items() if self._loaded.get(key, value) != value}
        added = {
            section: self.lights.stated(section) for section in sources if section not in self._loaded_sources
        }
        return edited | added | dict.fromkeys(self._loaded_sources - sources.keys())

    def load(self, settings: Settings, *, keep_edits: bool) -> None:
        edits, self._loaded = self.changes if keep_edits else {}, {}
        if not self._editors:
            self._build(settings)
        for key, editor in self._editors.items():
            editor.set(attrgetter(key)(settings))
        self.lights.load(settings)
        self.mark_saved()
        self.apply(edits)

    def apply(self, changes: Changes) -> None:
        """Fill them in, unsaved."""
        self.lights.add_and_remove(changes)
        editors = self.editors
        for key in changes.keys() & editors.keys():
            editors[key].set(changes[key])
        self.edited.emit()

    def mark_saved(self) -> None:
        self._loaded, self._loaded_sources = self._values(), set(self.lights.sources)
        self.edited.emit()

    def reveal(self, key: str) -> None:
        """Turn to the tab that holds this setting."""
        widget = self.editors[key].widget
        self.setCurrentIndex(
            next(n for n in range(self.count()) if (tab := self.widget(n)) and tab.isAncestorOf(widget))
        )

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Scrolling the form must not change the values that pass under the pointer."""
        if event.type() == QEvent.Type.Wheel:
            event.ignore()
            return True
        return False

    def _values(self) -> dict[str, Any]:
        return {key: editor.get() for key, editor in self.editors.items()}

    def _lights_edited(self) -> None:
        for box in (*self.findChildren(QAbstractSpinBox), *self.findChildren(QComboBox)):
            if box.focusPolicy() != Qt.FocusPolicy.StrongFocus:
                box.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
                box.installEventFilter(self)
        self.edited.emit()

    def _build(self, settings: Settings) -> None:
        for title, sides in TABS.items():
            columns = row(spacing=12)
            for sections in sides:
                shown = (key for key in sections if key != "simulator" or settings.simulated)
                cards = [
                    each
                    for key in shown
                    for each in self._cards(key, sections[key], getattr(settings, key), settings.simulated)
                ]
                columns.addWidget(frame(column(*cards, STRETCH, spacing=12)), 1)
            self.addTab(scrolling(column(columns, margins=(0, 12))), title)

    def _cards(self, prefix: str, title: str, section: BaseModel, simulated: bool) -> Iterator[QFrame]:
        """The section's own, then one for each section within it."""
        editors = editors_of(section, simulated, self.edited.emit)
        self._editors |= {f"{prefix}.{name}": editor for name, editor in editors.items()}
        yield card(title, editors)
        for name, inner in section:
            if isinstance(inner, BaseModel):
                yield from self._cards(f"{prefix}.{name}", setting_name(name), inner, simulated)

"""`station.toml` as a form. Only what the operator changed is written, so the file's comments stay."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

from pydantic import BaseModel
from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtWidgets import QAbstractSpinBox, QComboBox, QFormLayout, QFrame, QLineEdit, QTabWidget

from station.api import Changes, Settings
from station.gui.pages.settings_editors import Editor, editor_for
from station.gui.widgets.basics import STRETCH, column, frame, label, row, scrolling, styled
from station.gui.words import sentence, setting_name

TABS = {
    "Devices": (
        {"wheels.left": "Left wheel", "camera": "Camera"},
        {"wheels.right": "Right wheel", "depth": "Depth camera"},
    ),
    "Capture": ({"capture": "Gray and color passes"}, {"focus": "Focus pass", "specular": "Specular pass"}),
    "Ground truth": ({"truth": "Checks and masks"}, {"simulator": "Simulator"}),
}
"""The sections in each tab's two columns."""
_ELSEWHERE = {"witnesses", "options", "colours"}
_OF_HARDWARE = {"port", "model", "serial_number", "channel", "timeout_s", "pause_s"}


def _at(settings: Settings, key: str) -> Any:
    return reduce(lambda within, name: dict(within)[name], key.split("."), settings)


class SettingsForm(QTabWidget):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.editors: dict[str, Editor] = {}
        self._loaded: dict[str, Any] = {}

    @property
    def changes(self) -> Changes:
        return {key: value for key, was in self._loaded.items() if (value := self.editors[key].get()) != was}

    def load(self, settings: Settings, *, keep_edits: bool) -> None:
        edits, self._loaded = self.changes if keep_edits else {}, {}
        if not self.editors:
            self._build(settings)
        loaded = {}
        for key, editor in self.editors.items():
            editor.set(_at(settings, key))
            loaded[key] = editor.get()
            if key in edits:
                editor.set(edits[key])
        self._loaded = loaded
        self.edited.emit()

    def mark_saved(self) -> None:
        self._loaded |= self.changes
        self.edited.emit()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Scrolling the form must not change the values that pass under the pointer."""
        if event.type() == QEvent.Type.Wheel:
            event.ignore()
            return True
        return False

    def _build(self, settings: Settings) -> None:
        for title, sides in TABS.items():
            columns = row(spacing=12)
            for sections in sides:
                shown = (key for key in sections if key != "simulator" or settings.simulated)
                cards = [
                    card
                    for key in shown
                    for card in self._cards(key, sections[key], _at(settings, key), settings.simulated)
                ]
                columns.addWidget(frame(column(*cards, STRETCH, spacing=12)), 1)
            self.addTab(scrolling(column(columns, margins=(0, 12))), title)
        for box in (*self.findChildren(QAbstractSpinBox), *self.findChildren(QComboBox)):
            box.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            box.installEventFilter(self)

    def _cards(self, prefix: str, title: str, section: BaseModel, simulated: bool) -> Iterator[QFrame]:
        """The section's own, then one for each section within it."""
        yield self._card(prefix, title, section, simulated)
        for name, inner in section:
            if isinstance(inner, BaseModel):
                yield from self._cards(f"{prefix}.{name}", sentence(name.replace("_", " ")), inner, simulated)

    def _card(self, prefix: str, title: str, section: BaseModel, simulated: bool) -> QFrame:
        form = QFormLayout(verticalSpacing=6, horizontalSpacing=10)
        for name, field in type(section).model_fields.items():
            nested = isinstance(getattr(section, name), BaseModel)
            if nested or name in _ELSEWHERE or (simulated and name in _OF_HARDWARE):
                continue
            editor = editor_for(name, field, section, simulated, self.edited.emit)
            self.editors[f"{prefix}.{name}"], tip = editor, (field.description or "").replace("`", "")
            caption = styled(label(setting_name(name), "dim"), tip=tip)
            caption.setMinimumWidth(96)
            if isinstance(editor.widget, QLineEdit):
                editor.widget.setPlaceholderText(tip)
            if name == "slots":
                form.addRow(styled(label("The slot of each filter", "dim"), tip=tip))
                form.addRow(editor.widget)
            else:
                form.addRow(caption, styled(editor.widget, tip=tip))
        return frame(column(label(title, "heading"), form, spacing=10, margins=14), "card")

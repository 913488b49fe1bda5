"""An editor for each kind of setting, chosen from the setting's own type and limits."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from PySide6.QtWidgets import (
    QCheckBox,
    QDoubleSpinBox,
    QFormLayout,
    QFrame,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from station.gui.widgets.basics import STRETCH, Choice, Elided, column, frame, label, row, spin_box, styled
from station.gui.words import choice_name, setting_name

_UNBOUNDED = 1_000_000
_ELSEWHERE = {"witnesses", "spheres", "cards", "slots", "colours", "options"}
_OF_HARDWARE = {"port", "model", "serial_number", "channel", "timeout_s", "pause_s"}


@dataclass(frozen=True)
class Editor:
    widget: QWidget
    get: Callable[[], Any]
    set: Callable[[Any], object]


def editors_of(section: BaseModel, simulated: bool, changed: Callable[[], object]) -> dict[str, Editor]:
    """By name, and filled in: one for each of the section's own settings."""
    editors, of_hardware = {}, {*_OF_HARDWARE, *getattr(section, "USED_BY", ())}
    for name, field in type(section).model_fields.items():
        value = getattr(section, name)
        if isinstance(value, BaseModel) or name in _ELSEWHERE or (simulated and name in of_hardware):
            continue
        drivers = getattr(section, "DRIVERS", ()) if name == "driver" else ()
        usable = [each for each in drivers if each == "none" or (each == "sim") == simulated]
        editor = editors[name] = (
            _choice([*usable, value], changed) if drivers else _editor_for(name, field, changed)
        )
        editor.set(value)
        tip = (field.description or "").replace("`", "")
        if isinstance(styled(editor.widget, tip=tip), QLineEdit | QPlainTextEdit):
            editor.widget.setProperty("placeholderText", tip)
    return editors


def card(
    title: str, editors: dict[str, Editor], *, corner: QWidget | None = None, below: QWidget | None = None
) -> QFrame:
    form = QFormLayout(verticalSpacing=6, horizontalSpacing=10)
    for name, editor in editors.items():
        caption = label(setting_name(name), "dim")
        caption.setToolTip(editor.widget.toolTip())
        caption.setMinimumWidth(96)
        form.addRow(caption, editor.widget)
    heading = Elided(title, "heading")
    top = row(heading, *filter(None, [corner]), grow=heading)
    return frame(column(top, form, *([below, STRETCH] if below else []), spacing=10, margins=14), "card")


def _choice(options: Sequence[str], changed: Callable[[], object]) -> Editor:
    choice = Choice[str](changed)
    choice.offer({each: choice_name(each) for each in options})
    return Editor(choice, lambda: choice.value, choice.select)


def _editor_for(name: str, field: FieldInfo, changed: Callable[[], object]) -> Editor:
    if name == "frames_by_condition":
        return _text(
            changed, _frame_counts, lambda counts: ", ".join(f"{c} = {n}" for c, n in counts.items())
        )
    if name == "conditions":
        return _lines(changed, lambda text: text.replace(",", " ").split() or None, " ")
    if name in ("authors", "test_scenes"):
        return _lines(changed, lambda text: list(filter(None, map(str.strip, text.splitlines()))), "\n")
    if name == "command":
        return _text(changed, str.strip, lambda words: words if isinstance(words, str) else shlex.join(words))
    if name.endswith("_rgb"):
        return _colour([_decimal(0.001, 1, changed) for _ in "RGB"])
    if get_origin(field.annotation) is Literal:
        return _choice(get_args(field.annotation), changed)
    return _text(changed, str.strip, str) if field.annotation is str else _number(field, changed)


def _number(field: FieldInfo, changed: Callable[[], object]) -> Editor:
    if field.annotation is bool:
        tick = QCheckBox()
        tick.toggled.connect(lambda: changed())
        return Editor(tick, tick.isChecked, tick.setChecked)
    limits = {
        key: getattr(rule, key)
        for rule in field.metadata
        for key in ("ge", "le", "multiple_of")
        if hasattr(rule, key)
    }
    least, most = limits.get("ge", 0), limits.get("le", _UNBOUNDED)
    if field.annotation is float:
        decimal = _decimal(least, most, changed)
        return Editor(decimal, decimal.value, decimal.setValue)
    whole = spin_box(least, most, least)
    whole.setKeyboardTracking(True)
    whole.setSingleStep(limits.get("multiple_of", 1))
    whole.valueChanged.connect(lambda: changed())
    return Editor(whole, whole.value, whole.setValue)


class _Decimal(QDoubleSpinBox):
    def textFromValue(self, value: float) -> str:
        return self.locale().toString(value, "g", 7).replace(self.locale().groupSeparator(), "")


def _decimal(least: float, most: float, changed: Callable[[], object]) -> QDoubleSpinBox:
    box = _Decimal(decimals=5, minimum=least, maximum=most)
    box.setStepType(QDoubleSpinBox.StepType.AdaptiveDecimalStepType)
    box.valueChanged.connect(lambda: changed())
    return box


def _colour(boxes: list[QDoubleSpinBox]) -> Editor:
    def fill(values: tuple[float, ...]) -> None:
        for box, value in zip(boxes, values, strict=True):
            box.setValue(value)

    return Editor(frame(row(*boxes, spacing=4)), lambda: [box.value() for box in boxes], fill)


def _text(changed: Callable[[], object], parse: Callable[[str], Any], show: Callable[[Any], str]) -> Editor:
    def fill(value: Any) -> None:
        field.setText(show(value))
        field.home(False)

    field = QLineEdit()
    field.textChanged.connect(lambda: changed())
    return Editor(field, lambda: parse(field.text()), fill)


def _lines(changed: Callable[[], object], parse: Callable[[str], Any], between: str) -> Editor:
    """For a list, which one line would cut off."""
    field = QPlainTextEdit(tabChangesFocus=True)
    field.setFixedHeight(62)
    field.textChanged.connect(lambda: changed())
    return Editor(
        field, lambda: parse(field.toPlainText()), lambda names: field.setPlainText(between.join(names or ()))
    )


def _frame_counts(text: str) -> dict[str, int | str]:
    """What is not a number stays text, for the settings' own check to name."""
    pairs = (entry.partition("=") for entry in text.strip("{} ").split(",") if entry.strip())
    return {name.strip(): int(count) if count.strip().isdecimal() else count for name, _, count in pairs}

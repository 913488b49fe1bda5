"""An editor for each kind of setting, chosen from the setting's own type and limits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QLineEdit, QWidget

from station.gui import theme
from station.gui.widgets.basics import Choice, column, frame, label, row, spin_box, styled
from station.gui.words import choice_name

_UNBOUNDED = 1_000_000


@dataclass(frozen=True)
class Editor:
    widget: QWidget
    get: Callable[[], Any]
    set: Callable[[Any], object]


def editor_for(
    name: str, field: FieldInfo, section: Any, simulated: bool, changed: Callable[[], object]
) -> Editor:
    value = getattr(section, name)
    if name == "slots":
        return _slots(value, changed)
    if name == "frames_by_condition":
        return _text(
            changed, _frame_counts, lambda counts: ", ".join(f"{c} = {n}" for c, n in counts.items())
        )
    if name == "conditions":
        return _text(changed, lambda text: text.replace(",", " ").split(), " ".join)
    if name == "gray_paint_rgb":
        return _colour([_decimal(0.001, 1, changed) for _ in value])
    if get_origin(field.annotation) is Literal or name == "driver":
        options = get_args(field.annotation)
        if name == "driver":
            options = (
                *(each for each in section.DRIVERS if each == "none" or (each == "sim") == simulated),
                value,
            )
        choice = Choice[str](changed)
        choice.offer({each: choice_name(each) for each in options})
        return Editor(choice, lambda: choice.value, choice.select)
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


def _frame_counts(text: str) -> dict[str, int | str]:
    """What is not a number stays text, for the settings' own check to name."""
    pairs = (entry.partition("=") for entry in text.strip("{} ").split(",") if entry.strip())
    return {name.strip(): int(count) if count.strip().isdecimal() else count for name, _, count in pairs}


def _slots(slots: dict[str, int], changed: Callable[[], object]) -> Editor:
    def fill(values: dict[str, int]) -> None:
        for name, slot in values.items():
            boxes[name].setValue(slot)

    boxes = {name: spin_box(0, 99, slot) for name, slot in slots.items()}
    columns = []
    for name, box in boxes.items():
        box.setKeyboardTracking(True)
        box.valueChanged.connect(lambda: changed())
        dot = label()
        dot.setPixmap(theme.filter_icon(name).pixmap(14))
        caption = label(theme.FILTERS[name][0], "hint")
        columns.append(
            column(
                row(dot, caption, spacing=2, grow=caption), styled(box, tip=f"The slot of {name}"), spacing=3
            )
        )
    return Editor(
        frame(row(*columns, spacing=6)), lambda: {name: box.value() for name, box in boxes.items()}, fill
    )

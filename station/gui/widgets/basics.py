"""Short ways to make and arrange widgets. Text is always plain: a scene's name is never markup."""

from collections.abc import Callable, Iterable, Mapping
from html import escape
from typing import Any, Generic, TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QPainter, QPaintEvent, QShortcut
from PySide6.QtWidgets import (
    QAbstractButton,
    QBoxLayout,
    QButtonGroup,
    QCheckBox,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSlider,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from station.gui.theme import Tone

Widget = TypeVar("Widget", bound=QWidget)
Value = TypeVar("Value")
Item = QWidget | QLayout | int | None
"""A number is that much space, and `STRETCH` takes what is left."""
STRETCH = None


def styled(widget: Widget, role: str = "", tip: str = "") -> Widget:
    if role:
        widget.setProperty("role", role)
    if tip:
        set_tip(widget, tip)
    return widget


def set_tip(widget: QWidget, tip: str) -> None:
    widget.setToolTip(tip and f"<p style='white-space: pre-wrap'>{escape(tip)}</p>")


def set_tone(widget: QWidget, tone: Tone | None) -> None:
    if widget.property("tone") != tone:
        widget.setProperty("tone", tone)
        widget.style().polish(widget)


def set_role(widget: QWidget, role: str) -> None:
    if widget.property("role") != role:
        styled(widget, role).style().polish(widget)


def label(text: str = "", role: str = "", *, wrap: bool = False, tone: Tone | None = None) -> QLabel:
    result = styled(QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap), role)
    result.setProperty("tone", tone)
    return result


def section(text: str) -> QLabel:
    return label(text.upper(), "section")


class Elided(QLabel):
    """One line that gives up its end rather than widen the window."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__(text, textFormat=Qt.TextFormat.PlainText)
        styled(self, role).setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), text)


def button(
    text: str, action: Callable[[], object], role: str = "", tip: str = "", keys: str = ""
) -> QPushButton:
    result = styled(QPushButton(text, autoDefault=False), role)
    result.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    result.clicked.connect(lambda: action())
    return _explained(result, tip, keys)


def check_box(text: str, action: Callable[[], object], tip: str = "", keys: str = "") -> QCheckBox:
    result = QCheckBox(text)
    result.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    result.toggled.connect(lambda: action())
    return _explained(result, tip, keys)


Button = TypeVar("Button", bound=QAbstractButton)


def _explained(result: Button, tip: str, keys: str) -> Button:
    if keys:  # unlike the button's own shortcut, this one outlives a change of text
        QShortcut(QKeySequence(keys), result, result.click)
    return styled(result, tip=f"{tip} ({keys})" if keys else tip)


def spin_box(least: int, most: int, value: int, tip: str = "", suffix: str = "") -> QSpinBox:
    result = QSpinBox(minimum=least, maximum=most, suffix=suffix)
    result.setValue(value)
    result.setKeyboardTracking(False)
    return styled(result, tip=tip)


def slider(least: int, most: int, value: int, action: Callable[[], object], tip: str = "") -> QSlider:
    result = QSlider(Qt.Orientation.Horizontal)
    result.setRange(least, most)
    result.setValue(value)
    result.setPageStep(1)
    result.valueChanged.connect(lambda: action())
    return styled(result, tip=tip)


def progress_bar() -> QProgressBar:
    return QProgressBar(textVisible=False)


class Choice(QComboBox, Generic[Value]):
    def __init__(self, action: Callable[[], object], tip: str = "", *, letters: int = 6) -> None:
        """`action` hears of the operator's choices only."""
        super().__init__(maxVisibleItems=20, minimumContentsLength=letters)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._options: dict[Value, str] = {}
        styled(self, tip=tip).activated.connect(lambda: action())

    @property
    def value(self) -> Value | None:
        return list(self._options)[self.currentIndex()] if self._options else None

    def offer(self, options: Mapping[Value, str], preferred: Value | None = None) -> None:
        """The value stays if it is still offered, and else becomes `preferred`."""
        value = self.value
        if list(options.items()) != list(self._options.items()):
            self._options = dict(options)
            self.clear()
            self.addItems(list(options.values()))
            self.select(value if value in options else preferred)

    def select(self, value: Value | None) -> None:
        if value in self._options:
            self.setCurrentIndex(list(self._options).index(value))


class Segments(QWidget, Generic[Value]):
    """A few buttons, of which one is down."""

    chosen = Signal()

    def __init__(self, options: Mapping[Value, str], action: Callable[[], object], tip: str = "") -> None:
        super().__init__()
        self.buttons = {
            value: button(text, self.chosen.emit, "segment", tip) for value, text in options.items()
        }
        group = QButtonGroup(self)
        for each in self.buttons.values():
            each.setCheckable(True)
            group.addButton(each)
        self.setLayout(row(*self.buttons.values(), spacing=3))
        self.select(next(iter(options)))
        self.chosen.connect(action)

    @property
    def value(self) -> Value:
        return next(value for value, each in self.buttons.items() if each.isChecked())

    def select(self, value: Value) -> None:
        self.buttons[value].setChecked(True)


def row(*items: Item, spacing: int = 8, margins: int | tuple[int, int] = 0, grow: Any = None) -> QBoxLayout:
    """`margins` are all round, or (sideways, above and below). The item `grow` takes the spare room."""
    return _filled(QHBoxLayout(), items, spacing, margins, grow)


def column(
    *items: Item, spacing: int = 8, margins: int | tuple[int, int] = 0, grow: Any = None
) -> QBoxLayout:
    return _filled(QVBoxLayout(), items, spacing, margins, grow)


def _filled(
    layout: QBoxLayout, items: Iterable[Item], spacing: int, margins: int | tuple[int, int], grow: Any
) -> QBoxLayout:
    across, down = (margins, margins) if isinstance(margins, int) else margins
    layout.setContentsMargins(across, down, across, down)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, int):
            layout.addSpacing(item)
        elif isinstance(item, QLayout):
            layout.addLayout(item, int(item is grow))
        else:
            layout.addWidget(item, int(item is grow))
    return layout


def frame(layout: QLayout, role: str = "") -> QFrame:
    result = styled(QFrame(), role)
    result.setLayout(layout)
    return result


def scrolling(content: QLayout) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(frame(content))
    return area


def refill(layout: QLayout, widgets: Iterable[QWidget]) -> None:
    while item := layout.takeAt(0):
        if old := item.widget():
            old.hide()
            old.deleteLater()
    for widget in widgets:
        layout.addWidget(widget)

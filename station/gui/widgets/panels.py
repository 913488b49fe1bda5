"""Composite widgets: banners, figures, tables, and a screen's side panel."""

from collections.abc import Sequence

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import (
    QAbstractItemView,
    QFrame,
    QHeaderView,
    QLabel,
    QLayout,
    QSplitter,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from station.gui.theme import Tone, colour
from station.gui.widgets.basics import Item, column, frame, label, scrolling, set_tip, set_tone, styled
from station.gui.words import plain

SIDE_WIDTH = 340


def selectable(text: QLabel) -> QLabel:
    text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return text


class Banner(QFrame):
    """A verdict or a problem, with what to do about it."""

    def __init__(self, tone: Tone = "dim", title: str = "", text: str = "", *below: Item) -> None:
        super().__init__()
        self.title, self.text = label(role="strong", wrap=True), selectable(label(wrap=True))
        styled(self, "banner").setLayout(column(self.title, self.text, *below, spacing=5, margins=(12, 10)))
        self._fill(tone, title, text)
        if not title:
            self.hide()

    def say(self, tone: Tone, title: str, text: str = "") -> None:
        self._fill(tone, title, text)
        self.show()

    def _fill(self, tone: Tone, title: str, text: str) -> None:
        set_tone(self, tone)
        set_tone(self.title, None if tone == "dim" else tone)
        self.title.setText(plain(title))
        self.text.setText(plain(text))
        self.text.setVisible(bool(self.text.text()))


class Figure(QWidget):
    """A number over its caption."""

    def __init__(self, caption: str, tip: str = "") -> None:
        super().__init__()
        self.value = label("—", "figure")
        styled(self, tip=tip).setLayout(column(self.value, label(caption, "hint"), spacing=0))

    def set(self, text: str | None, tone: Tone | None = None) -> None:
        self.value.setText(text or "—")
        set_tone(self.value, tone)


class TextTable(QTableWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setShowGrid(False)
        self.setAlternatingRowColors(True)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.verticalHeader().hide()
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.horizontalHeader().setStretchLastSection(True)

    def fill(
        self, header: Sequence[str], rows: Sequence[Sequence[str]], best: Sequence[tuple[int, int]] = ()
    ) -> None:
        """`best` are the (row, column) cells to pick out."""
        self.setColumnCount(len(header))
        self.setHorizontalHeaderLabels(list(header))
        self.setRowCount(len(rows))
        for number, cells in enumerate(rows):
            for place, text in enumerate(cells):
                item = QTableWidgetItem(text)
                item.setForeground(colour("good" if (number, place) in best else "text"))
                self.setItem(number, place, item)


def with_side(
    name: str, memory: QSettings, main: QLayout, side: QLayout, foot: QLayout | None = None
) -> QSplitter:
    """The main area beside a scrolling panel, whose width is remembered. `foot` never scrolls out of view."""
    splitter, key = QSplitter(childrenCollapsible=False, handleWidth=3), f"layout/{name}"
    panel = frame(column(scrolling(side), *([frame(foot, "footer")] if foot else []), spacing=0), "side")
    panel.setContentsMargins(1, 0, 0, 0)
    panel.setMinimumWidth(SIDE_WIDTH)
    splitter.addWidget(frame(main))
    splitter.addWidget(panel)
    splitter.setStretchFactor(0, 1)
    splitter.setSizes([SIDE_WIDTH * 2, SIDE_WIDTH])
    if memory.contains(key):
        splitter.restoreState(memory.value(key))
    splitter.splitterMoved.connect(lambda: memory.setValue(key, splitter.saveState()))
    set_tip(splitter.handle(1), "Drag to resize the panel")
    return splitter

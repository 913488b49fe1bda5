"""The 4 x 4 lighting conditions: the left wheel's filters down, the right wheel's across."""

from collections.abc import Collection

from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QIcon, QImage, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QGridLayout, QPushButton, QSizePolicy, QWidget

from analysis.lighting import DARK, FILTERS, LEFT_FILTERS, RIGHT_FILTERS
from station.gui import theme
from station.gui.theme import Tone, colour
from station.gui.widgets.basics import button, set_tip

_FITTING = Qt.AspectRatioMode.KeepAspectRatio
_CAPTION_PX = 24


def described(condition: str) -> str:
    left, right = (theme.FILTERS[name][0].lower() for name in FILTERS[condition])
    return f"{condition}: left {left}, right {right}"


def draw_thumbnail(painter: QPainter, place: QRectF, image: QImage | None, radius: float) -> None:
    """The whole image, in a rounded rectangle."""
    outline = QPainterPath()
    outline.addRoundedRect(place, radius, radius)
    painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
    painter.fillPath(outline, colour("well"))
    if image is not None and not image.isNull():
        whole = QRectF(place.topLeft(), image.size().toSizeF().scaled(place.size(), _FITTING))
        whole.moveCenter(place.center())
        painter.save()
        painter.setClipPath(outline)
        painter.drawImage(whole, image)
        painter.restore()


class Cell(QAbstractButton):
    def __init__(self, condition: str) -> None:
        super().__init__()
        self.condition = condition
        self.image: QImage | None = None
        self.stored = self.planned = 0
        self.active = False
        self.flag: Tone | None = None
        self._tick = QIcon("icons:tick.svg")
        self.setCheckable(True)
        self.setAccessibleName(described(condition))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(96, 64)

    def sizeHint(self) -> QSize:
        return QSize(150, 100)

    def paintEvent(self, event: QPaintEvent) -> None:
        place = QRectF(self.rect()).adjusted(1.5, 1.5, -1.5, -1.5)
        with QPainter(self) as painter:
            draw_thumbnail(painter, place, self.image, 6)
            if self.image is None:
                self._draw_lamps(painter, place)
            self._draw_caption(painter, place)
            edge = (
                "text"
                if self.active or self.hasFocus()
                else self.flag or ("#3f7fce" if self.isChecked() else "")
            )
            painter.setPen(QPen(colour(edge or "line"), 2 if self.active or self.flag else 1))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(place, 6, 6)
            if self.isEnabled():
                self._draw_tick(painter, QRectF(place.right() - 24, place.top() + 8, 16, 16))

    def _draw_tick(self, painter: QPainter, box: QRectF) -> None:
        painter.setPen(colour("#2b6cc4" if self.isChecked() else "faint"))
        painter.setBrush(colour("#2b6cc4") if self.isChecked() else colour("well", 150))
        painter.drawRoundedRect(box, 4, 4)
        if self.isChecked():
            self._tick.paint(painter, box.toRect().adjusted(1, 1, -1, -1))

    def _draw_lamps(self, painter: QPainter, place: QRectF) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        for offset, name in zip((-25, 3), FILTERS[self.condition], strict=True):
            painter.setBrush(colour(theme.FILTERS[name][1], 215 if self.isChecked() or self.planned else 55))
            painter.drawEllipse(QRectF(place.center().x() + offset, place.center().y() - 19, 22, 22))

    def _draw_caption(self, painter: QPainter, place: QRectF) -> None:
        strip = QRectF(place.left(), place.bottom() - _CAPTION_PX, place.width(), _CAPTION_PX)
        painter.fillRect(strip, colour("well", 190))
        if self.stored < self.planned:
            done = QRectF(strip.left(), strip.top() - 2, strip.width() * self.stored / self.planned, 2)
            painter.fillRect(done, colour("accent"))
        font, text = painter.font(), strip.adjusted(9, 0, -9, -1)
        font.setPixelSize(12)
        painter.setFont(font)
        painter.setPen(colour("text" if self.isChecked() or self.stored else "dim"))
        painter.drawText(
            text, Qt.AlignmentFlag.AlignVCenter, "Darks" if self.condition == DARK else self.condition
        )
        complete = self.stored and self.stored >= self.planned
        count = (
            f"{self.stored} / {self.planned}"
            if self.planned > self.stored
            else f"{self.stored} ✓" * bool(complete)
        )
        words = {"bad": "Failed", "warn": "Warning"}.get(self.flag or "", count)
        painter.setPen(colour(self.flag or ("good" if complete else "dim")))
        painter.drawText(text, Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight, words)


class LightingGrid(QWidget):
    chosen = Signal()
    """The operator changed the choice."""

    def __init__(self) -> None:
        super().__init__()
        self.cells = {condition: Cell(condition) for condition in FILTERS}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(6)
        for side, filters in enumerate((LEFT_FILTERS, RIGHT_FILTERS)):
            for place, name in enumerate(filters, start=1):
                grid.addWidget(self._heading(side, name), *((0, place) if side else (place, 0)))
                (grid.setColumnStretch if side else grid.setRowStretch)(place, 1)
        for cell in self.cells.values():
            left, right = FILTERS[cell.condition]
            grid.addWidget(cell, LEFT_FILTERS.index(left) + 1, RIGHT_FILTERS.index(right) + 1)
            cell.clicked.connect(self.chosen)
            set_tip(cell, f"{described(cell.condition)}. Click to choose it, or to retake it.")
        set_tip(self.cells[DARK], "Both lamps blocked. Every pass takes its own darks.")

    @property
    def choice(self) -> tuple[str, ...]:
        return tuple(condition for condition, cell in self.cells.items() if cell.isChecked())

    def choose(self, conditions: Collection[str]) -> None:
        for condition, cell in self.cells.items():
            cell.setChecked(condition in conditions)

    def allow(self, conditions: Collection[str]) -> None:
        for condition, cell in self.cells.items():
            cell.setEnabled(condition in conditions)

    def toggle(self, conditions: Collection[str]) -> None:
        """Choose them all, or none of them if all are chosen."""
        cells = [self.cells[condition] for condition in conditions if self.cells[condition].isEnabled()]
        wanted = not all(cell.isChecked() for cell in cells)
        for cell in cells:
            cell.setChecked(wanted)
        self.chosen.emit()

    def _heading(self, side: int, name: str) -> QPushButton:
        members = [condition for condition, filters in FILTERS.items() if filters[side] == name]
        words, wheel = theme.FILTERS[name][0], ("Left", "Right")[side]
        text = f"{wheel} {words.lower()}" if side else f"{wheel}\n{words.lower()}"
        heading = button(text, lambda: self.toggle(members), "quiet", "Choose all of these, or none")
        heading.setIcon(theme.filter_icon(name))
        heading.setStyleSheet("" if side else "text-align: left")
        return heading

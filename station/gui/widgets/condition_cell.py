"""One lighting condition of a sweep: its lights or its picture, and how far it has come."""

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QIcon, QImage, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QSizePolicy

from analysis.lighting import Lighting
from station.gui import theme
from station.gui.theme import Tone, colour
from station.gui.widgets.basics import set_tip
from station.gui.words import described

_FITTING = Qt.AspectRatioMode.KeepAspectRatio
_CAPTION_PX = 24
_DOT_PX, _MOST_DOTS = 22, 8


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


class ConditionCell(QAbstractButton):
    def __init__(self, lighting: Lighting, condition: str, *, small: bool = False) -> None:
        """A `small` one has no caption, and is known by its row and column."""
        super().__init__()
        self.condition, self._small = condition, small
        self._caption = "Darks" if condition == lighting.dark else condition
        lit = lighting.states[condition]
        shown = [source for source in lighting.sources if source.kind == "wheel" or source.name in lit]
        self._dots = [theme.light_colour(source, lit.get(source.name)) for source in shown[:_MOST_DOTS]]
        self.image: QImage | None = None
        self.stored = self.planned = 0
        self.active = False
        self.flag: Tone | None = None
        self._tick = QIcon("icons:tick.svg")
        self.setCheckable(True)
        self.setAccessibleName(described(lighting, condition))
        click = "Every pass takes its own darks" if not lit else "Click to choose it, or to retake it"
        set_tip(self, f"{self.accessibleName()}. {click}.")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(QSize(36, 26) if small else QSize(80, 64))

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def paintEvent(self, event: QPaintEvent) -> None:
        place = QRectF(self.rect()).adjusted(1.5, 1.5, -1.5, -1.5)
        with QPainter(self) as painter:
            draw_thumbnail(painter, place, self.image, 6)
            if self.image is None:
                self._draw_lamps(painter, place)
            self._draw_progress(painter, place)
            if not self._small:
                self._draw_caption(painter, place)
            edge = (
                "text"
                if self.active or self.hasFocus()
                else self.flag or ("#3f7fce" if self.isChecked() else "")
            )
            painter.setPen(
                QPen(colour(edge or "line"), 2 if self.active or self.flag or (self._small and edge) else 1)
            )
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(place, 6, 6)
            if self.isEnabled() and not self._small:
                self._draw_tick(painter, QRectF(place.right() - 24, place.top() + 8, 16, 16))

    def _draw_tick(self, painter: QPainter, box: QRectF) -> None:
        painter.setPen(colour("#2b6cc4" if self.isChecked() else "faint"))
        painter.setBrush(colour("#2b6cc4") if self.isChecked() else colour("well", 150))
        painter.drawRoundedRect(box, 4, 4)
        if self.isChecked():
            self._tick.paint(painter, box.toRect().adjusted(1, 1, -1, -1))

    def _draw_lamps(self, painter: QPainter, place: QRectF) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        pitch = min(_DOT_PX + 6, (place.width() - 6) / max(len(self._dots), 1), 0.4 * place.height())
        left, middle = (
            place.center().x() - pitch * len(self._dots) / 2,
            place.center().y() - 8 * (not self._small),
        )
        for number, ink in enumerate(self._dots):
            painter.setBrush(colour(ink, 215 if self.isChecked() or self.planned else 55))
            painter.drawEllipse(QPointF(left + (number + 0.5) * pitch, middle), 0.4 * pitch, 0.4 * pitch)

    def _draw_progress(self, painter: QPainter, place: QRectF) -> None:
        if self.stored < self.planned:
            top = place.bottom() - (4 if self._small else _CAPTION_PX + 2)
            painter.fillRect(
                QRectF(place.left(), top, place.width() * self.stored / self.planned, 2), colour("accent")
            )

    def _draw_caption(self, painter: QPainter, place: QRectF) -> None:
        strip = QRectF(place.left(), place.bottom() - _CAPTION_PX, place.width(), _CAPTION_PX)
        painter.fillRect(strip, colour("well", 190))
        font, text = painter.font(), strip.adjusted(9, 0, -9, -1)
        font.setPixelSize(12)
        painter.setFont(font)
        complete = self.stored and self.stored >= self.planned
        count = (
            f"{self.stored} / {self.planned}"
            if self.planned > self.stored
            else f"{self.stored} ✓" * bool(complete)
        )
        words = {"bad": "Failed", "warn": "Warning"}.get(self.flag or "", count)
        painter.setPen(colour(self.flag or ("good" if complete else "dim")))
        painter.drawText(text, Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight, words)
        metrics = painter.fontMetrics()
        room = int(text.width()) - metrics.horizontalAdvance(words and f" {words}")
        painter.setPen(colour("text" if self.isChecked() or self.stored else "dim"))
        painter.drawText(
            text,
            Qt.AlignmentFlag.AlignVCenter,
            metrics.elidedText(self._caption, Qt.TextElideMode.ElideMiddle, room),
        )

"""A picture to zoom, pan and read values from. Viewers that share a `Viewport` move together."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from analysis.arrays import Array
from analysis.images import preview
from station.gui.theme import colour
from station.live import WHOLE, Box, Picture

_LARGEST_ZOOM = 128.0
_SETTLE_MS = 120
_TOP_LEFT = Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignLeft
_BOTTOM_LEFT = Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignLeft
_BOTTOM_RIGHT = Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignRight
_TOP_RIGHT = Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignRight


def as_image(pixels: Array) -> QImage:
    """A copy of 8-bit RGB pixels, in the format that Qt draws fastest."""
    pixels = np.ascontiguousarray(pixels)
    rows, columns = pixels.shape[:2]
    borrowed = QImage(pixels.data, columns, rows, 3 * columns, QImage.Format.Format_RGB888)
    return borrowed.convertToFormat(QImage.Format.Format_RGB32)


def draw_tag(
    painter: QPainter, within: QRectF, corner: Qt.AlignmentFlag, text: str, ink: str = "text"
) -> None:
    """A line of text on a dark plate, legible over any picture."""
    place = painter.boundingRect(within.adjusted(13, 9, -13, -9), corner, text)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour("well", 205))
    painter.drawRoundedRect(place.adjusted(-7, -3, 7, 3), 4, 4)
    painter.setPen(colour(ink))
    painter.drawText(place, Qt.AlignmentFlag.AlignCenter, text)


def _draw_scale(painter: QPainter, within: QRectF, span: tuple[float, float], unit: str) -> None:
    low, high = sorted(span)
    text = f"{low:.4g} to {high:.4g} {unit}"
    draw_tag(painter, within.adjusted(0, 0, 0, -10), _BOTTOM_RIGHT, text)
    width = painter.fontMetrics().horizontalAdvance(text) + 14
    colours = as_image(preview.heat_map(np.linspace(low, high, 64)[None], *span))
    painter.drawImage(QRectF(within.right() - 6 - width, within.bottom() - 14, width, 8), colours)


class Viewport(QObject):
    """Positions are fractions of the image, so that pictures of different sizes can share one."""

    changed = Signal()
    settled = Signal()
    """Zooming and panning have paused: the moment to fetch finer detail."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.zoom = 1.0
        self.centre = QPointF(0.5, 0.5)
        self.pointer: QPointF | None = None
        self._settling = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._settling.timeout.connect(self.settled)

    def move(self, centre: QPointF, zoom: float) -> None:
        self.zoom = min(max(zoom, 1.0), _LARGEST_ZOOM)
        edge = 0.5 / self.zoom
        self.centre = QPointF(*(min(max(value, edge), 1 - edge) for value in (centre.x(), centre.y())))
        self._settling.start()
        self.changed.emit()

    def point_at(self, pointer: QPointF | None) -> None:
        self.pointer = pointer
        self.changed.emit()


class Viewer(QWidget):
    boxed = Signal(object)
    """While `marking`, a box was dragged."""

    def __init__(self, viewport: Viewport | None = None, title: str = "") -> None:
        super().__init__()
        self.viewport = viewport or Viewport(self)
        self.title = title
        self.message = ""
        self.marking = False
        self.overlay: Callable[[QPainter], None] | None = None
        self._pictures: list[tuple[Picture, QImage]] = []
        self._pressed: QPointF | None = None
        self.viewport.changed.connect(self.update)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setMinimumSize(160, 110)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    @property
    def picture(self) -> Picture | None:
        return self._pictures[0][0] if self._pictures else None

    def show_pictures(self, *pictures: Picture | None) -> None:
        """The whole image first, then any finer part of it."""
        self._pictures = [(picture, as_image(picture.pixels)) for picture in pictures if picture]
        self.message = ""
        self.update()

    def say(self, message: str) -> None:
        self._pictures, self.message = [], message
        self.update()

    def visible_box(self) -> Box:
        if self.viewport.zoom == 1 or not self._pictures:
            return WHOLE
        return _box(self._fractions(QPointF(0, 0)), self._fractions(QPointF(self.width(), self.height())))

    def show_pixels(self) -> None:
        """Zoom to 100%."""
        if self.picture:
            scale = self.placed().width() * self.devicePixelRatio() / self.picture.size[0]
            self._zoom_by(1 / scale, self.viewport.centre)

    def readout(self) -> str | None:
        pointer = self.viewport.pointer
        if pointer is None:
            return None
        readouts = (picture.readout(pointer.x(), pointer.y()) for picture, _ in reversed(self._pictures))
        return next(filter(None, readouts), None)

    def placed(self, box: Box = WHOLE) -> QRectF:
        """Where a box of the image lies in this widget."""
        width, height = self.picture.size if self.picture else (3, 2)
        scale = min(self.width() / width, self.height() / height) * self.viewport.zoom
        width_px, height_px, centre = width * scale, height * scale, self.viewport.centre
        left = self.width() / 2 + (box[0] - centre.x()) * width_px
        top = self.height() / 2 + (box[1] - centre.y()) * height_px
        return QRectF(left, top, (box[2] - box[0]) * width_px, (box[3] - box[1]) * height_px)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colour("well"))
            for picture, image in self._pictures:
                place = self.placed(picture.box)
                painter.setRenderHint(
                    QPainter.RenderHint.SmoothPixmapTransform, place.width() < 4 * image.width()
                )
                painter.drawImage(place, image)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.overlay and self._pictures:
                self.overlay(painter)
            self._draw_labels(painter)

    def _draw_labels(self, painter: QPainter) -> None:
        whole, pointer = QRectF(self.rect()), self.viewport.pointer
        if self.marking and self._pressed and pointer:
            painter.setPen(colour("accent"))
            painter.setBrush(colour("accent", 50))
            painter.drawRect(self.placed(_box(self._pressed, pointer)))
        painter.setPen(colour("dim"))
        centred = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
        painter.drawText(whole.adjusted(40, 0, -40, 0), centred, self.message)
        font = painter.font()
        font.setPixelSize(12)
        painter.setFont(font)
        if self.title:
            draw_tag(painter, whole, _TOP_LEFT, self.title)
        if self.picture and self.viewport.zoom > 1:
            scale = self.placed().width() * self.devicePixelRatio() / self.picture.size[0]
            draw_tag(painter, whole, _TOP_RIGHT, f"{scale:.0%}", "dim")
        if self.picture and self.picture.span:
            _draw_scale(painter, whole, self.picture.span, self.picture.unit)
        if readout := self.readout():
            draw_tag(painter, whole, _BOTTOM_LEFT, readout)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._zoom_by(2 ** (event.angleDelta().y() / 360), self._fractions(event.position()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if factor := {"+": 2, "=": 2, "-": 0.5, "0": 1 / _LARGEST_ZOOM}.get(event.text()):
            self._zoom_by(factor, self.viewport.centre)
        elif event.text() == "1":
            self.show_pixels()
        else:
            super().keyPressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._zoom_by(
            4 if self.viewport.zoom == 1 else 1 / self.viewport.zoom, self._fractions(event.position())
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = self._fractions(event.position())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed and not self.marking:
            dragged = self._fractions(event.position()) - self._pressed
            self.viewport.move(self.viewport.centre - dragged, self.viewport.zoom)
        self.viewport.point_at(self._fractions(event.position()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pressed, self._pressed = self._pressed, None
        if pressed and self.marking and self._pictures:
            self.boxed.emit(_box(pressed, self._fractions(event.position())))

    def leaveEvent(self, event: QEvent) -> None:
        self.viewport.point_at(None)

    def _zoom_by(self, factor: float, about: QPointF) -> None:
        old = self.viewport.zoom
        zoom = min(max(old * factor, 1.0), _LARGEST_ZOOM)
        self.viewport.move(about + (self.viewport.centre - about) * (old / zoom), zoom)

    def _fractions(self, position: QPointF) -> QPointF:
        place = self.placed()
        offset = position - place.topLeft()
        return QPointF(offset.x() / place.width(), offset.y() / place.height())


def _box(one: QPointF, other: QPointF) -> Box:
    place = QRectF(one, other).normalized()
    left, top, right, bottom = (
        min(max(edge, 0.0), 1.0) for edge in (place.left(), place.top(), place.right(), place.bottom())
    )
    return left, top, right, bottom

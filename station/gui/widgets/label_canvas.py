"""A picture under an overlay of labelled objects, which a brush changes and an undo puts back."""

import math
import zlib

import cv2
import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter

from analysis.arrays import Array
from station.gui.widgets.viewer import Viewer, Viewport

_UNDOS = 100


def ink(label: int, alpha: int = 255) -> QColor:
    """Successive labels lie far apart in hue."""
    return QColor.fromHsv((200 + 137 * (label - 1)) % 360, 210, 255, alpha if label else 0)


class LabelCanvas(Viewer):
    edited = Signal()

    def __init__(self, viewport: Viewport) -> None:
        super().__init__(viewport)
        self.labels: Array = np.zeros((1, 1), np.uint8)
        self.brush: int | None = None
        """The label that the left button paints. With None it drags a box, and any other button pans."""
        self.radius = 0.01
        """As a share of the image's width."""
        self.opacity = 110
        self._undos: list[bytes] = []
        self._last: tuple[int, int] | None = None
        self.overlay = self._draw_overlay

    @property
    def can_undo(self) -> bool:
        return bool(self._undos)

    def load(self, labels: Array) -> None:
        self.labels, self._undos = np.array(labels), []
        self.update()

    def fill(self, where: Array, label: int) -> None:
        self._remember()
        self.labels[where] = label
        self._changed()

    def undo(self) -> None:
        if self._undos:
            self.labels.ravel()[:] = np.frombuffer(zlib.decompress(self._undos.pop()), np.uint8)
            self._changed()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        left = event.button() == Qt.MouseButton.LeftButton
        self.marking = left and self.brush is None
        if left and self.brush is not None and self.picture:
            self._remember()
            self._stroke(event.position())
        else:
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._last:
            self._stroke(event.position())
        super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._last:
            self._last = None
            self._changed()
        super().mouseReleaseEvent(event)

    def _stroke(self, position: QPointF) -> None:
        (rows, columns), at = self.labels.shape, self._fractions(position)
        point = math.floor(at.x() * columns), math.floor(at.y() * rows)
        cv2.line(
            self.labels, self._last or point, point, self.brush, max(1, round(2 * self.radius * columns))
        )
        self._last = point
        self.update()

    def _remember(self) -> None:
        self._undos = [*self._undos[-_UNDOS:], zlib.compress(self.labels.data, 1)]

    def _changed(self) -> None:
        self.update()
        self.edited.emit()

    def _draw_overlay(self, painter: QPainter) -> None:
        """Only as many of the visible pixels as the screen has, so that it is as quick at any size."""
        (rows, columns), box = self.labels.shape, self.visible_box()
        left, top = int(box[0] * columns), int(box[1] * rows)
        step = max(1, int((box[2] - box[0]) * columns / self.width()))
        part = self.labels[
            top : math.ceil(box[3] * rows) : step, left : math.ceil(box[2] * columns) : step
        ].copy()
        image = QImage(part.data, part.shape[1], part.shape[0], part.shape[1], QImage.Format.Format_Indexed8)
        image.setColorTable(
            [ink(label, self.opacity).rgba() for label in range(int(part.max(initial=0)) + 1)]
        )
        right, bottom = left + step * part.shape[1], top + step * part.shape[0]
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
        painter.drawImage(self.placed((left / columns, top / rows, right / columns, bottom / rows)), image)
        if self.brush is not None and (pointer := self.viewport.pointer):
            radius = self.radius * self.placed().width()
            painter.setPen(Qt.GlobalColor.white)
            painter.drawEllipse(self.placed((pointer.x(), pointer.y(), 1, 1)).topLeft(), radius, radius)

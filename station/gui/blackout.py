"""Every screen goes black, so that none of them lights the tent."""

from PySide6.QtCore import QObject, QRectF, Qt, Signal
from PySide6.QtGui import QGuiApplication, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QScreen
from PySide6.QtWidgets import QWidget

from station.gui.theme import colour

_EMBER = "#401010"
"""Just legible in a dark room."""


class _Cover(QWidget):
    dismissed = Signal()

    def __init__(self, screen: QScreen) -> None:
        super().__init__(None, Qt.WindowType.FramelessWindowHint | Qt.WindowType.WindowStaysOnTopHint)
        self.text = ""
        self.setScreen(screen)
        self.setGeometry(screen.geometry())
        self.setCursor(Qt.CursorShape.BlankCursor)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.black)
            painter.setPen(colour(_EMBER))
            place = Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignHCenter
            painter.drawText(
                QRectF(self.rect()).adjusted(0, 0, 0, -24), place, f"{self.text}\nAny key shows the screen"
            )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not event.isAutoRepeat():
            self.dismissed.emit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.dismissed.emit()


class Blackout(QObject):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.covers: list[_Cover] = []

    def begin(self) -> None:
        if self.covers:
            return
        self.covers = [_Cover(screen) for screen in QGuiApplication.screens()]
        for cover in self.covers:
            cover.dismissed.connect(self.end, Qt.ConnectionType.QueuedConnection)
            cover.showFullScreen()
            cover.activateWindow()

    def end(self) -> None:
        covers, self.covers = self.covers, []
        for cover in covers:
            cover.hide()
            cover.deleteLater()

    def say(self, text: str) -> None:
        for cover in self.covers:
            cover.text = text
            cover.update()

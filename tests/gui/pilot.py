"""Works the application with the mouse and the keyboard, for the tests, the screenshots and the benchmark."""

import os
import time

from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QLabel, QLineEdit

from station.gui.dialogs import Dialog

PATIENCE_S = float(os.environ.get("PILOT_PATIENCE_S", 120))


class Pilot:
    def __init__(self, window, patience_s=PATIENCE_S):
        self.window, self.patience_s = window, patience_s

    @property
    def workspace(self):
        return self.window.view.workspace

    @property
    def page(self):
        return self.window.view.pages[self.window.view.current]

    @property
    def dialog(self):
        return next((each for each in reversed(self.window.findChildren(Dialog)) if each.isVisible()), None)

    def pause(self, seconds):
        loop = QEventLoop()
        QTimer.singleShot(round(1000 * seconds), loop.quit)
        loop.exec()

    def until(self, found, every_s=0.02):
        deadline = time.monotonic() + self.patience_s
        while not (result := found()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"Gave up waiting. The screen says: {self.text()}")
            self.pause(every_s)
        return result

    def settle(self):
        """Wait until no job is left, apart from live view."""
        self.until(lambda: all(lane.job is None or lane.job.gives_way for lane in self.window.lanes.all))

    def text(self):
        """What can be read on the top dialog, or else in the window."""
        top = self.dialog or self.window
        parts = (*top.findChildren(QLabel), *top.findChildren(QAbstractButton))
        return "\n".join(part.text() for part in parts if part.isVisible())

    def read(self, words):
        self.until(lambda: words in self.text())

    def find(self, name):
        buttons = (self.dialog or self.window).findChildren(QAbstractButton)
        usable = (each for each in buttons if each.isVisible() and each.isEnabled())
        return next((each for each in usable if name in (each.text(), each.accessibleName())), None)

    def click(self, target):
        """A button, or the one that comes to bear this text."""
        button = self.until(
            lambda: self.find(target) if isinstance(target, str) else target.isEnabled() and target
        )
        QTest.mouseClick(button, Qt.MouseButton.LeftButton, pos=QPoint(8, button.height() // 2))

    def type(self, text):
        """Into the dialog's field."""
        field = self.until(lambda: self.dialog and self.dialog.findChild(QLineEdit))
        field.clear()
        field.insert(str(text))

    def choose(self, choice, text):
        choice.setCurrentIndex(self.until(lambda: choice.findText(text) + 1) - 1)
        choice.activated.emit(choice.currentIndex())

    def drag(self, viewer, start, end):
        """Between two places given as fractions of the picture."""
        start, end = (viewer.placed((*place, *place)).topLeft().toPoint() for place in (start, end))
        QTest.mousePress(viewer, Qt.MouseButton.LeftButton, pos=start)
        QTest.mouseMove(viewer, end)
        QTest.mouseRelease(viewer, Qt.MouseButton.LeftButton, pos=end)

    def open(self, folder):
        self.window.open_dataset(folder)
        self.until(lambda: self.workspace.snapshot or self.workspace.unreadable)
        self.settle()

    def sweep(self, button):
        """Start it, confirm its prompt, and wait for its end."""
        self.click(button)
        self.click("Continue")
        self.until(lambda: self.workspace.sweeping is None)
        self.settle()

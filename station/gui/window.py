"""The one window: the start screen, or an open dataset."""

import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSettings, QSize, Qt
from PySide6.QtGui import QCloseEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QStackedWidget

from analysis.errors import AnalysisError
from station.api import Station
from station.gui import dialogs
from station.gui.dataset_view import DatasetView
from station.gui.desktop import APP_NAME
from station.gui.dialogs import Dialog
from station.gui.lanes import Lanes
from station.gui.pages.start import StartPage
from station.gui.work.link import failure_of
from station.gui.workspace import SWEEPING_KEY

_GEOMETRY_KEY = "layout/window"
_USUAL_SIZE = QSize(1500, 900)
_MOST_OF_THE_SCREEN = 0.94
"""Leaves room for the title bar, which would push the bottom bar off a small screen."""


class Window(QStackedWidget):
    def __init__(self, lanes: Lanes, memory: QSettings) -> None:
        super().__init__()
        self.lanes = lanes
        self.memory = memory
        self.view: DatasetView | None = None
        self.exit_code = 0
        self._once_idle: Callable[[], object] | None = None
        self._waiting: Dialog | None = None
        self.start = StartPage(lanes.reader, memory, self.open_dataset)
        self.addWidget(self.start)
        self.setWindowTitle(APP_NAME)
        self.resize(_USUAL_SIZE.boundedTo(self.screen().availableSize() * _MOST_OF_THE_SCREEN))
        if memory.contains(_GEOMETRY_KEY):
            self.restoreGeometry(memory.value(_GEOMETRY_KEY))
        QShortcut(QKeySequence("Ctrl+Q"), self, self.close)
        QShortcut(QKeySequence("F11"), self, self._toggle_full_screen)
        for lane in (lanes.rig, lanes.analysis):
            lane.changed.connect(self._go_on_if_idle, Qt.ConnectionType.QueuedConnection)

    def begin(self, folder: Path | None) -> None:
        """Without a folder, a dataset whose sweep was cut off by a crash opens by itself."""
        cut_off = self.memory.value(SWEEPING_KEY)
        self.memory.remove(SWEEPING_KEY)
        if folder or cut_off:
            self.open_dataset(folder or Path(cut_off))

    def open_dataset(self, folder: Path, page: str = "board") -> None:
        try:
            station = Station(folder)
        except (AnalysisError, OSError) as error:
            dialogs.report(self, failure_of(error))
            return
        self._drop_view()
        self.start.remember(station)
        self.view = DatasetView(station, self.lanes, self.memory, lambda: self._when_idle(self._drop_view))
        self.setCurrentIndex(self.addWidget(self.view))
        self.view.show_page(page)
        self.setWindowTitle(f"{station.folder.name}{' (simulated)' * station.dataset.simulated} — {APP_NAME}")

    def report_fault(self, error: BaseException) -> None:
        traceback.print_exception(error, file=sys.stderr)
        if not self.findChildren(Dialog):  # one that recurs with every repaint must not pile them up
            dialogs.report(self, failure_of(error))

    def stop_and_close(self, exit_code: int = 0) -> None:
        self.exit_code = exit_code
        self._stop_jobs(self.close)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._idle():
            event.ignore()
            self._when_idle(self.close)
            return
        self.memory.setValue(_GEOMETRY_KEY, self.saveGeometry())
        self._drop_view()
        event.accept()

    def _idle(self) -> bool:
        return self.lanes.rig.job is None and self.lanes.analysis.job is None

    def _when_idle(self, action: Callable[[], object]) -> None:
        lanes = (self.lanes.rig, self.lanes.analysis)
        running = [job.title for lane in lanes if (job := lane.job) and not (job.gives_way or job.stopping)]
        if not running or self._once_idle:
            self._stop_jobs(action)
            return
        text = f"Still running: {'; '.join(running)}. Every stored frame is kept, and a sweep can resume."
        dialog = Dialog(self, "Stop and close?", text)
        dialog.add_choice("Stop and close", lambda: self._stop_jobs(action), "danger")
        dialog.add_choice("Keep working", role="primary")
        dialog.open()

    def _stop_jobs(self, then: Callable[[], object]) -> None:
        self._once_idle = then
        self.lanes.rig.stop_all()
        self.lanes.analysis.stop_all()
        if not self._idle() and self._waiting is None:
            text = "The frame that is being exposed is stored first, and the devices are put to rest."
            self._waiting = Dialog(self, "Stopping…", text)
            self._waiting.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose, False)
            self._waiting.add_choice("Do not wait", self.lanes.rig.kill, "danger")
            self._waiting.open()
        self._go_on_if_idle()

    def _go_on_if_idle(self) -> None:
        if self._once_idle and self._idle():
            action, self._once_idle = self._once_idle, None
            for dialog in self.findChildren(Dialog):
                dialog.reject()
                dialog.deleteLater()
            self._waiting = None
            action()

    def _drop_view(self) -> None:
        view, self.view = self.view, None
        if view:
            for lane in self.lanes.all:
                lane.forget()
            view.attendant.blackout.end()
            self.removeWidget(view)
            view.deleteLater()
            self.setWindowTitle(APP_NAME)

    def _toggle_full_screen(self) -> None:
        self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)

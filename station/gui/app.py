"""Starting the application."""

import gc
import os
import signal
import sys
from pathlib import Path

from PySide6.QtCore import QMessageLogContext, QSettings, QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtWidgets import QApplication

from station.gui.desktop import APP_ID, APP_NAME
from station.gui.lanes import Lanes
from station.gui.system import NO_SCREEN
from station.gui.theme import apply_theme

_SIGNAL_POLL_MS = 250


def _leave_if_fatal(kind: QtMsgType, context: QMessageLogContext, text: str) -> None:
    """Qt aborts as soon as this returns, after blaming a library that is installed."""
    if kind == QtMsgType.QtFatalMsg:
        print(f"Error: {NO_SCREEN}", file=sys.stderr, flush=True)
        os._exit(2)


def application() -> QApplication:
    qInstallMessageHandler(_leave_if_fatal)
    app = QApplication([APP_ID])
    qInstallMessageHandler(None)
    app.setApplicationName(APP_NAME)
    app.setDesktopFileName(APP_ID)
    apply_theme(app)
    return app


def run(folder: Path | None) -> int:
    app, lanes = application(), Lanes()
    lanes.reader.start()  # it loads while the screens do
    from station.gui.window import Window

    try:
        window = Window(lanes, QSettings(APP_ID, "gui"))
        sys.excepthook = lambda kind, error, trace: window.report_fault(error)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, frame: window.stop_and_close(128 + number))
        heartbeat = QTimer(interval=_SIGNAL_POLL_MS)
        heartbeat.timeout.connect(lambda: None)  # Python handles a signal only while it runs
        heartbeat.start()
        window.show()
        window.begin(folder)
        gc.freeze()  # a full collection of all that was imported would stall the event loop
        app.exec()
        return window.exit_code
    finally:
        lanes.shut_down()

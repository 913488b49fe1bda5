"""A live session as a screen uses it: frames arrive for as long as it is open."""

import time
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from station.gui import dialogs
from station.gui.remote import Pending, Remote
from station.gui.work.link import link
from station.gui.work.messages import Failure
from station.gui.workspace import Workspace
from station.live import Controls, LiveFrame, LiveView, Look

_FRAME_S = 1 / 30


class LiveFeed(QObject):
    framed = Signal(object)
    changed = Signal()

    def __init__(self, workspace: Workspace, look: Callable[[], Look]) -> None:
        super().__init__(workspace)
        self.session: Remote[LiveView] | None = None
        self.controls: Controls | None = None
        """None until the devices are open."""
        self.problem: Failure | None = None
        """Why no frames come. A session may be open all the same, and take test shots."""
        self.frozen = False
        self._workspace, self._look = workspace, look
        self._asked_s: float | None = None
        self._timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._ask_for_frame)

    def start(self, begin: Callable[[Remote[LiveView]], Pending[Controls]]) -> None:
        self.stop()

        def closed(failure: Failure) -> None:
            if self.session is session:
                self.stop(failure)

        opener = partial(self._workspace.station.live, link)
        report = partial(dialogs.report, self._workspace.owner)
        self.session = session = Remote(
            self._workspace.lanes.rig, "Live view", opener, on_failure=report, on_closed=closed
        )
        begin(session).then(self.take_controls, self.stop)
        self.changed.emit()

    def stop(self, failure: Failure | None = None) -> None:
        session, self.session, self.controls = self.session, None, None
        self.problem = failure if failure and failure.kind != "stopped" else None
        self.frozen, self._asked_s = False, None
        if session:
            session.close()
        self.changed.emit()

    def take_controls(self, controls: Controls) -> None:
        self.controls = controls
        self._workspace.devices.in_use(controls.condition, controls.camera)
        self.changed.emit()
        self._ask_for_frame()

    def freeze(self) -> None:
        self.frozen = True
        self.changed.emit()

    def flow(self) -> None:
        """Show frames again, after a freeze or a problem."""
        self.frozen, self.problem = False, None
        if self.controls:
            self.take_controls(self.controls)

    def _ask_for_frame(self) -> None:
        if self.session and self.controls and not (self.frozen or self.problem or self._asked_s):
            self._asked_s = time.monotonic()
            self.session.call(LiveView.frame, self._look()).then(self._take_frame, self._no_frame)

    def _take_frame(self, frame: LiveFrame) -> None:
        waited_s, self._asked_s = time.monotonic() - (self._asked_s or 0), None
        self._timer.start(int(1000 * max(_FRAME_S - waited_s, 0)))
        self._workspace.devices.depth_in_use(frame.valid_share is not None)
        if not self.frozen:
            self.framed.emit(frame)

    def _no_frame(self, failure: Failure) -> None:
        self._asked_s, self.problem = None, failure
        self.changed.emit()

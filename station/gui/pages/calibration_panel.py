"""What the four calibrations share: running one, its prompts, and its stored result."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QFormLayout, QLayout, QPlainTextEdit, QWidget

from station.gui import dialogs
from station.gui.lanes import Job
from station.gui.theme import Tone
from station.gui.widgets.basics import STRETCH, button, check_box, column, frame, label, row, scrolling
from station.gui.widgets.panels import SIDE_WIDTH, Banner
from station.gui.words import plain
from station.gui.work import calibrating
from station.gui.work.calibrating import Described, Kind
from station.gui.work.messages import Failure, Progressed, Prompt
from station.gui.workspace import Workspace
from station.operator import Activity, Notice


class CalibrationPanel(QWidget):
    def __init__(
        self, workspace: Workspace, kind: Kind, purpose: str, figure: QLayout, options: Mapping[str, QWidget]
    ) -> None:
        super().__init__()
        self.workspace, self.kind = workspace, kind
        self.job: Job | None = None
        self.stored: Described | None = None
        self.state = Banner("dim", "Not calibrated")
        self.start = button(
            "Start", lambda: self._start([]), "primary", "Use the devices; it says what to do at each step"
        )
        self.from_files = button("From files…", self._offer_files, tip="Use pictures that were taken earlier")
        self.go_on = button("Continue", self._confirm, "primary", "When you have done what it says", "Space")
        self.enough = button("", self._have_enough, "next")
        self.stop = button("Stop", self._stop, "danger", "The earlier calibration stays")
        self.details = QPlainTextEdit(readOnly=True, lineWrapMode=QPlainTextEdit.LineWrapMode.NoWrap)
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setPixelSize(12)
        self.details.setFont(font)
        self.details.setFixedHeight(156)
        self._numbers = check_box(
            "Show every number", lambda: self.details.setVisible(self._numbers.isChecked())
        )
        self.apply = button("", self.apply_result, "next")
        form = QFormLayout(verticalSpacing=6)
        form.setContentsMargins(0, 0, 0, 0)
        for name, option in options.items():
            form.addRow(label(name, "dim"), option)
        self._options, self._notice = frame(form), Banner()
        words = scrolling(
            column(
                self.state,
                self._notice,
                label(purpose, "dim", wrap=True),
                self._options,
                self._numbers,
                STRETCH,
                spacing=12,
            )
        )
        buttons = column(
            self.apply, self.enough, self.go_on, self.stop, row(self.from_files, self.start, grow=self.start)
        )
        side = frame(column(words, buttons, margins=14), "card")
        side.setFixedWidth(SIDE_WIDTH)
        main = column(figure, self.details, spacing=10, grow=figure)
        self.setLayout(row(main, side, spacing=12, margins=(0, 12), grow=main))
        self._show_buttons()

    def call(self, files: list[Path]) -> Callable[[], None]:
        """The calibration as the options stand."""
        raise NotImplementedError

    def show_result(self, result: Any) -> tuple[Tone, str, str]:
        """Draw it, and sum it up."""
        raise NotImplementedError

    def apply_result(self) -> None:
        """Put what it advises into the settings, for a panel that shows `apply`."""

    def hear(self, event: object) -> None:
        match event:
            case Prompt(instruction):
                self.state.say("accent", "At the rig", instruction)
                self.go_on.setEnabled(True)
                self.go_on.show()
                self.workspace.exposing.emit(True)
                self.workspace.go("calibrate")
            case Activity(text) | Progressed(text):
                self.state.say("dim", "Working", text)
            case Notice(text):
                self._notice.say("warn", "Notice", text)

    def load(self) -> None:
        call = partial(calibrating.stored, self.workspace.station, self.kind)
        self.workspace.read(call, self._take_stored, key=("calibration", self.kind))

    def _take_stored(self, stored: Described | None) -> None:
        if self.job:
            return
        self.stored = stored
        self.details.setVisible(stored is not None and self._numbers.isChecked())
        if stored is None:
            self.state.say("dim", "Not calibrated")
            return
        self.details.setPlainText("\n".join(map(plain, stored.lines)))
        tone, title, text = self.show_result(stored.result)
        snapshot = self.workspace.snapshot
        if stored.unused:
            tone, title, text = "warn", "Stored, but not used", f"The scenes cannot use it: {stored.unused}."
        elif self.kind == "cameras" and snapshot and snapshot.setup.id != stored.setup:
            tone, title, text = (
                "warn",
                "Needs a re-check",
                f"It was measured in {stored.setup}, and the rig has changed since.",
            )
        self.state.say(tone, title, f"{text}\nMeasured on {stored.result.created_utc[:10]}.")

    def _offer_files(self) -> None:
        text = "Choose the folder that holds the pictures. The result is stored with the present setup."
        dialogs.folder_dialog(
            self, "Calibrate from files", text, None, "Calibrate", lambda path: self._start([path])
        ).open()

    def _start(self, files: list[Path]) -> None:
        def ended(failure: Failure | None) -> None:
            self.job = None
            self._show_buttons()
            self.load()
            if failure:
                dialogs.report(self, failure)

        self.state.say("dim", "Waiting for the rig…")
        self._notice.hide()
        job = Job(self.call(files), f"Calibrating: {self.kind}", ended, ended, self.hear, shows_prompts=True)
        self.job = self.workspace.lanes.rig.submit(job)
        self._show_buttons()

    def _show_buttons(self) -> None:
        for part in (self.start, self.from_files):
            part.setVisible(self.job is None)
        self._options.setEnabled(self.job is None)
        self.stop.setVisible(self.job is not None)
        for later in (self.go_on, self.enough, self.details, self.apply):
            later.hide()

    def _confirm(self) -> None:
        self.go_on.setEnabled(False)
        self._notice.hide()
        self.state.say("dim", "Working")
        self.workspace.resumed.emit()
        self.workspace.lanes.rig.tell("confirmed")

    def _have_enough(self) -> None:
        self.enough.setEnabled(False)
        self.workspace.lanes.rig.tell("enough")

    def _stop(self) -> None:
        if self.job:
            self.workspace.lanes.rig.stop(self.job)

"""Puts the rig's prompts to the operator, and keeps the screen dark between them, and sounds when it comes back."""

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QApplication

from station.gui import words
from station.gui.blackout import Blackout
from station.gui.dialogs import Dialog
from station.gui.work.messages import Ended, Paused, Progressed, Prompt
from station.gui.workspace import Workspace
from station.operator import Activity, Stored


class Attendant(QObject):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.blackout = Blackout(self)
        self._workspace = workspace
        self._lane = workspace.lanes.rig
        self._prompt: Dialog | None = None
        self._exposing = False
        simulated = workspace.station.dataset.simulated
        self._key = f"blackout/{'simulated' if simulated else 'real'}"
        self.darkens = bool(workspace.memory.value(self._key, not simulated, type=bool))
        self._lane.heard.connect(self._hear)
        workspace.exposing.connect(self._set_exposing)
        workspace.resumed.connect(self._darken)

    def set_darkens(self, darkens: bool) -> None:
        self.darkens = darkens
        self._workspace.memory.setValue(self._key, darkens)

    def _set_exposing(self, exposing: bool) -> None:
        if self._exposing and not exposing:
            self.blackout.end()
        self._exposing = exposing

    def _darken(self) -> None:
        if self.darkens and self._exposing:
            self.blackout.begin()

    def _hear(self, event: object) -> None:
        self._workspace.devices.hear(event)
        if isinstance(event, Prompt | Ended) and self.blackout.covers:
            QApplication.beep()
        match event:
            case Prompt():
                self.blackout.end()
                if not (self._lane.job and self._lane.job.shows_prompts):
                    self._ask(event)
            case Paused():
                self.blackout.end()
            case Activity(text) | Progressed(text):
                self.blackout.say(text)
            case Stored(_, done, total, seconds_left):
                self.blackout.say(f"{done} of {total} frames, {words.duration(seconds_left)} left")
            case Ended():
                self._set_exposing(False)
                prompt, self._prompt = self._prompt, None
                if prompt:
                    prompt.reject()

    def _ask(self, prompt: Prompt) -> None:
        owner = self._workspace.owner
        if prompt.forecloses:
            dialog = Dialog(owner, "Other work depends on this focus", prompt.instruction, "bad")
            dialog.add_choice("Continue", role="grave")
            dialog.add_cancel("Leave the focus alone", "primary")
        else:
            dialog = Dialog(owner, "At the rig", prompt.instruction)
            if self._workspace.station.dataset.simulated:
                dialog.add_text("On the simulated rig, continuing does this for you.", "hint")
            dialog.add_cancel()
            dialog.add_choice("Continue", role="primary")
        self._prompt = dialog
        dialog.finished.connect(self._answer)
        dialog.open()

    def _answer(self, confirmed: int) -> None:
        if self._prompt is None:
            return
        self._prompt = None
        if confirmed:
            self._darken()
        self._lane.tell("confirmed" if confirmed else "declined")

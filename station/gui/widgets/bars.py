"""What is always in view: the devices along the top, and running jobs along the bottom."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QLabel, QPushButton, QWidget

from station.gui.device_states import DeviceStates
from station.gui.lanes import Job, Lane
from station.gui.theme import Tone
from station.gui.widgets.basics import (
    Elided,
    button,
    column,
    label,
    progress_bar,
    refill,
    row,
    set_tip,
    set_tone,
    styled,
)
from station.gui.work.messages import Paused, Progressed, Prompt
from station.gui.workspace import Workspace
from station.operator import Activity, Stored


class DeviceStrip(QWidget):
    def __init__(self, devices: DeviceStates, on_click: Callable[[], object]) -> None:
        super().__init__()
        self._devices = devices
        self._on_click, self._row = on_click, row(spacing=2)
        self._chips: dict[str, tuple[QPushButton, QLabel, Elided]] = {}
        self.setLayout(self._row)
        devices.changed.connect(self._update)

    def reading(self, title: str) -> str:
        return self._chips[title][2].text()

    def _chip(self, title: str) -> tuple[QPushButton, QLabel, Elided]:
        chip, light, reading = button("", self._on_click, "quiet"), label("●"), Elided()
        words = column(Elided(title, "hint"), reading, spacing=0)
        chip.setLayout(row(light, words, margins=(8, 3), grow=words))
        chip.setFixedSize(138 if title in ("Camera", "Wheels") else 124, 40)
        chip.setAccessibleName(f"State of the {title.lower()}")
        return chip, light, reading

    def _update(self) -> None:
        if list(self._chips) != list(self._devices.groups):
            self._chips = {title: self._chip(title) for title in self._devices.groups}
            refill(self._row, (chip for chip, _, _ in self._chips.values()))
        for title, (chip, light, reading) in self._chips.items():
            state = self._devices.summary(title)
            reading.setText(state.text)
            set_tone(light, state.tone)
            set_tip(chip, state.details)


class JobMeter(QWidget):
    def __init__(self, lane: Lane) -> None:
        super().__init__()
        self._lane = lane
        self._job: Job | None = None
        self.text, self.bar = Elided(), progress_bar()
        self.text.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.bar.setFixedWidth(140)
        self.cancel = button(
            "Cancel",
            lambda: lane.stop(lane.job) if lane.job else None,
            "quiet",
            "Stop it. Nothing stored is lost.",
        )
        self.setLayout(row(self.text, self.bar, self.cancel, spacing=10, grow=self.text))
        lane.changed.connect(self._update)
        lane.heard.connect(self._hear)
        self._update()

    def _update(self) -> None:
        job = self._lane.job
        self.setVisible(job is not None and not job.gives_way)
        if job is not self._job:
            self._job = job
            self.bar.setRange(0, 0)
        if job:
            self.cancel.setEnabled(not job.stopping)
            self._say("Stopping…" if job.stopping else job.title)

    def _hear(self, event: object) -> None:
        if self._job is None or self._job.stopping:
            return
        match event:
            case Prompt():
                self._say(self._job.title)
                self.bar.setRange(0, 1)  # at rest, since the animation would take time from the sweep
                self.bar.setValue(0)
            case Progressed(text, done, total):
                self._say(text, done, total)
            case Stored(_, done, total):
                self._say(self._job.title, done, total)
            case Paused():
                self._say(f"{self._job.title}: paused")
            case Activity(text):
                self._say(text)

    def _say(self, text: str, done: int = 0, total: int = 0) -> None:
        waiting = "".join(f"; then: {job.title}" for job in self._lane.waiting)
        self.text.setText(f"{text}{f', {done} of {total}' * (total > 1)}{waiting}")
        if total:
            self.bar.setRange(0, total if total > 1 else 0)
            self.bar.setValue(done)


class StatusBar(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.message = Elided(role="dim")
        self.rig, self.analysis = JobMeter(workspace.lanes.rig), JobMeter(workspace.lanes.analysis)
        layout = row(margins=(14, 0))
        for part in (self.message, self.analysis, self.rig):
            layout.addWidget(part, 1)
        styled(self, "footer").setLayout(layout)
        self.setFixedHeight(32)
        workspace.announced.connect(self._announce)

    def _announce(self, text: str, tone: Tone) -> None:
        self.message.setText(text)
        set_tip(self.message, text)
        set_tone(self.message, tone)

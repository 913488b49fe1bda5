"""An open dataset, as all its screens share it."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QObject, QSettings, Signal
from PySide6.QtWidgets import QWidget

from analysis.dataset.records import Pass
from station.api import Changes, Checked, SceneStatus, Settings, Station
from station.gui import dialogs
from station.gui.device_states import DeviceStates
from station.gui.lanes import Job, Lane, Lanes, ignore
from station.gui.theme import Tone
from station.gui.work import reading
from station.gui.work.messages import Failure
from station.gui.work.reading import Snapshot
from station.operator import Notice

Result = TypeVar("Result")
SWEEPING_KEY = "sweeping"
"""Remembers the dataset while a sweep runs, and so outlives only a crash."""


class Workspace(QObject):
    changed = Signal()
    """There is a new snapshot, or another scene is chosen."""
    page_wanted = Signal(str)
    sweep_wanted = Signal(str, bool)
    """The pass, and whether to start it at once."""
    announced = Signal(str, str)
    exposing = Signal(bool)
    """Whether the rig's job takes photographs that the screen's light could spoil."""
    resumed = Signal()

    def __init__(self, station: Station, lanes: Lanes, memory: QSettings, owner: QWidget) -> None:
        super().__init__(owner)
        self.station = station
        self.lanes = lanes
        self.memory = memory
        self.owner = owner
        self.devices = DeviceStates(self)
        self.snapshot: Snapshot | None = None
        self.unreadable: Failure | None = None
        self.scene: str | None = None
        self.sweeping: str | None = None
        """The scene that is being swept."""
        self.checked: dict[str, Checked] = {}
        """Each scene's last full check."""

    @property
    def scenes(self) -> dict[str, SceneStatus]:
        return self.snapshot.scenes if self.snapshot else {}

    @property
    def status(self) -> SceneStatus | None:
        return self.scenes.get(self.scene or "")

    def cleared_to_paint(self, name: str) -> bool:
        """Only a check says so, since the status does not read the frames and their backup again."""
        return name in self.checked and self.checked[name].safe_to_paint and self.scenes[name].safe_to_paint

    def refused_paint(self, name: str) -> bool:
        """Whether a check has found what the status cannot see."""
        return (
            name in self.checked and not self.checked[name].safe_to_paint and self.scenes[name].safe_to_paint
        )

    def withdraw_clearances(self) -> None:
        """A clearance is news of one moment, so it goes once the operator moves on. A refusal stays."""
        before = self.checked
        self.checked = {name: checked for name, checked in before.items() if not checked.safe_to_paint}
        if len(self.checked) < len(before):
            self.announce("")
            self.changed.emit()

    def choose_scene(self, name: str | None) -> None:
        if name != self.scene:
            self.scene = name
            self.changed.emit()

    def go(self, page: str, scene: str | None = None) -> None:
        self.choose_scene(scene or self.scene)
        self.page_wanted.emit(page)

    def go_sweep(self, scene: str, pass_: Pass, *, start: bool = False) -> None:
        self.choose_scene(scene)
        self.sweep_wanted.emit(pass_, start)
        self.page_wanted.emit("sweep")

    def announce(self, text: str, tone: Tone = "good") -> None:
        self.announced.emit(text, tone)

    def refresh(self) -> None:
        self.read(
            partial(reading.snapshot, self.station), self._take, key="snapshot", on_failure=self._cannot_read
        )

    def read(
        self,
        call: Callable[[], Result],
        on_done: Callable[[Result], object],
        *,
        key: object = None,
        on_failure: Callable[[Failure], object] | None = None,
        urgent: bool = True,
    ) -> None:
        self.lanes.reader.submit(Job(call, on_done=on_done, on_failure=on_failure, key=key), first=urgent)

    def run(
        self,
        lane: Lane,
        title: str,
        call: Callable[..., Result],
        on_done: Callable[[Result], object] = ignore,
        *,
        overridable: bool = False,
    ) -> Job:
        """A long job, after which the dataset is read again. If `overridable`, `call` takes `override=`."""

        notices: list[str] = []

        def done(result: Result) -> None:
            self.refresh()
            on_done(result)
            if notices:
                dialogs.tell(self.owner, title, "\n".join(notices))

        def hear(event: object) -> None:
            if isinstance(event, Notice):
                notices.append(event.text)

        def again(reason: str) -> None:
            self.run(lane, title, partial(call, override=reason), on_done)

        def failed(failure: Failure) -> None:
            self.refresh()
            if failure.kind == "stopped":
                self.announce(f"Cancelled: {title[0].lower()}{title[1:]}.", "dim")
            dialogs.report(self.owner, failure, override=again if overridable else None)

        self.withdraw_clearances()
        return lane.submit(Job(call, title, done, failed, hear))

    def change_settings(self, changes: Changes, on_done: Callable[[], object] = ignore) -> None:
        def done(settings: Settings) -> None:
            self.devices.configure(settings)  # now, or the next snapshot would wipe what `on_done` finds out
            self.checked.clear()
            self.refresh()
            on_done()

        self.read(partial(self.station.change_settings, changes), done, urgent=False)

    def _take(self, snapshot: Snapshot) -> None:
        self.snapshot, self.unreadable = snapshot, None
        if self.scene not in snapshot.scenes:
            in_work = (name for name, status in snapshot.scenes.items() if not status.abandoned)
            self.scene = next(in_work, None)
        self.devices.configure(snapshot.settings)
        self.changed.emit()

    def _cannot_read(self, failure: Failure) -> None:
        self.unreadable = failure
        self.withdraw_clearances()
        self.changed.emit()

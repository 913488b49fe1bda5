"""A running sweep: its progress, the filling grid, pause and stop."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from analysis.dataset.records import Pass, Step
from station.api import PassResult, Ran
from station.gui import actions, dialogs, words
from station.gui.lanes import Job
from station.gui.pages.sweep_options import SweepChoices
from station.gui.widgets.basics import STRETCH, Elided, button, column, label, progress_bar, row, set_tone
from station.gui.widgets.lighting import LightingGrid
from station.gui.widgets.viewer import as_image
from station.gui.work.link import link
from station.gui.work.messages import Failure, Paused, Progressed, Prompt
from station.gui.workspace import SWEEPING_KEY, Result, Workspace
from station.operator import Activity, Notice, Planned, Stored


def show_plan(grid: LightingGrid, steps: Sequence[Step], missing: Sequence[Step]) -> None:
    left = Counter(step.condition for step in missing)
    for condition, planned in Counter(step.condition for step in steps if step.state).items():
        cell = grid.cells[condition]
        cell.planned, cell.stored, cell.flag = planned, planned - left[condition], None
        if not cell.stored:
            cell.image = None
        cell.update()


class SweepRun(QWidget):
    changed = Signal()
    noticed = Signal(str)

    def __init__(self, workspace: Workspace, grid: LightingGrid) -> None:
        super().__init__()
        self.job: Job | None = None
        self._workspace, self._grid, self._lane = workspace, grid, workspace.lanes.rig
        self._pausing = False
        self.activity, self.count, self.left = Elided(role="strong"), label(role="dim"), label(role="dim")
        self.bar = progress_bar()
        self.pause = button("Pause", self._toggle_pause, tip="Wait after this frame", keys="Space")
        self.stop = button(
            "Stop", self._stop, "danger", "Every stored frame is kept, and the sweep can resume"
        )
        self.setLayout(
            column(self.activity, self.bar, row(self.count, STRETCH, self.left), row(self.pause, self.stop))
        )

    def start(self, scene: str, pass_: Pass, options: SweepChoices, override: str | None = None) -> None:
        workspace = self._workspace

        def done(result: PassResult) -> None:
            actions.announce_pass(workspace, scene, pass_, f"The {pass_} pass of {scene} is stored", result)
            self._finish()

        call = partial(workspace.station.sweep, scene, pass_, **options, override=override, operator=link)
        self._begin(
            scene,
            f"Sweeping the {pass_} pass of {scene}",
            call,
            done,
            partial(self.start, scene, pass_, options),
        )

    def run_the_rest(self, scene: str) -> None:
        workspace = self._workspace

        def done(ran: Ran) -> None:
            if ran.checked:
                workspace.checked[scene] = ran.checked
            said = f"{scene}: {'the checks failed. ' * ran.failed}Next: {ran.next_step.text}."
            workspace.announce(said, "bad" if ran.failed else "good")
            self._finish()

        self._begin(
            scene, f"Running the rest of {scene}", partial(workspace.station.run, scene, operator=link), done
        )

    def _begin(
        self,
        scene: str,
        title: str,
        call: Callable[[], Result],
        done: Callable[[Result], object],
        again: Callable[..., object] | None = None,
    ) -> None:
        """`again` repeats it, and takes the reason for an override."""
        workspace = self._workspace

        def failed(failure: Failure) -> None:
            self._finish()
            workspace.announce("The sweep has stopped. Every stored frame is kept.", "warn")
            reseat = ("Reposition", lambda: workspace.go("reposition", scene))
            way_out = (
                reseat
                if failure.kind == "misplaced"
                else ("Try again", again)
                if failure.device and again
                else None
            )
            dialogs.report(self, failure, override=again, way_out=way_out)

        workspace.checked.pop(scene, None)
        workspace.sweeping, self._pausing = scene, False
        workspace.memory.setValue(SWEEPING_KEY, str(workspace.station.folder))
        workspace.memory.sync()
        workspace.announce("", "dim")
        self._show("Connecting…", 0, 0)
        self.pause.setText("Pause")
        self.pause.setEnabled(False)
        self.stop.setEnabled(True)
        self.job = self._lane.submit(Job(call, title, done, failed, self._hear))
        self.changed.emit()

    def _finish(self) -> None:
        self.job = self._workspace.sweeping = None
        self._workspace.memory.remove(SWEEPING_KEY)
        self._mark_active(None)
        self._workspace.refresh()
        self.changed.emit()

    def _hear(self, event: object) -> None:
        self.pause.setEnabled(self.stop.isEnabled())
        match event:
            case Prompt():
                self.activity.setText("Waiting for you")
                self._workspace.exposing.emit(True)
            case Paused():
                self.activity.setText("Paused")
                set_tone(self.bar, "warn")
            case Activity(text):
                self.activity.setText(text)
            case Notice(text):
                self.noticed.emit(text)
            case Progressed(text, done, total):
                self._mark_active(None)
                self._show(text, done, total if total > 1 else 0)
            case Planned(steps, missing, seconds_left):
                show_plan(self._grid, steps, missing)
                self._show("Shooting", len(steps) - len(missing), len(steps), seconds_left)
            case Stored():
                self._take(event)

    def _take(self, stored: Stored) -> None:
        step = stored.step
        if step.state:
            cell = self._grid.cells[step.condition]
            cell.stored += 1
            if stored.thumbnail is not None:
                cell.image = as_image(stored.thumbnail)
            self._mark_active(step.condition)
        where = "" if step.slice is None else f", slice {step.slice + 1}"
        text = self.activity.text() if self._pausing else f"Shooting {step.condition}{where}"
        self._show(text, stored.done, stored.total, stored.seconds_left)

    def _show(self, activity: str, done: int, total: int, seconds_left: float | None = None) -> None:
        self.activity.setText(activity)
        self.bar.setRange(0, max(total, 1))  # a range of 0 would animate, at the cost of the sweep
        self.bar.setValue(done)
        set_tone(self.bar, "warn" if self._pausing else None)
        self.count.setText(f"{done} of {total}" if total else "")
        self.left.setText("" if seconds_left is None else f"{words.duration(seconds_left)} left")

    def _mark_active(self, condition: str | None) -> None:
        for cell in self._grid.cells.values():
            if cell.active or cell.condition == condition:
                cell.active = cell.condition == condition
                cell.update()
        if condition:
            self._grid.ensureWidgetVisible(self._grid.cells[condition], 0, 0)

    def _toggle_pause(self) -> None:
        self._pausing = not self._pausing
        self.pause.setText("Resume" if self._pausing else "Pause")
        self.activity.setText("Pausing after this frame…" if self._pausing else "Resuming…")
        if not self._pausing:
            self._workspace.resumed.emit()
        self._lane.tell("pause" if self._pausing else "resume")

    def _stop(self) -> None:
        self.activity.setText("Stopping after this frame…")
        for each in (self.pause, self.stop):
            each.setEnabled(False)
        if self.job:
            self._lane.stop(self.job)

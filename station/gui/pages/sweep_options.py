"""The choices for a sweep, and what it would cost."""

from collections.abc import Callable
from functools import partial
from typing import TypedDict

from PySide6.QtWidgets import QFormLayout, QWidget

from analysis.dataset.records import Pass
from analysis.remedies import joined
from station.api import MAX_FRAMES, MAX_SLICES, Estimate, Settings
from station.gui import words
from station.gui.widgets.basics import check_box, column, label, row, section, spin_box
from station.gui.widgets.panels import Banner, Figure
from station.gui.work.messages import Failure
from station.gui.workspace import Workspace


class SweepChoices(TypedDict, total=False):
    """Arguments of `Station.sweep`; none, to resume."""

    conditions: tuple[str, ...]
    frames: int | None
    slices: int | None
    retake: bool


class SweepOptions(QWidget):
    def __init__(
        self, workspace: Workspace, on_change: Callable[[], object], on_retake: Callable[[], object]
    ) -> None:
        super().__init__()
        self._workspace = workspace
        self._asked: object = None
        self.frames = spin_box(0, MAX_FRAMES, 0, "Frames that are averaged into each shot")
        self.slices = spin_box(1, MAX_SLICES, 1, "Focus positions in the bracket")
        self.retake = check_box(
            "Retake", lambda: None, "Make a new take of the chosen conditions. The earlier one is kept."
        )
        self.retake.clicked.connect(lambda: on_retake())
        self.count, self.time = Figure("Frames", "Darks included"), Figure("Time", "On a real rig")
        self.disk, self.hint, self.obstacle = Figure("Disk"), label(role="hint", wrap=True), Banner()
        self._form = QFormLayout()
        for text, box in (("Frames per shot", self.frames), ("Slices", self.slices)):
            self._form.addRow(label(text, "dim"), box)
            box.valueChanged.connect(lambda: on_change())
        self.setLayout(
            column(
                section("This sweep"),
                self._form,
                self.retake,
                2,
                row(self.count, self.time, self.disk),
                self.hint,
                self.obstacle,
            )
        )

    def present(self, settings: Settings, pass_: Pass, *, resuming: bool) -> None:
        usual = settings.focus.frames if pass_ == "focus" else settings.capture.frames
        self.frames.setSpecialValueText("As begun" if resuming else f"As set ({usual})")
        self.slices.setSpecialValueText("As begun" if resuming else f"As set ({settings.focus.slices})")
        self._form.setRowVisible(self.slices, pass_ == "focus")
        for box in (self.frames, self.slices):
            box.setEnabled(not resuming)
            if resuming:
                box.setValue(box.minimum())

    def options(self, pass_: Pass, conditions: tuple[str, ...]) -> SweepChoices:
        slices = self.slices.value() if pass_ == "focus" and self.slices.value() > 1 else None
        frames = self.frames.value() or None
        return SweepChoices(
            conditions=conditions, frames=frames, slices=slices, retake=self.retake.isChecked()
        )

    def estimate(self, scene: str, pass_: Pass, options: SweepChoices, refusals: list[str]) -> None:
        asked = self._asked = (scene, pass_, options)

        def done(cost: Estimate | None) -> None:
            if asked is self._asked:
                self.show_cost(cost, "Everything chosen is shot already.", refusals)

        def failed(failure: Failure) -> None:
            if asked is self._asked:
                self.show_cost(None, "", [str(failure)])

        call = partial(self._workspace.station.dry_run, scene, pass_, **options, override="an estimate")
        self._workspace.read(call, done, key="estimate", on_failure=failed)

    def show_cost(self, cost: Estimate | None, otherwise: str, obstacles: list[str]) -> None:
        self._asked = None
        self.count.set(str(cost.frames) if cost else None)
        self.time.set(words.duration(cost.seconds) if cost else None)
        self.disk.set(words.size(cost.disk_bytes) if cost else None)
        guess = "" if cost and cost.metered else " Exposure times are guessed until they are metered."
        self.hint.setText(f"About {cost.shutter_releases} shutter releases.{guess}" if cost else otherwise)
        self.obstacle.say("warn", "Before you sweep", joined(" ", obstacles))
        self.obstacle.setVisible(bool(obstacles))

"""Choosing conditions, watching them come in, and reading the verdict."""

from collections.abc import Callable
from functools import partial
from typing import cast

from PySide6.QtGui import QImage

from analysis.dataset.records import Pass
from analysis.dataset.take import Frame
from station.api import PassOverview, SceneStatus
from station.gui import steps
from station.gui.actions import PASS_NAMES
from station.gui.lanes import ignore
from station.gui.pages.page import Page, SceneChoice
from station.gui.pages.sweep_findings import TONES, Findings, verdict_words
from station.gui.pages.sweep_options import SweepChoices, SweepOptions
from station.gui.pages.sweep_run import SweepRun, show_plan
from station.gui.pages.sweep_takes import offer_takes
from station.gui.painting import once_painted
from station.gui.widgets.basics import STRETCH, Segments, button, column, label, row, set_role
from station.gui.widgets.lighting import LightingGrid
from station.gui.widgets.panels import Banner, with_side
from station.gui.work.reading import Snapshot
from station.gui.workspace import Workspace


class SweepPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.view: PassOverview | None = None
        self._viewed: tuple[str, Pass] | None = None
        self._once_viewed: Callable[[], object] | None = None
        self._to_retake: tuple[str, ...] | None = None
        self.scene, self.grid = SceneChoice(workspace), LightingGrid()
        self.pass_ = Segments(PASS_NAMES, self._present_if_current, "The pass")
        self.options = SweepOptions(workspace, self._estimate, self._retake_toggled)
        self.run, self.findings = SweepRun(workspace, self.grid), Findings(workspace, self._offer_retake)
        self.start = button(
            "Start the sweep", self._start, "primary", "It first says what to do at the rig", "Ctrl+Return"
        )
        self.rest = button(
            "Run the rest",
            self._run_the_rest,
            "next",
            "The next steps that need no hand: warm-up, sweep, retakes, backup, check and truth",
        )
        self.next_step = button("", lambda: steps.take_next_step(workspace, workspace.scene or ""), "next")
        self.verdict = Banner("dim", "", "", self.next_step)
        self._all = button(
            "All or none", lambda: self.grid.toggle(self.grid.cells), tip="Choose every condition, or none"
        )
        self._takes = button("Takes…", self._offer_takes, tip="Choose which takes of this pass count")
        self.pass_.setFixedWidth(320)
        top = row(label("Sweep", "title"), 12, self.scene, 4, self.pass_, STRETCH, self._takes, self._all)
        main = column(top, self.grid, margins=(18, 12), grow=self.grid)
        side = column(self.verdict, self.options, self.findings, STRETCH, spacing=16, margins=14)
        foot = column(self.start, self.rest, self.run, margins=14)
        self.setLayout(column(with_side("sweep", workspace.memory, main, side, foot)))
        self.run.hide()
        self.run.changed.connect(self._run_changed)
        self.run.noticed.connect(self._notice)
        self.grid.chosen.connect(self._chosen)
        workspace.sweep_wanted.connect(self._want)

    def present(self, snapshot: Snapshot) -> None:
        if self.run.job:
            return
        self.scene.update_scenes()
        status = self.workspace.status
        self.rest.setEnabled(bool(status and status.next_step.action not in ("export", "none")))
        if status is None:
            self.grid.show_lighting(snapshot.settings.lighting)
            self.grid.allow(())
            self.start.setEnabled(False)
            self.verdict.say("dim", "No scene yet", "Add one on the Board.")
            self.next_step.hide()
            return
        if self._viewed is None and status.next_step.pass_:
            self.pass_.select(status.next_step.pass_)
        wanted = (status.name, self.pass_.value)
        if wanted != self._viewed:
            self._viewed, self.view = wanted, None
            self.findings.notices.clear()
            self.verdict.hide()
            self.start.setEnabled(False)
            for cell in self.grid.cells.values():
                cell.image = None
        elif self.view:
            self._present_verdict(status, wanted[1])
        call = partial(self.workspace.station.overview, *wanted)
        self.workspace.read(call, partial(self._take_view, wanted), key="pass")

    def _want(self, pass_: Pass, at_once: bool) -> None:
        if self.run.job is None:
            self.pass_.select(pass_)
            self._viewed, self._once_viewed = ("", pass_), self._start if at_once else None
            self._present_if_current()

    def _take_view(self, wanted: tuple[str, Pass], view: PassOverview) -> None:
        status, snapshot = self.workspace.status, self.workspace.snapshot
        if wanted != self._viewed or self.run.job or status is None or snapshot is None:
            return
        before, self.view = self.view, view
        self.grid.show_lighting(view.lighting)
        self._fill_grid(wanted, view)
        self._present_verdict(status, wanted[1])
        self.findings.present(view.verdict)
        self._takes.setEnabled(bool(view.takes))
        if before is None or (before.lighting, before.held, before.proposed) != (
            view.lighting,
            view.held,
            view.proposed,
        ):
            must_retake = (status.next_step.action, status.next_step.pass_) == ("retake", wanted[1])
            self.options.retake.setChecked(must_retake or self._to_retake is not None)
            self._retake_toggled()
        self._estimate()
        then, self._once_viewed = self._once_viewed, None
        if then:
            then()

    def _fill_grid(self, wanted: tuple[str, Pass], view: PassOverview) -> None:
        remarks = reversed(view.verdict.remarks if view.verdict else [])
        raised = (finding for finding in remarks if finding.level != "note" and finding.pass_ == wanted[1])
        flags = {name: TONES[finding.level] for finding in raised for name in finding.conditions}
        for condition, cell in self.grid.cells.items():
            cell.planned = cell.stored = view.frame_counts.get(condition, 0)
            cell.flag = flags.get(condition)
            cell.update()
        if view.unfinished:
            show_plan(self.grid, *view.unfinished)
        for condition, frame in view.frames.items():
            self._fetch_thumbnail(wanted, condition, frame)

    def _fetch_thumbnail(self, wanted: tuple[str, Pass], condition: str, frame: Frame) -> None:
        def show(jpeg: bytes | None) -> None:
            cell = self.grid.cells.get(condition)
            if jpeg and cell and wanted == self._viewed and cell.stored:
                cell.image = QImage.fromData(jpeg)
                cell.update()

        if self.grid.cells[condition].image is None:
            call = partial(self.workspace.station.thumbnail, wanted[0], frame)
            self.workspace.read(call, show, key=("thumbnail", condition), on_failure=ignore, urgent=False)

    def _present_verdict(self, status: SceneStatus, pass_: Pass) -> None:
        words, step = verdict_words(self.workspace, status), status.next_step
        if status.passes[pass_].state == "unfinished":
            words = (
                "warn",
                "This pass is unfinished",
                f"{status.passes[pass_]} are stored. Resuming shoots the rest.",
            )
        self.verdict.hide()
        if words:
            self.verdict.say(*words)
        painting = step.pass_ == "color" and not (status.painted or status.needs_no_gray)
        self.next_step.setText(steps.next_step_words(status))
        self.next_step.setVisible(
            (step.pass_ != pass_ or painting) and not (step.action == "check" and status.verdict == "failed")
        )

    @property
    def _resuming(self) -> bool:
        return bool(self.view and self.view.unfinished) and not self.options.retake.isChecked()

    def _retake_toggled(self) -> None:
        if self.view is None:
            return
        view, asked, self._to_retake = self.view, self._to_retake, None
        advised = view.verdict.to_retake(self.pass_.value) if view.verdict else []
        unfinished = (
            {step.condition for step in view.unfinished[0]} & set(view.possible) if view.unfinished else set()
        )
        retaken = (advised if asked is None else asked) or view.held or unfinished or view.proposed
        self.grid.choose(retaken if self.options.retake.isChecked() else view.proposed)
        self._estimate()

    def _offer_retake(self, pass_: str, conditions: tuple[str, ...]) -> None:
        self._to_retake = conditions
        self._want(cast(Pass, pass_), True)

    def _offer_takes(self) -> None:
        if self.view and self._viewed:
            offer_takes(self.workspace, *self._viewed, self.view.takes)

    def _chosen(self) -> None:
        if self.view and not self.view.unfinished:
            self.options.retake.setChecked(bool(set(self.grid.choice) & set(self.view.held)))
        self._estimate()

    def _request(self) -> SweepChoices:
        return {} if self._resuming else self.options.options(self.pass_.value, self.grid.choice)

    def _estimate(self) -> None:
        if not (self.view and self._viewed and self.workspace.snapshot) or self.run.job:
            return
        (scene, pass_), view, something = self._viewed, self.view, self._resuming or bool(self.grid.choice)
        self.options.present(self.workspace.snapshot.settings, pass_, resuming=self._resuming)
        self.options.retake.setEnabled(bool(view.held or view.unfinished) or self.options.retake.isChecked())
        self.grid.allow(() if self._resuming else view.possible)
        verb = "Resume" if self._resuming else "Retake" if self.options.retake.isChecked() else "Sweep"
        self.start.setText(f"{verb} the {pass_} pass")
        self.start.setEnabled(something)
        status = self.workspace.scenes.get(scene)
        paints = pass_ == "color" and status is not None and not (status.painted or status.needs_no_gray)
        set_role(self.start, "grave" if paints or pass_ == "focus" else "primary")
        if something:
            self.options.estimate(scene, pass_, self._request(), view.refusals)
        else:
            hint = "To retake a condition, click it." if view.held else "Choose conditions on the grid."
            self.options.show_cost(None, hint, view.obstacles)

    def _start(self) -> None:
        if self._viewed and self.run.job is None:
            self.findings.notices.clear()
            start = partial(self.run.start, *self._viewed, self._request())
            if self._viewed[1] in ("color", "specular"):
                once_painted(self.workspace, self._viewed[0], start)
            else:
                start()

    def _run_the_rest(self) -> None:
        if (status := self.workspace.status) is None or self.run.job:
            return
        pass_, start = status.next_step.pass_, partial(self.run.run_the_rest, status.name)
        if pass_ and (
            self.view is None or self._viewed != (status.name, pass_)
        ):  # so that the grid is that pass's
            self._once_viewed = self._run_the_rest
            self.pass_.select(pass_)
            self._present_if_current()
        elif pass_ in ("color", "specular"):
            once_painted(self.workspace, status.name, start)
        else:
            start()

    def _run_changed(self) -> None:
        running = self.run.job is not None
        self.view = None
        self.run.setVisible(running)
        self.start.setVisible(not running)
        self.rest.setVisible(not running)
        self.start.setEnabled(False)
        for part in (self.scene, self.pass_, self._takes, self._all, self.options):
            part.setEnabled(not running)
        if running:
            self.grid.allow(())  # it can still be scrolled
            self.verdict.hide()
            self.findings.present(None)
        elif self._viewed and self.is_current:
            self.workspace.choose_scene(self._viewed[0])

    def _notice(self, text: str) -> None:
        self.findings.notices.append(text)
        self.findings.present(None)

"""Putting the objects back where they stood in the gray pass."""

import time

from station.gui import dialogs
from station.gui.feed import LiveFeed
from station.gui.pages.live import why_no_picture
from station.gui.pages.page import Page, SceneChoice
from station.gui.painting import once_painted
from station.gui.widgets.basics import (
    STRETCH,
    Segments,
    button,
    check_box,
    column,
    frame,
    label,
    row,
    section,
    slider,
)
from station.gui.widgets.panels import Banner, Figure, with_side
from station.gui.widgets.regions import RegionOverlay
from station.gui.widgets.viewer import Viewer
from station.gui.words import plain
from station.gui.work.messages import Failure
from station.gui.work.reading import Snapshot
from station.gui.workspace import Workspace
from station.live import Comparison, LiveFrame, LiveView, Look, Seated

_VIEWS: dict[Comparison, str] = {"onion": "Onion skin", "difference": "Difference", "none": "Plain"}
_NUDGES_PER_PX = 4
_HOW = (
    "Move each object until it shows no double edge, then measure. Live view gets you close; "
    "the measurement takes a RAW frame, and resolves a fraction of a pixel."
)


class RepositionPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.feed = LiveFeed(
            workspace, lambda: Look(comparison=self.view.value, opacity=self.opacity.value() / 10)
        )
        self.seated: Seated | None = None
        self.viewer, self.scene = Viewer(), SceneChoice(workspace)
        self.view = Segments(_VIEWS, self.feed.flow, "How to compare live view with the gray pass")
        self.opacity = slider(
            0, 10, 5, self._present_feed, "How much of the gray pass shows in the onion skin"
        )
        self.verdict = Banner()
        self.shift = Figure("Shift", "How far an object stands from its place, in the camera's pixels")
        self.limit, self.regions = Figure("Tolerance"), Figure("Regions moved")
        self.rehearse = button(
            "Rehearse with the gray objects", lambda: self._start(False), "primary", tip="Before you paint"
        )
        self.begin = button("Reposition the painted objects", self._begin_painted, "next")
        self.measure = button("Measure the shift", self._measure, "primary", "Takes one RAW frame", "Space")
        self.repeat = check_box(
            "Keep measuring", self._measure_again, "Each measurement releases the shutter"
        )
        self.sweep = button("Sweep the color pass", self._sweep, "next")
        self.stop = button("Stop", self.feed.stop)
        self.nudge = slider(-48, 48, 0, self._nudge, "Shifts the first object by up to 12 px")
        self.nudge.setTracking(False)
        self._hand = frame(
            column(
                6,
                section("Simulated hand"),
                label("Push an object out of place, and back.", "hint"),
                self.nudge,
            )
        )
        self._working_on: str | None = None
        self._measuring = False
        self._tolerance_px = 0.0
        self.view.setFixedWidth(290)
        self.opacity.setFixedWidth(110)
        top = row(label("Reposition", "title"), 12, self.scene, STRETCH, self.view, 6, self.opacity)
        side = column(
            self.verdict,
            row(self.shift, self.limit, self.regions),
            4,
            label(_HOW, "dim", wrap=True),
            self.repeat,
            self._hand,
            STRETCH,
            spacing=12,
            margins=14,
        )
        foot = column(
            self.rehearse, self.begin, self.sweep, row(self.stop, self.measure, grow=self.measure), margins=14
        )
        main = column(top, self.viewer, spacing=12, margins=(18, 12))
        self.setLayout(column(with_side("reposition", workspace.memory, main, side, foot)))
        self.feed.framed.connect(self._show_frame)
        self.feed.changed.connect(self._present_feed)

    def present(self, snapshot: Snapshot) -> None:
        self.scene.update_scenes(lambda status: status.passes["gray"].conditions)
        self._tolerance_px = snapshot.settings.truth.limits.shift_px
        if self._working_on != self.workspace.scene:
            self.feed.stop()
        self._present_feed()

    def leave(self) -> None:
        self.feed.stop()

    def _begin_painted(self) -> None:
        if name := self.workspace.scene:
            once_painted(self.workspace, name, lambda: self._start(True))

    def _start(self, painted: bool) -> None:
        if name := self.workspace.scene:
            self._working_on, self._measuring = name, False
            self.feed.start(lambda session: session.call(LiveView.reposition, name, painted=painted))
            if self.feed.session:
                self.feed.session.call(LiveView.simulated_shift_px).then(self._begun)

    def _begun(self, simulated_shift_px: float) -> None:
        self.nudge.setValue(round(_NUDGES_PER_PX * simulated_shift_px))
        self.workspace.refresh()

    def _present_feed(self) -> None:
        status, running, live = (
            self.workspace.status,
            self.feed.session is not None,
            self.feed.controls is not None,
        )
        possible = bool(status and status.passes["gray"].conditions) and not self.workspace.sweeping
        if not live:
            self.seated = None
        for each in (self.rehearse, self.begin):
            each.setEnabled(possible)
        self.rehearse.setVisible(not running and not (status and status.painted))
        self.begin.setVisible(not running)
        for each in (self.stop, self.measure):
            each.setVisible(running)
        self.measure.setEnabled(live and not self._measuring)
        self.repeat.setEnabled(live)
        self.opacity.setEnabled(self.view.value == "onion")
        self._hand.setVisible(live and self.workspace.station.dataset.simulated)
        self.sweep.setVisible(bool(status and status.painted and self.seated and not self.seated.problems))
        if not live or (self.feed.problem and not self.seated):
            idle = (
                "Begin when the objects are at hand."
                if possible
                else "This needs a scene with a finished gray pass."
            )
            busy = "The rig is busy with a sweep." if self.workspace.sweeping else ""
            self.viewer.title = ""
            self.viewer.say(busy or why_no_picture(self.feed, self.workspace, idle))
        self._present_verdict()

    def _present_verdict(self) -> None:
        seated, self.viewer.overlay = self.seated, None
        self.limit.set(f"{self._tolerance_px:g} px")
        if seated is None:
            self.shift.set(None)
            self.regions.set(None)
            self.verdict.say("dim", "Not measured yet")
            return
        marks = RegionOverlay(
            self.viewer, seated.displacement.regions, seated.picture.size[0], self._tolerance_px
        )
        self.viewer.overlay = marks
        self.regions.set(f"{len(marks.moved)} of {len(seated.displacement.regions)}")
        self.shift.set(f"{seated.displacement.shift_px:.2f} px", "bad" if seated.problems else "good")
        if seated.problems:
            text = " ".join(f"{problem.message} {plain(problem.remedy)}" for problem in seated.problems)
            self.verdict.say("bad", "Not in place", text)
        else:
            self.verdict.say(
                "good",
                "In place",
                "What shift is left will be repaired. The less there is, the less is masked.",
            )

    def _show_frame(self, live: LiveFrame) -> None:
        self.viewer.show_pictures(live.picture)

    def _measure(self) -> None:
        def failed(failure: Failure) -> None:
            self._measuring, self.seated = False, None
            self.repeat.setChecked(False)
            self._present_feed()
            dialogs.report(self, failure)

        if self.feed.session and self._working_on and not self._measuring:
            self._measuring = True
            self.feed.session.call(LiveView.measure_seating, self._working_on).then(
                self._show_seating, failed
            )
            self._present_feed()

    def _measure_again(self) -> None:
        if self.repeat.isChecked():
            self._measure()

    def _show_seating(self, seated: Seated) -> None:
        self._measuring, self.seated = False, seated
        self.viewer.title = f"Regions as measured at {time.strftime('%X')}"
        if self.feed.problem:
            self.viewer.show_pictures(seated.picture)
        self._present_feed()
        self._measure_again()

    def _nudge(self) -> None:
        if self.feed.session:
            self.feed.session.call(LiveView.shift_simulated_object, self.nudge.value() / _NUDGES_PER_PX)

    def _sweep(self) -> None:
        if self._working_on:
            self.workspace.go_sweep(self._working_on, "color")

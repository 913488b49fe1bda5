"""Any stored shot or frame, at any zoom, with its histogram; and flicking between two."""

from functools import partial

from analysis.dataset.records import Pass
from station.gui.actions import PASS_NAMES
from station.gui.lanes import ignore
from station.gui.pages.page import Page, SceneChoice
from station.gui.widgets.basics import (
    STRETCH,
    Choice,
    Segments,
    button,
    check_box,
    column,
    label,
    row,
    section,
    slider,
)
from station.gui.widgets.panels import Figure, with_side
from station.gui.widgets.panes import Panes
from station.gui.widgets.plots import HistogramPlot
from station.gui.work import frames
from station.gui.work.frames import Chosen, Listed
from station.gui.work.reading import Snapshot
from station.gui.workspace import Workspace
from station.live import Histogram

_MEAN = -1


class FramesPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._listed: dict[Pass, dict[str, Listed]] = {}
        self._scene = ""
        self.chosen: Chosen | None = None
        self.held: Chosen | None = None
        self.scene, self.pass_ = SceneChoice(workspace), Segments(PASS_NAMES, self._choose, "The pass")
        self.shot, self.frame = (
            Choice[str](self._choose, "The shot", letters=16),
            Choice[int](self._choose, "The frame"),
        )
        self.exposure = slider(-9, 24, 0, self._show, "Display exposure. The data does not change.")
        self.clipping = check_box(
            "Mark clipping", self._show, "In red. A mean's hot pixels are marked too", "C"
        )
        self.hold = button("Hold this one", self._hold, tip="Keep it to compare the next ones with", keys="H")
        self.flick = button("Show the held one", self._show, "next", "Flick between the two", "Space")
        self.flick.setCheckable(True)
        self.panes, self.histogram = Panes(workspace, lambda: self.exposure.value() / 3), HistogramPlot()
        self.clipped, self._camera, self._held = (
            Figure("clipped"),
            label(role="dim"),
            label(role="hint", wrap=True),
        )
        pixels = button(
            "100%", lambda: self.panes.viewers[0].show_pixels(), tip="One pixel on each of the screen's"
        )
        steps = [
            button(text, partial(self._step, by), tip=f"The {tip} frame", keys=keys)
            for text, by, tip, keys in (("Earlier", -1, "previous", "Left"), ("Later", 1, "next", "Right"))
        ]
        self.pass_.setFixedWidth(320)
        top = row(label("Frames", "title"), 12, self.scene, 4, self.pass_, STRETCH, pixels)
        side = column(
            *(section("Shot"), self.shot, row(self.frame, *steps, grow=self.frame), self._camera, 8),
            *(
                section("Stops below saturation"),
                self.histogram,
                row(self.clipped, STRETCH, self.clipping),
                8,
            ),
            *(section("Display exposure"), self.exposure, 8),
            *(section("Compare"), row(self.hold, self.flick), self._held, STRETCH),
            margins=14,
        )
        main = column(top, self.panes, margins=(18, 12), grow=self.panes)
        self.setLayout(column(with_side("frames", workspace.memory, main, side)))
        self._show()

    def present(self, snapshot: Snapshot) -> None:
        self.scene.update_scenes()
        if name := self.workspace.scene:
            call = partial(frames.catalogue, self.workspace.station, name)
            self.workspace.read(call, partial(self._take, name), key="frames")

    def _take(self, name: str, listed: dict[Pass, dict[str, Listed]]) -> None:
        if not listed[self.pass_.value] or name != self._scene:
            self.pass_.select(next((pass_ for pass_ in reversed(listed) if listed[pass_]), "gray"))
        self._scene, self._listed = name, listed
        self._choose()

    def _choose(self) -> None:
        shots = self._listed.get(self.pass_.value, {})
        self.shot.offer({title: title for title in shots})
        listed, self.chosen = shots.get(self.shot.value or ""), None
        self.frame.offer(
            {_MEAN: "Mean"} | {n: f"Frame {n + 1}" for n in range(listed.frames)} if listed else {}
        )
        if listed:
            frame = None if self.frame.value == _MEAN else self.frame.value
            place = (self.workspace.station.folder, self._scene, self.pass_.value, self.shot.value or "")
            self.chosen = Chosen(*place, frame, listed.stamp)
        self._camera.setText(listed.camera if listed else "")
        self.flick.setChecked(False)
        self._show()

    def _step(self, by: int) -> None:
        if self.frame.count():
            self.frame.setCurrentIndex((self.frame.currentIndex() + by) % self.frame.count())
            self._choose()

    def _hold(self) -> None:
        self.held = self.chosen
        self._show()

    def _show(self) -> None:
        shown = self.held if self.flick.isChecked() else self.chosen
        self.hold.setEnabled(self.chosen is not None)
        self.flick.setEnabled(self.held is not None)
        self._held.setText(f"Held: {self.held.scene}, {self.held.title}" if self.held else "")
        if shown is None:
            self.panes.show_panes([("", "This pass has no frames yet.")], 1)
            self._draw(None)
            return
        self.workspace.read(partial(frames.histogram, shown), self._draw, key="histogram", on_failure=ignore)
        self.panes.show_panes([(shown.title, shown.source(self.clipping.isChecked()))], 1)

    def _draw(self, histogram: Histogram | None) -> None:
        self.histogram.draw(histogram)
        self.clipped.set(f"{histogram.clipped_share:.2%}" if histogram else None)

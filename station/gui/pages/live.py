"""Live view, test shots and witness patches."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPen

from station.gui import dialogs
from station.gui.feed import LiveFeed
from station.gui.pages.live_controls import LiveControls
from station.gui.pages.page import Page
from station.gui.theme import colour
from station.gui.widgets.basics import (
    STRETCH,
    Segments,
    button,
    check_box,
    column,
    label,
    row,
    section,
    set_tone,
)
from station.gui.widgets.panels import with_side
from station.gui.widgets.plots import HistogramPlot
from station.gui.widgets.viewer import Viewer, draw_tag
from station.gui.work.messages import Failure
from station.gui.work.reading import Snapshot
from station.gui.workspace import Workspace
from station.live import WHOLE, Box, Histogram, LiveFrame, LiveView, Look, Picture, RawShot, Source

_SOURCES: dict[Source, str] = {"camera": "Camera", "depth": "Depth", "infrared": "Infrared"}
_SMALLEST_PATCH = 0.005
_MARKS = {
    "witnesses": ("Witness", "Matte patches that are never painted show whether the lamps have drifted."),
    "spheres": (
        "Sphere",
        "Zoom in, and let the box just touch each chrome sphere's outline on all four sides.",
    ),
    "cards": ("Card", "One box within the gray card gives each lamp's power and colour."),
}
_NOTABLE_CLIPPING = 0.002


def why_no_picture(feed: LiveFeed, workspace: Workspace, idle: str) -> str:
    if problem := feed.problem:
        still = "\n\nRAW shots do not need live view, and may still work." * (feed.session is not None)
        return f"{problem.cause}\n{problem.remedy}{still}"
    if feed.session is None:
        return idle
    job = workspace.lanes.rig.job
    return f"Waiting for the rig: {job.title}" if job and not job.gives_way else "Connecting…"


class LivePage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.feed = LiveFeed(workspace, self._look)
        self.viewer, self.histogram = Viewer(), HistogramPlot()
        self.controls = LiveControls(workspace, self.feed)
        self.source = Segments(_SOURCES, self.feed.flow, "What to look through")
        self.clipping = check_box("Clipping", self.feed.changed.emit, "Mark blown highlights in red", "C")
        self.peaking = check_box("Focus peaking", self.feed.changed.emit, "Mark sharp edges in green", "P")
        self.switch = button(
            "", self._switch, tip="Live view warms the sensor, so it stops when you leave this screen"
        )
        self.test_shot = button(
            "Test shot", self._shoot, "primary", "One RAW frame and its histogram. It is not stored.", "Space"
        )
        self.kind = Segments({key: title for key, (title, _) in _MARKS.items()}, self._present_marks)
        self.mark = button("Mark patches", self._present_feed, tip="Drag a box in the picture")
        self.mark.setCheckable(True)
        self.unmark = button(
            "Remove last",
            lambda: self._save_patches(self._patches[self.kind.value][:-1]),
            tip="Forget the newest patch",
        )
        self._histogram_title, self.reading = section("Histogram"), label(role="hint")
        self._witnesses = label(role="hint", wrap=True)
        self._patches: dict[str, list[Box]] = {key: [] for key in _MARKS}
        self._wanted = True
        self.source.setFixedWidth(260)
        top = row(
            label("Live view", "title"),
            12,
            self.source,
            12,
            self.clipping,
            self.peaking,
            STRETCH,
            self.switch,
        )
        side = column(
            row(self._histogram_title, STRETCH, self.reading),
            self.histogram,
            6,
            self.controls,
            6,
            section("Marks"),
            self.kind,
            row(self.mark, self.unmark, spacing=4),
            self._witnesses,
            STRETCH,
            spacing=6,
            margins=14,
        )
        main = column(top, self.viewer, spacing=12, margins=(18, 12))
        foot = row(self.controls.meter, self.test_shot, margins=14, grow=self.test_shot)
        self.controls.meter.setFixedWidth(90)
        self.setLayout(column(with_side("live", workspace.memory, main, side, foot)))
        self.viewer.overlay = self._draw_patches
        self.viewer.boxed.connect(self._add_patch)
        self.viewer.viewport.settled.connect(self._fetch_detail)
        self.feed.framed.connect(self._show_frame)
        self.feed.changed.connect(self._present_feed)

    def present(self, snapshot: Snapshot) -> None:
        self._patches = {key: list(getattr(snapshot.settings.truth, key)) for key in _MARKS}
        lighting = snapshot.settings.lighting
        self.kind.setVisible(bool(lighting.revealing(lighting.conditions)))
        self._present_marks()
        for name in ("depth", "infrared"):
            self.source.buttons[name].setEnabled(snapshot.settings.depth.driver != "none")
        if self._wanted and not self.workspace.sweeping:
            self._start()
        self._wanted = False
        self.feed.changed.emit()

    def leave(self) -> None:
        self._wanted = True
        self.feed.stop()

    def _look(self) -> Look:
        return Look(self.source.value, self.clipping.isChecked(), self.peaking.isChecked())

    def _start(self) -> None:
        self.feed.start(lambda session: session.call(LiveView.look_at, self.workspace.scene))

    def _switch(self) -> None:
        if self.feed.session is None:
            self._start()
        elif self.feed.frozen or self.feed.problem:
            self.feed.flow()
        else:
            self.feed.stop()

    def _present_feed(self) -> None:
        feed = self.feed
        halted = (
            "Try live view again"
            if feed.problem
            else "Back to live view"
            if feed.frozen
            else "Stop live view"
        )
        self.switch.setText(halted if feed.session else "Start live view")
        self.test_shot.setEnabled(feed.controls is not None)
        self.viewer.marking = self.mark.isChecked() and self.source.value == "camera"
        if not feed.frozen:
            self.viewer.title = ""
        if feed.controls is None or (feed.problem and not feed.frozen):
            self.viewer.say(why_no_picture(feed, self.workspace, "Live view is off."))
            self._show_histogram("Histogram", None, "")
        self.viewer.update()

    def _show_frame(self, frame: LiveFrame) -> None:
        self.viewer.title = "" if frame.sharpness is None else f"Sharpness {frame.sharpness:.2f}"
        self.viewer.show_pictures(frame.picture)
        valid = "" if frame.valid_share is None else f"{frame.valid_share:.0%} has depth"
        self._show_histogram("Histogram", frame.histogram, valid)

    def _show_histogram(self, title: str, histogram: Histogram | None, reading: str) -> None:
        self.histogram.draw(histogram)
        self._histogram_title.setText(title.upper())
        self.reading.setText(reading or (f"{histogram.clipped_share:.1%} clipped" if histogram else ""))
        set_tone(self.reading, "bad" if histogram and histogram.clipped_share > _NOTABLE_CLIPPING else None)

    def _shoot(self) -> None:
        def failed(failure: Failure) -> None:
            self.feed.flow()
            dialogs.report(self, failure)

        if session := self.feed.session:
            self.source.select("camera")
            self.feed.freeze()
            self.test_shot.setEnabled(False)
            session.call(LiveView.test_shot, clipping=self.clipping.isChecked()).then(self._show_shot, failed)

    def _show_shot(self, shot: RawShot) -> None:
        self.workspace.devices.depth_in_use(False)
        self.feed.freeze()
        self.viewer.title = "RAW test shot"
        self.viewer.show_pictures(shot.picture)
        spare = f"{shot.spare_stops:.1f} stops spare" if shot.spare_stops > 0 else ""
        self._show_histogram("RAW, in stops", shot.histogram, spare)
        self._fetch_detail()

    def _fetch_detail(self) -> None:
        def show(detail: Picture | None) -> None:
            if self.feed.frozen:
                self.viewer.show_pictures(self.viewer.picture, detail)

        box = self.viewer.visible_box()
        if self.feed.session and self.feed.frozen and box != WHOLE and not self.clipping.isChecked():
            self.feed.session.call(LiveView.test_shot_detail, box).then(show)

    def _present_marks(self) -> None:
        marked = self._patches[self.kind.value]
        self._witnesses.setText(f"{len(marked) or 'None'} marked. {_MARKS[self.kind.value][1]}")
        self.unmark.setEnabled(bool(marked))

    def _add_patch(self, box: Box) -> None:
        if min(box[2] - box[0], box[3] - box[1]) >= _SMALLEST_PATCH:
            self._save_patches([*self._patches[self.kind.value] * (self.kind.value != "cards"), box])

    def _save_patches(self, patches: list[Box]) -> None:
        self._patches[self.kind.value] = patches
        self.workspace.change_settings(
            {f"truth.{self.kind.value}": [[round(edge, 4) for edge in box] for box in patches]}
        )

    def _draw_patches(self, painter: QPainter) -> None:
        marks = [(key, *each) for key, boxes in self._patches.items() for each in enumerate(boxes, start=1)]
        for key, number, box in marks if self.source.value == "camera" else ():
            place = self.viewer.placed(box)
            painter.setPen(QPen(colour("accent"), 2))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            (painter.drawEllipse if key == "spheres" else painter.drawRect)(place)
            draw_tag(
                painter,
                place.adjusted(-60, -33, 60, 0),
                Qt.AlignmentFlag.AlignHCenter,
                f"{_MARKS[key][0]} {number}",
                "accent",
            )

"""The polarizer meter, the cameras, the colour chart and noise."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QDoubleSpinBox, QTabWidget

from analysis.calibration.board import MOST_CORNERS, PRINTED_CORNERS, PRINTED_SQUARE_MM, Board, write_board
from analysis.calibration.chart import PATCHES_LAB, REFERENCE_RGB
from analysis.calibration.polarizer import CROSSED_SHARE
from analysis.calibration.records import (
    CameraCalibration,
    ColorCalibration,
    NoiseCalibration,
    PolarizerCalibration,
)
from analysis.images import srgb
from station.api import MAX_FRAMES
from station.gui import actions
from station.gui.pages.calibration_panel import CalibrationPanel
from station.gui.pages.page import Page
from station.gui.theme import CHANNELS, COLOURS, Tone
from station.gui.widgets.basics import button, column, frame, label, row, set_tone, spin_box
from station.gui.widgets.plots import Plot
from station.gui.widgets.viewer import Viewer
from station.gui.words import counted, sentence
from station.gui.work import calibrating
from station.gui.work.calibrating import BoardSeen, Needle
from station.gui.work.reading import Snapshot
from station.gui.workspace import Workspace

_CAMERAS = ("Colour camera", "Infrared camera")
_PERCENTS = [step * 10.0**decade for decade in range(-3, 3) for step in (1, 2, 5)]
_PERCENT_TICKS = {math.log10(value): f"{value:g}%" for value in _PERCENTS}


class PolarizerPanel(CalibrationPanel):
    def __init__(self, workspace: Workspace) -> None:
        self.reading, self.advice = (
            label("—", "hero"),
            label("of the highlight is left", "figure", tone="dim"),
        )
        self.plot = Plot("Highlight left at each reading; below the line counts as crossed")
        purpose = (
            "Crossed polarizers remove the highlights. With the chrome sphere in view, you turn the lens polarizer "
            "under the first lamp, and then each other lamp's polarizer, until the meter is at its lowest."
        )
        super().__init__(
            workspace,
            "polarizer",
            purpose,
            column(row(self.reading, self.advice, spacing=16, grow=self.advice), self.plot),
            {},
        )
        self._lamp, self._shares = "", list[float]()
        self._trace = self.plot.item.plot(
            pen=pg.mkPen(COLOURS["accent"], width=2),
            symbol="o",
            symbolSize=6,
            symbolPen=None,
            symbolBrush=COLOURS["accent"],
        )
        self.plot.item.addLine(y=math.log10(100 * CROSSED_SHARE), pen=COLOURS["good"])
        self.plot.item.setYRange(-2, 2)
        self.plot.mark("left", _PERCENT_TICKS)
        self.plot.mark("bottom", {})
        self.enough.setText("Leave it here")

    def call(self, files: list[Path]) -> Callable[[], None]:
        self._lamp = ""
        return partial(calibrating.polarizer, self.workspace.station, files)

    def hear(self, event: object) -> None:
        if not isinstance(event, Needle):
            super().hear(event)
            return
        if event.lamp != self._lamp:
            self._lamp, self._shares = event.lamp, []
            self.workspace.exposing.emit(False)
            self.state.say("accent", f"Lamp: {event.lamp}", f"Turn only {event.turn}, slowly.")
            self.go_on.hide()
            self.enough.setEnabled(True)
            self.enough.show()
        self._shares.append(event.share)
        self._trace.setData(np.log10(np.maximum(self._shares, 1e-5) * 100))
        self.plot.item.setXRange(0, max(len(self._shares), 12))
        self._show(event.share, sentence(event.advice), "good" if event.advice == "at the null" else None)

    def show_result(self, result: PolarizerCalibration) -> tuple[Tone, str, str]:
        worst = max(result.residuals, key=lambda name: result.residuals[name])
        self._show(result.residuals[worst], f"of the highlight is left at worst, under {worst}", None)
        if result.crossed:
            return "good", "Crossed", "Mark the position of each polarizer."
        return (
            "bad",
            "Not crossed",
            "Highlights would be taken for paint. Start again, and turn them further.",
        )

    def _show(self, share: float, words: str, tone: Tone | None) -> None:
        self.reading.setText(f"{share:.2%}")
        self.advice.setText(words)
        set_tone(self.reading, tone)
        set_tone(self.advice, tone or "dim")


class CamerasPanel(CalibrationPanel):
    def __init__(self, workspace: Workspace) -> None:
        self.viewers = [Viewer(title=name) for name in _CAMERAS]
        self.views = spin_box(3, 200, 20, "Poses of the board")
        self.corners = [
            spin_box(3, MOST_CORNERS, count, "Inner corners along one side") for count in PRINTED_CORNERS
        ]
        self.square = QDoubleSpinBox(minimum=1, maximum=1000, value=PRINTED_SQUARE_MM, suffix=" mm")
        sheet = button(
            "Open a board to print",
            self._print,
            tip="Print it at 100% on a laser printer, and glue it to something flat",
        )
        purpose = (
            "Depth can be laid over the photographs once both cameras have seen a checkerboard in many poses. "
            "Green shows where the board has been: fill the picture, and tilt the board each time."
        )
        options = {
            "Views": self.views,
            "Corners": frame(row(*self.corners)),
            "Square": self.square,
            "": sheet,
        }
        super().__init__(workspace, "cameras", purpose, row(*self.viewers), options)
        for viewer in self.viewers:
            viewer.say("Each view shows here as it is taken.")
        self.enough.setText("Finish after the next view")

    def call(self, files: list[Path]) -> Callable[[], None]:
        self.enough.setEnabled(True)
        return partial(calibrating.cameras, self.workspace.station, files, self._board(), self.views.value())

    def hear(self, event: object) -> None:
        super().hear(event)
        if isinstance(event, BoardSeen):
            self.enough.setVisible(event.good_views >= self.views.minimum())
            for which, picture in event.pictures.items():
                views = f"{event.good_views} of {event.wanted_views} views"
                self.viewers[
                    which
                ].title = f"{_CAMERAS[which]}  ·  {event.covered[which]:.0%} covered  ·  {views}"
                self.viewers[which].show_pictures(picture)

    def show_result(self, result: CameraCalibration) -> tuple[Tone, str, str]:
        lens = result.color
        fit = f"{lens.views} views cover {lens.coverage:.0%} of the picture, and fit to {lens.rms_px:.2f} px."
        if result.undetermined:
            return "warn", "Needs more views", f"{fit} They leave open: {', '.join(result.undetermined)}."
        return "good", "Calibrated", fit

    def _board(self) -> Board:
        return Board((self.corners[0].value(), self.corners[1].value()), self.square.value())

    def _print(self) -> None:
        path = self.workspace.station.dataset.derived / "board.svg"
        self.workspace.read(partial(write_board, path, self._board()), lambda _: actions.show_file(path))


class ColorPanel(CalibrationPanel):
    def __init__(self, workspace: Workspace) -> None:
        self.chart = Viewer(title="Through the matrix. Each dot is the true colour, and should vanish")
        self.plot = Plot("Colour error of each patch of the chart (CIEDE2000)")
        purpose = (
            "A ColorChecker under white light gives the matrix from the camera's colours to sRGB. "
            "Pictures on screen use it, and an export can. Ground truth stays in the camera's own colours."
        )
        super().__init__(workspace, "color", purpose, column(self.chart, self.plot, grow=self.chart), {})
        self.plot.setFixedHeight(190)
        self.chart.say("The chart shows here once it is measured.")
        self.plot.mark("bottom", {})
        self.plot.item.setLimits(yMin=0)

    def call(self, files: list[Path]) -> Callable[[], None]:
        return partial(calibrating.unwatched, self.workspace.station.calibrate_color, files)

    def show_result(self, result: ColorCalibration) -> tuple[Tone, str, str]:
        self.chart.show_pictures(self.stored.picture if self.stored else None)
        inks = np.rint(255 * np.clip(srgb.encode(REFERENCE_RGB), 0, 1)).astype(int).tolist()
        heights = [result.delta_e.get(name, 0) for name in PATCHES_LAB]
        self.plot.item.clear()
        bars = pg.BarGraphItem(
            x=range(len(inks)), height=heights, width=0.8, brushes=list(map(tuple, inks)), pen=COLOURS["line"]
        )
        self.plot.item.addItem(bars)
        return (
            "good",
            "Calibrated",
            f"The mean colour error is {result.held_out_delta_e:.2f} on patches left out of the fit.",
        )


class NoisePanel(CalibrationPanel):
    def __init__(self, workspace: Workspace) -> None:
        self.plot = Plot("Noise against the number of frames averaged: predicted lines and measured dots")
        self.snr, self.frames = (
            spin_box(1, 10_000, 100, "The signal-to-noise ratio that you want"),
            spin_box(2, MAX_FRAMES, 20),
        )
        purpose = "A burst of the ColorChecker shows how noise falls with averaging, and how many frames a shot needs."
        super().__init__(
            workspace,
            "noise",
            purpose,
            column(self.plot),
            {"Wanted SNR": self.snr, "Frames to shoot": self.frames},
        )
        self.plot.mark("left", _PERCENT_TICKS)
        self.plot.mark("bottom", {})

    def call(self, files: list[Path]) -> Callable[[], None]:
        return partial(
            calibrating.unwatched,
            self.workspace.station.calibrate_noise,
            files,
            snr=self.snr.value(),
            frames=self.frames.value(),
        )

    def apply_result(self) -> None:
        if self.stored:
            self.workspace.change_settings(
                {"capture.frames": min(self.stored.result.frames_needed, MAX_FRAMES)}
            )

    def show_result(self, result: NoiseCalibration) -> tuple[Tone, str, str]:
        frames, snapshot = min(result.frames_needed, MAX_FRAMES), self.workspace.snapshot
        self.apply.setText(f"Use {counted(frames, 'frame')} a shot")
        self.apply.setVisible(snapshot is not None and snapshot.settings.capture.frames != frames)
        self.plot.item.clear()
        self.plot.mark(
            "bottom", {math.log10(count): str(count) for count in (1, 2, 3, 5, 10, 20, 50, 100, 200)}
        )
        for channel, ink in enumerate(CHANNELS):
            predicted = [(point.frames, 100 * point.predicted[channel]) for point in result.curve]
            measured = [
                (point.frames, 100 * point.temporal[channel]) for point in result.curve if point.temporal
            ]
            for points, style in (
                (predicted, {"pen": ink}),
                (measured, {"pen": None, "symbolBrush": ink, "symbolPen": None}),
            ):
                self.plot.item.plot(*np.log10(np.maximum(np.reshape(points, (-1, 2)), 1e-6)).T, **style)
        return (
            "good",
            f"Take {counted(result.frames_needed, 'frame')} a shot",
            f"That gives a signal-to-noise ratio of {result.wanted_snr:g}.",
        )


class CalibratePage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.polarizer, self.cameras = PolarizerPanel(workspace), CamerasPanel(workspace)
        self.color, self.noise = ColorPanel(workspace), NoisePanel(workspace)
        self.tabs = QTabWidget()
        self._panels = {
            "Polarizers": self.polarizer,
            "Cameras": self.cameras,
            "Colour": self.color,
            "Noise": self.noise,
        }
        for title, panel in self._panels.items():
            self.tabs.addTab(panel, title)
        self.setLayout(column(16, label("Calibrate", "title"), 4, self.tabs, spacing=4, margins=(18, 0)))
        self.tabs.currentChanged.connect(lambda: self._present_if_current())

    def present(self, snapshot: Snapshot) -> None:
        list(self._panels.values())[self.tabs.currentIndex()].load()

"""Small plots that nobody needs to zoom."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QWidget

from station.gui.theme import CHANNELS, COLOURS, colour
from station.gui.widgets.basics import column, label
from station.live import RAW_STOPS, Histogram

_CODE_TICKS = {code: str(code) for code in (64, 128, 192)}
_STOP_TICKS = {-stop: f"-{stop}" for stop in range(2, RAW_STOPS, 2)}
pg.setConfigOptions(antialias=True)


class Plot(QWidget):
    def __init__(self, title: str = "") -> None:
        super().__init__()
        view = pg.PlotWidget(background=COLOURS["well"], enableMenu=False)
        self.item = view.getPlotItem()
        self.item.setMouseEnabled(False, False)
        self.item.hideButtons()
        font = self.font()
        font.setPixelSize(10)
        for side in ("left", "bottom"):
            axis = self.item.getAxis(side)
            axis.setPen(COLOURS["line"])
            axis.setTextPen(COLOURS["dim"])
            axis.setTickFont(font)
        self.setLayout(column(label(title, "hint"), view) if title else column(view))

    def mark(self, side: str, ticks: Mapping[Any, str]) -> None:
        self.item.getAxis(side).setTicks([list(ticks.items())])


class HistogramPlot(Plot):
    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(96)
        self.histogram: Histogram | None = None
        self._span: tuple[float, float] | None = None
        self.item.hideAxis("left")
        self.item.setYRange(0, 1.05, padding=0)
        self._curves = [
            pg.PlotCurveItem(pen=ink, brush=colour(ink, 45), fillLevel=0, antialias=False) for ink in CHANNELS
        ]
        for curve in self._curves:
            self.item.addItem(curve)
        self._scale(0, 256)

    def draw(self, histogram: Histogram | None) -> None:
        """Heights are square roots, so that the few brightest pixels still show."""
        self.histogram = histogram
        for curve in self._curves:
            curve.setVisible(histogram is not None)
        if histogram is None:
            return
        edges, heights = histogram.edges, np.sqrt(histogram.counts)
        self._scale(edges[0], edges[-1])
        heights = np.minimum(heights / max(heights[:, 2:-1].max(), 1), 1)
        for curve, channel in zip(self._curves, heights, strict=True):
            curve.setData((edges[:-1] + edges[1:]) / 2, channel)

    def _scale(self, low: float, high: float) -> None:
        if (low, high) != self._span:
            self._span = low, high
            self.item.setXRange(low, high, padding=0.005)
            self.mark("bottom", _STOP_TICKS if low < 0 else _CODE_TICKS)

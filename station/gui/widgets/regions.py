"""The measured regions, drawn over live view: green within the tolerance, red beyond it."""

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen, QPixmap

from analysis.quality.alignment import Region
from station.gui.theme import colour
from station.gui.widgets.viewer import Viewer

_MOST_LABELS = 80


class RegionOverlay:
    """There are thousands, so they are drawn again only when the view moves."""

    def __init__(self, viewer: Viewer, regions: list[Region], width_px: int, tolerance_px: float) -> None:
        self._viewer, self._width_px = viewer, width_px
        worst_first = sorted(regions, key=lambda region: -region.shift_px)
        self.moved = [region for region in worst_first if region.shift_px > tolerance_px]
        self.in_place = worst_first[len(self.moved) :]
        self._drawn: tuple[object, QPixmap] | None = None

    def __call__(self, painter: QPainter) -> None:
        viewer = self._viewer
        view = (viewer.placed(), viewer.size(), viewer.devicePixelRatio())
        if self._drawn is None or self._drawn[0] != view:
            pixmap = QPixmap(viewer.size() * viewer.devicePixelRatio())
            pixmap.setDevicePixelRatio(viewer.devicePixelRatio())
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as layer:
                self._draw(layer)
            self._drawn = view, pixmap
        painter.drawPixmap(0, 0, self._drawn[1])

    def _draw(self, painter: QPainter) -> None:
        painter.setPen(colour("good", 90))
        painter.drawRects(self._squares(self.in_place))
        squares = self._squares(self.moved)
        painter.setPen(colour("bad"))
        painter.setBrush(colour("bad", 60))
        painter.drawRects(squares)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        font = self._viewer.font()
        font.setPixelSize(11)
        painter.setFont(font)
        taken: list[QRectF] = []
        for region, square in list(zip(self.moved, squares, strict=True))[:_MOST_LABELS]:
            plate = QRectF(square.center() - QPointF(32, 9), square.center() + QPointF(32, 9))
            if not any(plate.adjusted(-16, -22, 16, 22).intersects(other) for other in taken):
                taken.append(plate)
                _draw_label(painter, plate, region)

    def _squares(self, regions: list[Region]) -> list[QRectF]:
        whole = self._viewer.placed()
        scale, left, top = whole.width() / self._width_px, whole.left() + 1, whole.top() + 1
        return [
            QRectF(left + each.x * scale, top + each.y * scale, each.size * scale - 2, each.size * scale - 2)
            for each in regions
        ]


def _draw_label(painter: QPainter, plate: QRectF, region: Region) -> None:
    """The shift, after an arrow that points the way back."""
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour("#5c1512", 235))
    painter.drawRoundedRect(plate, 4, 4)
    painter.setPen(QPen(colour("text"), 1.3))
    painter.drawText(plate.adjusted(18, 0, 0, 0), Qt.AlignmentFlag.AlignCenter, f"{region.shift_px:.2g} px")
    middle, back = (
        QPointF(plate.left() + 11, plate.center().y()),
        QPointF(-region.dx, -region.dy) * (5 / region.shift_px),
    )
    across = QPointF(back.y(), -back.x()) * 0.7
    painter.drawLines([QLineF(middle + start, middle + back) for start in (-back, across, -across)])

"""Colours, type and icons. The grays are near neutral, so that they do not tint the pictures beside them."""

from functools import cache
from pathlib import Path
from string import Template
from typing import Literal

from PySide6.QtCore import QDir, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtWidgets import QApplication

from analysis.lighting import Colour, Source
from station.gui.desktop import ICON

Tone = Literal["dim", "accent", "good", "warn", "bad", "simulated"]
COLOURS = {
    "well": "#0a0b0d",
    "window": "#121417",
    "panel": "#1a1d21",
    "raised": "#252930",
    "line": "#2d323a",
    "faint": "#5d6570",
    "dim": "#9aa3ae",
    "text": "#e4e7eb",
    "accent": "#5aa7ff",
    "good": "#45d394",
    "warn": "#f2b84b",
    "bad": "#ff6f69",
    "simulated": "#c3a2ff",
}
LIGHTS: dict[Colour, str] = {
    "white": "#f2f2f2",
    "red": "#ff5a52",
    "orange": "#ff9442",
    "yellow": "#f5d949",
    "green": "#4fcf72",
    "cyan": "#45d4dc",
    "blue": "#4c8dff",
    "magenta": "#e86ae0",
    "unknown": "#a79fb8",
}
_BLOCKED = "#3a4049"
CHANNELS = ("#ff6259", "#4fd67f", "#5a9bff")
_HERE = Path(__file__).parent
_ICON_PX = 72


def colour(name: str, alpha: int = 255) -> QColor:
    found = QColor(COLOURS.get(name, name))
    found.setAlpha(alpha)
    return found


@cache
def icon(name: str) -> QIcon:
    """Dim, and in the accent colour on a checked button."""
    result = QIcon()
    for state, tint in ((QIcon.State.Off, "dim"), (QIcon.State.On, "accent")):
        pixmap = QIcon(f"icons:{name}.svg").pixmap(_ICON_PX)
        with QPainter(pixmap) as painter:
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceIn)
            painter.fillRect(pixmap.rect(), colour(tint))
        result.addPixmap(pixmap, QIcon.Mode.Normal, state)
    return result


def light_colour(source: Source, state: str | None) -> str:
    return LIGHTS[source.states[state]] if state in source.states else _BLOCKED


@cache
def dot_icon(ink: str) -> QIcon:
    pixmap = QPixmap(_ICON_PX, _ICON_PX)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour(ink))
        painter.drawEllipse(pixmap.rect().adjusted(14, 14, -14, -14))
    result = QIcon(pixmap)
    result.addPixmap(pixmap, QIcon.Mode.Disabled)
    return result


def apply_theme(app: QApplication) -> None:
    QDir.setSearchPaths("icons", [str(_HERE / "icons")])
    app.setStyle("Fusion")
    app.setWindowIcon(QIcon(str(ICON)))
    font = app.font()
    font.setPixelSize(13)
    app.setFont(font)
    palette, role = QPalette(colour("raised"), colour("window")), QPalette.ColorRole
    roles = {
        role.Base: "well",
        role.AlternateBase: "panel",
        role.Highlight: "#2b6cc4",
        role.PlaceholderText: "faint",
    }
    for part, name in (roles | dict.fromkeys((role.WindowText, role.Text, role.ButtonText), "text")).items():
        palette.setColor(part, colour(name))
    app.setPalette(palette)
    app.setStyleSheet(Template((_HERE / "theme.qss").read_text()).substitute(COLOURS))

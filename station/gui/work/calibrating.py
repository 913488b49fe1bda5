"""The calibrations, as values that the window can show without loading their libraries."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import cv2
import numpy as np

from analysis.arrays import Mask
from analysis.calibration.board import Board
from analysis.images import preview
from station.api import Station
from station.gui.work.link import link
from station.live import OVERVIEW_COLUMNS, Picture

if TYPE_CHECKING:
    from analysis.calibration.views import Shot
    from station.calibrate import BoardProgress, Reading

Kind = Literal["polarizer", "cameras", "color", "noise"]
_COVERED_TINT = (0, 46, 22)


@dataclass(frozen=True)
class Described:
    result: Any
    """The `Calibration` of its kind."""
    lines: list[str]
    setup: str
    unused: str | None
    picture: Picture | None


@dataclass(frozen=True)
class BoardSeen:
    pictures: dict[int, Picture]
    """By camera, tinted where the board has been."""
    covered: dict[int, float]
    good_views: int
    wanted_views: int


@dataclass(frozen=True)
class Needle:
    lamp: str
    turn: str
    share: float
    advice: str


def stored(station: Station, kind: Kind) -> Described | None:
    from analysis import images
    from station.calibrate import described
    from station.calibrate.chart import chart_entry

    kept = station.calibration(kind)
    if kept is None:
        return None
    picture = None
    if kind == "color" and (entry := chart_entry(station.dataset, kept.result)).load():
        picture = Picture.of(images.read_stored(entry.paths()[0]))
    return Described(kept.result, described(kept.result), kept.path.parent.name, kept.unused, picture)


def cameras(station: Station, files: list[Path], board: Board, views: int) -> None:
    def watch(progress: "BoardProgress") -> bool:
        shots, coverage = progress.view.shots, progress.coverage
        pictures = {
            which: _board_picture(progress.files[which], shots[which], coverage[which]) for which in shots
        }
        covered = {which: float(cells.mean()) for which, cells in coverage.items()}
        link.send(BoardSeen(pictures, covered, progress.good_views, progress.wanted_views))
        return link.had_enough()

    station.calibrate_cameras(
        files, board=board.corners, square_mm=board.square_mm, views=views, operator=link, watch=watch
    )


def unwatched(calibrate: Callable[..., object], files: list[Path], **options: float) -> None:
    calibrate(files, operator=link, **options)


def polarizer(station: Station, files: list[Path]) -> None:
    def watch(reading: "Reading") -> bool:
        link.send(Needle(reading.lamp, reading.turn, reading.share, reading.advice))
        return link.had_enough()

    station.calibrate_polarizer(files, operator=link, watch=watch)


def _board_picture(path: Path, shot: "Shot", coverage: Mask) -> Picture:
    from analysis import images
    from analysis.raw import binned_rgb
    from analysis.raw.mosaic import read_mosaic

    is_raw = images.is_raw(path)
    plane = binned_rgb(read_mosaic(path), OVERVIEW_COLUMNS)[..., 1] if is_raw else images.read_stored(path)
    size = (OVERVIEW_COLUMNS, round(OVERVIEW_COLUMNS * shot.size[1] / shot.size[0]))
    gray = cv2.resize(preview.display(plane.astype(np.float32)), size)
    covered = cv2.resize(coverage.view(np.uint8), size, interpolation=cv2.INTER_NEAREST)
    pixels = cv2.cvtColor(cv2.convertScaleAbs(gray, alpha=0.75), cv2.COLOR_GRAY2RGB)
    pixels += covered[..., None] * np.array(_COVERED_TINT, np.uint8)
    for x, y in () if shot.corners is None else shot.corners.reshape(-1, 2) * (size[0] / shot.size[0]):
        cv2.circle(pixels, (round(x), round(y)), 4, (90, 167, 255), -1, cv2.LINE_AA)
    return Picture(pixels, shot.size)

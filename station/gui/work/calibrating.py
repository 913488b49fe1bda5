"""The four calibrations, with what the operator watches while they run."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import cv2
import numpy as np

from analysis.arrays import Mask
from analysis.calibration import store
from analysis.calibration.board import Board
from analysis.calibration.records import Calibration
from analysis.dataset import Dataset
from analysis.images import preview
from station.gui.work.link import link
from station.live.layer import OVERVIEW_COLUMNS
from station.live.picture import Picture

if TYPE_CHECKING:
    from analysis.calibration.views import Shot
    from station.calibrate.cameras import BoardProgress
    from station.calibrate.polarizer import Reading

Kind = Literal["polarizer", "cameras", "color", "noise"]
_COVERED_TINT = (0, 46, 22)


@dataclass(frozen=True)
class Stored:
    result: Any
    """The `Calibration` of its kind."""
    lines: list[str]
    setup: str
    unused: str | None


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


def stored(dataset: Dataset, kind: Kind) -> Stored | None:
    """The newest result."""
    from station.calibrate import describe

    record: type[Calibration] = next(record for record, name in store.NAMES.items() if name == kind)
    for setup in reversed(dataset.setups()):
        if (path := dataset.setup_folder(setup.id) / f"{kind}.json").exists():
            result = record.load(path)
            lines = getattr(describe, f"describe_{kind}")(result)
            return Stored(
                result, lines, setup.id, store.why_unused(dataset, dataset.current_setup().id, result)
            )
    return None


def cameras(dataset: Dataset, files: list[Path], board: Board, views: int) -> None:
    from station.calibrate.cameras import calibrate_cameras

    def watch(progress: "BoardProgress") -> bool:
        shots, coverage = progress.view.shots, progress.coverage
        pictures = {
            which: _board_picture(progress.files[which], shots[which], coverage[which]) for which in shots
        }
        covered = {which: float(cells.mean()) for which, cells in coverage.items()}
        link.send(BoardSeen(pictures, covered, progress.good_views, progress.wanted_views))
        return link.had_enough()

    calibrate_cameras(dataset, files, board=board, views=views, operator=link, watch=watch)


def color(dataset: Dataset, files: list[Path]) -> None:
    from station.calibrate.chart import calibrate_color

    calibrate_color(dataset, files, operator=link)


def noise(dataset: Dataset, files: list[Path], snr: float, frames: int) -> None:
    from station.calibrate.chart import calibrate_noise

    calibrate_noise(dataset, files, snr=snr, frames=frames, operator=link)


def polarizer(dataset: Dataset, files: list[Path]) -> None:
    from station.calibrate.polarizer import calibrate_polarizer

    def watch(reading: "Reading") -> bool:
        link.send(Needle(reading.lamp, reading.turn, reading.share, reading.advice))
        return link.had_enough()

    calibrate_polarizer(dataset, files, operator=link, watch=watch)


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

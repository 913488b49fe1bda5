"""How much of a lamp's highlight on the chrome sphere gets through the polarizers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from analysis import images, raw
from analysis.arrays import Plane
from analysis.calibration.identity import raw_header
from analysis.calibration.records import PolarizerCalibration
from analysis.errors import InputError, QualityError
from analysis.mosaic import Mosaic, read_mosaic

CROSSED_SHARE = 0.01
"""Film polarizers leak a few thousandths however they stand; 1% is that and about 5 degrees more."""
_RADIUS_SHARE = 1 / 160
"""Of the image's width: a lamp's image on the sphere fits well inside."""


@dataclass(frozen=True)
class Highlight:
    """A place in frames as the sensor lies, counted in 2x2 cells."""

    row: int
    column: int
    radius: int

    def peak(self, mosaic: Mosaic) -> float:
        """The brightest sample nearby, with the white level at 1."""
        return float(self._window(mosaic).max())

    def light(self, mosaic: Mosaic) -> float:
        """The highlight's sum above its surroundings, with the white level at 1."""
        cells = _cells(self._window(mosaic))
        top, left = min(self.row, 2 * self.radius), min(self.column, 2 * self.radius)
        y, x = np.ogrid[-top : cells.shape[0] - top, -left : cells.shape[1] - left]
        inside = np.hypot(x, y) <= self.radius
        return max(float((cells[inside] - np.median(cells[~inside])).sum()), 0.0)

    def _window(self, mosaic: Mosaic) -> Plane:
        rows, columns = (
            slice(2 * max(at - 2 * self.radius, 0), 2 * (at + 2 * self.radius + 1))
            for at in (self.row, self.column)
        )
        return raw.normalised(mosaic.samples[rows, columns], mosaic)


def find_highlight(mosaic: Mosaic) -> Highlight | None:
    """The small spot that stands highest above its surroundings, if it outshines the rest of the scene."""
    cells = _cells(np.minimum(raw.normalised(mosaic.samples, mosaic), 1))
    radius = max(round(cells.shape[1] * _RADIUS_SHARE), 2)
    smooth = cv2.GaussianBlur(cells, (0, 0), radius / 3)  # a hot pixel does not survive this
    spots = cv2.morphologyEx(smooth, cv2.MORPH_TOPHAT, np.ones((2 * radius + 1,) * 2, np.uint8))
    _, height, _, (column, row) = cv2.minMaxLoc(spots)
    return Highlight(row, column, radius) if height > np.quantile(smooth[::2, ::2], 0.95) else None


def degrees_off(share: float) -> float:
    """How far from crossed two ideal polarizers stand when they pass this share (Malus's law)."""
    return math.degrees(math.asin(math.sqrt(min(share, 1))))


def polarizer_from_files(paths: Sequence[Path]) -> PolarizerCalibration:
    """Compare RAW frames under one lamp, one of them uncrossed, per unit exposure."""
    found = images.list_images(paths)
    if len(found) < 2 or not all(map(images.is_raw, found)):
        raise InputError(
            "It takes two or more RAW frames of the chrome sphere under one lamp.",
            "Give one with the highlight at its brightest, and one for each position to judge.",
        )
    first = read_mosaic(found[0])
    spots = []
    for mosaic in map(read_mosaic, found):
        if mosaic.samples.shape != first.samples.shape:
            raise InputError(f"{mosaic.name} and {first.name} differ in size.")
        if spot := find_highlight(mosaic):
            spots.append((spot.light(mosaic) / mosaic.tags.gain_over(first.tags), spot))
    if not spots:
        raise no_highlight()
    brightest, spot = max(spots, key=lambda found: found[0])
    residuals = {}
    for mosaic in map(read_mosaic, found):
        if spot.peak(mosaic) >= raw.TRUSTED_RANGE:
            raise QualityError(
                f"The highlight is clipped in {mosaic.name}.", "Shoot it again with a shorter time."
            )
        residuals[mosaic.name] = spot.light(mosaic) / mosaic.tags.gain_over(first.tags) / brightest
    crossed = min(residuals.values()) <= CROSSED_SHARE
    return PolarizerCalibration(camera=raw_header(found[0])[0], residuals=residuals, crossed=crossed)


def no_highlight() -> QualityError:
    return QualityError(
        "No highlight stands out from the scene.",
        "Put the chrome sphere in view, and turn the lens polarizer until the lamp's image on it is brightest.",
    )


def _cells(values: Plane) -> Plane:
    rows, columns = values.shape[0] // 2, values.shape[1] // 2
    return np.asarray(
        cv2.resize(values[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)
    )

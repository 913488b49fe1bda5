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
from analysis.raw.mosaic import Mosaic, read_mosaic, read_noted_mosaic
from analysis.raw.saturation import TRUSTED_RANGE

CROSSED_SHARE = 0.01
"""Film polarizers leak a few thousandths however they stand; 1% is that and about 5 degrees more."""
_RADIUS_SHARE = 1 / 160
"""Of the image's width: a lamp's image on the sphere fits well inside."""


@dataclass(frozen=True)
class Highlight:
    """A lamp's image on the sphere, in frames as the sensor lies."""

    window: tuple[slice, slice]
    weights: Plane
    """For each 2x2 cell of the window: the shape of the highlight's core."""

    def peak(self, mosaic: Mosaic) -> float:
        """Its brightest sample, with the white level at 1."""
        return float(raw.normalised(mosaic.samples[self.window], mosaic).max())

    def light(self, mosaic: Mosaic) -> float:
        """Its level. Chrome has no diffuse part, so nothing is subtracted and the reading errs high."""
        return max(
            float(np.sum(self.weights * _cells(raw.normalised(mosaic.samples[self.window], mosaic)))), 1e-9
        )


def find_highlight(mosaic: Mosaic) -> Highlight | None:
    """The small spot that stands highest above its surroundings, if it outshines the rest of the scene."""
    cells = _cells(raw.normalised(mosaic.samples, mosaic))
    radius = max(round(cells.shape[1] * _RADIUS_SHARE), 2)
    smooth = cv2.GaussianBlur(cells, (0, 0), radius / 5)  # a hot pixel does not survive this
    spots = cv2.morphologyEx(smooth, cv2.MORPH_TOPHAT, np.ones((2 * radius + 1,) * 2, np.uint8))
    _, height, _, centre = cv2.minMaxLoc(spots)
    if height <= np.quantile(smooth[::2, ::2], 0.95):
        return None
    rows, columns = (slice(max(at - radius, 0), at + radius + 1) for at in centre[::-1])
    weights = np.maximum(spots[rows, columns] - 0.5 * height, 0)
    rows, columns = (slice(2 * part.start, 2 * part.stop) for part in (rows, columns))
    return Highlight((rows, columns), weights / weights.sum())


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
    first = read_noted_mosaic(found[0])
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
        if spot.peak(mosaic) >= TRUSTED_RANGE:
            raise QualityError(
                f"The highlight is clipped in {mosaic.name}.", "Shoot it again with a shorter time."
            )
        residuals[mosaic.name] = spot.light(mosaic) / mosaic.tags.gain_over(first.tags) / brightest
    crossed = min(residuals.values()) <= CROSSED_SHARE
    return PolarizerCalibration(camera=raw_header(found[0])[0], residuals=residuals, crossed=crossed)


def no_highlight() -> QualityError:
    return QualityError(
        "No highlight stands out from the scene.",
        "Put the chrome sphere in view, and turn the lens polarizer until its highlight is brightest.",
    )


def _cells(values: Plane) -> Plane:
    rows, columns = values.shape[0] // 2, values.shape[1] // 2
    return np.asarray(
        cv2.resize(values[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)
    )

"""Crossing the polarizers by a live reading of the chrome sphere's highlight, one lamp after the other."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from analysis.calibration.identity import raw_header
from analysis.calibration.polarizer import (
    CROSSED_SHARE,
    Highlight,
    degrees_off,
    find_highlight,
    no_highlight,
    polarizer_from_files,
)
from analysis.calibration.records import PolarizerCalibration
from analysis.dataset import Dataset
from analysis.dataset.records import CameraState
from analysis.errors import QualityError
from analysis.lighting import FILTERS, OPAQUE, SINGLES
from analysis.raw.mosaic import read_mosaic
from drivers.errors import OperatorNeeded
from station.calibrate.session import Calibrated, Session, keep, session
from station.capture.exposure import shoot_mosaic
from station.operator import Operator
from station.settings.schema import load_settings

Advice = Literal["turn either way", "keep turning", "turn back", "at the null"]
WHITE_LAMPS = {"left": "W1N", "right": "NW2"}
TO_TURN = {"left": "the lens polarizer", "right": "the right lamp's polarizer"}
MOST_READINGS = 300
"""Each is a release of the shutter."""
_CLIPPED = 0.85
_SAME = 1.15
"""Readings within this factor of the lowest count as equal to it."""


@dataclass(frozen=True)
class Reading:
    lamp: str
    turn: str
    """Which polarizer the operator is to turn."""
    share: float
    """Of the uncrossed highlight."""
    lowest: float
    degrees: float
    """At most this far from crossed; the film's own leak reads as a degree or two."""
    advice: Advice


Watch = Callable[[Reading], bool]
"""Shows a reading, and returns True once the operator leaves the polarizer where it is."""


def calibrate_polarizer(
    dataset: Dataset,
    files: Sequence[Path] = (),
    *,
    operator: Operator | None = None,
    watch: Watch | None = None,
) -> Calibrated[PolarizerCalibration]:
    """Judge `files`, or else stream readings to `watch` and then record what each of the six lights leaves.

    On the simulated rig a simulated hand follows the readings, and `watch` only looks on.
    """
    with dataset.writing():
        if files:
            return keep(dataset, polarizer_from_files(files))
        settings = load_settings(dataset.folder)
        if not (watch or settings.simulated):
            raise OperatorNeeded(
                "Turning the polarizers needs someone who watches the reading, at a terminal or in the window."
            )
        with session(dataset, settings, operator, PolarizerCalibration) as rig:
            return keep(dataset, _guided(rig, watch or (lambda reading: False)))


def _guided(rig: Session, watch: Watch) -> PolarizerCalibration:
    rig.ask(
        "Put the chrome sphere in view. Set both lamps' polarizers to about the same angle, and turn "
        "the lens polarizer until the highlights are brightest.",
        polarizer="parallel",
        target=None,
    )
    gauges: dict[str, _Gauge] = {}
    for lamp, white in WHITE_LAMPS.items():
        gauges[white] = _Gauge.locate(rig, white)
        for condition in SINGLES:
            if condition != white and (FILTERS[condition][0] == OPAQUE) == (lamp == "right"):
                gauges[condition] = _Gauge(rig, condition, gauges[white].spot, gauges[white].longest)
    uncrossed = {condition: gauge.measure(f"{condition}_uncrossed") for condition, gauge in gauges.items()}
    rig.ask("Turn the lens polarizer by about a quarter turn. The readings then start.", polarizer="crossed")
    for lamp, white in WHITE_LAMPS.items():
        hand = _SimulatedHand(rig, lamp) if rig.bench.devices.rig else None
        for reading in _readings(lamp, gauges[white], uncrossed[white]):
            accepted = watch(reading)
            if hand.follow(reading) if hand else accepted:
                break
    shares = {condition: gauges[condition].measure(condition) / uncrossed[condition] for condition in SINGLES}
    camera, _ = raw_header(next(rig.frames.glob("W1N.*")))
    crossed = all(shares[white] <= CROSSED_SHARE for white in WHITE_LAMPS.values())
    return PolarizerCalibration(camera=camera, residuals=shares, crossed=crossed)


def _readings(lamp: str, gauge: "_Gauge", uncrossed: float) -> Iterator[Reading]:
    shares: list[float] = []
    while len(shares) < MOST_READINGS:
        shares.append(gauge.measure() / uncrossed)
        yield Reading(lamp, TO_TURN[lamp], shares[-1], min(shares), degrees_off(shares[-1]), advise(shares))
    raise OperatorNeeded(f"No position of {TO_TURN[lamp]} was accepted in {MOST_READINGS} readings.")


def advise(shares: Sequence[float]) -> Advice:
    """From all readings so far. The null is known only once the reading has risen again after its lowest."""
    now, lowest = shares[-1], min(shares)
    first_low = next(number for number, share in enumerate(shares) if share <= lowest * _SAME)
    passed = any(share > lowest * _SAME**2 for share in shares[first_low:])
    if passed and now <= min(lowest * _SAME, CROSSED_SHARE):
        return "at the null"
    before = next((share for share in reversed(shares) if not now / 1.03 <= share <= now * 1.03), None)
    return "turn either way" if before is None else "keep turning" if now < before else "turn back"


class _Gauge:
    """One light's highlight per second of exposure, at whatever shutter time keeps it well exposed."""

    def __init__(self, rig: Session, condition: str, spot: Highlight, longest: CameraState) -> None:
        self._rig, self._condition, self.spot, self.longest = rig, condition, spot, longest
        self._exposure_s = longest.exposure_s / 16

    @classmethod
    def locate(cls, rig: Session, condition: str) -> "_Gauge":
        longest = rig.metered(spare_stops=1, condition=condition)
        for shorter in (16, 128):
            camera = _listed(rig, longest, longest.exposure_s / shorter)
            if spot := find_highlight(shoot_mosaic(rig.bench, rig.bench.state_for(condition, camera))):
                return cls(rig, condition, spot, longest)
        raise no_highlight()

    def measure(self, keep_as: str | None = None) -> float:
        for attempt in range(8):
            self._rig.bench.operator.checkpoint()
            camera = _listed(self._rig, self.longest, self._exposure_s)
            mosaic = shoot_mosaic(self._rig.bench, self._rig.bench.state_for(self._condition, camera))
            peak = self.spot.peak(mosaic)
            factor = 1 / 6 if peak > _CLIPPED else 0.4 / max(peak, 0.005)
            self._exposure_s = min(camera.exposure_s * factor, self.longest.exposure_s)
            if peak <= _CLIPPED and (peak > 0.05 or camera == self.longest or attempt > 2):
                if keep_as:
                    mosaic = read_mosaic(self._rig.shoot(keep_as, camera, self._condition))
                return self.spot.light(mosaic) / camera.exposure_s
        raise QualityError(
            f"The highlight under {self._condition} clips at every shutter time.", "Dim the lamp."
        )


def _listed(rig: Session, like: CameraState, exposure_s: float) -> CameraState:
    choices = rig.bench.camera_info.shutter_choices_s
    return like.model_copy(update={"exposure_s": min(choices, key=lambda choice: abs(choice - exposure_s))})


class _SimulatedHand:
    """Turns a simulated polarizer by the readings alone, in ever smaller steps, and ends at the lowest."""

    def __init__(self, rig: Session, lamp: str) -> None:
        assert rig.bench.devices.rig
        self._rig = rig.bench.devices.rig
        self._field = "lens_polarizer_error_deg" if lamp == "left" else "right_polarizer_error_deg"
        self._best_deg: float = getattr(self._rig.state, self._field)
        self._step_deg: float | None = None
        self._lowest, self._turned_back = 1.0, False

    def follow(self, reading: Reading) -> bool:
        if self._step_deg is None:
            self._step_deg = max(reading.degrees, 1)
        elif reading.share < self._lowest:
            self._best_deg, self._turned_back = getattr(self._rig.state, self._field), False
        else:
            self._step_deg *= -0.5 if self._turned_back else -1
            self._turned_back = not self._turned_back
        self._lowest = reading.lowest
        done = abs(self._step_deg) < 0.4
        self._rig.update(**{self._field: self._best_deg + self._step_deg * (not done)})
        return done

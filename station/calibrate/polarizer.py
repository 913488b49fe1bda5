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
from analysis.raw.mosaic import read_mosaic
from drivers.errors import OperatorNeeded
from station.calibrate.session import Calibrated, CalibrationRun, keep, session
from station.capture.exposure import shoot_mosaic
from station.operator import Operator
from station.settings.schema import load_settings

Advice = Literal["turn either way", "keep turning", "turn back", "at the null"]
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
    """Judge `files`, or else stream readings to `watch` and then record what each light leaves.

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
        with session(dataset, settings, operator, PolarizerCalibration) as run:
            return keep(dataset, _guided(run, watch or (lambda reading: False)))


def _guided(run: CalibrationRun, watch: Watch) -> PolarizerCalibration:
    """The lens's polarizer is crossed with the first source's, and every other source's with the lens's."""
    hands, lighting = run.rig.hands, run.rig.settings.lighting
    hands.set_polarizer(
        "Put the chrome sphere in view. Set the lamps' polarizers to about the same angle, and turn "
        "the lens polarizer until the highlights are brightest.",
        "parallel",
    )
    gauges: dict[str, _Gauge] = {}
    whitest: dict[str, str] = {}
    for source in lighting.sources:
        lights = [name for name in lighting.singles if lighting.sources_of(name) == {source.name}]
        first = whitest[source.name] = lighting.reference(lights)
        gauge = gauges[first] = _Gauge.locate(run, first)
        gauges |= {name: _Gauge(run, name, gauge.spot, gauge.longest) for name in lights if name != first}
    uncrossed = {condition: gauge.measure(f"{condition}_uncrossed") for condition, gauge in gauges.items()}
    hands.set_polarizer(
        "Turn the lens polarizer by about a quarter turn. The readings then start.", "crossed"
    )
    for number, (lamp, light) in enumerate(whitest.items()):
        turn = f"the {lamp} lamp's polarizer" if number else "the lens polarizer"
        turner = hands.turner(lamp if number else None)
        for reading in _readings(lamp, turn, gauges[light], uncrossed[light]):
            if turner(reading.share, reading.degrees, watch(reading)):
                break
    shares = {name: gauges[name].measure(name) / uncrossed[name] for name in lighting.singles}
    camera, _ = raw_header(next(run.frames.glob("*_uncrossed.*")))
    crossed = all(shares[light] <= CROSSED_SHARE for light in whitest.values())
    return PolarizerCalibration(camera=camera, residuals=shares, crossed=crossed)


def _readings(lamp: str, turn: str, gauge: "_Gauge", uncrossed: float) -> Iterator[Reading]:
    shares: list[float] = []
    while len(shares) < MOST_READINGS:
        shares.append(gauge.measure() / uncrossed)
        yield Reading(lamp, turn, shares[-1], min(shares), degrees_off(shares[-1]), advise(shares))
    raise OperatorNeeded(f"No position of {turn} was accepted in {MOST_READINGS} readings.")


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

    def __init__(self, run: CalibrationRun, condition: str, spot: Highlight, longest: CameraState) -> None:
        self._run, self._condition, self.spot, self.longest = run, condition, spot, longest
        self._exposure_s = longest.exposure_s / 16

    @classmethod
    def locate(cls, run: CalibrationRun, condition: str) -> "_Gauge":
        longest = run.metered(spare_stops=1, condition=condition)
        for shorter in (16, 128):
            camera = _listed(run, longest, longest.exposure_s / shorter)
            if spot := find_highlight(shoot_mosaic(run.rig, run.rig.state_for(condition, camera))):
                return cls(run, condition, spot, longest)
        raise no_highlight()

    def measure(self, keep_as: str | None = None) -> float:
        for attempt in range(8):
            self._run.rig.operator.checkpoint()
            camera = _listed(self._run, self.longest, self._exposure_s)
            mosaic = shoot_mosaic(self._run.rig, self._run.rig.state_for(self._condition, camera))
            peak = self.spot.peak(mosaic)
            factor = 1 / 6 if peak > _CLIPPED else 0.4 / max(peak, 0.005)
            self._exposure_s = min(camera.exposure_s * factor, self.longest.exposure_s)
            if peak <= _CLIPPED and (peak > 0.05 or camera == self.longest or attempt > 2):
                if keep_as:
                    mosaic = read_mosaic(self._run.shoot(keep_as, camera, self._condition))
                return self.spot.light(mosaic) / camera.exposure_s
        raise QualityError(
            f"The highlight under {self._condition} clips at every shutter time.", "Dim the lamp."
        )


def _listed(run: CalibrationRun, like: CameraState, exposure_s: float) -> CameraState:
    choices = run.rig.camera_info.shutter_choices_s
    return like.model_copy(update={"exposure_s": min(choices, key=lambda choice: abs(choice - exposure_s))})

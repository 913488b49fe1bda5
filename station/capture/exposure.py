"""Metering on the raw channels."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from analysis.arrays import Plane
from analysis.dataset.records import CameraState, RigState
from analysis.errors import QualityError
from analysis.raw import bayer, normalised
from analysis.raw.mosaic import Mosaic
from analysis.raw.saturation import TRUSTED_RANGE
from analysis.remedies import Setting, Text
from drivers.errors import DeviceError
from station.operator import Activity
from station.rig.opened import OpenRig

FIRST_GUESS_S = 0.5
BRIGHTEST_SHARE = 0.001
"""The share of pixels left above the metered level: hot pixels and the chrome sphere's glints."""
_LINEAR_LEVELS = (0.02, 0.75)
"""Between these a reading predicts the right time; outside them it may be noise or clipped."""
_SHARED_WITHIN = 2.05
"""One stop, as cameras round it."""
_MAX_SHOTS = 12
_WARMING_STEP_S, _STEADY = 30, 0.003
_SAMPLES = 1_500_000


def bright_level(mosaic: Mosaic) -> float:
    """The level that only the top of the brightest channel exceeds, as a fraction of the usable range."""
    return _bright_level(sampled(mosaic))


def sampled(mosaic: Mosaic) -> Plane:
    """A smaller mosaic, as fractions of the usable range."""
    stride = int(np.sqrt(mosaic.samples.size / _SAMPLES)) | 1
    return normalised(mosaic.samples[::stride, ::stride], mosaic) / np.float32(TRUSTED_RANGE)


def _bright_level(values: Plane) -> float:
    planes = [values[site].ravel() for site in bayer.SITES]
    skipped = max(4, int(BRIGHTEST_SHARE * planes[0].size))
    return max(float(np.partition(plane, -skipped)[-skipped]) for plane in planes)


def shoot_mosaic(rig: OpenRig, state: RigState) -> Mosaic:
    """A frame to look at rather than to keep."""
    return rig.shoot_audited(state)[1]


def meter(
    rig: OpenRig,
    condition: str,
    start: CameraState,
    *,
    spare_stops: float,
    keep_if_close: bool = False,
    seen: Callable[[Mosaic], object] = id,
) -> CameraState:
    """The longest shutter time that leaves `spare_stops` above the bright level.

    With `keep_if_close`, the starting time stands unless the light has really changed. `seen` gets each frame.
    """
    try:
        return _metered(rig, condition, start, spare_stops, keep_if_close, seen)
    except QualityError as error:
        if not rig.settings.lamps:
            raise
        rig.reconnect_lights(DeviceError("Lamps", error.cause, ""), 0)  # one may have missed its command
        return _metered(rig, condition, start, spare_stops, keep_if_close, seen)


def _metered(
    rig: OpenRig,
    condition: str,
    start: CameraState,
    spare_stops: float,
    keep_if_close: bool,
    seen: Callable[[Mosaic], object],
) -> CameraState:
    choices, target = rig.camera_info.shutter_choices_s, 2**-spare_stops
    exposure_s = _at_most(choices, start.exposure_s)
    for shot in range(_MAX_SHOTS):
        rig.operator.notify(Activity(f"Metering {condition}"))
        rig.operator.checkpoint()
        camera = start.model_copy(update={"exposure_s": exposure_s})
        mosaic = shoot_mosaic(rig, rig.state_for(condition, camera))
        seen(mosaic)
        level = bright_level(mosaic)
        if keep_if_close and shot == 0 and _is_close(level, target):
            return camera
        factor = 1 / 6 if level > _LINEAR_LEVELS[1] else target / max(level, target / 32)
        better_s = _at_most(choices, exposure_s * factor)
        if _LINEAR_LEVELS[0] <= level <= _LINEAR_LEVELS[1]:
            return start.model_copy(update={"exposure_s": better_s})
        if better_s == exposure_s:
            break
        exposure_s = better_s
    if level > target:
        raise QualityError(
            f"{condition} clips even at {exposure_s:.4g} s.", "Dim the lamp or close the aperture."
        )
    raise QualityError(
        f"{condition} gives next to no light, even in {exposure_s:.4g} s.",
        Text(
            "Check that the lamp is on, the lens cap is off, and the filters sit in the slots that ",
            Setting(),
            " names.",
        ),
    )


def foreseen(
    rig: OpenRig, per_second: Iterable[Plane], start: CameraState, *, spare_stops: float, keep_if_close: bool
) -> CameraState:
    """As `meter`, with no frame: light adds up, so the `sampled` frames of a condition's lights tell its level."""
    level, target = _bright_level(np.sum(list(per_second), axis=0)), 2**-spare_stops
    if keep_if_close and _is_close(level * start.exposure_s, target):
        return start
    return start.model_copy(
        update={"exposure_s": _at_most(rig.camera_info.shutter_choices_s, target / level)}
    )


def await_steady_lamps(rig: OpenRig, spare_stops: float) -> None:
    """Until the lamps behind the wheels, which burn all the time, have stopped changing."""
    lighting, capture = rig.settings.lighting, rig.settings.capture
    wheels = {wheel.name for wheel in lighting.wheels}
    if not wheels or not capture.warm_up_s:
        return
    name = lighting.reference(name for name in lighting.conditions if lighting.sources_of(name) <= wheels)
    guess = CameraState(exposure_s=FIRST_GUESS_S, f_number=capture.f_number, iso=capture.iso)
    state = rig.state_for(name, meter(rig, name, guess, spare_stops=spare_stops))
    level = float(sampled(shoot_mosaic(rig, state)).mean())
    for waited_s in range(0, math.ceil(capture.warm_up_s), _WARMING_STEP_S):
        for second in range(_WARMING_STEP_S):
            rig.operator.notify(Activity(f"Waiting for steady lamps, {waited_s + second} s"))
            rig.operator.checkpoint()
            rig.devices.clock.sleep(1)
        before, level = level, float(sampled(shoot_mosaic(rig, state)).mean())
        if abs(level / before - 1) < _STEADY:
            return
    rig.warn(
        f"The lamps still change by {abs(level / before - 1):.1%} in {_WARMING_STEP_S} s. That will be corrected."
    )


def _is_close(level: float, target: float) -> bool:
    return 0.6 < level / target < 1.1


def shared_times(exposures: Mapping[str, CameraState]) -> dict[str, CameraState]:
    """Each takes the shortest time among those that are nearly its own, so that they can share their darks."""
    shared: dict[str, CameraState] = {}
    shortest = None
    for condition in sorted(exposures, key=lambda name: exposures[name].exposure_s):
        if shortest is None or exposures[condition].exposure_s > _SHARED_WITHIN * shortest.exposure_s:
            shortest = exposures[condition]
        shared[condition] = shortest
    return shared


def _at_most(choices: Sequence[float], exposure_s: float) -> float:
    return choices[max(bisect_right(choices, exposure_s * 1.0001) - 1, 0)]

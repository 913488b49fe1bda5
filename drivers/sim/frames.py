"""The light on the sensor during one photograph: a picture, and whatever changes from frame to frame."""

import math
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from drivers.sim import pictures
from drivers.sim.geometry import Doubles, Floats
from drivers.sim.pictures import Sight
from drivers.sim.sensor import Noise, bayer, random_stream
from drivers.sim.state import Mote, RigSpec, SimState, WarmUp

_SHAKE_TAPS = np.arange(-2, 4)


def light_on_sensor(spec: RigSpec, state: SimState, f_number: float, emitter_on: bool) -> Floats:
    """A mosaic in the units of `pictures.picture`, for the state's shutter count. Callers must not change it."""
    faults, count = state.faults, state.shutter_count
    for wrong in faults.wrong_light:
        if wrong.shutter_count == count:
            state = replace(state, positions=state.positions | wrong.positions)
    sight = Sight.of(spec, state, f_number, emitter_on)
    if faults.shake_px or faults.warm_up or faults.lamp_flicker or faults.wheel_seating:
        mosaic = bayer(_unsteady_picture(spec, state, sight))
    else:
        mosaic = pictures.mosaic(sight)
    if faults.motes:
        mosaic = mosaic * _dust_shadows(faults.motes, spec.width, spec.height)
    if faults.outlier_every and count % faults.outlier_every == 0:
        mosaic = mosaic * _sleeve_shadow(spec.width)
    return mosaic


def _unsteady_picture(spec: RigSpec, state: SimState, sight: Sight) -> Floats:
    faults, count = state.faults, state.shutter_count
    names = [source.name for source in spec.sources]
    flicker = random_stream(spec, Noise.LAMPS, count).normal(0, faults.lamp_flicker, (len(names), 1))
    gains = np.exp(flicker) * (1 + _excess(faults.warm_up or WarmUp(), names, count))
    seatings = tuple(_seating(spec, state, source) for source in range(len(names)))
    image = np.zeros((spec.height, spec.width, 3), np.float32)
    for source, alone in _lamp_pictures(sight, seatings).items():
        image += cv2.transform(alone, np.diag(gains[source]))
    if faults.shake_px:
        image = _shifted(image, *random_stream(spec, Noise.SHAKE, count).normal(0, faults.shake_px, 2))
    return np.maximum(image, 0)


def _seating(spec: RigSpec, state: SimState, index: int) -> tuple[float, ...]:
    source = spec.sources[index]
    rng = random_stream(spec, Noise.SEATING, index, state.turns.get(source.name, 0))
    return tuple(rng.normal(0, state.faults.wheel_seating * (source in spec.wheels), 3).tolist())


def _excess(warm_up: WarmUp, names: list[str], shutter_count: int) -> Doubles:
    """(source, channel)"""
    excess = [warm_up.excess.get(name, (0, 0, 0)) for name in names]
    elapsed = max(shutter_count - warm_up.shutter_count, 0)
    return np.asarray(np.multiply(excess, math.exp(-elapsed / warm_up.frames)))


@lru_cache(maxsize=1)
def _lamp_pictures(sight: Sight, seatings: tuple[tuple[float, ...], ...]) -> dict[int, Floats]:
    """By lit source. A seating is its change of level, and those from the middle to the right and the bottom."""
    across = np.linspace(-1, 1, sight.width, dtype=np.float32)
    down = np.linspace(-1, 1, sight.height, dtype=np.float32)[:, None]
    return {
        source: pictures.picture(replace(sight, weights=sight.weights.alone(source)))
        * cv2.merge([1 + level + rightwards * across + downwards * down] * 3)
        for source, (level, rightwards, downwards) in enumerate(seatings)
        if source in sight.weights.lit
    }


def _shifted(image: Floats, right_px: float, down_px: float) -> Floats:
    """Not by OpenCV's warps, which round a shift to 1/32 px and bias it further."""
    kernels = _shift_kernel(right_px), _shift_kernel(down_px)
    return np.asarray(cv2.sepFilter2D(image, -1, *kernels, borderType=cv2.BORDER_REPLICATE))


def _shift_kernel(shift_px: float) -> Doubles:
    """Reads the polynomial through the six nearest samples."""
    whole = math.floor(-shift_px)
    powers = np.arange(len(_SHAKE_TAPS))
    reach = abs(whole) + _SHAKE_TAPS[-1]
    kernel = np.zeros(2 * reach + 1)
    kernel[reach + whole + _SHAKE_TAPS] = np.linalg.solve(
        _SHAKE_TAPS ** powers[:, None], (-shift_px - whole) ** powers
    )
    return kernel


@lru_cache(maxsize=1)
def _dust_shadows(motes: tuple[Mote, ...], width: int, height: int) -> Floats:
    """Discs that fade out between 0.7 and 1.3 radii."""
    passed = np.ones((height, width), np.float32)
    across, down = (np.arange(size, dtype=np.float32) + 0.5 for size in (width, height))
    for mote in motes:
        radii = np.hypot(across - mote.across * width, down[:, None] - mote.down * height) / (
            mote.radius * width
        )
        passed *= 1 - mote.depth * np.clip((1.3 - radii) / 0.6, 0, 1)
    return passed


def _sleeve_shadow(width: int) -> Floats:
    """Gains per column that take half the light from the left of the frame."""
    return np.interp(np.arange(width) / width, (0.4, 0.5), (0.5, 1)).astype(np.float32)

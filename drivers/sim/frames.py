"""The light on the sensor during one photograph: a picture, and whatever changes from frame to frame."""

import math
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from drivers.sim import pictures
from drivers.sim.geometry import Doubles, Floats
from drivers.sim.pictures import Shot
from drivers.sim.sensor import Noise, bayer, random_stream
from drivers.sim.state import Mote, RigSpec, RigState, WarmUp

_SHAKE_TAPS = np.arange(-2, 4)


def light_on_sensor(spec: RigSpec, state: RigState, f_number: float, emitter_on: bool) -> Floats:
    """A mosaic in the units of `pictures.picture`, for the state's shutter count. Callers must not change it."""
    faults, count = state.faults, state.shutter_count
    for wrong in faults.wrong_light:
        if wrong.shutter_count == count:
            state = replace(state, left_slot=wrong.left_slot, right_slot=wrong.right_slot)
    shot = Shot.of(spec, state, f_number, emitter_on)
    if faults.shake_px or faults.warm_up or faults.lamp_flicker or faults.wheel_seating:
        mosaic = bayer(_unsteady_picture(spec, state, shot))
    else:
        mosaic = pictures.mosaic(shot)
    if faults.motes:
        mosaic = mosaic * _dust_shadows(faults.motes, spec.width, spec.height)
    if faults.outlier_every and count % faults.outlier_every == 0:
        mosaic = mosaic * _sleeve_shadow(spec.width)
    return mosaic


def _unsteady_picture(spec: RigSpec, state: RigState, shot: Shot) -> Floats:
    faults, count = state.faults, state.shutter_count
    flicker = random_stream(spec, Noise.LAMPS, count).normal(0, faults.lamp_flicker, (2, 1))
    gains = np.exp(flicker) * (1 + _excess(faults.warm_up or WarmUp(), count))
    seatings = tuple(
        tuple(random_stream(spec, Noise.SEATING, side, turns).normal(0, faults.wheel_seating, 3).tolist())
        for side, turns in enumerate(state.wheel_turns)
    )
    left, right = (
        cv2.transform(image, np.diag(gain))
        for image, gain in zip(_lamp_pictures(shot, seatings), gains, strict=True)
    )
    image: Floats = left + right
    if faults.shake_px:
        image = _shifted(image, *random_stream(spec, Noise.SHAKE, count).normal(0, faults.shake_px, 2))
    return np.maximum(image, 0)


def _excess(warm_up: WarmUp, shutter_count: int) -> Doubles:
    """(lamp, channel)"""
    elapsed = max(shutter_count - warm_up.shutter_count, 0)
    return np.asarray(np.multiply([warm_up.left, warm_up.right], math.exp(-elapsed / warm_up.frames)))


@lru_cache(maxsize=1)
def _lamp_pictures(shot: Shot, seatings: tuple[tuple[float, ...], ...]) -> list[Floats]:
    """Each lamp's picture. A seating is its change of level, and those from the middle to the right and the bottom."""
    across = np.linspace(-1, 1, shot.width, dtype=np.float32)
    down = np.linspace(-1, 1, shot.height, dtype=np.float32)[:, None]
    return [
        pictures.picture(replace(shot, lighting=shot.lighting.alone(side)))
        * cv2.merge([1 + level + rightwards * across + downwards * down] * 3)
        for side, (level, rightwards, downwards) in enumerate(seatings)
    ]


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

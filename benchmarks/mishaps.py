"""A random lab for the simulated rig: the flaws that it always has, and what goes wrong during one scene."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from drivers.sim.state import Faults, Framing, Mote, Move, WarmUp, WrongLight

FILAMENT = np.array([0.85, 1.0, 1.2])
"""How a lamp's change of level is shared among R, G and B: a hotter filament is bluer."""
BEYOND = 0.35
"""The share of shifts and drifts that exceed what is promised to be repaired."""
REPAIRABLE_PX, REPAIRABLE_DRIFT = 3.0, 0.15


@dataclass(frozen=True)
class Stage:
    """What a mishap needs to know of the scene."""

    width: int
    objects: int
    witness_patches: tuple
    passes: tuple


@dataclass(frozen=True)
class Mishap:
    text: str
    pass_: str
    when: float | None
    """The share of the pass's lit frames that are shot by then. None is before the pass and its test shot."""
    change: Callable[[Faults, int], Faults]
    """Also given the shutter count of the next photograph."""


def standing_flaws(rng, stage):
    """Up to twice a careful lab's.

    The lens is soft because the images are small: through a sharp one, the Bayer pattern at paint edges alone
    puts 14 to 33% of the object pixels over 3%, and no truth would count as good.
    """
    care = rng.uniform(0.3, 2)
    return Faults(
        shake_px=0.1 * care,
        blur_px=rng.uniform(0.7, 1.8),
        glare=rng.uniform(0.003, 0.02),
        vignetting=rng.uniform(0, 0.2),
        motes=tuple(_mote(rng, *rng.random(2)) for _ in range(rng.integers(13))),
        lamp_flicker=0.003 * care,
        shutter_error=0.01,
        shutter_jitter_s=0.001 * care,
        wheel_seating=0.003 * care,
        witness_gloss=rng.uniform(0, 1),
        polarized_diffuse=rng.uniform(0, 0.12),
        mirroring=rng.uniform(0, 0.15),
        interreflection=rng.uniform(0, 0.02),
        painted_all_over=(int(rng.integers(stage.objects)),) if rng.random() < 0.25 else (),
    )


def mishaps(rng, stage):
    """What any second day brings, and up to three worse things."""
    ordinary = [
        _camera_moved(rng, stage, rng.uniform(0, 0.3)),
        _lamp_changed(rng, stage, rng.uniform(0, 0.01)),
        *(_warm_up(rng, stage, rng.uniform(0, 0.015), pass_) for pass_ in ("gray", "color")),
    ]
    kinds = (
        _camera_moved, _object_moved, _all_reseated, _nudge, _lamp_changed, _lamp_stepped, _warm_up,
        _sleeve, _wrong_light, _new_motes,
    )  # fmt: skip
    worse = [kind(rng, stage) for kind in rng.choice(kinds, rng.integers(4), replace=False)]
    return ordinary, worse


def _size(rng, repairable):
    return repairable * (rng.uniform(1.1, 2.5) if rng.random() < BEYOND else rng.uniform(0.1, 1))


def _offset(rng, distance_px):
    angle = rng.uniform(0, 2 * np.pi)
    return distance_px * np.cos(angle), distance_px * np.sin(angle)


def _mote(rng, across, down):
    return Mote(across, down, rng.uniform(0.008, 0.017), rng.uniform(0.03, 0.12))


def _move(rng, index, distance_px):
    return Move(int(index), *_offset(rng, distance_px), *rng.normal(0, (0.2, 0.05)) * min(distance_px, 2))


def _moving(*moves):
    return lambda faults, _: replace(faults, moves=faults.moves + moves)


def _camera_moved(rng, stage, distance_px=None):
    distance_px = distance_px or _size(rng, REPAIRABLE_PX)
    turn, growth = rng.normal(0, 0.2 * distance_px / (stage.width / 2), 2)
    framing = Framing(*_offset(rng, distance_px), np.degrees(turn), 1 + growth)
    text = f"the image moved {distance_px:.1f} px"
    return Mishap(text, "color", None, lambda faults, _: replace(faults, framing=framing))


def _object_moved(rng, stage):
    distance_px = _size(rng, REPAIRABLE_PX)
    move = _move(rng, rng.integers(stage.objects), distance_px)
    return Mishap(f"object {move.index} moved {distance_px:.1f} px", "color", None, _moving(move))


def _all_reseated(rng, stage):
    distances_px = rng.uniform(0.1, rng.uniform(0.3, REPAIRABLE_PX), stage.objects)
    moves = [_move(rng, index, distance_px) for index, distance_px in enumerate(distances_px)]
    return Mishap(f"every object moved, up to {distances_px.max():.1f} px", "color", None, _moving(*moves))


def _nudge(rng, stage):
    distance_px = _size(rng, REPAIRABLE_PX)
    move = _move(rng, rng.integers(stage.objects), distance_px)
    return _during(rng, stage, f"object {move.index} was nudged {distance_px:.1f} px", _moving(move))


def _lamp_change(rng, size):
    side, change = rng.choice(["left", "right"]), rng.choice([-1, 1]) * size
    gains = (1 + change) ** FILAMENT
    return (
        f"the {side} lamp changed by {change:+.0%}",
        lambda faults, _: replace(
            faults, tints=faults.tints | {str(side): tuple(gains * faults.tints.get(side, 1))}
        ),
    )


def _lamp_changed(rng, stage, size=None):
    text, change = _lamp_change(rng, size or _size(rng, REPAIRABLE_DRIFT))
    return Mishap(text, "color", None, change)


def _lamp_stepped(rng, stage):
    return _during(rng, stage, *_lamp_change(rng, _size(rng, REPAIRABLE_DRIFT)))


def _warm_up(rng, stage, size=None, pass_=None):
    size, pass_ = size or _size(rng, REPAIRABLE_DRIFT), pass_ or str(rng.choice(["gray", "color"]))
    excesses = rng.choice([-1, 1]) * size * rng.permutation([1, rng.random()])
    left, right = (tuple((1 + excess) ** FILAMENT - 1) for excess in excesses)
    frames = rng.uniform(8, 60)
    return Mishap(
        f"the lamps began {size:.0%} off",
        pass_,
        0.0,
        lambda faults, count: replace(faults, warm_up=WarmUp({"left": left, "right": right}, count, frames)),
    )


def _sleeve(rng, stage):
    return _during(
        rng, stage, "a sleeve shaded a frame", lambda faults, count: replace(faults, outlier_every=count)
    )


def _wrong_light(rng, stage):
    slots = rng.integers(1, 5, 2).tolist()
    return _during(
        rng,
        stage,
        f"a frame was lit through slots {slots}",
        lambda faults, count: replace(
            faults, wrong_light=(WrongLight(count, dict(zip(("left", "right"), slots, strict=True))),)
        ),
    )


def _new_motes(rng, stage):
    left, top, right, bottom = rng.choice(stage.witness_patches)
    places = [(rng.uniform(left, right), rng.uniform(top, bottom)), *rng.random((3, 2))]
    motes = tuple(_mote(rng, *place) for place in places)
    text = "four motes landed, one on a witness"
    return Mishap(text, "color", None, lambda faults, _: replace(faults, motes=faults.motes + motes))


def _during(rng, stage, text, change):
    return Mishap(text, str(rng.choice(stage.passes)), rng.uniform(0.05, 0.95), change)

"""Lamps, filters and polarizers: how much of each traced layer reaches the sensor."""

import math
from dataclasses import dataclass, replace

import numpy as np

from drivers.errors import DeviceSetupError
from drivers.sim.geometry import Doubles
from drivers.sim.state import DEVICE, GRAY_PAINT_RGB, WHEEL_FILTERS, Faults, Rgb, RigState

WHITE_RGB = (0.80, 1.0, 0.70)
"""The unfiltered lamp in raw camera RGB."""
LAMP_LEVEL = 2.1
"""Saturations per second in green, from a white surface facing an open lamp, at f/16 and ISO 200."""
TRANSMISSION_RGB = {
    "O": (0.95, 0.42, 0.10),
    "Y": (0.90, 0.80, 0.17),
    "W1": (0.70, 0.70, 0.70),
    "B": (0.10, 0.28, 0.85),
    "G": (0.16, 0.62, 0.22),
    "W2": (0.60, 0.60, 0.60),
    "N": (0.0, 0.0, 0.0),
    "open": (1.0, 1.0, 1.0),
}
POLARIZER_RGB = (0.41, 0.40, 0.38)
"""What the lens polarizer passes of unpolarized light. It passes twice that of aligned light."""
EXTINCTION = 0.001
"""What crossed polarizers still pass of a highlight."""
EMITTER_GLOW_RGB = (0.05, 0.012, 0.02)
"""The depth camera's infrared as the colour camera sees it, relative to an open lamp."""


@dataclass(frozen=True)
class Lighting:
    """Weights of the left and the right lamp's layers, in saturations per second."""

    diffuse: tuple[Rgb, ...]
    highlight: tuple[Rgb, ...]
    polarized: tuple[float, ...] = (0.0, 0.0)
    """The share by which each lamp's diffuse light gains at the polarizer, on a surface facing the camera."""

    def alone(self, side: int) -> "Lighting":
        def only(weights: tuple[Rgb, ...]) -> tuple[Rgb, ...]:
            return tuple(rgb if index == side else (0.0, 0.0, 0.0) for index, rgb in enumerate(weights))

        return replace(self, diffuse=only(self.diffuse), highlight=only(self.highlight))


def _weights(per_lamp: Doubles) -> tuple[Rgb, ...]:
    return tuple((red, green, blue) for red, green, blue in (per_lamp * WHITE_RGB * LAMP_LEVEL).tolist())


def _lighting(diffuse: Doubles, highlight: Doubles) -> Lighting:
    return Lighting(_weights(diffuse * GRAY_PAINT_RGB), _weights(highlight * GRAY_PAINT_RGB[1]))


def ideal_lighting(left: str, right: str) -> Lighting:
    """Faultless lamps behind the named filters, with the highlights that turning the polarizer adds."""
    for side, name in (("left", left), ("right", right)):
        if name not in WHEEL_FILTERS[side]:
            remedy = f"Use {', '.join(WHEEL_FILTERS[side])}."
            raise DeviceSetupError(DEVICE, f"the {side} wheel holds no filter {name!r}.", remedy)
    lamps = np.array([TRANSMISSION_RGB[left], TRANSMISSION_RGB[right]])
    return _lighting(lamps, lamps * (1 - EXTINCTION))


def _transmission(side: str, slot: int, faults: Faults) -> Rgb:
    filters = WHEEL_FILTERS[side]
    name = dict(enumerate(filters, 1)).get(slot, "open")
    if (pair := faults.swapped_filters) and name in pair and set(pair) <= set(filters):
        name = pair[1 - pair.index(name)]
    return (faults.opaque_leak,) * 3 if name == "N" else TRANSMISSION_RGB[name]


def _malus(state: RigState, error_deg: float) -> float:
    angle_deg = error_deg + (90 if state.polarizer == "crossed" else 0)
    return EXTINCTION + (1 - EXTINCTION) * math.cos(math.radians(angle_deg)) ** 2


def actual_lighting(state: RigState, emitter_on: bool) -> Lighting:
    faults = state.faults
    lamps = np.array(
        [_transmission("left", state.left_slot, faults), _transmission("right", state.right_slot, faults)]
    )
    lamps *= np.array([faults.left_tint, faults.right_tint]) * [[faults.left_gain], [faults.right_gain]]
    ambient = faults.light_leak * np.array(TRANSMISSION_RGB["W1"]) + emitter_on * np.array(EMITTER_GLOW_RGB)
    diffuse = lamps + ambient / 2
    if state.polarizer == "removed":
        return _lighting(diffuse / POLARIZER_RGB, lamps / POLARIZER_RGB / 2)
    errors_deg = state.lens_polarizer_error_deg + np.array([0, state.right_polarizer_error_deg])
    passed = [_malus(state, error_deg) for error_deg in errors_deg]
    return replace(
        _lighting(diffuse, lamps * np.array(passed)[:, None]),
        polarized=tuple(faults.polarized_diffuse * (share - EXTINCTION) for share in passed),
    )

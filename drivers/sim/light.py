"""Lamps, filters and polarizers: how much of each traced layer reaches the sensor."""

import colorsys
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from drivers.errors import DeviceSetupError
from drivers.sim.geometry import LAMPS_PER_TRACE, Doubles
from drivers.sim.presets import OPAQUE, Lamp, Wheel
from drivers.sim.state import DEVICE, GRAY_PAINT_RGB, Faults, Rgb, RigSpec, SimState

WHITE_RGB = (0.80, 1.0, 0.70)
"""The unfiltered lamp in raw camera RGB."""
LAMP_LEVEL = 2.1
"""Saturations per second in green, from a white surface facing an open lamp, at f/16 and ISO 200."""
TRANSMISSION_RGB = {
    "red": (0.92, 0.14, 0.08),
    "orange": (0.95, 0.42, 0.10),
    "yellow": (0.90, 0.80, 0.17),
    "green": (0.16, 0.62, 0.22),
    "cyan": (0.14, 0.66, 0.80),
    "blue": (0.10, 0.28, 0.85),
    "magenta": (0.85, 0.18, 0.75),
}
WHITE_LEVELS = (0.70, 0.60, 0.66, 0.76, 0.63, 0.73, 0.57)
"""Of the sources' white lights in turn, since no two are quite alike."""
POLARIZER_RGB = (0.41, 0.40, 0.38)
"""What the lens polarizer passes of unpolarized light. It passes twice that of aligned light."""
EXTINCTION = 0.001
"""What crossed polarizers still pass of a highlight."""
EMITTER_GLOW_RGB = (0.05, 0.012, 0.02)
"""The depth camera's infrared as the colour camera sees it, relative to an open lamp."""
NO_LIGHT = (0.0, 0.0, 0.0)
_DENSER = 0.7
"""Each further filter of the same colour on a wheel passes this much of the one before."""


@dataclass(frozen=True)
class Weights:
    """Of each source's layers, in saturations per second."""

    diffuse: tuple[Rgb, ...]
    highlight: tuple[Rgb, ...]
    polarized: tuple[float, ...]
    """The share by which each source's diffuse light gains at the polarizer, on a surface facing the camera."""

    @property
    def lit(self) -> list[int]:
        return [index for index, rgb in enumerate(self.diffuse) if any(rgb) or any(self.highlight[index])]

    def alone(self, source: int) -> "Weights":
        def only(weights: tuple[Rgb, ...]) -> tuple[Rgb, ...]:
            return tuple(rgb if index == source else NO_LIGHT for index, rgb in enumerate(weights))

        return replace(self, diffuse=only(self.diffuse), highlight=only(self.highlight))


def ideal_weights(spec: RigSpec, lit: Mapping[str, str]) -> Weights:
    """Faultless sources in these states, with the highlights that turning the polarizer adds."""
    positions = {name: _position_for(spec.source(name), state) for name, state in lit.items()}
    lamps = np.array(
        [
            _light(source, index, positions[source.name], Faults()) if source.name in lit else NO_LIGHT
            for index, source in enumerate(spec.sources)
        ]
    )
    return _weights(lamps, lamps * (1 - EXTINCTION))


def actual_weights(spec: RigSpec, state: SimState, emitter_on: bool) -> Weights:
    faults, names = state.faults, [source.name for source in spec.sources]
    lamps = np.array(
        [
            _light(source, index, faults.stuck.get(source.name, state.position(source)), faults)
            for index, source in enumerate(spec.sources)
        ]
    )
    lamps *= [np.multiply(faults.tints.get(name, (1, 1, 1)), faults.gains.get(name, 1)) for name in names]
    ambient = faults.light_leak * WHITE_LEVELS[0] + emitter_on * np.array(EMITTER_GLOW_RGB)
    diffuse = lamps.copy()
    diffuse[:LAMPS_PER_TRACE] += ambient / min(len(names), LAMPS_PER_TRACE)
    if state.polarizer == "removed":
        return _weights(diffuse / POLARIZER_RGB, lamps / POLARIZER_RGB / 2)
    passed = [
        _malus(state, state.lens_polarizer_error_deg + state.polarizer_errors_deg.get(name, 0))
        for name in names
    ]
    return replace(
        _weights(diffuse, lamps * np.array(passed)[:, None]),
        polarized=tuple(faults.polarized_diffuse * (share - EXTINCTION) for share in passed),
    )


def _weights(diffuse: Doubles, highlight: Doubles) -> Weights:
    def scaled(lamps: Doubles) -> tuple[Rgb, ...]:
        return tuple((red, green, blue) for red, green, blue in (lamps * WHITE_RGB * LAMP_LEVEL).tolist())

    return Weights(
        scaled(diffuse * GRAY_PAINT_RGB), scaled(highlight * GRAY_PAINT_RGB[1]), (0.0,) * len(diffuse)
    )


def _position_for(source: Wheel | Lamp, state: str) -> float:
    if isinstance(source, Wheel):
        known: dict[str, float] = {held.name: held.slot for held in source.filters}
    elif state.endswith("%"):
        return float(state.removesuffix("%")) / 100
    else:
        known = {"on": 1, "off": 0}
    if state not in known:
        raise DeviceSetupError(
            DEVICE,
            f"the {source.name} {type(source).__name__.lower()} has no {state!r}.",
            f"Use {', '.join(known)}.",
        )
    return known[state]


def _light(source: Wheel | Lamp, index: int, position: float, faults: Faults) -> Doubles:
    """RGB, relative to an open lamp."""
    if isinstance(source, Lamp):
        return _rgb(source.colour, index, 0) * position
    names = [held.name for held in source.filters]
    name = next((held.name for held in source.filters if held.slot == position), None)
    if (pair := faults.swapped_filters) and name in pair and set(pair) <= set(names):
        name = pair[1 - pair.index(name)]
    if name is None or name == OPAQUE:
        return np.full(3, 1.0 if name is None else faults.opaque_leak)
    colour = source.filters[names.index(name)].colour
    alike = [held.name for held in source.filters if held.colour == colour and held.name != OPAQUE]
    return _rgb(colour, index, alike.index(name))


def _rgb(colour: str, source: int, repeat: int) -> Doubles:
    if colour == "white":
        return np.full(3, WHITE_LEVELS[source % len(WHITE_LEVELS)] * _DENSER**repeat)
    if colour in TRANSMISSION_RGB:
        return np.asarray(np.multiply(TRANSMISSION_RGB[colour], _DENSER**repeat))
    return np.array(colorsys.hsv_to_rgb((0.05 + 0.21 * source + 0.382 * repeat) % 1, 0.75, 0.85))


def _malus(state: SimState, error_deg: float) -> float:
    angle_deg = error_deg + (90 if state.polarizer == "crossed" else 0)
    return EXTINCTION + (1 - EXTINCTION) * math.cos(math.radians(angle_deg)) ** 2

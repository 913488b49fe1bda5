"""The sections of `station.toml` that describe the lights: wheels, lamps and mixtures of them."""

import re
import shlex
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from analysis.dataset.records import Positions
from analysis.lighting import ON, OPAQUE, Colour, Lighting, Source
from analysis.presets import filter_colours
from drivers.lamps.dmx import CHANNELS
from drivers.lamps.firmata import PINS
from station.settings.presets import wheels_meant
from station.settings.section import DeviceSettings, Section

OFF = "off"
_SUTTER_CHANNELS = "AB"


class SourceSettings(DeviceSettings):
    ON_A_PORT: ClassVar[tuple[str, ...]]

    serial_number: str = Field("", description="The USB serial number that the doctor lists.")
    port: str = Field("", description="A device path, only for an adapter that has no serial number.")

    @property
    def is_serial(self) -> bool:
        return self.driver in self.ON_A_PORT

    @property
    def address(self) -> str:
        """Empty where it has no port, or states none."""
        return self.serial_number or self.port if self.is_serial else ""


class WheelSettings(SourceSettings):
    ON_A_PORT = ("fw102c", "ifw", "sutter")
    DRIVERS = (*ON_A_PORT, "hand", "sim")

    driver: str = Field(
        "fw102c", description="fw102c, ifw, sutter, or hand for a wheel that you turn when asked."
    )
    channel: Literal["", "A", "B"] = Field(
        "", description="Sutter only. Empty is A, or B for the second wheel of a shared controller."
    )
    slots: dict[str, Annotated[int, Field(ge=0, le=99)]] = Field(
        description="The slot of each filter. N is the opaque one."
    )
    colours: dict[str, Colour] = Field(
        {}, description='Of filters whose names do not tell, such as { ND2 = "white", F620 = "red" }.'
    )

    @model_validator(mode="after")
    def _each_filter_has_its_own_slot(self) -> Self:
        if OPAQUE not in self.slots:
            raise ValueError(
                "the wheel has no opaque slot, so its lamp cannot be blocked; "
                f"fit a blank into a free slot and list it as {OPAQUE}"
            )
        if len(self.slots) < 2:
            raise ValueError("the wheel has no filter that passes light")
        if len(set(self.slots.values())) < len(self.slots):
            raise ValueError("two filters share a slot")
        if unknown := self.colours.keys() - (self.slots.keys() - {OPAQUE}):
            raise ValueError(f"`colours` names {min(unknown)}, which is none of the filters that pass light")
        return self


def _words(command: Any) -> Any:
    return shlex.split(command) if isinstance(command, str) else command


class LampSettings(SourceSettings):
    """Lamps of one driver share a controller: one that states no address is on that of the lamp before it."""

    ON_A_PORT = ("firmata", "dmx")
    DRIVERS = (*ON_A_PORT, "command", "hand", "sim")
    USED_BY: ClassVar[dict[str, tuple[str, ...]]] = {
        "serial_number": ON_A_PORT,
        "port": ON_A_PORT,
        "channel": (*ON_A_PORT, "command"),
        "dimmable": ("firmata",),
        "active_low": ("firmata",),
        "command": ("command",),
        "timeout_s": ("command",),
        "settle_s": (*ON_A_PORT, "command", "hand"),
    }

    driver: str = Field(
        "hand", description="firmata, dmx, command, or hand for a lamp that you switch when asked."
    )
    colour: Colour = Field("white", description="Of its light.")
    channel: int = Field(
        0,
        ge=0,
        le=CHANNELS[-1],
        description="Its DMX channel or its pin. 0 is the one after the last lamp's.",
    )
    dimmable: bool = Field(False, description="Firmata only: the pin drives a PWM dimmer, not a relay.")
    active_low: bool = Field(False, description="Firmata only: a low pin switches the lamp on.")
    command: Annotated[tuple[str, ...], BeforeValidator(_words)] = Field(
        (), description="The program that switches it, with {name}, {channel}, {state} or {level}."
    )
    timeout_s: float = Field(10.0, gt=0, le=600, description="Patience with that program.")
    settle_s: float = Field(0.02, ge=0, le=600, description="From switching until its light is steady.")


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"[^\W_][\w-]*", name):
        raise ValueError("name it with letters, digits, - and _")
    return name


Name = Annotated[str, AfterValidator(_checked_name)]


class LightSettings(Section):
    wheels: dict[Name, WheelSettings] = {}
    lamps: dict[Name, LampSettings] = {}
    conditions: dict[str, dict[str, Any]] = {}
    """Mixtures by name. Each gives a wheel a filter, and a lamp `on`, `off` or a level."""

    @cached_property
    def lighting(self) -> Lighting:
        mixtures = {
            name: {source: state for source in given if (state := self._state(name, source)) is not None}
            for name, given in self.conditions.items()
        }
        sources = [
            Source(name=name, kind="wheel", states=filter_colours(wheel.slots) | wheel.colours)
            for name, wheel in self.wheels.items()
        ]
        for name, lamp in self.lamps.items():
            states = (ON, *(lit[name] for lit in mixtures.values() if name in lit))
            sources.append(Source(name=name, kind="lamp", states=dict.fromkeys(states, lamp.colour)))
        return Lighting(sources=tuple(sources), mixtures=mixtures)

    @property
    def sources(self) -> Mapping[str, WheelSettings | LampSettings]:
        return {**self.wheels, **self.lamps}

    def title(self, source: str) -> str:
        """What messages call it, such as `Key wheel` or `Lamp top`."""
        return f"{source[0].upper()}{source[1:]} wheel" if source in self.wheels else f"Lamp {source}"

    def positions(self, condition: str) -> Positions:
        """How the devices stand for a condition or the dark."""
        lit = self.lighting.states[condition]
        return Positions(
            slots={name: wheel.slots[lit.get(name, OPAQUE)] for name, wheel in self.wheels.items()},
            levels={name: _level(state) for name, state in lit.items() if name in self.lamps},
        )

    @cached_property
    def controllers(self) -> list[list[str]]:
        """The wheels and lamps that share a port, or a driver without one. The first of each has the address."""
        groups: dict[object, list[str]] = {}
        for name, wheel in self.wheels.items():
            groups.setdefault(wheel.address or (name,), []).append(name)
        latest: dict[str, str] = {}
        for name, lamp in self.lamps.items():
            latest[lamp.driver] = lamp.address or latest.get(lamp.driver, "")
            groups.setdefault(latest[lamp.driver] or ("lamps", lamp.driver), []).append(name)
        return list(groups.values())

    def on_the_port_of(self, source: str) -> list[str]:
        """The wheels or lamps of its controller, itself among them."""
        return next(names for names in self.controllers if source in names)

    def outlet(self, lamp: str) -> int:
        """Its DMX channel, or its pin."""
        names = self.on_the_port_of(lamp)
        channel = (PINS if self.lamps[lamp].driver == "firmata" else CHANNELS)[0] - 1
        for name in names[: names.index(lamp) + 1]:
            channel = self.lamps[name].channel or channel + 1
        return channel

    def channel(self, wheel: str) -> str:
        return self.wheels[wheel].channel or _SUTTER_CHANNELS[self.on_the_port_of(wheel).index(wheel)]

    def _state(self, mixture: str, source: str) -> str | None:
        """None for no light."""
        given = self.conditions[mixture][source]
        if source not in self.sources:
            raise ValueError(f"the condition {mixture!r} names {source!r}, which is no wheel or lamp")
        if source in self.wheels:
            dark = given == OPAQUE or (given == OFF and OFF not in self.wheels[source].slots)
            return None if dark else str(given)
        try:
            level = _level(given)
        except (TypeError, ValueError):
            level = -1
        if not 0 <= level <= 1:
            raise ValueError(
                f"the condition {mixture!r} asks the lamp {source} for {given!r}; "
                'give "on", "off", a level from 0 to 1, or one such as "40%"'
            )
        return None if level == 0 else ON if level == 1 else f"{100 * level:g}%"

    @model_validator(mode="before")
    @classmethod
    def _has_the_wheels_that_it_means(cls, values: Any) -> Any:
        return values | {"wheels": wheels_meant(values)} if isinstance(values, dict) else values

    @model_validator(mode="after")
    def _each_has_its_own_place_on_its_controller(self) -> Self:
        for names in self.controllers:
            drivers, is_wheel = {self.sources[name].driver for name in names}, names[0] in self.wheels
            if len(drivers) > 1 or (is_wheel and len(names) > (2 if drivers == {"sutter"} else 1)):
                raise ValueError(
                    f"{' and '.join(names)} name the same port, which only two wheels of one Sutter "
                    "or lamps of one driver may do"
                )
            if not self.sources[names[0]].is_serial:
                continue
            places: dict[object, str] = {}
            for name in names:
                place = self.channel(name) if is_wheel else self.outlet(name)
                if isinstance(place, int) and place not in CHANNELS:
                    raise ValueError(f"{name} would be on channel {place}, and the last is {CHANNELS[-1]}")
                if places.setdefault(place, name) != name:
                    raise ValueError(
                        f"{places[place]} and {name} are channel {place} of one controller; give each its own"
                    )
        return self


def _level(state: Any) -> float:
    if not isinstance(state, str):
        return float(state)
    text = state.strip().lower()
    return (
        float(text == ON)
        if text in (ON, OFF)
        else float(text.removesuffix("%")) / (100 if "%" in text else 1)
    )

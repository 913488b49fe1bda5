"""The sections of `station.toml` that describe the lights: wheels, lamps and mixtures of them."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from analysis.dataset.records import Positions
from analysis.lighting import ON, OPAQUE, Colour, Lighting, Source
from analysis.presets import filter_colours
from station.settings.presets import wheels_meant
from station.settings.section import DeviceSettings, Section

OFF = "off"
_SUTTER_CHANNELS = "AB"


class WheelSettings(DeviceSettings):
    DRIVERS = ("fw102c", "ifw", "sutter", "hand", "sim")

    driver: str = Field(
        "fw102c", description="fw102c, ifw, sutter, or hand for a wheel that you turn when asked."
    )
    serial_number: str = Field("", description="The USB serial number that the doctor lists.")
    port: str = Field("", description="A device path, only for an adapter that has no serial number.")
    channel: Literal["", "A", "B"] = Field(
        "", description="Sutter only. Empty is A, or B for the second wheel of a shared controller."
    )
    slots: dict[str, Annotated[int, Field(ge=0, le=99)]] = Field(
        description="The slot of each filter. N is the opaque one."
    )
    colours: dict[str, Colour] = Field(
        {}, description='Of filters whose names do not tell, such as { ND2 = "white", F620 = "red" }.'
    )

    @property
    def address(self) -> str:
        """Empty where it has no port."""
        return "" if self.is_outside or self.driver in ("hand", "sim") else self.serial_number or self.port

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


class LampSettings(DeviceSettings):
    DRIVERS = ("hand", "sim")

    driver: str = Field("hand", description="hand for a lamp that you switch when asked.")
    colour: Colour = Field("white", description="Of its light.")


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

    def on_the_port_of(self, wheel: str) -> list[str]:
        """The wheels of its controller, itself among them."""
        address = self.wheels[wheel].address
        return [name for name, other in self.wheels.items() if other.address == address != ""] or [wheel]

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
    def _only_sutter_wheels_share_a_port(self) -> Self:
        for names in filter(lambda names: len(names) > 1, map(self.on_the_port_of, self.wheels)):
            sharing = f"the wheels {' and '.join(names)}"
            if {self.wheels[name].driver for name in names} != {"sutter"} or len(names) > 2:
                raise ValueError(f"{sharing} name the same port, which only two wheels of one Sutter may do")
            if len(channels := set(map(self.channel, names))) == 1:
                raise ValueError(
                    f"{sharing} are channel {channels.pop()} of one Sutter; make one A and one B"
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

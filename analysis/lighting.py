"""A rig's lights and the conditions that they make. A condition is a sum of lights."""

import math
import re
from collections.abc import Iterable
from functools import cached_property
from itertools import product
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from analysis.errors import InputError

OPAQUE = "N"
"""The filter that blocks a wheel's lamp."""
ON = "on"
MAX_LIGHTS, MAX_CONDITIONS = 64, 256
ENOUGH_LIGHTS = 6
"""To find a surface from its shading. With fewer, a shadow or a glint cannot be outvoted."""
_MAX_NAME_BYTES = 60
_RESERVED_NAMES = {"DEPTH", "FOCUS", "PREVIEWS"}
_LEAST_GRID_COLUMNS = 4
_MOST_LISTED = 6

Colour = Literal["white", "red", "orange", "yellow", "green", "cyan", "blue", "magenta", "unknown"]


class Source(BaseModel):
    """One place that light comes from: a lamp behind a wheel, or one that is switched or dimmed."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    kind: Literal["wheel", "lamp"]
    states: dict[str, Colour]
    """Those that give light. A wheel's are its filters; a lamp's are `on`, and each level in use, such as `40%`."""


class Lighting(BaseModel):
    """The conditions are each combination of the wheels' filters, each lamp alone, and the named mixtures.

    A light is one source in one state. It goes by the name of the condition that shows it alone.

    >>> wheel = Source(name="side", kind="wheel", states={"R": "red", "W": "white"})
    >>> lamp = Source(name="top", kind="lamp", states={"on": "white"})
    >>> lighting = Lighting(sources=(wheel, lamp), mixtures={"both": {"side": "W", "top": "on"}})
    >>> lighting.conditions, lighting.dark, lighting.lights_of("both")
    (('R', 'W', 'top', 'both'), 'N', ('W', 'top'))
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    sources: tuple[Source, ...]
    mixtures: dict[str, dict[str, str]] = {}
    """By name, the state of each source that gives light."""

    @property
    def wheels(self) -> tuple[Source, ...]:
        return tuple(source for source in self.sources if source.kind == "wheel")

    @property
    def lamps(self) -> tuple[Source, ...]:
        return tuple(source for source in self.sources if source.kind == "lamp")

    @cached_property
    def dark(self) -> str:
        return OPAQUE * len(self.wheels) or "dark"

    @cached_property
    def states(self) -> dict[str, dict[str, str]]:
        """For each condition and the dark, the state of each source that gives light."""
        return dict(self._described())

    @cached_property
    def conditions(self) -> tuple[str, ...]:
        return tuple(name for name in self.states if name != self.dark)

    @cached_property
    def singles(self) -> tuple[str, ...]:
        """The conditions of one light."""
        return tuple(name for name, lit in self.states.items() if len(lit) == 1)

    @cached_property
    def grid(self) -> tuple[tuple[str, ...], ...]:
        """All names in rows, for showing them: one column for each filter of the last wheel, then the rest."""
        combined = math.prod(len(wheel.states) + 1 for wheel in self.wheels)
        names = tuple(self.states)
        width = len(self.wheels[-1].states) + 1 if self.wheels else 0
        rows = [names[start : start + width] for start in range(0, combined, width)] if width else []
        rest = names[combined:] if width else self.conditions
        width = max(width, _LEAST_GRID_COLUMNS, math.isqrt(len(rest)))
        return (*rows, *(rest[start : start + width] for start in range(0, len(rest), width)))

    def lights_of(self, condition: str) -> tuple[str, ...]:
        """The lights that add up to it. One that no condition shows alone is named like `top at 40%`."""
        return self._lights[condition]

    def sources_of(self, condition: str) -> frozenset[str]:
        """Those that give light. The lights of one source may differ in colour, but cast the same shadows."""
        return frozenset(self.states[condition])

    def colours_of(self, condition: str) -> tuple[Colour, ...]:
        """Of each of its lights."""
        lit = self.states[condition]
        return tuple(source.states[lit[source.name]] for source in self.sources if source.name in lit)

    def is_white(self, condition: str) -> bool:
        return all(colour == "white" for colour in self.colours_of(condition))

    def whites(self, conditions: Iterable[str]) -> list[str]:
        """Those lit by white lights alone; all of them if there is none such."""
        names = list(conditions)
        return list(filter(self.is_white, names)) or names

    def reference(self, conditions: Iterable[str] | None = None) -> str:
        """The one that shows the scene best: lit by the most sources, and white if possible."""
        names = self.conditions if conditions is None else conditions
        return min(names, key=lambda name: (-len(self.states[name]), not self.is_white(name)))

    def covering(self, conditions: Iterable[str]) -> list[str]:
        """The reference, and as few more as show every source that any of them does."""
        chosen, rest = [], list(conditions)
        while rest:
            chosen.append(self.reference(rest))
            shown = frozenset().union(*map(self.sources_of, chosen))
            rest = [name for name in rest if not self.sources_of(name) <= shown]
        return chosen

    def one_of_each_source(self, conditions: Iterable[str]) -> list[str]:
        """Of those with one light, the first that shows each source."""
        singles = [name for name in conditions if len(self.states[name]) == 1]
        return list({self.sources_of(name): name for name in reversed(singles)}.values())[::-1]

    def revealing(self, conditions: Iterable[str]) -> list[str]:
        """One for each source, white if possible, where that is enough to find a surface; otherwise none."""
        singles = self.one_of_each_source(sorted(conditions, key=lambda name: not self.is_white(name)))
        return singles if len(singles) >= ENOUGH_LIGHTS else []

    def complete_sums(self, conditions: Iterable[str]) -> dict[str, tuple[str, ...]]:
        """The conditions of several lights whose lights are all among the conditions too."""
        sums = {name: self.lights_of(name) for name in conditions}
        return {
            name: lights for name, lights in sums.items() if len(lights) > 1 and set(lights) <= sums.keys()
        }

    def altered_by(self, other: "Lighting", names: Iterable[str]) -> str:
        """In words, which of these names the other lights differently or lacks. Empty if none; colours may differ."""
        wanted = set(names)
        altered = [
            name for name, lit in self.states.items() if name in wanted and other.states.get(name) != lit
        ]
        some = ", ".join(altered[:_MOST_LISTED]) + " and more" * (len(altered) > _MOST_LISTED)
        return f"{some} would be gone or mean something else" if altered else ""

    def spelled(self, text: str) -> str | None:
        """The condition or the dark that the text stands for, in any letter case and with any separators."""
        return self._spellings.get(_plain(text))

    def parse(self, texts: Iterable[str]) -> tuple[str, ...]:
        """The proper names of lit conditions, without repeats."""
        found = {}
        for text in texts:
            name = self.spelled(text)
            if name is None or name == self.dark:
                raise InputError(
                    f"{text!r} is not a lighting condition.", f"Use {', '.join(self.conditions)}."
                )
            found[name] = True
        return tuple(found)

    def _described(self) -> list[tuple[str, dict[str, str]]]:
        names = [wheel.name for wheel in self.wheels]
        combined = [
            (
                "".join(filters) or self.dark,
                {n: f for n, f in zip(names, filters, strict=True) if f != OPAQUE},
            )
            for filters in product(*((*wheel.states, OPAQUE) for wheel in self.wheels))
        ]
        mixed = [
            (name, {source.name: lit[source.name] for source in self.sources if source.name in lit})
            for name, lit in self.mixtures.items()
        ]
        return [*combined, *((lamp.name, {lamp.name: ON}) for lamp in self.lamps), *mixed]

    @cached_property
    def _lights(self) -> dict[str, tuple[str, ...]]:
        alone = {light: name for name in reversed(self.singles) for light in self.states[name].items()}
        return {
            name: tuple(alone.get(light) or " at ".join(light) for light in lit.items())
            for name, lit in self.states.items()
        }

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {_plain(name): name for name in self.states}

    @model_validator(mode="after")
    def _is_within_the_limits(self) -> Self:
        lights = sum(len(source.states) for source in self.sources)
        combined = math.prod(len(wheel.states) + 1 for wheel in self.wheels) - 1
        conditions = combined + len(self.lamps) + len(self.mixtures)
        if not lights:
            raise ValueError("the rig has no light; describe a wheel or a lamp")
        if lights > MAX_LIGHTS:
            raise ValueError(f"the rig has {lights} lights, and the limit is {MAX_LIGHTS}")
        if conditions > MAX_CONDITIONS:
            raise ValueError(f"the rig makes {conditions} conditions, and the limit is {MAX_CONDITIONS}")
        return self

    @model_validator(mode="after")
    def _mixes_what_it_has(self) -> Self:
        known = {source.name: source.states for source in self.sources}
        if len(known) < len(self.sources):
            raise ValueError("a wheel and a lamp have the same name")
        for name, lit in self.mixtures.items():
            if not lit:
                raise ValueError(f"the condition {name!r} has no light")
            for source, state in lit.items():
                if source not in known:
                    raise ValueError(f"the condition {name!r} names {source!r}, which is no wheel or lamp")
                if state not in known[source]:
                    raise ValueError(
                        f"the condition {name!r} asks {source} for {state!r}; it has {', '.join(known[source])}"
                    )
        return self

    @model_validator(mode="after")
    def _names_can_be_folders(self) -> Self:
        seen: dict[str, str] = {}
        for name, _ in self._described():
            if not re.fullmatch(r"[^\W_][\w+-]*", name) or len(name.encode()) > _MAX_NAME_BYTES:
                raise ValueError(
                    f"{name!r} cannot name a condition; use up to {_MAX_NAME_BYTES} letters, digits, - and _"
                )
            if _plain(name) in _RESERVED_NAMES:
                raise ValueError(f"{name!r} cannot name a condition, since datasets use that name")
            if _plain(name) in seen:
                raise ValueError(
                    f"two conditions would be named {seen[_plain(name)]!r} and {name!r}, which read alike; "
                    "rename a filter, a lamp or a mixture"
                )
            seen[_plain(name)] = name
        return self


def _plain(name: str) -> str:
    return re.sub(r"[\s_+.-]", "", name).upper()

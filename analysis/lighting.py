"""The filters on the two wheels and the lighting conditions that they make."""

import re
from collections.abc import Iterable

from analysis.errors import InputError

OPAQUE = "N"
LEFT_FILTERS = ("O", "Y", "W1", OPAQUE)
RIGHT_FILTERS = ("B", "G", "W2", OPAQUE)
DARK = "NN"
WHITE = "W1W2"

FILTERS = {left + right: (left, right) for left in LEFT_FILTERS for right in RIGHT_FILTERS}
"""The left and right filter of each condition, darks included."""

CONDITIONS = tuple(name for name in FILTERS if name != DARK)
SINGLES = tuple(name for name in CONDITIONS if OPAQUE in FILTERS[name])
PAIRS = tuple(name for name in CONDITIONS if name not in SINGLES)


def single_lights(condition: str) -> tuple[str, ...]:
    """The one-lamp conditions that add up to this one: OB is ON + NB."""
    left, right = FILTERS[condition]
    return tuple(name for name in (left + OPAQUE, OPAQUE + right) if name != DARK)


def spelled_condition(text: str) -> str | None:
    """The condition that `w1w2`, `W1_W2` or `o-b` stands for, or None."""
    name = re.sub(r"[\s_+.-]", "", text).upper()
    return name if name in FILTERS else None


def parse_conditions(names: Iterable[str]) -> tuple[str, ...]:
    """Canonical names of lit conditions, without repeats."""
    found = {}
    for text in names:
        name = spelled_condition(text)
        if name is None or name == DARK:
            raise InputError(f"{text!r} is not a lighting condition.", f"Use {', '.join(CONDITIONS)}.")
        found[name] = True
    return tuple(found)


def lamps_of(condition: str) -> frozenset[int]:
    """The lamps that are on. Lights of one lamp differ in colour, but cast the same shadows."""
    return frozenset(lamp for lamp, name in enumerate(FILTERS[condition]) if name != OPAQUE)


def is_white(condition: str) -> bool:
    return set(single_lights(condition)) <= set(single_lights(WHITE))


def white_conditions(conditions: Iterable[str]) -> list[str]:
    """Those lit by white lights alone; all of them if there is none such."""
    names = list(conditions)
    return list(filter(is_white, names)) or names


def reference_condition(conditions: Iterable[str]) -> str:
    """The one that shows the scene best: white if possible, and lit by the most lamps."""
    return min(conditions, key=lambda name: (-len(single_lights(name)), not is_white(name)))


def complete_sums(conditions: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """The conditions of several lights whose lights are all among the conditions too."""
    names = list(conditions)
    sums = {name: single_lights(name) for name in names}
    return {name: lights for name, lights in sums.items() if len(lights) > 1 and set(lights) <= set(names)}

"""The paper's rig, and what filters' names say of their colours."""

import re
from collections.abc import Iterable
from typing import get_args

from analysis.lighting import OPAQUE, Colour, Lighting, Source

_WORDS: tuple[Colour, ...] = tuple(colour for colour in get_args(Colour) if colour != "unknown")


def filter_colours(filters: Iterable[str]) -> dict[str, Colour]:
    """By their names, such as `red`, `R` or `W2`, without the opaque one.

    Initials count only where every name on the wheel is a colour's, since A, B and C are mere labels.
    """
    stems = {name: re.sub(r"[\d_-]+$", "", name).lower() for name in filters if name != OPAQUE}
    words: dict[str, Colour] = {"w": "white", "clear": "white", "open": "white", **{w: w for w in _WORDS}}
    with_initials = words | {word[0]: word for word in _WORDS}
    known = with_initials if set(stems.values()) <= with_initials.keys() else words
    return {name: known.get(stem, "unknown") for name, stem in stems.items()}


TWO_WHEELS = Lighting(
    sources=(
        Source(name="left", kind="wheel", states=filter_colours(["O", "Y", "W1"])),
        Source(name="right", kind="wheel", states=filter_colours(["B", "G", "W2"])),
    )
)
"""Of Beigpour, Kolb and Kunz: 15 conditions."""

"""What lights the simulated rig, and the paper's two wheels."""

from dataclasses import dataclass

OPAQUE = "N"
_LEAST_SLOTS = 6


@dataclass(frozen=True)
class Filter:
    name: str
    slot: int
    colour: str = "white"
    """White, red, orange, yellow, green, cyan, blue or magenta. Any other word gets some hue of its own."""


@dataclass(frozen=True)
class Wheel:
    """A white lamp behind a filter wheel. The filter named N is opaque, and the slots without one are open."""

    name: str
    filters: tuple[Filter, ...]

    @property
    def slots(self) -> range:
        used = [held.slot for held in self.filters]
        return range(min(1, *used), max(_LEAST_SLOTS, *used) + 1)

    @property
    def resting(self) -> int:
        """Where it stands until it is first turned."""
        clearest = min(self.filters, key=lambda held: (held.name == OPAQUE, held.colour != "white"))
        return clearest.slot


@dataclass(frozen=True)
class Lamp:
    """Its position is its level, from 0 to 1."""

    name: str
    colour: str = "white"
    resting = 0


TWO_WHEELS = (
    Wheel("left", (Filter("O", 1, "orange"), Filter("Y", 2, "yellow"), Filter("W1", 3), Filter(OPAQUE, 4))),
    Wheel("right", (Filter("B", 1, "blue"), Filter("G", 2, "green"), Filter("W2", 3), Filter(OPAQUE, 4))),
)

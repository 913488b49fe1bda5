"""The terms in which a maker's names, choices and habits are written down."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

DEVICE = "Camera"
LARGEST: tuple[str, ...] = ()
"""In place of a way's values: the largest number or size that the body lists."""


@dataclass(frozen=True)
class Way:
    """How some bodies spell a rule."""

    name: str
    """libgphoto2's name for the setting, or its PTP code in four hex digits."""
    values: tuple[str, ...]
    """All of them will do. The first that the body lists is set."""
    if_listed: tuple[str, str] | None = None
    """A setting and a choice that mark the bodies on which the values have this meaning."""


def spelt(name: str, *values: str) -> tuple[Way]:
    """For a rule that every body spells alike."""
    return (Way(name, values),)


class Need(Enum):
    ESSENTIAL = auto()
    """A body that lacks or refuses it cannot be used."""
    FIRM = auto()
    """It alters the RAW file, so a body that offers it must take it."""
    SOFT = auto()
    """A body that refuses it is used, with a caution."""


@dataclass(frozen=True)
class Rule:
    meaning: str
    by_hand: str
    need: Need
    ways: tuple[Way, ...] = ()
    """The first that fits the body counts."""
    remind: bool = False
    """Whether a body that no way fits may still have it in its menus."""


def reminder(meaning: str, by_hand: str) -> Rule:
    """What libgphoto2 can neither set nor read."""
    return Rule(meaning, by_hand, Need.SOFT, remind=True)


@dataclass(frozen=True)
class Dial:
    """Shutter time, aperture or ISO."""

    noun: str
    names: tuple[str, ...]
    """The first that the body has counts."""
    tolerance: float = 0.04
    """Wide enough for rounded labels, and under half of the step between two choices."""
    mislabelled: Mapping[str, float] = field(default_factory=dict)
    """Choices that do not mean the number that they spell."""


def shutter(*names: str, mislabelled: Mapping[str, float] | None = None) -> Dial:
    return Dial("shutter time", names, 0.06, mislabelled or {})


@dataclass(frozen=True)
class LiveView:
    switch: str
    state: str
    """Reads 1 while it runs and 0 while it does not."""
    rules: tuple[Rule, ...] = ()


@dataclass(frozen=True)
class Habits:
    """How a release goes."""

    waits_for_exposure: bool
    """Whether the library's trigger returns only once the shutter has closed."""
    readout_s: float
    """From the end of an exposure until its file is in the body's memory."""
    hides_leftovers: bool = False
    """Whether the memory can hold a file that no event tells of."""
    warm_up_s: float = 0.0
    """How long after connecting a release is ignored."""


@dataclass(frozen=True)
class Maker:
    name: str
    usb_vendor: str
    usb_products: str
    """A pattern that tells its cameras from its other products, whatever their USB mode."""
    usb_mode: str
    """What to set so that it can be driven."""
    manual_mode: Rule
    rules: tuple[Rule, ...]
    dials: tuple[Dial, Dial, Dial]
    """Shutter time, aperture and ISO."""
    habits: Habits
    frame_bytes: int
    """The largest RAW file, for a body that does not list its sizes."""
    sizes: str = ""
    """The setting that lists sizes such as `6016x4016`."""
    on_opening: tuple[tuple[str, str], ...] = ()
    """Written where the body has them, whatever they read as, and not read back."""
    on_closing: tuple[tuple[str, str], ...] = ()
    live_view: LiveView | None = None
    """None where asking for a preview is enough."""
    manual_focus: Rule | None = None
    """For a maker whose trigger would otherwise focus."""
    button: str = ""
    presses: tuple[tuple[str, ...], ...] = ()
    """Choices of `button` that release without focusing: the press, then what lets go. By library version."""
    counts_releases: bool = False
    repeats_focus: bool = False
    """Whether its focus drive takes counted steps and tells of the end stop."""

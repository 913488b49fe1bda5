"""What a message tells its reader to do, as data, so that each face of the station can say it in its own words.

As a string, each reference reads as a Python user needs it. `station.cli` and `station.gui` have their own words.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Any, Literal, Self, TypeVar


class Task(Enum):
    """Something that the station does. It reads as a noun: "See ...", "Use ...", "Give it up with ..."."""

    ABANDON = "Station.abandon()"
    ABANDON_TAKE = "Station.abandon(take=...)"
    ACCEPT = "Station.accept()"
    BACKUP = "Station.backup()"
    CALIBRATE_CAMERAS = "Station.calibrate_cameras()"
    CALIBRATE_COLOR = "Station.calibrate_color()"
    CALIBRATE_POLARIZER = "Station.calibrate_polarizer()"
    CHECK = "Station.check()"
    CREATE = "Station.create()"
    DOCTOR = "Station.doctor()"
    EXPORT = "Station.export()"
    FUSE = "analysis.focus.fusion.fuse()"
    IMPORT = "Station.import_pass()"
    LIVE = "Station.live()"
    NEW_SETUP = "Station.new_setup()"
    RENAME = "Station.rename()"
    RESTORE = "Station.restore()"
    STATUS = "Station.status()"
    TAKE_UP = "Station.abandon(undo=True)"
    TRUTH = "Station.truth()"
    UDEV_RULES = "station.doctor.install_udev_rules()"
    UNPAINT = "Station.unpaint()"
    UPSAMPLE = "analysis.depth.upsample.upsample()"
    VERIFY = "Station.verify()"
    WITNESSES = "Station.apply_witnesses()"

    def __str__(self) -> str:
        return f"`{self.value}`"


@dataclass(frozen=True)
class Argument:
    """An argument of the call that failed, by its Python name. It reads as a noun: "Give it with ..."."""

    name: str
    value: str | int | float | bool | None = None
    kind: Literal["argument"] = "argument"

    def __str__(self) -> str:
        return f"`{self.name}`" if self.value is None else f"`{self.name}={self.value!r}`"


@dataclass(frozen=True)
class Setting:
    """A setting by its dotted key, or with none the settings as a whole. It follows "Set" or "Correct its"."""

    key: str = ""
    value: str | None = None
    kind: Literal["setting"] = "setting"

    def __str__(self) -> str:
        section, _, name = self.key.rpartition(".")
        if not name:
            return "station.toml"
        line = name if self.value is None else f'{name} = "{self.value}"'
        return f"`{line}`{f' under [{section}]' * bool(section)} in station.toml"


@dataclass(frozen=True)
class Retake:
    """Shoot a pass again, or only some of its conditions. It reads as an order: "Put it back, then ..."."""

    pass_: str = ""
    conditions: tuple[str, ...] = ()
    kind: Literal["retake"] = "retake"

    def __str__(self) -> str:
        some = f", conditions={list(self.conditions)}" * bool(self.conditions)
        return f"sweep the {self.pass_} pass with `retake=True{some}`" if self.pass_ else "try again"


@dataclass(frozen=True)
class Override:
    """The refusal yields to a recorded reason. It reads as a whole sentence."""

    kind: Literal["override"] = "override"

    def __str__(self) -> str:
        return 'To go ahead anyway, give `override="reason"`.'


Reference = Task | Argument | Setting | Retake | Override
Wording = Callable[[Reference], str]
_R = TypeVar("_R", bound=Reference)


class Text(str):
    """A message that keeps its references. `+` and `joined` keep them too; an f-string keeps only the words.

    >>> remedy = Text("Put it back, then ", Retake("gray"), ".")
    >>> print(remedy)
    Put it back, then sweep the gray pass with `retake=True`.
    >>> references(remedy, Retake)[0].pass_
    'gray'
    """

    parts: tuple[str | Reference, ...]

    def __new__(cls, *parts: str | Reference) -> Self:
        flat = tuple(inner for part in parts for inner in parts_of(part) if inner != "")
        text = super().__new__(cls, "".join(map(str, flat)))
        text.parts = flat
        return text

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.parts

    def __add__(self, other: str) -> "Text":
        return Text(self, other)

    def __radd__(self, other: str) -> "Text":
        return Text(other, self)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        from analysis.stored_text import SCHEMA  # pydantic takes longer to load than the whole of `--help`

        return dict(SCHEMA)  # an annotation writes into the one that it is given


def parts_of(message: str | Reference) -> tuple[str | Reference, ...]:
    return message.parts if isinstance(message, Text) else (message,)


def references(message: str, kind: type[_R]) -> list[_R]:
    return [part for part in parts_of(message) if isinstance(part, kind)]


def worded(message: str, wording: Wording) -> str:
    return "".join(part if isinstance(part, str) else wording(part) for part in parts_of(message))


def joined(separator: str, messages: Iterable[str]) -> Text:
    """As `separator.join` of those that are not empty."""
    return Text(*[part for message in messages if message for part in (separator, message)][1:])

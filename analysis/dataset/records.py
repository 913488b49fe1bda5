"""The JSON files of a dataset."""

import json
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from analysis import files
from analysis.errors import FileError, InputError
from analysis.lighting import Lighting
from analysis.options import Patch
from analysis.raw.exposure import CameraState as CameraState

FORMAT_VERSION = 1
DEPTH = "depth"
"""Stands in place of a lighting condition in the step that takes depth."""

Pass = Literal["gray", "color", "specular", "focus"]
PASSES: tuple[Pass, ...] = get_args(Pass)
TRUTH_PASSES: tuple[Pass, ...] = ("gray", "color", "specular")
"""Those that share one focus and become ground truth."""
Polarizer = Literal["crossed", "parallel", "removed"]


def now_utc() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def fingerprint(*inputs: Any) -> str:
    """A short name that changes whenever any of the JSON-like inputs does."""
    return files.checksum(json.dumps(inputs, sort_keys=True, default=str).encode())[:16]


def checked_text(text: str, what: str) -> str:
    """A byte that is not UTF-8 reaches a command as a lone surrogate, and only its writer knows what it meant."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(
            f"{what} is not UTF-8 text: see character {error.start + 1} of {text!a}.",
            "Set the terminal to UTF-8, or convert the text, and give it again.",
        ) from error
    return text


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.parse(files.read_bytes(path), path)

    @classmethod
    def parse(cls, data: bytes, path: Path) -> Self:
        try:
            return cls.model_validate_json(data)
        except ValidationError as error:
            first = error.errors()[0]
            detail = f"{'.'.join(map(str, first['loc']))} {first['msg']}".strip()
            raise FileError(f"{path} is damaged ({detail}).", "Restore it from a backup.") from error

    @classmethod
    def load_derived(cls, path: Path) -> Self | None:
        """None where the file is absent or unreadable, since it can be built again."""
        try:
            return cls.load(path)
        except FileError:
            return None

    def to_bytes(self) -> bytes:
        return f"{self.model_dump_json(indent=1)}\n".encode()

    def save(self, path: Path, *, durable: bool = True) -> None:
        files.write_bytes(path, self.to_bytes(), durable=durable)


class DatasetRecord(Record):
    format_version: int
    simulated: bool
    id: str
    created_utc: str = Field(default_factory=now_utc)


class Setup(Record):
    """One state of focus, lamps and filters."""

    id: str
    previous: str | None
    reason: str
    created_utc: str = Field(default_factory=now_utc)


class SetupLighting(Record):
    """What the names of conditions stand for, from this setup on."""

    lighting: Lighting


class Positions(NamedTuple):
    slots: dict[str, int]
    """Of every wheel."""
    levels: dict[str, float]
    """Up to 1, of the lamps that give light. The others are off."""


class RigState(Record):
    """The whole hardware state of one frame. Positions are stored as `<wheel>_slot` and `<lamp>_level`."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[Annotated[str, Field(pattern="_(slot|level)$")], int | float | None]

    camera: CameraState
    polarizer: Polarizer = "crossed"
    focus_steps: int | None = None
    """From the lens's near stop; None leaves the focus alone."""

    @classmethod
    def at(cls, positions: Positions, **rest: Any) -> Self:
        slots = {f"{name}_slot": slot for name, slot in positions.slots.items()}
        return cls(**slots, **{f"{name}_level": level for name, level in positions.levels.items()}, **rest)

    @property
    def positions(self) -> Positions:
        """None are known of an imported frame."""
        held = {key: at for key, at in self.__pydantic_extra__.items() if at is not None}
        return Positions(
            {key.removesuffix("_slot"): int(at) for key, at in held.items() if key.endswith("_slot")},
            {key.removesuffix("_level"): at for key, at in held.items() if key.endswith("_level")},
        )


class Step(Record):
    condition: str
    index: int
    slice: int | None = None
    state: RigState | None
    """None in the depth step."""

    @property
    def name(self) -> str:
        return f"{self.condition}/{self.index:02d}"


class Plan(Record):
    setup: str
    options: dict[str, Any] = {}
    """What the command asked for."""
    settings: dict[str, Any]
    """Everything that shaped the steps; a take resumes only while these are unchanged."""
    software: dict[str, str]
    created_utc: str = Field(default_factory=now_utc)
    steps: tuple[Step, ...]

    @cached_property
    def conditions(self) -> frozenset[str]:
        """With the dark."""
        return frozenset(step.condition for step in self.steps if step.state)

    @property
    def import_key(self) -> str | None:
        """A hash of the imported files; None for a take that the station shot."""
        return self.settings.get("imported")

    @property
    def across_setups(self) -> bool:
        """Whether it was made to stand beside a gray pass of another setup, and judged as such."""
        return bool(self.settings.get("across_setups"))


class Sidecar(Record):
    file: str
    sha256: str
    bytes: int
    time_utc: str
    requested: Step
    confirmed: RigState | None
    """Slots as the wheels reported them, and the exposure as the file's own tags give it."""
    source: str
    """The device's model and serial number, or an imported file's name."""
    shutter_count: int | None = None
    flip: int = 0
    """LibRaw's orientation code."""


class Remark(Record):
    text: str
    time_utc: str = Field(default_factory=now_utc)


class Override(Record):
    refusal: str
    reason: str
    time_utc: str = Field(default_factory=now_utc)


class SceneRecord(Record):
    exposures: dict[str, CameraState] = {}
    """Metered on gray and frozen for the color pass."""
    accepted: dict[Pass, tuple[str, ...]] = {}
    """Finished takes, oldest first. A later one replaces the conditions that it holds."""
    abandoned_takes: dict[Pass, tuple[str, ...]] = {}
    painted_utc: str | None = None
    abandoned_utc: str | None = None
    notes: tuple[Remark, ...] = ()
    overrides: tuple[Override, ...] = ()

    def continues(self, earlier: "SceneRecord", history: "SceneHistory") -> bool:
        """Whether this, with its scene's history, holds all that the earlier record does."""
        if earlier.painted_utc not in (None, self.painted_utc, *(u.painted_utc for u in history.unpaintings)):
            return False
        lists = [(self.accepted.get(pass_, ()), earlier.accepted.get(pass_, ())) for pass_ in PASSES]
        histories = [*lists, (self.notes, earlier.notes), (self.overrides, earlier.overrides)]
        return all(now[: len(before)] == before for now, before in histories)


class Marking(Record):
    patches: tuple[Patch, ...]
    time_utc: str = Field(default_factory=now_utc)


class Renaming(Record):
    former_name: str
    time_utc: str = Field(default_factory=now_utc)


class Unpainting(Record):
    painted_utc: str
    """The mistaken confirmation that was taken back."""
    time_utc: str = Field(default_factory=now_utc)


class Outlining(Record):
    sha256: str
    """Of the `objects.png` that it describes."""
    names: tuple[str, ...]
    approved: bool
    time_utc: str = Field(default_factory=now_utc)


class SceneHistory(Record):
    """Lists that only grow, oldest first."""

    witnesses: tuple[Marking, ...] = ()
    renamings: tuple[Renaming, ...] = ()
    unpaintings: tuple[Unpainting, ...] = ()
    outlinings: tuple[Outlining, ...] = ()

    def continues(self, earlier: "SceneHistory") -> bool:
        return all(getattr(self, name)[: len(before)] == before for name, before in earlier)

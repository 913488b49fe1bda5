"""What the application and a worker say to each other."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

Order = Literal["pause", "resume", "stop", "confirmed", "declined", "enough"]


@dataclass(frozen=True)
class Run:
    call: Callable[[], Any]


@dataclass(frozen=True)
class Command:
    """A method to call on the object that the running job holds open."""

    method: Callable[..., Any]
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]


@dataclass(frozen=True)
class Progressed:
    label: str
    done: int
    total: int


@dataclass(frozen=True)
class Prompt:
    instruction: str
    forecloses: bool = False


@dataclass(frozen=True)
class Opened:
    """The job now takes commands."""


@dataclass(frozen=True)
class Paused:
    pass


@dataclass(frozen=True)
class Failure:
    """An exception, in the window's words."""

    cause: str
    remedy: str = ""
    kind: Literal["error", "refusal", "misplaced", "stopped"] = "error"
    """A refusal, and objects that are misplaced, yield to an override."""
    device: str = ""
    section: str = ""
    """As in `DeviceError`."""
    picture: Path | None = None
    details: str = ""
    """The traceback of a failure that nobody expected."""

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}".strip()


STOPPED = Failure("Stopped.", kind="stopped")


@dataclass(frozen=True)
class Reply:
    """To one command: its result or its `Failure`."""

    outcome: Any


@dataclass(frozen=True)
class Ended:
    """The job's result or its `Failure`."""

    outcome: Any

"""The person at the rig, as the engine sees them, and what it tells them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from analysis.dataset.records import Step
from drivers.errors import DeviceError, OperatorNeeded

if TYPE_CHECKING:
    from analysis.arrays import Array


class Stopped(Exception):
    """The operator stopped the sweep. Every committed frame is kept, and the same request resumes."""


@dataclass(frozen=True)
class Activity:
    """What the rig is doing between frames: metering, warming up, checking."""

    text: str


@dataclass(frozen=True)
class Notice:
    """Something the operator should read."""

    text: str


@dataclass(frozen=True)
class Reconnecting(Notice):
    """A device failed, and is being opened again."""

    device: str
    section: str
    """As in `DeviceError`."""
    attempt: int
    attempts: int

    @classmethod
    def after(cls, error: DeviceError, attempt: int, attempts: int) -> "Reconnecting":
        text = f"{error.cause} Reconnecting, try {attempt} of {attempts}."
        return cls(text, error.device, error.section, attempt, attempts)


@dataclass(frozen=True)
class Planned:
    steps: tuple[Step, ...]
    missing: tuple[Step, ...]
    seconds_left: float


@dataclass(frozen=True)
class Stored:
    """A step is committed. Sent from the writing thread."""

    step: Step
    done: int
    total: int
    seconds_left: float
    thumbnail: "Array | None"
    """8-bit sRGB, for the first frame of each shot."""


Event = Activity | Notice | Planned | Stored


class Operator:
    """Nobody: right for an unattended script. The command line and the GUI subclass this."""

    def __init__(self, *, yes: bool = False) -> None:
        self.yes = yes

    def confirm(self, instruction: str) -> None:
        """Return once something is done that must be done before a pass. `yes` answers this."""
        if not self.yes:
            self.ask(instruction)

    def confirm_loss(self, instruction: str) -> None:
        """Like `confirm`, where going on forecloses something. It should not be answerable by habit."""
        self.confirm(instruction)

    def ask(self, instruction: str) -> None:
        """Return once something is done that needs a hand now. `yes` never answers this."""
        raise OperatorNeeded(instruction)

    def notify(self, event: Event) -> None:
        """Hear what is happening."""

    def progress(self, label: str, done: int, total: int) -> None:
        """An `analysis.progress.Progress` callback for the analysis that follows a pass."""
        self.notify(Activity(f"{label}, {done} of {total}" if total > 1 else label))
        self.checkpoint()

    def checkpoint(self) -> None:
        """Called between frames. Block here to pause, or raise `Stopped`."""

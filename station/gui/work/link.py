"""The operator as a worker sees them: at the other end of a pipe."""

import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from analysis import memory
from analysis.errors import AnalysisError
from analysis.remedies import Override, references
from drivers.errors import DeviceError
from station.campaign.rules import Misplaced
from station.gui.words import plain
from station.gui.work.messages import (
    STOPPED,
    Command,
    Failure,
    Opened,
    Order,
    Paused,
    Progressed,
    Prompt,
    Reply,
)
from station.messages import remedy_of
from station.operator import Event, Operator, Stopped

_PROGRESS_INTERVAL_S = 0.05


class WindowLink(Operator):
    send: Callable[[object], None]

    def __init__(self) -> None:
        super().__init__()
        self._news = threading.Condition()
        self._progressed: tuple[str, float] = ("", 0.0)
        self.reset()

    def __reduce__(self) -> str:
        """Named in a job's arguments, `link` becomes the worker's own."""
        return "link"

    def reset(self) -> None:
        self._paused = self._stopping = self._enough = False
        self._confirmed: bool | None = None
        self._commands: deque[Command] = deque()

    def hear(self, message: Order | Command) -> None:
        with self._news:
            match message:
                case Command():
                    self._commands.append(message)
                case "stop":
                    self._stopping = True
                case "enough":
                    self._enough = True
                case "pause" | "resume":
                    self._paused = message == "pause"
                case "confirmed" | "declined":
                    self._confirmed = message == "confirmed"
            self._news.notify_all()

    def ask(self, instruction: str) -> None:
        self._prompt(Prompt(instruction))

    def confirm_loss(self, instruction: str) -> None:
        self._prompt(Prompt(instruction, forecloses=True))

    def _prompt(self, prompt: Prompt) -> None:
        self._confirmed = None
        self.send(prompt)
        self._wait_for(lambda: self._confirmed is not None)
        if not self._confirmed:
            raise Stopped

    def notify(self, event: Event) -> None:
        self.send(event)

    def progress(self, label: str, done: int, total: int) -> None:
        last_label, last_s = self._progressed
        if label != last_label or time.monotonic() - last_s > _PROGRESS_INTERVAL_S:
            self._progressed = label, time.monotonic()
            self.send(Progressed(label, done, total))
        self.checkpoint()

    def checkpoint(self) -> None:
        if self._paused:
            self.send(Paused())
        self._wait_for(lambda: not self._paused)

    def had_enough(self) -> bool:
        """Whether the operator has asked, since the last call, to move on from something open-ended."""
        with self._news:
            enough, self._enough = self._enough, False
        return enough

    def next_command(self) -> Command:
        self._wait_for(lambda: bool(self._commands))
        return self._commands.popleft()

    def _wait_for(self, ready: Callable[[], bool]) -> None:
        with self._news:
            self._news.wait_for(lambda: self._stopping or ready())
        if self._stopping:
            raise Stopped


link = WindowLink()


def serve(opener: Callable[[], AbstractContextManager[Any]]) -> None:
    """Hold something open and call its methods on command, until stopped."""
    with opener() as held:
        link.send(Opened())
        while True:
            command = link.next_command()
            link.send(
                Reply(outcome_of(partial(command.method, held, *command.arguments, **command.keywords)))
            )


def outcome_of(call: Callable[[], Any]) -> Any:
    try:
        with memory.exhaustion_named():
            return call()
    except Exception as error:
        return failure_of(error)


def failure_of(error: BaseException) -> Failure:
    match error:
        case Stopped():
            return STOPPED
        case Misplaced():
            return Failure(plain(error.cause), plain(error.remedy), "misplaced", picture=error.picture)
        case AnalysisError():
            yields = references(error.remedy, Override)
            return Failure(plain(error.cause), plain(error.remedy), "refusal" if yields else "error")
        case DeviceError():
            return Failure(error.cause, plain(remedy_of(error)), device=error.device, section=error.section)
        case OSError():
            return Failure(str(error), "Check that the disk is connected, writable and not full.")
    return Failure(
        f"The program met a fault of its own ({type(error).__name__}: {error}).",
        "Every stored frame is safe. Try again, and if it recurs, copy the details into a bug report.",
        details="".join(traceback.format_exception(error)),
    )

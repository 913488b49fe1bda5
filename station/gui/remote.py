"""An object that a worker holds open, such as a live session, and calls to its methods."""

from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from station.gui.lanes import Job, Lane, ignore
from station.gui.work.link import serve
from station.gui.work.messages import Command, Failure, Reply

Held = TypeVar("Held")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


@dataclass
class Pending(Generic[Result]):
    on_failure: Callable[[Failure], object]
    on_done: Callable[[Result], object] = ignore

    def then(
        self, on_done: Callable[[Result], object], on_failure: Callable[[Failure], object] | None = None
    ) -> None:
        self.on_done, self.on_failure = on_done, on_failure or self.on_failure


class Remote(Generic[Held]):
    def __init__(
        self,
        lane: Lane,
        title: str,
        opener: Callable[[], AbstractContextManager[Held]],
        *,
        on_failure: Callable[[Failure], object],
        on_closed: Callable[[Failure], object],
    ) -> None:
        """`on_failure` hears of calls that have no handler of their own."""
        self._lane = lane
        self._on_failure = on_failure
        self._pending: deque[Pending[Any]] = deque()
        self._unsent: list[Command] = []
        self._job = Job(
            partial(serve, opener), title, on_failure=on_closed, on_event=self._hear, gives_way=True
        )
        lane.submit(self._job)

    def call(
        self,
        method: Callable[Concatenate[Held, Arguments], Result],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Pending[Result]:
        self._pending.append(Pending(self._on_failure))
        self._unsent.append(Command(method, arguments, keywords))
        self._flush()
        return self._pending[-1]

    def close(self) -> None:
        self._lane.stop(self._job)

    def _flush(self) -> None:
        while self._unsent and self._lane.job is self._job:
            self._lane.tell(self._unsent.pop(0))

    def _hear(self, event: object) -> None:
        self._flush()
        if isinstance(event, Reply) and not self._job.stopping:
            pending = self._pending.popleft()
            (pending.on_failure if isinstance(event.outcome, Failure) else pending.on_done)(event.outcome)

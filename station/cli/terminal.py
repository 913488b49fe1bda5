"""The operator at a terminal: prompts, a progress bar with the time left, and Enter to pause."""

import select
import sys
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from drivers.errors import OperatorNeeded
from station.cli.words import words
from station.operator import Activity, Event, Notice, Operator, Planned, Stored


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


class TerminalOperator(Operator):
    def __init__(self, *, yes: bool = False) -> None:
        super().__init__(yes=yes)
        self._console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
        self._present = sys.stdin is not None and sys.stdin.isatty()
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.fields[left]}"),
            console=self._console,
            transient=True,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("Connecting", total=None, left="")

    def __enter__(self) -> "TerminalOperator":
        self._bar.start()
        return self

    def __exit__(self, *failure: object) -> None:
        self._bar.live.stop()

    def ring(self) -> None:
        self._console.bell()

    def confirm(self, instruction: str) -> None:
        if self.yes:
            self._console.print(f"{instruction} (confirmed by --yes)")
        elif self._present:
            self.ask(instruction)
        else:
            raise OperatorNeeded(f"{instruction} Then run the command again with --yes.")

    def ask(self, instruction: str) -> None:
        if not self._present:
            raise OperatorNeeded(f"{instruction} This needs someone at a terminal or in the GUI.")
        self._drop_typed_ahead()
        self._bar.live.stop()
        self._console.print(f"{instruction}\nPress Enter when done, or Ctrl-C to stop. ", end="")
        if not sys.stdin.readline():
            raise OperatorNeeded(instruction)
        self._bar.start()

    def checkpoint(self) -> None:
        if self._present and self._drop_typed_ahead():
            self.ask("Paused.")

    def notify(self, event: Event) -> None:
        pause = ", Enter pauses" * self._present
        match event:
            case Activity(text):
                self._bar.update(self._task, description=text, left="")
            case Notice(text):
                self._console.print(words(text))
            case Planned(steps, missing, seconds_left):
                left = f"{duration(seconds_left)} left{pause}"
                self._bar.update(self._task, total=len(steps), completed=len(steps) - len(missing), left=left)
            case Stored(step, done, _, seconds_left, _):
                left = f"{duration(seconds_left)} left{pause}"
                self._bar.update(self._task, description=step.name, completed=done, left=left)

    def _drop_typed_ahead(self) -> bool:
        """A stray Enter from earlier must not confirm something that has not been done."""
        typed = False
        while select.select([sys.stdin], [], [], 0)[0] and sys.stdin.readline():
            typed = True
        return typed

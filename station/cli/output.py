"""Results go to stdout; progress and messages go to stderr."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from analysis.progress import silent
from station.cli.words import words

DatasetArgument = Annotated[Path, typer.Argument(metavar="DIR", help="The dataset's folder.")]
SceneArgument = Annotated[str, typer.Argument(metavar="SCENE", help="The scene's name.")]
OverrideOption = Annotated[
    str | None, typer.Option(metavar="REASON", help="Go past a refusal that protects the data; is recorded.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
LinearOption = Annotated[bool, typer.Option("--linear", help="Take integer images as stored, not as sRGB.")]


def say(message: str) -> None:
    print(words(message), file=sys.stderr)


def show(*lines: str) -> None:
    print(*map(words, lines), sep="\n")


def print_json(value: Any) -> None:
    print(json.dumps(_in_words(value), indent=2, ensure_ascii=False, default=str))


def _in_words(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _in_words(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_in_words(each) for each in value]
    return words(value) if isinstance(value, str) else value


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(words, row))
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 200).print(
        table
    )


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a `analysis.progress.Progress` callback that draws a bar with the time left."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    console = Console(stderr=True)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn())
    with Progress(*columns, TimeRemainingColumn(), console=console, transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda label, done, total: bar.update(task, description=label, completed=done, total=total)

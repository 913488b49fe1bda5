"""What a reader left out or left undone. A script gets each as a warning; a command prints it."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


class Note(UserWarning):
    """The work went on, and its user should know this."""


def note(text: str) -> None:
    warnings.warn(Note(text), stacklevel=2)


@contextmanager
def reported(tell: Callable[[str], None]) -> Iterator[None]:
    """Hand each different note of the block to `tell`, once, from whichever thread makes it."""
    told: set[str] = set()
    with warnings.catch_warnings(action="always", category=Note):
        show_other = warnings.showwarning

        def show(message: Warning | str, *where: Any, **more: Any) -> None:
            if not isinstance(message, Note):
                show_other(message, *where, **more)
            elif str(message) not in told:
                told.add(str(message))
                tell(message.args[0])

        warnings.showwarning = show
        yield

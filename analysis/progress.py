"""How long jobs report their progress and are cancelled."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with (what is being done, units done, units in all). Raising from it cancels the job."""


def silent(label: str, done: int, total: int) -> None:
    """The progress callback of a caller that does not watch."""

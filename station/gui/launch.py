"""Opening the window, once it is known that Qt can."""

from pathlib import Path

from analysis.errors import FileError, InputError
from station.gui import system


def launch(folder: Path | None) -> int:
    """Returns the exit code when the window closes."""
    if advice := system.advice():
        raise FileError(advice)
    if system.platform() is None:
        raise InputError(system.NO_SCREEN)
    from station.gui.app import run

    return run(folder)

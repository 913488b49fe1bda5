from pathlib import Path
from typing import Annotated

import typer

from analysis.errors import FileError, InputError

app = typer.Typer()


@app.command()
def gui(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="A dataset to open.")] = None,
    install_desktop: Annotated[
        bool, typer.Option("--install-desktop", help="Only add it to the desktop's applications menu.")
    ] = False,
) -> None:
    """Open the operator's application."""
    from station.gui import desktop, system

    if install_desktop:
        return print(f"Wrote {desktop.install_entry()}")
    if advice := system.advice():
        raise FileError(advice)
    if system.platform() is None:
        raise InputError(system.NO_SCREEN)
    from station.gui.app import run

    raise typer.Exit(run(folder))

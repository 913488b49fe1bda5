from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def gui(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="A dataset to open.")] = None,
    install_desktop: Annotated[
        bool, typer.Option("--install-desktop", help="Only add it to the desktop's applications menu.")
    ] = False,
) -> None:
    """Open the operator's application."""
    from station.gui import desktop
    from station.gui.launch import launch

    if install_desktop:
        return print(f"Wrote {desktop.install_entry()}")
    raise typer.Exit(launch(folder))

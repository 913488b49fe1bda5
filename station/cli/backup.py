"""The commands that keep a dataset whole."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from station.cli.output import DatasetArgument, JsonOption, print_json, progress_bar, say

app = typer.Typer()


@app.command()
def verify(
    folder: DatasetArgument,
    accept: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="First take this changed or missing file, or folder, as meant."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Check every file that cannot be rebuilt."""
    from analysis.dataset.inventory import MEND
    from station.api import Station

    station = Station(folder)
    with progress_bar() as progress:
        if accept is not None:
            inside = accept.absolute().is_relative_to(station.folder)
            for path in station.accept(accept.absolute() if inside else accept, progress=progress):
                say(f"Accepted {path}.")
        result = station.verify(progress=progress)
    if as_json:
        print_json(asdict(result))
    else:
        for name in result.edited:
            say(f"{name} has been edited since the last backup.")
        summary = f"{result.files + result.records} files checked, {len(result.problems)} problems."
        print(*result.problems, summary, sep="\n")
        if result.problems:
            say(MEND)
    raise typer.Exit(1 if result.problems else 0)


@app.command()
def backup(
    folder: DatasetArgument,
    destination: Annotated[Path, typer.Argument(metavar="DEST", help="A folder on another disk.")],
    quick: Annotated[
        bool, typer.Option("--quick", help="Do not read the copies of painted scenes' frames again.")
    ] = False,
) -> None:
    """Make or update a verified second copy."""
    from station.api import Station

    with progress_bar() as progress:
        result = Station(folder).backup(destination, quick=quick, progress=progress)
    for note in result.notes:
        say(note)
    mended = f" ({result.mended} to mend a damaged copy)" if result.mended else ""
    print(
        f"{destination} is up to date: {result.copied} files copied and verified{mended}, "
        f"{result.unchanged} unchanged."
    )


@app.command()
def restore(
    folder: DatasetArgument,
    source: Annotated[
        Path | None, typer.Argument(metavar="[BACKUP]", help="By default, the latest backup.")
    ] = None,
) -> None:
    """Mend damaged and missing files from a backup."""
    from station.api import Station

    with progress_bar() as progress:
        result = Station(folder).restore(source, progress=progress)
    for path in result.restored:
        print(f"Restored {path}{', without the changes made since the backup' * (path in result.older)}.")
    print(
        *result.problems,
        f"{len(result.restored)} files restored, {len(result.problems)} problems left.",
        sep="\n",
    )
    raise typer.Exit(1 if result.problems else 0)

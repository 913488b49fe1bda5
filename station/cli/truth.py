"""The commands that turn frames into ground truth."""

from pathlib import Path
from typing import Annotated

import typer

from station.cli.output import DatasetArgument, OverrideOption, progress_bar, say

app = typer.Typer()


@app.command()
def truth(
    folder: DatasetArgument,
    scene: Annotated[
        str | None, typer.Argument(metavar="[SCENE]", help="By default, all that are ready.")
    ] = None,
    joint: Annotated[
        bool, typer.Option("--joint", help="Fit the 6 single lights to all conditions.")
    ] = False,
    override: OverrideOption = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Build on this Dask cluster.")
    ] = None,
) -> None:
    """Build ground truth and report.html."""
    from station.api import Station

    with progress_bar() as progress:
        results = Station(folder).truth(
            scene, joint=joint, override=override, scheduler=scheduler, progress=progress
        )
    for built in results:
        for note in built.notes:
            say(f"{built.scene}: " + note)
        print(f"{built.scene}: {'built' if built.rebuilt else 'up to date'}. Report: {built.report}")


@app.command()
def export(
    folder: DatasetArgument,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new folder, or an earlier export.")],
    scene: Annotated[str | None, typer.Option(help="Add only this scene.")] = None,
    srgb: Annotated[
        bool, typer.Option("--srgb", help="Add linear sRGB copies, by the colour calibration.")
    ] = False,
    override: OverrideOption = None,
) -> None:
    """Write the present truth, built first where needed, as a dataset to publish."""
    from station.api import Station

    with progress_bar() as progress:
        exported = Station(folder).export(out, scene, srgb=srgb, override=override, progress=progress)
    for note in exported.notes:
        say(note)
    print(f"Exported {', '.join(exported.scenes) or 'no scene'} to {out}.")


@app.command()
def develop(
    frames: Annotated[list[Path], typer.Argument(metavar="RAW...", help="RAW files, or a folder of them.")],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE", help="A .tif, or a .png or .jpg preview.")
    ],
) -> None:
    """Average RAW frames into linear camera RGB.

    1 is the white level.
    """
    from analysis.images import develop_to_file

    develop_to_file(frames, output)
    print(output)

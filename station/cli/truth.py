"""The commands that turn frames into ground truth."""

from pathlib import Path
from typing import Annotated

import typer

from station.cli.output import DatasetArgument, OverrideOption, SceneArgument, progress_bar, say

app = typer.Typer()


@app.command()
def truth(
    folder: DatasetArgument,
    scene: Annotated[
        str | None, typer.Argument(metavar="[SCENE]", help="By default, all that are ready.")
    ] = None,
    joint: Annotated[bool, typer.Option("--joint", help="Fit the single lights to all conditions.")] = False,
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
def approve(
    folder: DatasetArgument,
    scene: SceneArgument,
    undo: Annotated[bool, typer.Option("--undo", help="Take the approval back.")] = False,
) -> None:
    """Vouch for a scene's mask of the objects, as it is now."""
    from station.api import Station

    with progress_bar() as progress:
        Station(folder).approve(scene, undo=undo, progress=progress)
    print(f"The mask of {scene} is {'no longer ' * undo}approved.")


@app.command()
def export(
    folder: DatasetArgument,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new folder, or an earlier export.")],
    scene: Annotated[str | None, typer.Option(help="Add only this scene.")] = None,
    srgb: Annotated[
        bool, typer.Option("--srgb", help="Add linear sRGB copies, by the colour calibration.")
    ] = False,
    size: Annotated[int | None, typer.Option(metavar="PX", help="Reduce the longer side to this.")] = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="Round nothing, at about three times the space.")
    ] = False,
    override: OverrideOption = None,
) -> None:
    """Write the present truth, built first where needed, as a dataset to publish."""
    from station.api import Station

    with progress_bar() as progress:
        exported = Station(folder).export(
            out, scene, srgb=srgb, size=size, exact=exact, override=override, progress=progress
        )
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

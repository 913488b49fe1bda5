"""The commands that make a dataset and put frames into it."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from station.cli.findings import print_checked, print_pass
from station.cli.output import DatasetArgument, OverrideOption, SceneArgument, print_json, progress_bar, say

app = typer.Typer()
PassOption = Annotated[
    Literal["gray", "color", "specular", "focus"], typer.Option("--pass", help="Which pass.")
]
RetakeOption = Annotated[bool, typer.Option("--retake", help="Make a new take; the earlier one is kept.")]


@app.command()
def demo(folder: DatasetArgument) -> None:
    """Run the whole job on the simulated rig, in a new dataset."""
    from station.api import run_demo
    from station.cli.terminal import TerminalOperator

    with TerminalOperator(yes=True) as operator:
        report = run_demo(folder, operator)
    print(f"Open {report}")


@app.command()
def init(
    folder: DatasetArgument,
    sim: Annotated[bool, typer.Option("--sim", help="Use the simulated rig.")] = False,
    rig: Annotated[
        str, typer.Option(help="two-wheels, as in the paper, or dome, with 16 lamps.")
    ] = "two-wheels",
    wire: Annotated[
        bool, typer.Option("--wire", help="With --sim: real drivers, against emulators.")
    ] = False,
) -> None:
    """Make a dataset with a commented station.toml."""
    from station.api import Station

    station = Station.create(folder, rig=rig, sim=sim, wire=wire)
    advice = (
        "It uses the simulated rig."
        if sim
        else "Describe your rig in its station.toml, then run `station doctor`."
    )
    print(f"Made {station.folder}. {advice}")


@app.command()
def sweep(
    folder: DatasetArgument,
    scene: SceneArgument,
    pass_: PassOption,
    conditions: Annotated[str | None, typer.Option(help="Only these, with commas between them.")] = None,
    frames: Annotated[int | None, typer.Option(help="Frames per shot.")] = None,
    slices: Annotated[int | None, typer.Option(help="Focus positions in a bracket.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only estimate time, disk and shutter count.")
    ] = False,
    retake: RetakeOption = False,
    yes: Annotated[bool, typer.Option("--yes", help="Confirm what is to be done before the pass.")] = False,
    override: OverrideOption = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="With --dry-run: print the estimate as JSON.")
    ] = False,
) -> None:
    """Capture one pass of a scene. The same command again resumes."""
    from station.api import PassResult, Station
    from station.cli.terminal import TerminalOperator, duration

    station = Station(folder)
    names = None if conditions is None else [name for name in conditions.split(",") if name.strip()]
    if not dry_run:
        try:
            with TerminalOperator(yes=yes) as operator:
                result = station.sweep(
                    scene,
                    pass_,
                    conditions=names,
                    frames=frames,
                    slices=slices,
                    retake=retake,
                    override=override,
                    operator=operator,
                )
        except KeyboardInterrupt:
            say("Interrupted. Every stored frame is safe, and the same command resumes.")
            raise
        print_pass(result, scene, pass_, station.folder)
        raise typer.Exit(4 if result.failed(pass_) else 0)
    cost = station.dry_run(
        scene, pass_, conditions=names, frames=frames, slices=slices, retake=retake, override=override
    )
    if as_json:
        return print_json(cost and asdict(cost))
    if cost is None:
        return print_pass(PassResult(None, None), scene, pass_, station.folder)
    return print(
        f"{cost.frames} frames{'' if cost.metered else ' at most'}, darks included\n"
        f"{cost.shutter_releases} shutter releases\n"
        f"{cost.disk_bytes / 1e9:.2f} GB of disk\n"
        f"{duration(cost.seconds)} of rig time{'' if cost.metered else ', at guessed exposure times'}"
    )


@app.command()
def run(
    folder: DatasetArgument,
    scene: SceneArgument,
    backup: Annotated[
        Path | None, typer.Option(metavar="DEST", help="By default, the latest backup.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Confirm what is to be done before the pass.")] = False,
) -> None:
    """Run the rest: a scene's next steps, up to one that needs a hand."""
    from station.api import Station
    from station.cli.terminal import TerminalOperator

    station = Station(folder)
    with TerminalOperator(yes=yes) as operator:
        try:
            ran = station.run(scene, backup=backup, operator=operator)
        finally:
            operator.ring()
    for step in ran.done:
        print(f"Done: {step.text}.")
    if ran.checked:
        print_checked(ran.checked, station.folder)
    print(f"Next: {ran.next_step.text}.")
    raise typer.Exit(4 if ran.failed else 0)


@app.command("import")
def import_(
    folder: DatasetArgument,
    scene: SceneArgument,
    source: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="Holds a folder of RAW files per condition.")
    ],
    pass_: PassOption,
    retake: RetakeOption = False,
    override: OverrideOption = None,
) -> None:
    """Take in RAW files that were shot without the station."""
    from station.api import Station

    station = Station(folder)
    with progress_bar() as progress:
        result = station.import_pass(
            scene, pass_, source, retake=retake, override=override, progress=progress
        )
    print_pass(result, scene, pass_, station.folder)
    raise typer.Exit(4 if result.failed(pass_) else 0)

"""The commands that look after a campaign."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from station.cli.findings import print_checked
from station.cli.output import (
    DatasetArgument,
    JsonOption,
    OverrideOption,
    SceneArgument,
    print_json,
    print_table,
    progress_bar,
    say,
    show,
)

if TYPE_CHECKING:
    from station.api import SceneStatus

app = typer.Typer()


@app.command()
def status(folder: DatasetArgument, as_json: JsonOption = False) -> None:
    """Show each scene's passes, verdict and next step."""
    from station.api import Station

    station = Station(folder)
    scenes, dataset = station.status(), station.dataset
    setup, calibration = dataset.current_setup().id, station.camera_calibration_state()
    without_depth = station.scenes_without_depth()
    if as_json:
        state = {"simulated": dataset.simulated, "setup": setup, "camera_calibration": calibration}
        return print_json(
            state | {"scenes_without_depth": without_depth, "scenes": [asdict(scene) for scene in scenes]}
        )
    print(
        f"{'Simulated dataset' if dataset.simulated else 'Dataset'}, {setup}. Camera calibration: {calibration}."
    )
    if without_depth and calibration != "none":
        show(f"It does not serve {', '.join(without_depth)}. " + next(iter(without_depth.values())))
    if not scenes:
        return print("No scenes yet. Begin one with `station sweep DIR SCENE --pass gray`.")
    rows = [
        [s.name, *map(str, s.passes.values()), s.verdict, f"{s.age_days or 0:.0f} d", _next(s)]
        for s in scenes
    ]
    return print_table(["Scene", "Gray", "Color", "Specular", "Focus", "Checks", "Age", "Next step"], rows)


def _next(scene: "SceneStatus") -> str:
    unsaid = scene.needs_backup and scene.next_step.action != "backup"
    return scene.next_step.text + ". Needs a backup" * unsaid


@app.command()
def check(folder: DatasetArgument, scene: SceneArgument, as_json: JsonOption = False) -> None:
    """Show a scene's findings, and whether it is safe to paint."""
    from station.api import Station

    station = Station(folder)
    with progress_bar() as progress:
        checked = station.check(scene, progress=progress)
    if as_json:
        findings = [finding.model_dump() for finding in checked.verdict.findings]
        verdict = {
            "passed": checked.verdict.passed,
            "safe_to_paint": checked.safe_to_paint,
            "backup": checked.backup,
        }
        print_json({"scene": scene, **verdict, "advice": checked.advice, "findings": findings})
    else:
        print_checked(checked, station.folder)
        marked = station.settings.truth.witnesses
        if station.dataset.scene(scene).witnesses(marked) != marked:
            say(f"{scene} keeps its own witness patches. `station witnesses` gives it those of the settings.")
    raise typer.Exit(0 if checked.verdict.passed else 4)


@app.command()
def abandon(
    folder: DatasetArgument,
    scene: SceneArgument,
    take: Annotated[str | None, typer.Option(help="Only this take, such as color/take-02.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Put it back into the campaign.")] = False,
) -> None:
    """Take a scene out of the campaign, keeping its files."""
    from station.api import Station

    Station(folder).abandon(scene, take=take, undo=undo)
    what = f"{take} of {scene}" if take else scene
    print(f"{what} is back in the campaign." if undo else f"{what} is abandoned; its files are kept.")


@app.command()
def rename(
    folder: DatasetArgument,
    scene: SceneArgument,
    name: Annotated[str, typer.Argument(metavar="NAME", help="Its new name.")],
) -> None:
    """Rename a scene. Backups and exports follow when next updated."""
    from station.api import Station

    with progress_bar() as progress:
        stored = Station(folder).rename(scene, name, progress=progress)
    print(f"{scene} is now {stored}.")


@app.command()
def remove(folder: DatasetArgument, scene: SceneArgument) -> None:
    """Remove a scene that has no frames."""
    from station.api import Station

    Station(folder).remove(scene)
    print(f"{scene} is removed.")


@app.command()
def unpaint(folder: DatasetArgument, scene: SceneArgument) -> None:
    """Take back a mistaken confirmation that the objects are painted."""
    from station.api import Station

    Station(folder).unpaint(scene)
    print(f"{scene} is no longer recorded as painted.")


@app.command()
def witnesses(
    folder: DatasetArgument,
    scene: SceneArgument,
    undo: Annotated[bool, typer.Option("--undo", help="Go back to the patches that it had before.")] = False,
) -> None:
    """Give a scene the settings' witness patches in place of its own."""
    from station.api import Station

    station = Station(folder)
    with progress_bar() as progress:
        checked = station.apply_witnesses(scene, undo=undo, progress=progress)
    print(
        f"{scene} now has {'its earlier witness patches' if undo else 'the witness patches of the settings'}."
    )
    if checked:
        print_checked(checked, station.folder)
    raise typer.Exit(4 if checked and not checked.verdict.passed else 0)


@app.command()
def note(
    folder: DatasetArgument, scene: SceneArgument, text: Annotated[str, typer.Argument(metavar="TEXT")]
) -> None:
    """Add a dated note to a scene."""
    from station.api import Station

    Station(folder).note(scene, text)


@app.command("new-setup")
def new_setup(
    folder: DatasetArgument,
    reason: Annotated[str, typer.Argument(metavar="REASON", help='Such as "new bulb".')],
    override: OverrideOption = None,
) -> None:
    """Record a change of focus, bulb, lamp level or filters."""
    from station.api import Station

    print(f"Now in {Station(folder).new_setup(reason, override=override).id}.")

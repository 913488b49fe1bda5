"""`station calibrate`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from station.cli.output import DatasetArgument, JsonOption, LinearOption, print_json, say, show

if TYPE_CHECKING:
    from station.calibrate import Calibrated

app = typer.Typer()
commands = typer.Typer(no_args_is_help=True)
app.add_typer(commands, name="calibrate", help="Calibrate cameras, colour, noise or polarizers.")

Files = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[FILES]...", help="Files or folders; without any, use the devices."),
]
Corners = Annotated[str | None, typer.Option("--board", metavar="9x6", help="The board's inner corners.")]
SquareMm = Annotated[float | None, typer.Option("--square-mm", help="The side of one square.")]
Yes = Annotated[bool, typer.Option("--yes", help="Confirm what is to be done before starting.")]


@commands.command()
def cameras(
    folder: DatasetArgument,
    files: Files = None,
    board: Corners = None,
    square_mm: SquareMm = None,
    views: Annotated[int, typer.Option(help="Poses of the board to shoot with the devices.")] = 20,
    setup: Annotated[
        str | None, typer.Option(metavar="ID", help="The earlier setup that FILES show.")
    ] = None,
    yes: Yes = False,
    as_json: JsonOption = False,
) -> None:
    """Both cameras' intrinsics and their pose, from a checkerboard.

    With the devices the board is that of `station calibrate board`, unless you say otherwise. In files its
    corners are counted, and its squares measured if there is depth.
    """
    from station.api import Station
    from station.cli.terminal import TerminalOperator

    with TerminalOperator(yes=yes) as operator:
        kept = Station(folder).calibrate_cameras(
            files or (), board=board, square_mm=square_mm, views=views, setup=setup, operator=operator
        )
    _report(kept, as_json)


@commands.command()
def color(
    folder: DatasetArgument,
    files: Files = None,
    linear: LinearOption = False,
    yes: Yes = False,
    as_json: JsonOption = False,
) -> None:
    """The matrix from camera RGB to sRGB, from a ColorChecker. Ground truth stays in camera RGB."""
    from station.api import Station
    from station.cli.terminal import TerminalOperator

    with TerminalOperator(yes=yes) as operator:
        kept = Station(folder).calibrate_color(files or (), linear=linear, operator=operator)
    _report(kept, as_json)


@commands.command()
def noise(
    folder: DatasetArgument,
    files: Files = None,
    snr: Annotated[float, typer.Option(help="The signal-to-noise ratio that you want.")] = 100,
    frames: Annotated[int, typer.Option(help="Frames to shoot with the devices.")] = 20,
    yes: Yes = False,
    as_json: JsonOption = False,
) -> None:
    """Noise against the number of averaged frames, and how many frames a wanted quality takes."""
    from station.api import Station
    from station.cli.terminal import TerminalOperator

    with TerminalOperator(yes=yes) as operator:
        kept = Station(folder).calibrate_noise(files or (), snr=snr, frames=frames, operator=operator)
    _report(kept, as_json, undetermined=kept.result.undetermined)
    say(f"The figure is {kept.path.with_suffix('.svg')}.")


@commands.command()
def polarizer(
    folder: DatasetArgument, files: Files = None, yes: Yes = False, as_json: JsonOption = False
) -> None:
    """Cross the polarizers by a live reading of the highlight on the chrome sphere."""
    from station.api import Station
    from station.cli.null_meter import NullMeter

    operator = NullMeter(yes=yes)
    with operator:
        kept = Station(folder).calibrate_polarizer(files or (), operator=operator, watch=operator.watch)
    _report(kept, as_json)
    if not kept.result.crossed:
        sys.exit(4)


@commands.command("board")
def print_board(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The SVG file to write.")
    ] = Path("board.svg"),
    board: Corners = None,
    square_mm: SquareMm = None,
) -> None:
    """Write a checkerboard to print: 9x6 inner corners and 30 mm squares, unless you say otherwise."""
    from analysis.calibration.board import parse_board, write_board

    write_board(output, parse_board(board, square_mm))
    say(f"Wrote {output}. Print it at 100% on a laser printer, and glue it to something flat.")


def _report(kept: "Calibrated[Any]", as_json: bool, **derived: Any) -> None:
    from station.calibrate import described

    if as_json:
        print_json(kept.result.model_dump() | derived | {"file": kept.path, "unused": kept.unused})
    else:
        show(*described(kept.result))
    if kept.unused:
        say(f"Stored in {kept.path}, but never applied to this dataset's scenes: {kept.unused}.")
    else:
        say(f"Stored in {kept.path}, for scenes shot with this camera ({kept.result.camera}).")

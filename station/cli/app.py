"""Assembles the commands and turns expected failures into messages and exit codes."""

import os
import sys
from typing import Annotated

import typer

from analysis import memory, notes
from analysis.errors import AnalysisError, InputError, QualityError
from drivers.errors import DeviceError, OperatorNeeded
from station.cli import (
    backup,
    benchmark,
    calibrate,
    capture,
    decompose,
    depth,
    doctor,
    focus,
    gui,
    manage,
    photometric,
    truth,
)
from station.cli.output import say
from station.messages import text_of
from station.version import __version__

app = typer.Typer(
    help="Capture and analyse ground truth for intrinsic images.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for module in (
    capture,
    manage,
    backup,
    doctor,
    calibrate,
    truth,
    depth,
    photometric,
    focus,
    decompose,
    benchmark,
    gui,
):
    app.add_typer(module.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"station {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    # Before NumPy loads. On our short vectors BLAS threads only spin, for half as much CPU again.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        with notes.reported(lambda text: say("Note: " + text)), memory.exhaustion_named():
            app(arguments, prog_name="station")
    except OperatorNeeded as error:
        say(f"Waiting for you: {error}")
        sys.exit(3)
    except (AnalysisError, DeviceError, OSError) as error:
        from station.api import Misplaced

        picture = error.picture if isinstance(error, Misplaced) else None
        say("Error: " + text_of(error) + f" Picture: {picture}" * bool(picture))
        sys.exit(4 if isinstance(error, QualityError) else 2 if isinstance(error, InputError) else 1)

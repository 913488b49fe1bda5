"""Focal stacks."""

from pathlib import Path
from typing import Annotated

import typer

from station.cli.output import LinearOption, progress_bar, say

app = typer.Typer()


@app.command()
def fuse(
    images: Annotated[
        list[Path], typer.Argument(metavar="IMAGE...", help="The slices in focus order, or their folder.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A .tif, .png or .jpg file.")
    ],
    align: Annotated[bool, typer.Option(help="Undo focus breathing and camera shake.")] = True,
    maps: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also write probabilities, slice labels and relative depth here."),
    ] = None,
    linear: LinearOption = False,
) -> None:
    """Fuse a focal stack into one all-in-focus image."""
    from analysis.focus.commands import fuse_to_file

    with progress_bar() as progress:
        fusion = fuse_to_file(images, output, maps=maps, align=align, linear=linear, progress=progress)
    say(f"Fused {len(fusion.motions)} slices into {output}.")


@app.command()
def defocus(
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="A sharp image.")],
    depth: Annotated[
        Path, typer.Argument(metavar="DEPTH", help="Its depth in any unit; holes are 0, NaN or 65535.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the slices.")],
    slices: Annotated[int, typer.Option(metavar="K", help="How many slices to make.")] = 8,
    linear: LinearOption = False,
) -> None:
    """Make a synthetic focal stack from an image and its depth."""
    from analysis.focus.commands import defocus_to_folder

    with progress_bar() as progress:
        defocus_to_folder(image, depth, output, slices=slices, linear=linear, progress=progress)
    say(f"Wrote {slices} slices to {output}, from near to far.")

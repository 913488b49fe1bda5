from pathlib import Path
from typing import Annotated

import typer

from analysis.decompose.registry import DEFAULT, METHODS
from station.cli.output import LinearOption, progress_bar, say

app = typer.Typer()

_METHOD_LIST = "\b\nMethods:\n" + "\n".join(f"  {name:22}{entry.summary}" for name, entry in METHODS.items())


@app.command(epilog=_METHOD_LIST)
def decompose(
    images: Annotated[
        list[Path],
        typer.Argument(
            metavar="IMAGE...",
            help="One image. For rgbf, a focal stack; for weiss, the image and then its other lightings.",
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where the layers go.")],
    method: Annotated[
        str, typer.Option(metavar="M", help="One of the methods below, or your own as module:Name.")
    ] = DEFAULT,
    depth: Annotated[Path | None, typer.Option(metavar="F", help="Depth at the image's size.")] = None,
    mask: Annotated[Path | None, typer.Option(metavar="F", help="White or opaque where it counts.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=NUMBER", help="Set a parameter of the method.")
    ] = None,
    linear: LinearOption = False,
    no_align: Annotated[bool, typer.Option("--no-align", help="The focal stack is already aligned.")] = False,
) -> None:
    """Split an image into reflectance.tif and shading.tif."""
    from analysis.decompose.files import decompose_files, parse_parameters

    with progress_bar() as progress:
        decompose_files(
            images,
            output,
            method,
            depth=depth,
            mask=mask,
            linear=linear,
            align=not no_align,
            parameters=parse_parameters(settings or []),
            progress=progress,
        )
    say(f"Wrote reflectance.tif, shading.tif and preview.jpg in {output}.")

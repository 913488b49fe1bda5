"""`station upsample`."""

from pathlib import Path
from typing import Annotated

import typer

from station.cli.output import LinearOption, progress_bar, say

app = typer.Typer()


@app.command()
def upsample(
    depth: Annotated[
        Path,
        typer.Argument(
            metavar="DEPTH",
            help="An image, .npy or .npz: smaller than the guide, or with holes (0, NaN or 65535).",
        ),
    ],
    guide: Annotated[Path, typer.Option(metavar="IMAGE", help="A picture of the same view.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The float TIFF to write.")],
    linear: LinearOption = False,
) -> None:
    """Estimate dense depth at the guide's size, in the input's stored units."""
    from analysis.depth.upsample import upsample_files

    with progress_bar() as progress:
        upsample_files(depth, guide, output, linear=linear, progress=progress)
    say(f"Wrote {output}.")

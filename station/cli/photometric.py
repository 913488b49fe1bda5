from pathlib import Path
from typing import Annotated

import typer

from station.cli.output import progress_bar

app = typer.Typer()


def _file(metavar: str, text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar=metavar, help=text)
    return option


@app.command()
def photometric(
    photographs: Annotated[
        list[Path], typer.Argument(metavar="IMAGE...", help="One for each light, or their folder.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where the results go.")],
    spheres: Annotated[Path | None, _file("MASK", "White on the mirror spheres.")] = None,
    focal_px: Annotated[float | None, typer.Option(metavar="F", help="The focal length in pixels.")] = None,
    card: Annotated[Path | None, _file("MASK", "White on a flat, matte gray card.")] = None,
    card_reflectance: Annotated[float, typer.Option(metavar="R", help="That card's.")] = 0.18,
    lights: Annotated[
        Path | None, _file("FILE", "In place of spheres: an .lp file, or rows of x y z.")
    ] = None,
    intensities: Annotated[
        Path | None, _file("FILE", "For those lights: rows of R G B, or of one number.")
    ] = None,
    mask: Annotated[Path | None, _file("MASK", "White where a result is wanted.")] = None,
    depth: Annotated[
        Path | None, _file("FILE", "Measured depth at the images' size, with any holes.")
    ] = None,
    linear: Annotated[bool, typer.Option("--linear", help="Integer images are not sRGB.")] = False,
) -> None:
    """Normals, reflectance and depth from photographs under one light each."""
    from analysis.photometric import Inputs, solve_files

    inputs = Inputs(
        photographs, spheres, card, mask, lights, intensities, depth, focal_px, card_reflectance, linear
    )
    with progress_bar() as progress:
        surface = solve_files(inputs, output, progress)
    share = surface.valid.sum() / max(surface.normals.any(axis=2).sum(), 1)
    print(f"Wrote {output}. {surface.used.sum()} lights determine {share:.0%} of the normals.")

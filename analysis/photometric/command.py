"""From a folder of photographs to a folder of results."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from analysis import images
from analysis.errors import InputError
from analysis.notes import note
from analysis.photometric import lightfiles
from analysis.photometric.card import CARD_REFLECTANCE
from analysis.photometric.geometry import Camera
from analysis.photometric.reading import list_photographs, read_stack
from analysis.photometric.surface import Surface, solve
from analysis.progress import Progress, silent

OUTPUTS = (
    "normals.tif", "reflectance.tif", "depth.tif", "uncertainty.tif", "valid.png", "preview.jpg",
    "lights.lp", "lights.json",
)  # fmt: skip
_PREVIEW_PX = 1200


@dataclass(frozen=True)
class Inputs:
    """What `solve` takes, as files."""

    photographs: Sequence[Path]
    """Files, or folders of them."""
    spheres: Path | None = None
    card: Path | None = None
    mask: Path | None = None
    lights: Path | None = None
    intensities: Path | None = None
    depth: Path | None = None
    focal_px: float | None = None
    card_reflectance: float = CARD_REFLECTANCE
    linear: bool = False

    @property
    def others(self) -> list[Path]:
        named = self.spheres, self.card, self.mask, self.lights, self.intensities, self.depth
        return [path for path in named if path]


def solve_files(inputs: Inputs, output: Path, progress: Progress = silent) -> Surface:
    """Write `OUTPUTS` into the folder `output`."""
    if (inputs.spheres is None) == (inputs.lights is None):
        raise InputError(
            "The lights come from a mask of mirror spheres or from a file.", "Give one of the two."
        )
    if inputs.intensities and not inputs.lights:
        raise InputError(
            "Intensities go with a file of lights.", "With spheres, a gray card gives the powers."
        )
    if inputs.focal_px is not None and not 0 < inputs.focal_px < math.inf:
        raise InputError(f"The focal length is {inputs.focal_px} pixels, and must be above 0.")
    pages = list_photographs(inputs.photographs, inputs.others)
    images.refuse_overwriting([output / name for name in OUTPUTS], [*(p.path for p in pages), *inputs.others])
    names = [page.path.name if page.index is None else f"{page.path.stem}-{page.index + 1}" for page in pages]
    lights, camera = lightfiles.read_lights(inputs.lights, names) if inputs.lights else (None, None)
    if lights and inputs.intensities:
        lights = replace(lights, powers=lightfiles.read_intensities(inputs.intensities, len(pages)))
    elif lights and inputs.card:
        lights = replace(lights, powers=None)
    if lights:
        lights.require_spread()
    spheres, card, mask = (
        images.read_drawn_mask(path) if path else None for path in (inputs.spheres, inputs.card, inputs.mask)
    )
    depth = images.read_depth(inputs.depth) if inputs.depth else None
    stack = read_stack(pages, linear=inputs.linear, progress=progress)
    if inputs.focal_px:
        camera = _camera(stack.shape, inputs.focal_px)
    surface = solve(
        stack, lights=lights, spheres=spheres, camera=camera, card=card,
        card_reflectance=inputs.card_reflectance, mask=mask, depth=depth, progress=progress,
    )  # fmt: skip
    del stack
    _write(output, surface)
    names = [name for name, used in zip(names, surface.used, strict=True) if used]
    unit = "as the measured depth" if inputs.depth else "sphere radii" if inputs.spheres else "arbitrary"
    lightfiles.write_lp(output / "lights.lp", names, surface.lights)
    lightfiles.write_json(output / "lights.json", names, surface.lights, surface.camera, unit)
    if not inputs.card and (lights is None or lights.powers is None):
        note("Without a gray card or intensities, the reflectance's overall scale and colour are arbitrary.")
    return surface


def _camera(shape: tuple[int, int], focal_px: float) -> Camera:
    if focal_px < 0.3 * max(shape):
        raise InputError(
            f"A focal length of {focal_px:g} pixels would make a view over 120 degrees wide.",
            "In pixels it is the length in mm, times the image's width in pixels, over the sensor's width in mm.",
        )
    return Camera.centred(shape, focal_px)


def _write(output: Path, surface: Surface) -> None:
    output.mkdir(parents=True, exist_ok=True)
    for name in ("normals", "reflectance", "depth", "uncertainty"):
        images.write_image(output / f"{name}.tif", getattr(surface, name))
    images.write_mask(output / "valid.png", surface.valid)
    every = (np.s_[:: math.ceil(max(surface.valid.shape) / _PREVIEW_PX)],) * 2
    valid, reflectance = surface.valid[every], surface.reflectance[every]
    white = np.quantile(reflectance[valid], 0.995) if valid.any() else 1
    halves = (surface.normals[every] + 1) / 2, images.srgb.encode(np.clip(reflectance / white, 0, 1))
    shown = np.hstack([half * valid[..., None] for half in halves])
    images.write_image(output / "preview.jpg", images.quantize(shown, np.uint8))

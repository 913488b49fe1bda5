"""Decomposing image files into a folder of layers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from analysis import files, images
from analysis.arrays import Array, Image
from analysis.decompose.method import Decomposition, Inputs, require_size
from analysis.decompose.registry import DEFAULT, METHODS, Need, method_name, method_named
from analysis.decompose.run import decompose
from analysis.errors import InputError
from analysis.images import preview
from analysis.images.preview import CameraColours
from analysis.notes import note
from analysis.progress import Progress, silent
from analysis.remedies import Argument, Task, Text

PREVIEW_WIDTH = 640
OUTPUTS = ("reflectance.tif", "shading.tif", "fused.tif", "preview.jpg", "decomposition.json")
_Read = tuple[Inputs, CameraColours | None, bool]
"""With how to show a RAW file, and whether a picture had a colour profile."""


@dataclass(frozen=True)
class _Lightings(Sequence[Image]):
    """Reads each image when it is asked for, so that only one is in memory at full size."""

    pages: Sequence[images.Page]
    linear: bool

    def __len__(self) -> int:
        return len(self.pages)

    def __getitem__(self, index: Any) -> Any:
        return images.read_image(self.pages[index], linear=self.linear)


def decompose_files(
    paths: Sequence[Path],
    output: Path,
    method: str = DEFAULT,
    *,
    depth: Path | None = None,
    mask: Path | None = None,
    linear: bool = False,
    align: bool = True,
    parameters: Mapping[str, Any] | None = None,
    progress: Progress = silent,
) -> Decomposition:
    """Write both layers, a preview and a record of how they were made into `output`.

    Several images are a focal stack for `rgbf`; for other methods, the image and then its other lightings.
    """
    name = method_name(method)
    needs = method_named(name).needs
    found = _list_inputs(paths, needs)
    if len(found) != 1 and needs not in ("focus", "lightings") and name in METHODS:
        raise InputError(
            f"{name} takes one image, not {len(found)}: there are several images in {', '.join(map(str, paths))}.",
            Text(
                "For a focal stack use ",
                Argument("method", "rgbf"),
                ", or ",
                Task.FUSE,
                " first; for lightings, ",
                Argument("method", "weiss"),
                ".",
            ),
        )
    if len(found) > 1 and name not in METHODS:
        note(f"Only {found[0]} is decomposed. The method gets the other images as its lightings.")
    reflectance_path, shading_path, fused_path, preview_path, record_path = (
        output / each for each in OUTPUTS
    )
    fusing = needs == "focus" and len(found) > 1
    written = [output / each for each in OUTPUTS if fusing or each != fused_path.name]
    images.refuse_overwriting(written, [*(page.path for page in found), depth, mask])
    images.require_memory(found[0], method_named(name).bytes_per_pixel)

    known_mask = images.read_drawn_mask(mask) if mask else None
    known_depth = images.read_depth(depth) if depth else None
    if fusing:
        inputs, colours, profiled = _fused(found, align, linear, progress)
    else:
        inputs, colours, profiled = _single(found, linear)
    image = inputs.image
    if known_mask is not None:
        require_size("The mask", known_mask, image)
        inputs = replace(inputs, mask=known_mask if inputs.mask is None else known_mask & inputs.mask)
    inputs = replace(inputs, depth=known_depth)
    progress(f"Decomposing with {name}", 0, 1)
    result = decompose(inputs, name, **(parameters or {}))
    progress("Writing the layers", 1, 1)

    further = result.extras | ({} if result.residual is None else {"residual": result.residual})
    further_files = {output / f"{each}.tif": values for each, values in further.items()}
    images.refuse_overwriting(further_files, [*(page.path for page in found), depth, mask])
    record_path.unlink(missing_ok=True)  # a record vouches only for the layers beside it
    images.write_image(reflectance_path, result.reflectance)
    images.write_image(shading_path, result.shading)
    for path, values in further_files.items():
        images.write_image(path, values)
    if fusing:
        images.write_image(fused_path, image)
    images.write_image(preview_path, _preview(inputs, result, colours))
    sources = {
        "images": [str(path) for path in found],
        "depth": depth and str(depth),
        "mask": mask and str(mask),
    }
    files.write_json(
        record_path,
        {
            "method": name,
            "parameters": result.parameters,
            "inputs": sources
            | {"integers_taken_as": "linear" if linear else "their profile says" if profiled else "sRGB"},
            "layers": f"linear RGB; reflectance x shading{' + residual' * ('residual' in further)} is the image",
            "further_files": [path.name for path in further_files],
            "version": version("intrinsic-station"),
        },
    )
    return result


def parse_parameters(settings: Sequence[str]) -> dict[str, float]:
    """`["threshold=0.1"]` as `{"threshold": 0.1}`."""
    parameters = {}
    for setting in settings:
        name, _, text = setting.partition("=")
        try:
            value = int(text) if text.isdecimal() else float(text)
        except ValueError:
            value = math.nan
        if not 0 <= value < math.inf:
            raise InputError(
                Text("Cannot use ", Argument("parameters", setting), "."),
                "Write NAME=NUMBER, with a number of 0 or more.",
            )
        parameters[name.replace("-", "_")] = value
    return parameters


def shown(layer: Array, mask: Array | None, width: int) -> Array:
    """8-bit sRGB of a linear layer at its own exposure, black outside the mask."""
    visible = layer if mask is None else np.where(mask[..., None], layer, np.float32(0))
    return preview.display(preview.shrink(visible, width))


def side_by_side(layers: Sequence[Image], mask: Array | None = None) -> Array:
    return np.hstack([shown(layer, mask, PREVIEW_WIDTH) for layer in layers])


def _list_inputs(paths: Sequence[Path], needs: Need | None) -> list[images.Page]:
    if needs != "focus":
        return images.list_pages(paths)
    from analysis.focus.slices import list_slices

    return list_slices(paths)


def _single(pages: Sequence[images.Page], linear: bool) -> _Read:
    """The transparent part of a cut-out does not count."""
    picture = images.read_picture(pages[0])
    inputs = Inputs(picture.image(linear=linear), picture.visible, lightings=_Lightings(pages[1:], linear))
    return inputs, picture.camera_colours() if picture.camera_colours else None, bool(picture.profile)


def _fused(pages: Sequence[images.Page], align: bool, linear: bool, progress: Progress) -> _Read:
    from analysis.focus.fusion import fuse_pages

    fusion = fuse_pages(pages, align=align, linear=linear, progress=progress)
    inputs = Inputs(fusion.linear_image(), fusion.visible, focus=fusion.probabilities)
    return inputs, fusion.camera_colours, bool(fusion.profile)


def _preview(inputs: Inputs, result: Decomposition, colours: CameraColours | None) -> Array:
    """Camera RGB is green. A method leaves that cast in one layer or the other, and it is taken from that one."""
    layers = [inputs.image, result.reflectance, result.shading]
    if colours is None:
        return side_by_side(layers, inputs.mask)
    image, reflectance, shading = (preview.shrink(layer, PREVIEW_WIDTH) for layer in layers)
    light, neutral = shading.mean(axis=(0, 1)) + 1e-20, colours.neutral + np.float32(1e-6)
    cast = np.log(neutral) - np.log(neutral).mean()
    share = np.clip(np.log(light) @ cast / (cast @ cast + 1e-9), 0, 1)
    share = round(2 * float(share)) / 2  # the rest is the light's own colour
    unblown = np.minimum(image, colours.saturation * neutral) / np.maximum(image, 1e-9)
    return side_by_side(
        [
            colours.corrected(image),
            colours.unclipped(reflectance * unblown * neutral**share),
            colours.unclipped(shading * neutral ** (1 - share)),
        ]
    )

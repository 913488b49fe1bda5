"""Decomposing image files into a folder of layers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from analysis import files, images, preview
from analysis.arrays import Array, Image
from analysis.decompose.method import Decomposition, Inputs
from analysis.decompose.registry import DEFAULT, METHODS, method_name
from analysis.decompose.run import decompose
from analysis.errors import InputError
from analysis.progress import Progress, silent

PREVIEW_WIDTH = 640
OUTPUTS = ("reflectance.tif", "shading.tif", "fused.tif", "preview.jpg", "decomposition.json")


@dataclass(frozen=True)
class _Lightings(Sequence[Image]):
    """Reads each image when it is asked for, so that only one is in memory at full size."""

    paths: Sequence[Path]
    linear: bool

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: Any) -> Any:
        return images.read_image(self.paths[index], linear=self.linear)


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

    Several images are a focal stack for `rgbf`; for Weiss's methods, the image and then its other lightings.
    """
    name = method_name(method)
    needs = METHODS[name].needs
    found = images.list_images(paths)
    if len(found) != 1 and needs not in ("focus", "lightings"):
        raise InputError(
            f"{name} takes one image, not {len(found)}.",
            "For a focal stack use --method rgbf, or `station fuse` first; for lightings, --method weiss.",
        )
    reflectance_path, shading_path, fused_path, preview_path, record_path = (
        output / each for each in OUTPUTS
    )
    fusing = needs == "focus" and len(found) > 1
    written = [output / each for each in OUTPUTS if fusing or each != fused_path.name]
    images.refuse_overwriting(written, [*found, depth, mask])

    known_mask = images.read_mask(mask) if mask else None
    known_depth = images.read_depth(depth) if depth else None
    if fusing:
        image, focus = _fused(found, align, linear, progress)
        inputs = Inputs(image, known_mask, known_depth, focus=focus)
    else:
        image = images.read_image(found[0], linear=linear)
        inputs = Inputs(image, known_mask, known_depth, _Lightings(found[1:], linear))
    progress(f"Decomposing with {name}", 0, 1)
    result = decompose(inputs, name, **(parameters or {}))
    progress("Writing the layers", 1, 1)

    record_path.unlink(missing_ok=True)  # a record vouches only for the layers beside it
    images.write_image(reflectance_path, result.reflectance)
    images.write_image(shading_path, result.shading)
    if fusing:
        images.write_image(fused_path, image)
    images.write_image(preview_path, side_by_side([image, result.reflectance, result.shading], known_mask))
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
            "inputs": sources | {"integers_taken_as": "linear" if linear else "sRGB"},
            "layers": "linear RGB; reflectance x shading is the image",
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
            raise InputError(f"Cannot use --set {setting}.", "Write NAME=NUMBER, with a number of 0 or more.")
        parameters[name.replace("-", "_")] = value
    return parameters


def shown(layer: Array, mask: Array | None, width: int) -> Array:
    """8-bit sRGB of a linear layer at its own exposure, black outside the mask."""
    visible = layer if mask is None else np.where(mask[..., None], layer, np.float32(0))
    return preview.display(preview.shrink(visible, width))


def side_by_side(layers: Sequence[Image], mask: Array | None = None) -> Array:
    return np.hstack([shown(layer, mask, PREVIEW_WIDTH) for layer in layers])


def _fused(paths: Sequence[Path], align: bool, linear: bool, progress: Progress) -> tuple[Image, Array]:
    from analysis.focus.fusion import fuse_files

    fusion = fuse_files(paths, align=align, linear=linear, progress=progress)
    return fusion.linear_image(), fusion.probabilities

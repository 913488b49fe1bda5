"""Fusion and defocus from files to files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from analysis import images
from analysis.arrays import Array
from analysis.errors import InputError
from analysis.focus.defocus import synthetic_slices
from analysis.focus.fusion import Fusion, fuse_pages
from analysis.focus.slices import list_slices
from analysis.focus.stack import check_slice_count
from analysis.images import preview, srgb
from analysis.progress import Progress, silent

_DEFOCUS_BYTES_PER_PIXEL = 126


def fuse_to_file(
    paths: Sequence[Path],
    output: Path,
    *,
    maps: Path | None = None,
    align: bool = True,
    linear: bool = False,
    progress: Progress = silent,
) -> Fusion:
    """Write the all-in-focus image and, in `maps`, the probabilities, slice labels and relative depth."""
    suffix = images.output_suffix(output)
    slices = list_slices(paths)
    images.refuse_overwriting(
        [output, *(_map_paths(maps, len(slices)) if maps else [])], (page.path for page in slices)
    )
    fusion = fuse_pages(slices, align=align, linear=linear, progress=progress)
    pixels, profile = _storable(fusion, suffix, linear)
    images.write_image(output, pixels, profile, fusion.visible)
    if maps:
        _write_maps(fusion, maps, progress)
    return fusion


def defocus_to_folder(
    image: Path,
    depth: Path,
    folder: Path,
    *,
    slices: int = 8,
    linear: bool = False,
    progress: Progress = silent,
) -> list[Path]:
    """Write `slice_NN.tif`, near to far: 16-bit, linear if the image's values are, and else sRGB."""
    check_slice_count(slices)
    outputs = [folder / f"slice_{index:02d}.tif" for index in range(slices)]
    images.refuse_overwriting(outputs, [image, depth])
    if strays := sorted(set(folder.glob("slice_*.tif")) - set(outputs)):
        raise InputError(f"{strays[0]} belongs to another stack.", "Name an empty folder.")
    images.require_memory(image, _DEFOCUS_BYTES_PER_PIXEL)
    picture = images.read_picture(image)
    sharp = picture.image(linear=linear)
    linear = linear or picture.codes.dtype.kind == "f"
    del picture
    sharp /= max(1.0, float(sharp.max()))  # 16 bits cannot hold values above 1
    for index, pixels in enumerate(synthetic_slices(sharp, images.read_depth(depth), slices)):
        images.write_image(
            outputs[index], images.quantize(pixels if linear else srgb.encode(pixels), np.uint16)
        )
        progress("Defocusing", index + 1, slices)
    return outputs


def _storable(fusion: Fusion, suffix: str, linear: bool) -> tuple[Array, bytes | None]:
    """The pixels in a type that the format holds, and their profile. Floats become sRGB, as integers are read."""
    pixels, dtype = fusion.pixels, np.uint16 if suffix == ".png" else np.uint8
    if suffix in images.TIFF_SUFFIXES or pixels.dtype in (np.uint8, dtype):
        return pixels, fusion.profile
    if pixels.dtype.kind != "f":
        return images.quantize(images.unit_range(pixels), dtype), fusion.profile
    values = fusion.linear_image() if fusion.profile_applies else images.unit_range(pixels)
    if fusion.camera_colours and not linear:
        values = fusion.camera_colours.corrected(values)
    values = values / max(1.0, preview.white_point(values))
    return images.quantize(values if linear else srgb.encode(values), dtype), None


def _map_paths(folder: Path, count: int) -> list[Path]:
    names = ["labels.png", "depth.tif", "depth_preview.jpg"]
    return [folder / name for name in names + [f"probability_{index:02d}.tif" for index in range(count)]]


def _write_maps(fusion: Fusion, folder: Path, progress: Progress) -> None:
    count = fusion.probabilities.shape[2]
    labels, depth, picture, *probabilities = _map_paths(folder, count)
    images.write_image(labels, fusion.labels())
    relative = fusion.relative_depth()
    images.write_image(depth, relative)
    images.write_image(picture, preview.heat_map(preview.shrink(relative, 1600), 0, count - 1))
    for index, path in enumerate(probabilities):
        progress("Writing maps", index, count)
        images.write_image(path, fusion.full_size(fusion.probabilities[..., index]))

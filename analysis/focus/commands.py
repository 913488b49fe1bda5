"""Fusion and defocus from files to files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from analysis import images, preview, srgb
from analysis.arrays import Array
from analysis.errors import InputError
from analysis.focus.defocus import synthetic_slices
from analysis.focus.fusion import Fusion, fuse_files
from analysis.focus.stack import check_slice_count
from analysis.progress import Progress, silent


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
    slices = images.list_images(paths)
    images.refuse_overwriting([output, *(_map_paths(maps, len(slices)) if maps else [])], slices)
    fusion = fuse_files(slices, align=align, linear=linear, progress=progress)
    images.write_image(output, _storable(fusion.pixels, suffix, linear))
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
    """Write `slice_NN.tif`, near to far: 16-bit, in the image's encoding."""
    check_slice_count(slices)
    outputs = [folder / f"slice_{index:02d}.tif" for index in range(slices)]
    images.refuse_overwriting(outputs, [image, depth])
    if strays := sorted(set(folder.glob("slice_*.tif")) - set(outputs)):
        raise InputError(f"{strays[0]} belongs to another stack.", "Name an empty folder.")
    stored = images.finite(images.read_stored(image), image)
    linear = linear or stored.dtype.kind == "f"
    sharp = images.to_linear(stored, linear=linear)
    sharp /= max(1.0, float(sharp.max()))  # 16 bits cannot hold values above 1
    for index, pixels in enumerate(synthetic_slices(sharp, images.read_depth(depth), slices)):
        images.write_image(
            outputs[index], images.quantize(pixels if linear else srgb.encode(pixels), np.uint16)
        )
        progress("Defocusing", index + 1, slices)
    return outputs


def _storable(pixels: Array, suffix: str, linear: bool) -> Array:
    """The pixels in a type that the format holds. Float values become sRGB, as integer files are read."""
    if suffix in images.TIFF_SUFFIXES or pixels.dtype == np.uint8:
        return pixels
    values = images.unit_range(pixels)
    if pixels.dtype.kind == "f":
        values = values / max(1.0, preview.white_point(values))
        values = values if linear else srgb.encode(values)
    return images.quantize(values, np.uint16 if suffix == ".png" else np.uint8)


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

"""Writing image files."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from analysis import files
from analysis.arrays import Array, Image, Mask
from analysis.errors import InputError
from analysis.images.folders import TIFF_SUFFIXES

_WRITTEN_SUFFIXES = TIFF_SUFFIXES | {".png", ".jpg", ".jpeg"}
_OPENCV_ORDER: dict[int, slice | list[int]] = {2: [0, 0, 0, 1], 3: np.s_[::-1], 4: [2, 1, 0, 3]}


def encode(pixels: Array, suffix: str, profile: bytes | None = None) -> bytes:
    """8-bit or 16-bit gray or RGB pixels, with or without alpha, as the bytes of a `.png` or `.jpg` file."""
    ordered = pixels if pixels.ndim == 2 else pixels[..., _OPENCV_ORDER[pixels.shape[2]]]
    if not profile:
        return bytes(cv2.imencode(suffix, ordered)[1])
    blocks = [np.frombuffer(profile, np.uint8)]
    return bytes(cv2.imencodeWithMetadata(suffix, ordered, [cv2.IMAGE_METADATA_ICCP], blocks)[1])


def output_suffix(path: Path) -> str:
    """The lower-case suffix of a file to write, which must name a format."""
    suffix = path.suffix.lower()
    if suffix not in _WRITTEN_SUFFIXES:
        raise InputError(
            f"Cannot tell which format {path.name} should have.", "End it in .tif, .png or .jpg."
        )
    return suffix


def refuse_overwriting(outputs: Iterable[Path], inputs: Iterable[Path | None]) -> None:
    taken = {path.resolve() for path in inputs if path}
    for path in outputs:
        if path.resolve() in taken:
            raise InputError(
                f"The result would overwrite {path}, which is one of the inputs.",
                "Write it to another folder.",
            )


def write_image(path: Path, pixels: Array, profile: bytes | None = None, visible: Mask | None = None) -> None:
    """Store gray or RGB values unchanged, with their ICC profile, in the format that the suffix names.

    What is not `visible` is transparent, or black in a JPEG.
    """
    suffix = output_suffix(path)
    if visible is not None:
        pixels = pixels * (visible if pixels.ndim == 2 else visible[..., None])
        if suffix in TIFF_SUFFIXES | {".png"}:
            opaque = 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max
            pixels = np.dstack([pixels, visible * pixels.dtype.type(opaque)])
    if suffix in TIFF_SUFFIXES:
        import tifffile

        with files.replacing(path) as partial:
            tifffile.imwrite(
                partial,
                pixels,
                photometric="rgb" if pixels.shape[2:] >= (3,) else "minisblack",
                extrasamples=None if visible is None else ["unassalpha"],
                iccprofile=profile,
            )
    elif pixels.dtype == np.uint8 or (pixels.dtype == np.uint16 and suffix == ".png"):
        files.write_bytes(path, encode(pixels, suffix, profile))
    else:
        raise InputError(f"A {suffix} file cannot hold {pixels.dtype} values.", "Name a .tif file.")


def write_bands(path: Path, bands: Iterable[Image], shape: tuple[int, ...], band_rows: int) -> None:
    """A float RGB TIFF of `shape`, without ever holding it whole."""
    import tifffile

    with files.replacing(path) as partial:
        strips = (band.tobytes() for band in bands)
        tifffile.imwrite(
            partial, strips, shape=shape, dtype=np.float32, photometric="rgb", rowsperstrip=band_rows
        )


def write_mask(path: Path, mask: Mask) -> None:
    write_image(path, mask.view(np.uint8) * np.uint8(255))

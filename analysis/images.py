"""Reading and writing image files. RAW and float files are linear; integer files are sRGB."""

import io
import logging
import re
import struct
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import tifffile
from numpy.typing import DTypeLike

from analysis import files, srgb
from analysis.arrays import Array, Image, Mask, Plane
from analysis.errors import FileError, InputError

MAX_MEGAPIXELS = 200
TIFF_SUFFIXES = frozenset({".tif", ".tiff"})
PICTURE_SUFFIXES = TIFF_SUFFIXES | {".png", ".jpg", ".jpeg"}
RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mef", ".mos", ".mrw"}
    | {".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"}
)

# Failures are raised, by name, instead.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


def is_raw(path: Path) -> bool:
    return path.suffix.lower() in RAW_SUFFIXES


def list_images(paths: Iterable[Path]) -> list[Path]:
    """The given files, with each folder replaced by its images in natural order.

    A JPEG that the camera saved beside a RAW file of the same name is left out.
    """
    found: list[Path] = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        visible = [file for file in path.iterdir() if file.is_file() and not file.name.startswith(".")]
        raws = [file for file in visible if is_raw(file)]
        twins = {file.stem for file in raws}
        others = [f for f in visible if f.suffix.lower() in PICTURE_SUFFIXES and f.stem not in twins]
        if not raws + others:
            raise InputError(f"{path} holds no images.")
        from natsort import natsorted, ns

        found += natsorted(raws + others, key=lambda file: file.name, alg=ns.IGNORECASE)
    return found


def read_stored(path: Path, *, mapped: bool = False) -> Array:
    """The file's own values, upright and without alpha: (rows, columns) or RGB (rows, columns, 3).

    A RAW file gives float32 linear camera RGB, 1 at the white level. With `mapped`, an uncompressed TIFF
    comes as a read-only memory map, so that only the parts in use are read.
    """
    if is_raw(path):
        from analysis.raw import develop

        return develop([path])
    if path.suffix.lower() in TIFF_SUFFIXES:
        return _read_tiff(path, mapped)
    import imagesize

    data = files.read_bytes(path)
    with suppress(ValueError):  # a damaged header: the decoder's refusal names that
        _refuse_oversized(path, *imagesize.get(io.BytesIO(data)))
    if data.startswith(b"\xff\xd8"):
        _refuse_damaged_jpeg(path, data)
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
    pixels: Array | None = cv2.imdecode(np.frombuffer(data, np.uint8), flags) if data else None
    if pixels is None:
        raise _unreadable(path)
    if pixels.ndim == 2:
        return pixels
    gray_with_alpha = data.startswith(b"\x89PNG") and data[25] == 4
    return (
        np.ascontiguousarray(pixels[..., 0]) if gray_with_alpha else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
    )


def unit_range(stored: Array) -> Array:
    """Stored values as float32, with an integer type's largest value at 1."""
    if stored.dtype.kind == "f":
        return np.ascontiguousarray(stored, np.float32)
    return np.ascontiguousarray(np.divide(stored, np.iinfo(stored.dtype).max, dtype=np.float32))


def quantize(values: Array, dtype: DTypeLike) -> Array:
    """The inverse of `unit_range` for an unsigned type. Values outside [0, 1] are clipped."""
    return np.asarray(np.clip(values, 0, 1) * np.float32(np.iinfo(dtype).max) + np.float32(0.5)).astype(dtype)


def read_image(path: Path, *, linear: bool = False) -> Image:
    """Linear RGB. With `linear`, an integer file's values are taken as they are rather than as sRGB."""
    return to_linear(finite(read_stored(path), path), linear=linear)


def finite(stored: Array, name: Path | str) -> Array:
    """The same values, after checking that they are all numbers."""
    if stored.dtype.kind == "f" and not np.isfinite([stored.min(), stored.max()]).all():
        raise InputError(f"{name} holds NaN or infinite values.", "Replace them with numbers.")
    return stored


def to_linear(stored: Array, *, linear: bool = False) -> Image:
    """Linear RGB from stored gray or RGB values."""
    if linear or stored.dtype.kind == "f":
        values = unit_range(stored)
    elif stored.dtype.kind == "u" and stored.itemsize <= 2:
        codes = np.arange(np.iinfo(stored.dtype).max + 1, dtype=stored.dtype)
        values = srgb.decode(unit_range(codes))[stored]
    else:
        values = srgb.decode(unit_range(stored))
    return np.ascontiguousarray(values) if values.ndim == 3 else np.repeat(values[..., None], 3, axis=2)


def read_mask(path: Path) -> Mask:
    """True where the image is not black."""
    stored = read_stored(path)
    return np.asarray(np.atleast_3d(stored > 0).any(axis=2))


def read_depth(path: Path) -> Plane:
    """Depth in the file's stored units, from an image, `.npy` or `.npz`. Holes stay as stored (0 or NaN)."""
    stored = _read_numpy(path) if path.suffix.lower() in (".npy", ".npz") else read_stored(path)
    if stored.dtype.kind not in "fiub":
        raise InputError(f"{path} is not a depth map: it holds {stored.dtype} values.")
    stored = np.atleast_3d(stored)
    first = stored[..., :1]
    if stored.ndim != 3 or not np.array_equal(np.broadcast_to(first, stored.shape), stored, equal_nan=True):
        raise InputError(f"{path} is not a depth map: it has more than one value per pixel.")
    return np.ascontiguousarray(first[..., 0], np.float32)


def encode(pixels: Array, suffix: str) -> bytes:
    """8-bit or 16-bit gray or RGB pixels as the bytes of a `.png` or `.jpg` file."""
    ordered = pixels if pixels.ndim == 2 else pixels[..., ::-1]
    return bytes(cv2.imencode(suffix, ordered)[1])


def output_suffix(path: Path) -> str:
    """The lower-case suffix of a file to write, which must name a format."""
    suffix = path.suffix.lower()
    if suffix not in PICTURE_SUFFIXES:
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


def write_image(path: Path, pixels: Array) -> None:
    """Store gray or RGB values unchanged, in the format that the suffix names."""
    suffix = output_suffix(path)
    if suffix in TIFF_SUFFIXES:
        with files.replacing(path) as partial:
            tifffile.imwrite(partial, pixels, photometric="rgb" if pixels.ndim == 3 else "minisblack")
    elif pixels.dtype == np.uint8 or (pixels.dtype == np.uint16 and suffix == ".png"):
        files.write_bytes(path, encode(pixels, suffix))
    else:
        raise InputError(f"A {suffix} file cannot hold {pixels.dtype} values.", "Name a .tif file.")


def write_bands(path: Path, bands: Iterable[Image], shape: tuple[int, ...], band_rows: int) -> None:
    """A float RGB TIFF of `shape`, without ever holding it whole."""
    with files.replacing(path) as partial:
        strips = (band.tobytes() for band in bands)
        tifffile.imwrite(
            partial, strips, shape=shape, dtype=np.float32, photometric="rgb", rowsperstrip=band_rows
        )


def write_mask(path: Path, mask: Mask) -> None:
    write_image(path, mask.view(np.uint8) * np.uint8(255))


def _unreadable(path: Path) -> FileError:
    return FileError(f"{path} is not a readable image: it is empty, truncated, damaged or of another format.")


def _refuse_oversized(path: Path, columns: int, rows: int) -> None:
    if columns * rows > MAX_MEGAPIXELS * 1e6:
        raise InputError(f"{path} is {columns}x{rows}, past the limit of {MAX_MEGAPIXELS} megapixels.")


def _refuse_damaged_jpeg(path: Path, data: bytes) -> None:
    """OpenCV decodes past damage without telling us. A few stray bytes are only some cameras' padding."""
    import simplejpeg

    try:
        simplejpeg.decode_jpeg(data, "GRAY", min_height=1, min_width=1, min_factor=8)
    except ValueError as error:
        padding = re.search(r"(\d+) extraneous bytes before marker 0x(..)", str(error))
        if "Corrupt" in str(error) and not (padding and (int(padding[1]) < 8 or padding[2] != "d9")):
            raise FileError(f"{path} is damaged ({error}).", "Copy it again from its source.") from error


def _read_tiff(path: Path, mapped: bool) -> Array:
    """OpenCV is no use here: it scrambles planar files and multiplies 8-bit colour by alpha."""
    try:
        with tifffile.TiffFile(path) as tiff:
            series, page = tiff.series[0], tiff.pages.first
            _refuse_oversized(path, page.imagewidth, page.imagelength)
            if max(np.add(page.dataoffsets, page.databytecounts)) > tiff.filehandle.size:
                raise _unreadable(path)
            shape = series.shape
            planar = series.axes in ("SYX", "CYX")
            if len(shape) > 3 or (len(shape) == 3 and shape[0 if planar else 2] > 4):
                raise InputError(f"{path} holds several images.", "Save each as a file of its own.")
            if mapped and series.dataoffset is not None and tiff.byteorder == "<":
                pixels: Array = np.memmap(path, series.dtype, "r", series.dataoffset, shape)
            else:
                pixels = series.asarray()
            pixels = _tiff_colours(path, page, np.moveaxis(pixels, 0, 2) if planar else pixels)
            return _upright(pixels, int(page.tags.valueof("Orientation", 1)))
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, LookupError, TypeError, ArithmeticError, RuntimeError, struct.error) as error:
        raise _unreadable(path) from error


def _tiff_colours(path: Path, page: tifffile.TiffPage, pixels: Array) -> Array:
    kinds = tifffile.PHOTOMETRIC
    if pixels.ndim == 3:
        pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    if page.photometric == kinds.PALETTE and page.colormap is not None:
        return np.asarray((page.colormap.T >> 8).astype(np.uint8)[pixels.astype(np.intp)])
    decoded_to_rgb = page.photometric == kinds.YCBCR and page.compression == tifffile.COMPRESSION.JPEG
    if page.photometric not in (kinds.MINISWHITE, kinds.MINISBLACK, kinds.RGB) and not decoded_to_rgb:
        raise InputError(f"{path} is neither gray nor RGB (it may be CMYK or Lab).", "Save it as RGB.")
    if pixels.dtype == np.bool_:
        pixels = pixels.astype(np.uint8) * np.uint8(255)
    return ~pixels if page.photometric == kinds.MINISWHITE and pixels.dtype.kind == "u" else pixels


def _upright(pixels: Array, orientation: int) -> Array:
    """Undo an EXIF orientation, 1 to 8."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def _read_numpy(path: Path) -> Array:
    import zipfile

    try:
        loaded = np.load(io.BytesIO(files.read_bytes(path)))
        if isinstance(loaded, np.ndarray):
            return loaded
        if "depth" not in loaded and len(loaded) != 1:
            raise InputError(f"{path} holds {', '.join(loaded)}.", "Name the depth array 'depth'.")
        return np.asarray(loaded["depth" if "depth" in loaded else loaded.files[0]])
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise FileError(f"{path} is not a readable NumPy file: {error}.") from error

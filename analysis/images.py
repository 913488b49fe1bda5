"""Reading and writing image files. RAW and float files are linear; integer files are sRGB."""

import io
from collections.abc import Iterable
from pathlib import Path

import cv2
import imagesize
import numpy as np
import tifffile
from natsort import natsorted, ns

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

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # failures are raised, by name, instead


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
        found += natsorted(raws + others, key=lambda file: file.name, alg=ns.IGNORECASE)
    return found


def read_stored(path: Path) -> Array:
    """The file's own values, upright and without alpha: (rows, columns) or RGB (rows, columns, 3).

    A RAW file gives float32 linear camera RGB, 1 at the white level.
    """
    if is_raw(path):
        from analysis.raw import develop

        return develop([path])
    data = files.read_bytes(path)
    _refuse_oversized(path, data)
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
    pixels: Array | None = cv2.imdecode(np.frombuffer(data, np.uint8), flags) if data else None
    if pixels is None:
        raise FileError(
            f"{path} is not a readable image: it is empty, truncated, damaged or of another format."
        )
    return pixels if pixels.ndim == 2 else pixels[..., 2::-1]


def unit_range(stored: Array) -> Array:
    """Stored values as float32, with an integer type's largest value at 1."""
    if stored.dtype.kind == "f":
        return np.ascontiguousarray(stored, np.float32)
    return np.ascontiguousarray(np.divide(stored, np.iinfo(stored.dtype).max, dtype=np.float32))


def read_image(path: Path, *, linear: bool = False) -> Image:
    """Linear RGB. With `linear`, an integer file's values are taken as they are rather than as sRGB."""
    stored = read_stored(path)
    if stored.dtype.kind == "f" and not np.isfinite(stored).all():
        raise InputError(f"{path} holds NaN or infinite values.", "Replace them with numbers.")
    if stored.dtype.kind == "u" and stored.itemsize <= 2 and not linear:
        codes = np.arange(np.iinfo(stored.dtype).max + 1, dtype=stored.dtype)
        values = srgb.decode(unit_range(codes))[stored]
    else:
        values = unit_range(stored)
    return np.ascontiguousarray(values) if values.ndim == 3 else np.repeat(values[..., None], 3, axis=2)


def read_mask(path: Path) -> Mask:
    """True where the image is not black."""
    stored = read_stored(path)
    return np.asarray(np.atleast_3d(stored > 0).any(axis=2))


def read_depth(path: Path) -> Plane:
    """Depth in the file's stored units, from an image, `.npy` or `.npz`. Holes stay as stored (0 or NaN)."""
    stored = _read_numpy(path) if path.suffix.lower() in (".npy", ".npz") else read_stored(path)
    stored = np.atleast_3d(stored)
    first = stored[..., :1]
    if stored.ndim != 3 or not np.array_equal(np.broadcast_to(first, stored.shape), stored, equal_nan=True):
        raise InputError(f"{path} is not a depth map: it has more than one value per pixel.")
    return np.ascontiguousarray(first[..., 0], np.float32)


def encode(pixels: Array, suffix: str) -> bytes:
    """8-bit or 16-bit gray or RGB pixels as the bytes of a `.png` or `.jpg` file."""
    ordered = pixels if pixels.ndim == 2 else pixels[..., ::-1]
    return bytes(cv2.imencode(suffix, ordered)[1])


def write_image(path: Path, pixels: Array) -> None:
    """Store gray or RGB values unchanged, in the format that the suffix names."""
    suffix = path.suffix.lower()
    if suffix not in PICTURE_SUFFIXES:
        raise InputError(
            f"Cannot tell which format {path.name} should have.", "End it in .tif, .png or .jpg."
        )
    if suffix in TIFF_SUFFIXES:
        with files.replacing(path) as partial:
            tifffile.imwrite(partial, pixels, photometric="rgb" if pixels.ndim == 3 else "minisblack")
    elif pixels.dtype == np.uint8 or (pixels.dtype == np.uint16 and suffix == ".png"):
        files.write_bytes(path, encode(pixels, suffix))
    else:
        raise InputError(f"A {suffix} file cannot hold {pixels.dtype} values.", "Name a .tif file.")


def write_mask(path: Path, mask: Mask) -> None:
    write_image(path, mask.view(np.uint8) * np.uint8(255))


def _refuse_oversized(path: Path, data: bytes) -> None:
    try:
        columns, rows = imagesize.get(io.BytesIO(data))
    except ValueError:
        return  # a damaged header: the decoder's refusal names that
    if columns * rows > MAX_MEGAPIXELS * 1e6:
        raise InputError(f"{path} is {columns}x{rows}, past the limit of {MAX_MEGAPIXELS} megapixels.")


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

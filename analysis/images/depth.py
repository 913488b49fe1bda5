"""Depth maps, from images and NumPy files."""

import io
from pathlib import Path

import numpy as np

from analysis import files
from analysis.arrays import Array, Plane
from analysis.errors import FileError, InputError
from analysis.images.holes import measured
from analysis.images.read import read_picture


def read_depth(path: Path) -> Plane:
    """Depth in the file's stored units. A hole that the file marks by a number or as transparent becomes 0."""
    if path.suffix.lower() in (".npy", ".npz"):
        stored, visible, largest = _read_numpy(path), None, None
    else:
        picture = read_picture(path, working_bytes=12)
        stored, visible, largest = picture.codes, picture.visible, picture.largest_code
    if stored.dtype.kind not in "fiub":
        raise InputError(f"{path} is not a depth map: it holds {stored.dtype} values.")
    if stored.ndim == 3 and stored.size and _is_gray(stored):
        stored = stored[..., 0]
    if stored.ndim != 2 or not stored.size:
        raise InputError(f"{path} is not a depth map: it has more than one value per pixel, or none.")
    with np.errstate(over="ignore"):
        depth = np.array(stored, np.float32, order="C")
    if stored.dtype.kind in "iu" and stored.itemsize > 1:
        depth[stored == (largest or np.iinfo(stored.dtype).max)] = 0
    depth[np.isfinite(depth) & ~measured(depth)] = 0
    if visible is not None:
        depth[~visible] = 0
    return depth


def _is_gray(stored: Array) -> bool:
    first, *others = np.moveaxis(stored, 2, 0)
    return all(np.array_equal(first, other, equal_nan=stored.dtype.kind == "f") for other in others)


def _read_numpy(path: Path) -> Array:
    import zipfile
    import zlib

    try:
        loaded = np.load(io.BytesIO(files.read_bytes(path)))
        if isinstance(loaded, np.ndarray):
            return loaded
        if "depth" not in loaded and len(loaded) != 1:
            raise InputError(f"{path} holds {', '.join(loaded)}.", "Name the depth array 'depth'.")
        return np.asarray(loaded["depth" if "depth" in loaded else loaded.files[0]])
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise FileError(f"{path} is not a readable NumPy file: {error}.") from error

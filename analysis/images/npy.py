"""NumPy's `.npy`, as networks save it: channels first or last, perhaps in a batch of one."""

from pathlib import Path

import numpy as np

from analysis.arrays import Array
from analysis.errors import InputError
from analysis.images.picture import Header, Page, Picture


def header(path: Path) -> Header:
    rows, columns = _values(path).shape[:2]
    return Header(columns, rows, 24)


def decode(source: Page, mapped: bool) -> Picture:
    return Picture(str(source), np.array(_values(source.path), order="C"))


def channels_last(values: Array, name: str) -> Array:
    """Gray as (rows, columns), or RGB as (rows, columns, 3)."""
    found = values[0] if values.ndim == 4 and len(values) == 1 else values
    if found.ndim == 3 and found.shape[2] not in (1, 3):
        found = np.moveaxis(found, 0, 2)
    if found.ndim < 2 or found.shape[2:] not in ((), (1,), (3,)) or not found.size:
        raise InputError(f"{name} has the shape {values.shape}, which is neither gray nor RGB.")
    return found[..., 0] if found.shape[2:] == (1,) else found


def _values(path: Path) -> Array:
    values = channels_last(np.load(path, mmap_mode="r"), str(path))
    if values.dtype == bool:
        return np.asarray(values * np.uint8(255))
    if values.dtype.kind != "f" and values.dtype not in (np.uint8, np.uint16):
        raise InputError(
            f"{path} holds {values.dtype} values, whose white is unknown.", "Save them as floats."
        )
    return values

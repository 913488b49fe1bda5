"""What a DNG file says of its samples and LibRaw does not pass on (Adobe's DNG specification, 1.7)."""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import tifffile

from analysis.arrays import Array, Plane

_ISO, _CFA = 34855, 32803
_BLACK_REPEAT, _BLACK, _BLACK_BY_COLUMN, _BLACK_BY_ROW, _ACTIVE_AREA = 50713, 50714, 50715, 50716, 50829
_CROP_SIZE = 50720
_OPCODE_LISTS = (51008, 51009, 51022)
"""For the stored samples, the linear ones, and the demosaiced image."""
_GAIN_MAP = 9
_GAIN_HEADER = struct.Struct(">10I4dI")
_CORRECTIONS = (
    dict.fromkeys((1, 2, 14), "a correction of lens distortion")
    | dict.fromkeys((3, _GAIN_MAP), "a correction of vignetting")
    | dict.fromkeys((4, 5), "a repair of bad pixels")
    | {6: "a crop"}
    | dict.fromkeys((7, 8), "a curve on its values")
    | dict.fromkeys((10, 11, 12, 13), "a correction of single rows or columns")
)


@dataclass(frozen=True)
class GainMap:
    """Lens shading: a coarse grid of factors on some samples of the active area."""

    rows: range
    columns: range
    gains: Plane
    origin: tuple[float, float]
    spacing: tuple[float, float]
    """Both down and then across, as shares of the active area."""

    def apply(self, values: Plane, corner: tuple[int, int]) -> None:
        """In place, on values with black at 0, whose first one lies at `corner` of the active area."""
        weights, places = [], []
        for axis, span in enumerate((self.rows, self.columns)):
            side = values.shape[axis] + corner[axis]
            at = np.arange(span.start, min(span.stop, side), span.step)
            at = at[at >= corner[axis]]
            if not len(at):
                return
            nodes = np.arange(self.gains.shape[axis])
            node = np.clip(((at + 0.5) / side - self.origin[axis]) / (self.spacing[axis] or 1), 0, nodes[-1])
            weights.append(np.maximum(1 - np.abs(node[:, None] - nodes), 0).astype(np.float32))
            places.append(slice(at[0] - corner[axis], at[-1] - corner[axis] + 1, span.step))
        values[tuple(places)] *= weights[0] @ self.gains @ weights[1].T


@dataclass(frozen=True)
class Dng:
    iso: float
    """LibRaw misses one that is kept in the main directory, as TIFF/EP allows."""
    active_corner: tuple[int, int]
    crop_size: Array
    """Width and height, or a single 0. LibRaw drops a crop that keeps a whole side."""
    black_tile: Array
    black_by_row: Array
    black_by_column: Array
    gain_maps: tuple[GainMap, ...]
    other_corrections: tuple[str, ...]

    def uneven_black(self, shape: tuple[int, ...], corner: tuple[int, int]) -> Plane | None:
        """Each sample's black, from `corner` of the active area on; None if a whole number per site says it."""
        whole = all(side <= 2 for side in self.black_tile.shape) and not (self.black_tile % 1).any()
        if whole and not (self.black_by_row.any() or self.black_by_column.any()):
            return None
        rows, columns = (np.arange(side) + start for side, start in zip(shape, corner, strict=True))
        black = self.black_tile.take(rows, axis=0, mode="wrap").take(columns, axis=1, mode="wrap")
        black += self.black_by_row.take(rows, mode="clip")[:, None]
        black += self.black_by_column.take(columns, mode="clip")
        return black


def read_dng(data: bytes) -> Dng:
    """Damaged tags raise ValueError, LookupError, TypeError or struct.error."""
    with tifffile.TiffFile(io.BytesIO(data)) as tiff:
        first = tiff.pages.first
        pages = (page.aspage() for page in (first, *(first.pages or ())))
        tags = next((page for page in pages if page.photometric == _CFA), first).tags
        gain_maps, others = [], []
        for listed in _OPCODE_LISTS:
            for code, parameters in _opcodes(bytes(tags.valueof(listed, b""))):
                if code == _GAIN_MAP and listed == _OPCODE_LISTS[1]:
                    gain_maps.append(_gain_map(parameters))
                else:
                    others.append(_CORRECTIONS.get(code, f"the operation numbered {code}"))
        top, left = tags.valueof(_ACTIVE_AREA, (0, 0))[:2]
        repeat = tags.valueof(_BLACK_REPEAT, (1, 1))
        return Dng(
            iso=float(np.ravel(first.tags.valueof(_ISO, 0))[0]),
            active_corner=(int(top), int(left)),
            crop_size=_numbers(tags.get(_CROP_SIZE), data, tiff.byteorder),
            black_tile=np.resize(_numbers(tags.get(_BLACK), data, tiff.byteorder), repeat),
            black_by_row=_numbers(tags.get(_BLACK_BY_ROW), data, tiff.byteorder),
            black_by_column=_numbers(tags.get(_BLACK_BY_COLUMN), data, tiff.byteorder),
            gain_maps=tuple(gain_maps),
            other_corrections=tuple(dict.fromkeys(others)),
        )


def _numbers(tag: tifffile.TiffTag | None, data: bytes, byte_order: str) -> Array:
    """From the bytes, since tifffile gives only half of a long list of fractions."""
    if tag is None:
        return np.zeros(1, np.float32)
    parts, kind = int(tag.dataformat[0]), tag.dataformat[1]
    values = np.frombuffer(data, byte_order + kind, tag.count * parts, tag.valueoffset).astype(float)
    return np.asarray(values if parts == 1 else values[::2] / np.maximum(values[1::2], 1), np.float32)


def _opcodes(listing: bytes) -> Iterator[tuple[int, bytes]]:
    start = 4
    for _ in range(int.from_bytes(listing[:start])):
        code, _version, _flags, length = struct.unpack_from(">4I", listing, start)
        start += 16 + length
        yield code, listing[start - length : start]


def _gain_map(parameters: bytes) -> GainMap:
    top, left, bottom, right, _, _, row_step, column_step, down, across, *grid, planes = (
        _GAIN_HEADER.unpack_from(parameters)
    )
    gains = np.frombuffer(parameters, ">f4", down * across * planes, _GAIN_HEADER.size)
    if not (gains.size and np.isfinite([*grid, gains.sum()]).all()):
        raise ValueError("a gain map without numbers")
    return GainMap(
        range(top, bottom, row_step),
        range(left, right, column_step),
        gains.reshape(down, across, planes)[..., 0].astype(np.float32),
        origin=(grid[2], grid[3]),
        spacing=(grid[0], grid[1]),
    )

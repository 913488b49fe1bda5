"""The shutter count in a Nikon's RAW file, which LibRaw's binding does not give. Only the header is read."""

import io
import struct
from dataclasses import dataclass

import tifffile

from drivers.camera.description import DEVICE
from drivers.errors import DeviceError

_NOTE_SIGNATURE = b"Nikon\0\2"
_NOTE_HEADER_BYTES = 10
_SHUTTER_COUNT = 0x00A7
_NO_COUNT = 0xFFFFF700
"""Bodies that do not count write this or more."""


@dataclass(frozen=True)
class Tags:
    suffix: str
    shutter_count: int | None


def read_tags(data: bytes) -> Tags:
    try:
        with tifffile.TiffFile(io.BytesIO(data)) as file:
            page = file.pages.first
            tags = {tag.name: tag.value for tag in page.tags} | page.tags.valueof("ExifTag", {})
        is_raw = "DNGVersion" in tags or "SubIFDs" in tags
        found = Tags(
            ".dng" if "DNGVersion" in tags else ".nef",
            tags.get("ImageNumber", _count_in_maker_note(tags.get("MakerNote", b""))),
        )
    except Exception as error:  # A damaged header fails in any number of ways.
        remedy = "Try another USB cable, and set Image quality to NEF (RAW)."
        raise DeviceError(DEVICE, f"It sent a file with an unreadable header ({error!r}).", remedy) from None
    if not is_raw:
        raise DeviceError(DEVICE, "It sent a TIFF instead of a RAW file.", "Set Image quality to NEF (RAW).")
    return found


def _count_in_maker_note(note: bytes) -> int | None:
    """After its signature, Nikon's note is a TIFF directory with a byte order of its own."""
    if not note.startswith(_NOTE_SIGNATURE):
        return None
    note = note[_NOTE_HEADER_BYTES:]
    order = "<" if note.startswith(b"II") else ">"
    (start,) = struct.unpack_from(f"{order}I", note, 4)
    (entries,) = struct.unpack_from(f"{order}H", note, start)
    values = dict(struct.iter_unpack(f"{order}H6xI", note[start + 2 :][: 12 * entries]))
    count: int = values.get(_SHUTTER_COUNT, _NO_COUNT)
    return count if count < _NO_COUNT else None

"""Reading a picture of any format. The file's first bytes choose the decoder; only RAW goes by its name."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

import cv2

from analysis import memory
from analysis.arrays import Array, Image
from analysis.errors import FileError, InputError
from analysis.images.folders import is_raw, list_images
from analysis.images.picture import MAX_MEGAPIXELS, Header, Page, Picture, unreadable

_DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    ArithmeticError,
    RuntimeError,
    SyntaxError,
    EOFError,
    struct.error,
)
"""How the libraries fail on a damaged file."""


class _Format(Protocol):
    def header(self, path: Path) -> Header: ...

    def decode(self, source: Page, mapped: bool) -> Picture: ...


def read_picture(source: Path | Page, *, mapped: bool = False, working_bytes: float = 0) -> Picture:
    """With `mapped`, an uncompressed TIFF comes as a read-only memory map, read only where it is used.

    `working_bytes` is as for `require_memory`.
    """
    page = _page(source)
    with _format_of(page.path) as format_:
        header = format_.header(page.path)
        if page.index is None and header.pages > 1:
            raise InputError(
                f"{page} holds several images ({header.pages} pages), where one is needed.",
                "Save the one that you mean as a file of its own.",
            )
        header.admit(page, working_bytes)
        return format_.decode(page, mapped)


def read_image(source: Path | Page, *, linear: bool = False) -> Image:
    """Linear RGB, (rows, columns, 3), with sRGB's primaries; from a RAW file, with the camera's.

    A colour profile is obeyed. Without one, integer files are sRGB and float files linear. With `linear`,
    the values are taken as they are stored.
    """
    return read_picture(source, working_bytes=20).image(linear=linear)


def read_stored(source: Path | Page, *, mapped: bool = False) -> Array:
    """The file's own values over their type's whole range, upright, without alpha and whatever the profile."""
    return read_picture(source, mapped=mapped).pixels


def list_pages(paths: Iterable[Path]) -> list[Page]:
    """As `list_images`, with each page of a file that has several."""
    pages = []
    for path in list_images(paths):
        count = 1 if is_raw(path) else _header(path).pages
        pages += [Page(path)] if count == 1 else [Page(path, index) for index in range(count)]
    return pages


def require_memory(source: Path | Page, working_bytes: float, most_megapixels: int = MAX_MEGAPIXELS) -> None:
    """Refuse a picture, from its header, unless work that takes this many bytes for each pixel will fit."""
    page = _page(source)
    _header(page.path).admit(page, working_bytes, most_megapixels)


def _page(source: Path | Page) -> Page:
    return source if isinstance(source, Page) else Page(source)


def _header(path: Path) -> Header:
    with _format_of(path) as format_:
        return format_.header(path)


@contextmanager
def _format_of(path: Path) -> Iterator[_Format]:
    """Only the library that the file needs is loaded. Its failures inside the block are named."""
    try:
        with path.open("rb") as file:
            start = file.read(32)
        if is_raw(path):
            module = "camera"
        elif start.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
            module = "tiff"
        elif start.startswith(b"v/1\x01"):
            module = "exr"
        elif start.startswith(b"\x93NUMPY"):
            module = "npy"
        else:
            module = "heif" if start[4:8] == b"ftyp" and b"avi" not in start else "common"
        with memory.exhaustion_named():
            yield cast(_Format, import_module(f"analysis.images.{module}"))
    except OSError as error:
        raise (
            FileError(f"Cannot read {path}: {error.strerror}.") if error.errno else unreadable(path)
        ) from error
    except (*_DAMAGE, cv2.error) as error:
        raise unreadable(path) from error

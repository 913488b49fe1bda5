"""A focal stack that is kept in files."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from analysis import images
from analysis.arrays import Array, Mask
from analysis.errors import InputError
from analysis.focus.stack import Stack, describe
from analysis.images import folders
from analysis.images.colour import colour_space, same_colours
from analysis.images.holes import fill_from_nearest
from analysis.images.preview import CameraColours
from analysis.notes import note

SPOOL_BYTES = 2 << 30


def list_slices(paths: Sequence[Path]) -> list[images.Page]:
    """The files in order, a TIFF's pages too, and of each folder what can belong to its stack."""
    return images.list_pages(
        file for path in paths for file in (_stack_in(path) if path.is_dir() else [path])
    )


def _stack_in(folder: Path) -> list[Path]:
    """Among numbered files, one with no number and of another size or type is a mask or a thumbnail."""
    found = folders.images_in(folder)
    numbered = [path for path in found if re.search(r"\d", path.stem)]
    if len(numbered) == len(found) or 2 * len(numbered) <= len(found):
        return found

    def kind(path: Path) -> str:
        return describe(images.read_stored(images.list_pages([path])[0], mapped=True))

    usual = kind(numbered[0])
    strays = [path for path in found if path not in numbered and kind(path) != usual]
    folders.note_passed_over(strays, "not numbered like the slices, and of another size or type")
    for path in found:
        if path not in numbered + strays:
            note(f"{path} is taken as a slice, though it is not numbered like the others.")
    return [path for path in found if path not in strays]


class SliceFiles:
    """Fusion reads each slice twice, so decoded ones are parked in a temporary file until `close`."""

    def __init__(self, pages: Sequence[images.Page], linear: bool) -> None:
        self._pages, self._linear = pages, linear
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        self._places: dict[int, tuple[np.dtype, int, tuple[int, ...]]] = {}
        self._visible: dict[int, tuple[Array, int]] = {}
        self.profile: bytes | None = None
        self.camera_colours: CameraColours | None = None

    def close(self) -> None:
        self._spool.close()

    def stack(self) -> Stack:
        names = [str(page) for page in self._pages]
        self._read(0)
        linear = self._linear or bool(self.profile and colour_space(self.profile, names[0]).has_linear_curve)
        return Stack(names, self._read, linear, self._visible_part)

    def _read(self, index: int) -> Array:
        if index in self._places:
            dtype, offset, shape = self._places[index]
            return np.memmap(self._spool, dtype, "r", offset, shape)
        picture = images.read_picture(self._pages[index], mapped=True)
        self._check_colours(picture, index)
        pixels = picture.pixels
        if (visible := picture.visible) is not None:
            self._visible[index] = np.packbits(visible, axis=1), visible.shape[1]
            pixels = fill_from_nearest(
                pixels, visible
            )  # what lies under transparency would look like an edge
        end = self._spool.seek(0, 2)
        if not isinstance(pixels, np.memmap) and end + pixels.nbytes <= SPOOL_BYTES:
            self._spool.write(np.ascontiguousarray(pixels).data)
            self._spool.flush()
            self._places[index] = (pixels.dtype, end, pixels.shape)
        return pixels

    def _visible_part(self, index: int) -> Mask | None:
        if index not in self._visible:
            return None
        bits, columns = self._visible[index]
        return np.unpackbits(bits, axis=1, count=columns).view(bool)

    def _check_colours(self, picture: images.Picture, index: int) -> None:
        if index == 0:
            self.profile = picture.profile
            if picture.camera_colours:
                self.camera_colours = self.camera_colours or picture.camera_colours()
        elif not (self._linear or same_colours(picture.profile, self.profile, picture.codes, picture.name)):
            raise InputError(
                f"The slices differ in their colour profiles: {self._pages[0]} and {picture.name}.",
                "Save them all the same way.",
            )

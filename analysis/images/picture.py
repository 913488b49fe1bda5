"""What every format is decoded to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from analysis import memory
from analysis.arrays import Array, Image, Mask
from analysis.errors import FileError, InputError
from analysis.images.colour import finite, to_linear
from analysis.images.preview import CameraColours

MAX_MEGAPIXELS = 200
_FIXED_BYTES = 100e6
"""For libraries yet to be loaded, and work at a reduced size."""


@dataclass(frozen=True)
class Page:
    """One picture of a file."""

    path: Path
    index: int | None = None
    """None stands for the only one."""

    def __str__(self) -> str:
        return str(self.path) if self.index is None else f"{self.path} (page {self.index + 1})"


@dataclass(frozen=True)
class Header:
    """What a file tells before it is decoded."""

    columns: int
    rows: int
    decoding_bytes: int
    """For each pixel, at the peak."""
    pages: int = 1

    def admit(self, name: Page, working_bytes: float = 0, most_megapixels: int = MAX_MEGAPIXELS) -> None:
        """Refuse a picture that is past the limit, or too large for work that takes this much per pixel."""
        pixels, size = self.columns * self.rows, f"{self.columns}x{self.rows}"
        if pixels > most_megapixels * 1e6:
            raise InputError(f"{name} is {size}, past the limit of {most_megapixels} megapixels.")
        if pixels > 1e6:
            needed = pixels * max(self.decoding_bytes, working_bytes) + _FIXED_BYTES
            memory.require(needed, f"{name} is {size}, which")


@dataclass(frozen=True)
class Picture:
    name: str
    codes: Array
    """The file's own numbers, upright: (rows, columns) or RGB (rows, columns, 3)."""
    alpha: Array | None = None
    profile: bytes | None = None
    """The ICC profile that the file holds, or one made from what it says of its colours."""
    largest_code: int | None = None
    """Where that is not the largest of the array's type, as in a 12-bit file."""
    camera_colours: Callable[[], CameraColours] | None = None
    """Of a RAW file."""

    @property
    def pixels(self) -> Array:
        """The codes, stretched to their type's whole range."""
        if self.largest_code is None:
            return self.codes
        most = np.iinfo(self.codes.dtype).max
        stretched = np.multiply(self.codes, most / self.largest_code, dtype=np.result_type(self.codes, "f"))
        return np.asarray(
            np.rint(np.minimum(stretched, most, out=stretched), out=stretched), self.codes.dtype
        )

    @property
    def visible(self) -> Mask | None:
        """Where it is more opaque than not; None if it is so everywhere, or nowhere."""
        if self.alpha is None:
            return None
        visible = self.alpha > self.alpha.max() / 2
        return np.asarray(visible) if visible.any() and not visible.all() else None

    def image(self, *, linear: bool = False) -> Image:
        """Linear RGB, by the profile if there is one. With `linear`, the values as they are stored."""
        return to_linear(finite(self.pixels, self.name), linear=linear, profile=self.profile, name=self.name)

    def upright(self, orientation: int) -> "Picture":
        """With an EXIF orientation, 1 to 8, undone."""

        def turned(values: Array) -> Array:
            values = values.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else values
            return values[
                :: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1
            ]

        return replace(
            self, codes=turned(self.codes), alpha=None if self.alpha is None else turned(self.alpha)
        )


def split_alpha(samples: Array) -> tuple[Array, Array | None]:
    """Gray or RGB values, and the channel after them if there is one."""
    if samples.ndim == 2:
        return samples, None
    colours = 3 if samples.shape[2] >= 3 else 1
    values = samples[..., :3] if colours == 3 else samples[..., 0]
    return values, samples[..., colours] if samples.shape[2] > colours else None


def unreadable(path: Path) -> FileError:
    return FileError(f"{path} is not a readable image: it is empty, truncated, damaged or of another format.")


def not_rgb(path: Path) -> InputError:
    return InputError(f"{path} is neither gray nor RGB (it may be CMYK or Lab).", "Save it as RGB.")

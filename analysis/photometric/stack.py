"""The photographs of one scene under one light each, held in 6 bytes per pixel and light."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from analysis.arrays import Array, Image, Mask
from analysis.errors import InputError

CLIPPED = np.float32(1e18)
"""Stands for a clipped sample. It survives averaging, and its square is still a float32."""
_ZERO, _TOP = 8192, 65534
_BAND_ROWS = 64
_ROOTS = (np.arange(_TOP + 2, dtype=np.float32) - _ZERO) / np.float32(_TOP - _ZERO)
_VALUES = _ROOTS * np.abs(_ROOTS)
"""Codes are even in the square root, which keeps shadows exact beside a glint a thousand times as bright."""


def is_clipped(values: Array) -> Mask:
    return np.asarray(values > CLIPPED * 1e-6)


@dataclass(frozen=True)
class Photograph:
    name: str
    codes: Array
    """(3, rows, columns) uint16."""
    table: Array
    """The value of each code."""

    @classmethod
    def of(cls, image: Image, clipped: Mask | None = None, name: str = "") -> "Photograph":
        """From linear RGB, (rows, columns, 3)."""
        if image.ndim != 3 or image.shape[2] != 3 or not image.size:
            raise InputError(f"{name} has the shape {image.shape}, not (rows, columns, 3).")
        top = float(image.max())
        if not np.isfinite([top, image.min()]).all():
            raise InputError(f"{name} holds NaN or infinite values.", "Replace them with numbers.")
        top = top if top > 0 else 1.0
        codes = np.empty((3, *image.shape[:2]), np.uint16)
        for start in range(0, len(image), _BAND_ROWS):
            band = image[start : start + _BAND_ROWS]
            roots = np.copysign(np.sqrt(np.abs(band) / np.float32(top)), band)
            rounded = np.clip(roots * (_TOP - _ZERO) + (_ZERO + 0.5), 0, _TOP).astype(np.uint16)
            codes[:, start : start + _BAND_ROWS] = np.moveaxis(rounded, 2, 0)
        if clipped is not None:
            codes[:, clipped] = _TOP + 1
        return cls(name, codes, np.append(_VALUES[:-1] * np.float32(top), CLIPPED))


class Crops(Protocol):
    """As much of a `Stack` as finding the lights takes."""

    def __len__(self) -> int: ...

    @property
    def shape(self) -> tuple[int, int]: ...

    @property
    def names(self) -> list[str]: ...

    def values(self, rows: slice, columns: slice) -> Array: ...


@dataclass(frozen=True)
class Stack:
    """Photographs of one size, from a camera that did not move.

    >>> Stack.of(np.full((4, 2, 5, 3), 0.5, np.float32)).values().shape
    (4, 3, 2, 5)
    """

    photographs: Sequence[Photograph]

    def __post_init__(self) -> None:
        for photograph in self.photographs:
            if photograph.codes.shape[1:] != self.shape:
                first, (rows, columns) = self.photographs[0], photograph.codes.shape[1:]
                raise InputError(
                    f"{photograph.name} is {columns}x{rows}, but {first.name} is {self.shape[1]}x{self.shape[0]}.",
                    "Give only the photographs of one scene, each under one light.",
                )

    @classmethod
    def of(cls, images: Iterable[Image]) -> "Stack":
        """From linear RGB images of which nothing is clipped. They are taken one at a time."""
        return cls([Photograph.of(image, name=f"Image {index + 1}") for index, image in enumerate(images)])

    def __len__(self) -> int:
        return len(self.photographs)

    @property
    def shape(self) -> tuple[int, int]:
        _, rows, columns = self.photographs[0].codes.shape
        return rows, columns

    @property
    def names(self) -> list[str]:
        return [photograph.name for photograph in self.photographs]

    def only(self, kept: Mask) -> "Stack":
        return Stack([photograph for photograph, keep in zip(self.photographs, kept, strict=True) if keep])

    def values(self, rows: slice = np.s_[:], columns: slice = np.s_[:]) -> Array:
        """(lights, 3, rows, columns) float32, with `CLIPPED` for what is."""
        parts = [photograph.codes[:, rows, columns] for photograph in self.photographs]
        values = np.empty((len(self), *parts[0].shape), np.float32)
        for photograph, part, out in zip(self.photographs, parts, values, strict=True):
            np.take(photograph.table, part, out=out, mode="wrap")
        return values

    def reduced(self, factor: int) -> Array:
        """As `values`, averaged over squares of this side. What is left at the far edges is dropped."""
        return np.array(
            [[reduced(shot.table[plane], factor) for plane in shot.codes] for shot in self.photographs]
        )


def reduced(plane: Array, factor: int) -> Array:
    """A plane or a mask, averaged as `Stack.reduced` does."""
    rows, columns = (side // factor for side in plane.shape)
    whole = plane[: rows * factor, : columns * factor].astype(np.float32, copy=False)
    return np.asarray(cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA))

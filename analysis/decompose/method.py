"""The one signature that every decomposition method has."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from analysis.arrays import Array, Image, Mask, Plane
from analysis.errors import InputError


@dataclass(frozen=True)
class Inputs:
    """What a method may look at. Only `image` is always there."""

    image: Image
    """Linear RGB, (rows, columns, 3), at any exposure."""

    mask: Mask | None = None
    """True where the image counts."""

    depth: Plane | None = None
    """Distance along the optical axis in any unit, at the image's size. Holes are 0, NaN or infinite."""

    lightings: Sequence[Image] = ()
    """The same view under other lights."""

    focus: Array | None = None
    """How likely each of K focal slices is the sharp one: (rows', columns', K), at any reduced size."""


@dataclass(frozen=True)
class Decomposition:
    """Two linear (rows, columns, 3) layers, each known only up to scale."""

    reflectance: Image
    shading: Image
    parameters: dict[str, Any] = field(default_factory=dict)
    """Plain JSON values, recorded with the output."""

    residual: Image | None = None
    """What is added to their product to give the image, such as highlights."""

    extras: dict[str, Array] = field(default_factory=dict)
    """Further outputs by name, such as `normals`."""


def require_size(name: str, array: Array, image: Array, remedy: str = "") -> None:
    if array.shape[:2] != image.shape[:2]:
        (rows, columns), (image_rows, image_columns) = array.shape[:2], image.shape[:2]
        raise InputError(
            f"{name} is {columns}x{rows}, but the image is {image_columns}x{image_rows}.", remedy
        )

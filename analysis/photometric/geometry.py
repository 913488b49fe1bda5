"""The camera and the lights. x is right, y up and z towards the camera, which stands at the origin.

Vectors lie along the first axis after the lights', so that a row of pixels is contiguous.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from analysis.arrays import Array
from analysis.errors import InputError

_TELEPHOTO = 100
"""A focal length of this many diagonals stands for an unknown one: all rays are parallel to 0.3 degrees."""
_LEAST_SPREAD = math.sin(math.radians(0.5))


def unit(vectors: Array, axis: int = 0) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=axis, keepdims=True), 1e-20))


@dataclass(frozen=True)
class Camera:
    """A pinhole. Pixel centres have whole coordinates."""

    focal_px: float
    centre: tuple[float, float]
    """The principal point's column and row."""

    @classmethod
    def centred(cls, shape: tuple[int, int], focal_px: float | None = None) -> "Camera":
        return cls(focal_px or _TELEPHOTO * math.hypot(*shape), ((shape[1] - 1) / 2, (shape[0] - 1) / 2))

    @property
    def matrix(self) -> Array:
        return np.array([[self.focal_px, 0, self.centre[0]], [0, self.focal_px, self.centre[1]], [0, 0, 1]])

    def rays(self, columns: Array, rows: Array) -> Array:
        """(3, ...): the points of these pixels at a depth of 1."""
        x, y = (columns - self.centre[0]) / self.focal_px, (self.centre[1] - rows) / self.focal_px
        return np.stack([x, y, np.full_like(x, -1)])

    def reduced(self, factor: int) -> "Camera":
        """For an image whose pixels are the means of squares of this side."""
        column, row = ((value + 0.5) / factor - 0.5 for value in self.centre)
        return Camera(self.focal_px / factor, (column, row))


@dataclass(frozen=True)
class Lights:
    """Point lights, as seen from one place in the scene. A distant light is one of nearness 0.

    >>> Lights.distant([[0, 0, 2], [1, 0, 1], [0, 1, 1]]).directions[0].tolist()
    [0.0, 0.0, 1.0]
    """

    directions: Array
    """(lights, 3) unit vectors from `origin`."""
    nearness: Array
    """(lights,): 1 over the distance from `origin`."""
    powers: Array | None = None
    """(lights, 3): what a white matte surface at `origin` reads when it faces the light. None if unknown."""
    origin: Array = field(default_factory=lambda: np.array([0.0, 0.0, -1.0]))

    @classmethod
    def distant(cls, directions: Array, powers: Array | None = None) -> "Lights":
        return cls(unit(np.asarray(directions, float), 1), np.zeros(len(directions)), powers)

    @property
    def are_near(self) -> bool:
        return bool(self.nearness.any())

    def positions(self) -> list[list[float] | None]:
        """None for a distant light."""
        pairs = zip(self.directions, self.nearness, strict=True)
        return [(self.origin + direction / near).tolist() if near else None for direction, near in pairs]

    def at(self, points: Array) -> tuple[Array, Array]:
        """From (3, n) points: (lights, 3, n) directions, and (lights, n) strengths, which are 1 at `origin`."""
        kind = points.dtype
        offsets = points - self.origin.astype(kind)[:, None]
        towards = self.nearness.astype(kind)[:, None, None] * -offsets
        towards += self.directions.astype(kind)[:, :, None]
        strengths = 1 / np.einsum("kcn,kcn->kn", towards, towards)
        towards *= np.sqrt(strengths)[:, None]
        return towards, strengths

    def scaled(self, factor: float) -> "Lights":
        """In a unit of length that is smaller by this factor."""
        return replace(self, nearness=self.nearness / factor, origin=self.origin * factor)

    def require_spread(self) -> None:
        """Refuse lights that cannot determine a normal."""
        count = len(self.directions)
        if count < 3:
            raise InputError(f"A normal needs at least 3 lights, and there are {count}.", "Use 6 or more.")
        if np.linalg.svd(self.directions, compute_uv=False)[2] < _LEAST_SPREAD * math.sqrt(count):
            raise InputError(
                "The lights lie in one plane with the scene, so they do not determine the normals.",
                "Add lights on both sides of that plane.",
            )


def tangents(vectors: Array) -> Array:
    """(2, 3, ...): two unit vectors at right angles to each other and to each of the (3, ...) unit vectors."""
    x, y, z = vectors
    bend = 1 / np.maximum(1 + z, 1e-6)
    return np.array([[1 - x * x * bend, -x * y * bend, -x], [-x * y * bend, 1 - y * y * bend, -y]])

"""Solids as signed distance functions, and the bodies that they blend into."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from drivers.sim.geometry import Doubles, turn

BOX, CYLINDER, CONE, RING, WEDGE, STUDS = range(6)
OBJECT, PLATE, WITNESS, CHROME, TENT, CARD = range(6)
STUD_PITCH_MM = 16.0
STUD_RADIUS_MM = 4.8
PAINT_TEXELS_PER_MM = 3.0
PAINT_SPAN_MM = 320.0

Triple = tuple[float, float, float]

SOLID_RECORD = np.dtype(
    [
        ("kind", "i8"),
        ("centre", "f8", 3),
        ("axes", "f8", 9),
        ("size", "f8", 3),
        ("rounding", "f8"),
        ("blend", "f8"),
    ]
)
BODY_RECORD = np.dtype(
    [
        ("first", "i8"),
        ("stop", "i8"),
        ("material", "i8"),
        ("low", "f8", 3),
        ("high", "f8", 3),
        ("origin", "f8", 3),
        ("lightness", "f8"),
        ("gloss", "f8"),
        ("paint_slope", "f8"),
        ("paint_axes", "f8", 9),
    ]
)


@dataclass(frozen=True)
class Solid:
    kind: int
    centre: Doubles
    size: Triple
    """Half width, height and depth. A cone has its top radius last, and a ring its tube's in the middle."""
    rounding: float = 0.0
    blend: float = 0.0
    """The width of the fillet that joins it to the solids before it. If negative, it is carved out."""
    rotation: Doubles = field(default_factory=lambda: np.eye(3))

    @property
    def reach(self) -> Doubles:
        """Half the size of an upright box around it."""
        across, up, deep = self.size
        if self.kind in (CONE, RING):
            across = deep = across + up if self.kind == RING else max(across, deep)
        return np.asarray(np.abs(self.rotation) @ np.array([across, up, deep]) + self.blend / 4 + 0.1)


@dataclass(frozen=True)
class Body:
    solids: tuple[Solid, ...]
    material: int = OBJECT
    lightness: float = 1.0
    """Albedo relative to the gray paint, whose tint every unpainted surface shares."""
    gloss: float = 1.0
    paint_slope: float = 0.0
    """Paint is projected from the front. A slope lets it run on over level faces."""
    origin: Doubles = field(default_factory=lambda: np.zeros(3))
    paint_rotation: Doubles = field(default_factory=lambda: np.eye(3))

    def moved(self, x_mm: float, z_mm: float, turn_deg: float = 0.0) -> "Body":
        """Turned about its own upright axis, then slid over the plate."""
        return self._placed(x_mm, z_mm, turn("y", turn_deg))

    def reseated(self, x_mm: float, z_mm: float, spin: Doubles) -> "Body":
        """Moved once it is painted, so that the paint turns with it."""
        return replace(self._placed(x_mm, z_mm, spin), paint_rotation=spin @ self.paint_rotation)

    def _placed(self, x_mm: float, z_mm: float, spin: Doubles) -> "Body":
        origin = self.origin + np.array([x_mm, 0, z_mm])
        solids = tuple(
            replace(
                solid, centre=origin + spin @ (solid.centre - self.origin), rotation=spin @ solid.rotation
            )
            for solid in self.solids
        )
        return replace(self, solids=solids, origin=origin)

    @property
    def bounds(self) -> tuple[Doubles, Doubles]:
        added = [solid for solid in self.solids if solid.blend >= 0]
        low = np.min([solid.centre - solid.reach for solid in added], axis=0)
        return low, np.max([solid.centre + solid.reach for solid in added], axis=0)


def solid(
    kind: int, at: Triple, size: Triple, rounding: float = 0, blend: float = 0, turned: Triple = (0, 0, 0)
) -> Solid:
    """`at` is right, height above the plate, and back. `turned` is degrees about x, y and z."""
    rotation = turn("y", turned[1]) @ turn("z", turned[2]) @ turn("x", turned[0])
    return Solid(kind, np.array([at[0], -at[1], at[2]], float), size, rounding, blend, rotation)


def ball(at: Triple, radius: float, blend: float = 0) -> Solid:
    return solid(BOX, at, (radius, radius, radius), radius, blend)


def records(bodies: Sequence[Body]) -> tuple[np.ndarray, np.ndarray]:
    """The solids and the bodies as the tracer reads them."""
    solid_rows: list[tuple[object, ...]] = []
    body_rows = []
    for body in bodies:
        first = len(solid_rows)
        solid_rows += [
            (part.kind, part.centre, part.rotation.T.ravel(), part.size, part.rounding, part.blend)
            for part in body.solids
        ]
        finish = (body.lightness, body.gloss, body.paint_slope, body.paint_rotation.T.ravel())
        body_rows.append((first, len(solid_rows), body.material, *body.bounds, body.origin, *finish))
    return np.array(solid_rows, SOLID_RECORD), np.array(body_rows, BODY_RECORD)

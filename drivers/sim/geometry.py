"""Where the cameras and lamps stand.

The world is in millimetres from the middle of the plate: x to the right, y down, z away from the camera.
Camera frames follow OpenCV.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from drivers.protocols import Intrinsics
from drivers.sim.state import Framing, RigSpec

Doubles = NDArray[np.float64]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]


def turn(axis: Literal["x", "y", "z"], angle_deg: float) -> Doubles:
    """A right-handed rotation matrix."""
    first, second = {"x": (1, 2), "y": (2, 0), "z": (0, 1)}[axis]
    cos, sin = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
    matrix = np.eye(3)
    matrix[[first, first, second, second], [first, second, first, second]] = cos, -sin, sin, cos
    return matrix


CAMERA_POSITION_MM = np.array([0.0, -377.0, -723.0])
CAMERA_TO_WORLD = turn("x", -22)
AS_MOUNTED = Framing()
DEPTH_TO_COLOR = turn("y", -2.0) @ turn("x", 0.8) @ turn("z", 0.5)
DEPTH_POSITION_MM = np.array([80.0, -4.0, 6.0])
"""In the colour camera's frame."""
DEPTH_SIZE = (512, 424)
DEPTH_INTRINSICS = Intrinsics(365.5, 365.5, 257.3, 208.6, (0.0, 0.0, 0.0, 0.0, 0.0))

Place = tuple[float, ...]
"""A lamp's position, and its angular radius."""
LAMPS_PER_TRACE = 2
"""Lamps are traced in groups, when first lit, so that a rig of many costs only what it uses."""
_WHEEL_PLACES: tuple[Place, ...] = (
    (-640.0, -290.0, -700.0, 0.018),
    (520.0, -760.0, -520.0, 0.085),
    (-260.0, -860.0, -440.0, 0.05),
    (680.0, -300.0, -660.0, 0.03),
    (-600.0, -620.0, -480.0, 0.06),
    (220.0, -880.0, -400.0, 0.04),
    (-240.0, -300.0, -920.0, 0.05),
    (300.0, -480.0, -820.0, 0.07),
)
"""The first is low and casts hard shadows, the second high and casts soft ones."""
_EVEN_STEPS = np.array([0.8191725, 0.6710436, 0.5497005])
"""Multiples of these fill the unit cube evenly, however many are taken (Roberts's sequence)."""


@lru_cache(maxsize=8)
def lamp_places(spec: RigSpec) -> tuple[Place, ...]:
    """Of each source. A further one moves none of those before it."""
    wheels = dict(zip(spec.wheels, _WHEEL_PLACES, strict=False))
    others = [source for source in spec.sources if source not in wheels]
    places = wheels | {source: _dome_place(number) for number, source in enumerate(others)}
    return tuple(places[source] for source in spec.sources)


def _dome_place(number: int) -> Place:
    """The first stands just above the camera, and the others up to 55 degrees from its axis."""
    across, up, away = (0.5 + number * _EVEN_STEPS) % 1
    direction = turn("y", 116 * (0.5 - across)) @ turn("x", -17 - 50 * up) @ (0, 0, -1)
    return (*(direction * (620 + 160 * away)).tolist(), 0.02)


@dataclass(frozen=True)
class Pinhole:
    """A pinhole camera, placed in the colour camera's frame."""

    width: int
    height: int
    matrix: Doubles
    rotation: Doubles
    position_mm: Doubles

    @property
    def pixel_to_ray(self) -> Doubles:
        """Takes (column, row, 1) to a ray that advances by 1 along this camera's axis."""
        return self.rotation @ np.linalg.inv(self.matrix)


@dataclass(frozen=True)
class TrueCalibration:
    """At the working focus and free of distortion: `color_point = rotation @ depth_point + translation_mm`."""

    color_matrix: Doubles
    depth_matrix: Doubles
    rotation: Doubles
    translation_mm: Doubles


def color_view(spec: RigSpec, widest: int | None = None, framing: Framing = AS_MOUNTED) -> Pinhole:
    """The colour camera, or the same field of view on a grid at most `widest` wide."""
    width = min(spec.width, widest or spec.width)
    height = round(spec.height * width / spec.width)
    fx, fy = spec.focal_px * width / spec.width, spec.focal_px * height / spec.height
    matrix = np.array([[fx, 0, (width - 1) / 2], [0, fy, (height - 1) / 2], [0, 0, 1]])
    matrix[:2, :2] *= framing.magnification
    matrix[:2, 2] += np.array([framing.right_px, framing.down_px]) * width / spec.width
    return Pinhole(width, height, matrix, turn("z", -framing.turn_deg), np.zeros(3))


def depth_view() -> Pinhole:
    lens = DEPTH_INTRINSICS
    matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
    return Pinhole(*DEPTH_SIZE, matrix, DEPTH_TO_COLOR.copy(), DEPTH_POSITION_MM.copy())

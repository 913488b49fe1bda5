"""Where the cameras and lamps stand.

The world is in millimetres from the middle of the plate: x to the right, y down, z away from the camera.
Camera frames follow OpenCV.
"""

from dataclasses import dataclass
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

LAMPS = np.array([[-640.0, -290.0, -700.0, 0.018], [520.0, -760.0, -520.0, 0.085]])
"""Left, then right: position and angular radius. The low one casts hard shadows, the high one soft."""


@dataclass(frozen=True)
class View:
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
class Calibration:
    """At the working focus and free of distortion: `color_point = rotation @ depth_point + translation_mm`."""

    color_matrix: Doubles
    depth_matrix: Doubles
    rotation: Doubles
    translation_mm: Doubles


def color_view(spec: RigSpec, widest: int | None = None, framing: Framing = AS_MOUNTED) -> View:
    """The colour camera, or the same field of view on a grid at most `widest` wide."""
    width = min(spec.width, widest or spec.width)
    height = round(spec.height * width / spec.width)
    fx, fy = spec.focal_px * width / spec.width, spec.focal_px * height / spec.height
    matrix = np.array([[fx, 0, (width - 1) / 2], [0, fy, (height - 1) / 2], [0, 0, 1]])
    matrix[:2, :2] *= framing.magnification
    matrix[:2, 2] += np.array([framing.right_px, framing.down_px]) * width / spec.width
    return View(width, height, matrix, turn("z", -framing.turn_deg), np.zeros(3))


def depth_view() -> View:
    lens = DEPTH_INTRINSICS
    matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
    return View(*DEPTH_SIZE, matrix, DEPTH_TO_COLOR.copy(), DEPTH_POSITION_MM.copy())

"""Calibration targets, held in even light in front of the tent."""

from dataclasses import dataclass

import numpy as np

from drivers.sim.geometry import Doubles, Floats, Pinhole, turn
from drivers.sim.sensor import SRGB_TO_CAMERA, XYZ_TO_SRGB

CHECKERBOARD_CORNERS = (9, 6)
SQUARE_MM = 30.0
BACKDROP_MM = 1300.0
BACKDROP_ALBEDO = 0.02

COLORCHECKER_LAB = np.array([
    (37.986, 13.555, 14.059), (65.711, 18.130, 17.810), (49.927, -4.880, -21.925),
    (43.139, -13.095, 21.905), (55.112, 8.844, -25.399), (70.719, -33.397, -0.199),
    (62.661, 36.067, 57.096), (40.020, 10.410, -45.964), (51.124, 48.239, 16.248),
    (30.325, 22.976, -21.587), (72.532, -23.709, 57.255), (71.941, 19.363, 67.857),
    (28.778, 14.179, -50.297), (55.261, -38.342, 31.370), (42.101, 53.378, 28.190),
    (81.733, 4.039, 79.819), (51.935, 49.986, -14.574), (51.038, -28.631, -28.638),
    (96.539, -0.425, 1.186), (81.257, -0.638, -0.335), (66.766, -0.734, -0.504),
    (50.867, -0.153, -0.270), (35.656, -0.421, -1.231), (20.461, -0.079, -0.973),
])  # fmt: skip
"""X-Rite's values for the classic chart under D50, row by row."""
_D50_XYZ = (0.96422, 1.0, 0.82521)
_BRADFORD_D50_TO_D65 = np.array(
    [[0.95558, -0.02304, 0.06316], [-0.02829, 1.00994, 0.02101], [0.01230, -0.02048, 1.32991]]
)
_PATCH_PITCH_MM, _PATCH_MM = 46.0, 40.0

_CHECKERBOARD_POSES = (
    (0, 0, 620, 0, 0, 0), (-120, -55, 800, 22, -24, 4), (120, 55, 800, -22, 24, -5),
    (120, -55, 800, 24, 22, -4), (-120, 55, 800, -24, -22, 5), (0, 0, 640, 35, 0, 3),
    (20, 0, 660, 0, 36, -3), (0, 0, 650, -35, 0, -4), (0, 0, 660, 0, -36, 4),
    (-180, -105, 940, -15, 18, 0), (180, 105, 940, 15, -18, 0), (180, -105, 940, -16, -20, 2),
    (-180, 105, 940, 16, 20, -2), (-20, 0, 780, 25, 25, 24), (20, 0, 780, -25, 25, -24),
    (-100, 0, 700, 5, 30, 0), (105, 0, 700, -5, -30, 0), (0, -50, 730, -30, 10, 0),
    (0, 50, 730, 30, -10, 0), (0, 0, 640, -20, -20, -6),
)  # fmt: skip
"""The middle in the colour camera's frame in mm, then degrees about x, y and z."""
_COLORCHECKER_POSES = tuple((0, 0, 750, 5, -6, roll_deg) for roll_deg in (2, 180, 90, -90, 25, -140))
CHECKERBOARD_POSES = len(_CHECKERBOARD_POSES)


def colorchecker_albedo() -> Doubles:
    """The 24 patches in white-balanced camera RGB."""
    lightness, a, b = COLORCHECKER_LAB.T
    roots = (lightness[:, None] + 16) / 116 + np.column_stack([a / 500, np.zeros(24), -b / 200])
    return np.asarray(roots**3 * _D50_XYZ @ (SRGB_TO_CAMERA @ XYZ_TO_SRGB @ _BRADFORD_D50_TO_D65).T)


@dataclass(frozen=True)
class _Axis:
    """A coordinate on the target at each pixel, and how much of it one pixel spans."""

    mm: Floats
    footprint_mm: Floats

    def inside(self, margin_mm: np.ndarray) -> Floats:
        """The share of each pixel that is inside an edge this far away."""
        return np.asarray(0.5 + 0.5 * np.tanh(1.7 * margin_mm / self.footprint_mm))

    def within(self, half_size_mm: float) -> Floats:
        return self.inside(half_size_mm - np.abs(self.mm))

    def cells(self, count: int, pitch_mm: float) -> tuple[np.ndarray, Floats]:
        """Each pixel's cell in a centred row of cells, and its distance from that cell's middle."""
        position = self.mm / pitch_mm + count / 2
        cell = np.clip(np.floor(position), 0, count - 1)
        return cell.astype(int), np.abs(position - cell - 0.5) * pitch_mm


def _checkerboard(across: _Axis, down: _Axis) -> tuple[Floats, Floats]:
    pattern, printed, card = np.ones((3, *across.mm.shape), np.float32)
    for axis, corners in zip((across, down), CHECKERBOARD_CORNERS, strict=True):
        cell, offset_mm = axis.cells(corners + 3, SQUARE_MM)
        pattern = pattern * (1 - 2 * (cell % 2)) * (2 * axis.inside(SQUARE_MM / 2 - offset_mm) - 1)
        printed = printed * axis.within((corners + 1) * SQUARE_MM / 2)
        card = card * axis.within((corners + 1) * SQUARE_MM / 2 + 22)
    return np.dstack([0.75 - 0.7 * printed * (1 + pattern) / 2] * 3), np.asarray(card)


def _colorchecker(across: _Axis, down: _Axis) -> tuple[Floats, Floats]:
    (column, x_mm), (row, y_mm) = across.cells(6, _PATCH_PITCH_MM), down.cells(4, _PATCH_PITCH_MM)
    patch = (across.inside(_PATCH_MM / 2 - x_mm) * down.inside(_PATCH_MM / 2 - y_mm))[..., None]
    card = across.within(3 * _PATCH_PITCH_MM + 8) * down.within(2 * _PATCH_PITCH_MM + 8)
    return patch * colorchecker_albedo()[6 * row + column] + (1 - patch) * 0.012, card


@dataclass(frozen=True)
class Target:
    name: str
    pose: int
    """Poses repeat after the last."""

    def placement(self) -> tuple[Doubles, Doubles]:
        """The rotation into the colour camera's frame, and where the target's middle lies in it."""
        poses = _CHECKERBOARD_POSES if self.name == "checkerboard" else _COLORCHECKER_POSES
        *middle_mm, pitch_deg, yaw_deg, roll_deg = poses[self.pose % len(poses)]
        return turn("x", pitch_deg) @ turn("y", yaw_deg) @ turn("z", roll_deg), np.array(middle_mm, float)

    def seen_from(self, view: Pinhole) -> tuple[Floats, Floats]:
        """Antialiased RGB albedo, and depth in mm."""
        rotation, middle_mm = self.placement()
        to_pixel = np.linalg.inv(view.pixel_to_ray) @ np.column_stack(
            [rotation[:, :2], middle_mm - view.position_mm]
        )
        rows, columns = np.ogrid[: view.height, : view.width]
        x, y, nearness = (
            (a * columns + b * rows + c).astype(np.float32) for a, b, c in np.linalg.inv(to_pixel)
        )
        depth_mm = 1 / np.maximum(nearness, 1e-5)
        across, down = (_Axis(mm, np.hypot(*np.gradient(mm)) + 1e-6) for mm in (x * depth_mm, y * depth_mm))
        albedo, card = (_checkerboard if self.name == "checkerboard" else _colorchecker)(across, down)
        card = np.where(depth_mm < BACKDROP_MM, card, 0)
        seen = BACKDROP_ALBEDO + card[..., None] * (albedo - BACKDROP_ALBEDO)
        return seen.astype(np.float32), np.where(card > 0.5, depth_mm, np.float32(BACKDROP_MM))

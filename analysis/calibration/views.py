"""What the cameras saw of the board in one pose, and how much of each image the poses have covered."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Array, Mask, Plane
from analysis.calibration.corners import find_corners
from analysis.images.holes import measured

COVERAGE_COLUMNS = 48


@dataclass(frozen=True)
class Shot:
    """One camera's image of the board."""

    name: str
    size: tuple[int, int]
    """Width and height."""
    corners: Array | None
    """(rows, columns, 2), or None where the board was not found."""
    depth_mm: Array | None = None
    """(n, 3): x, y and the depth measured there, on the white squares. Black ones read too far."""


@dataclass(frozen=True)
class View:
    name: str
    shots: dict[int, Shot]
    """By camera: 0 is the colour camera, 1 the infrared one."""


def find_board(name: str, gray: Plane, corners: tuple[int, int], depth_mm: Plane | None = None) -> Shot:
    grid = find_corners(gray, corners)
    size = (gray.shape[1], gray.shape[0])
    if grid is None or depth_mm is None:
        return Shot(name, size, grid)
    middles = (grid[:-1, :-1] + grid[:-1, 1:] + grid[1:, :-1] + grid[1:, 1:]).reshape(-1, 2) / 4
    x, y = np.rint(middles).astype(int).T
    white = (gray[y, x] > gray[y, x].mean()) & measured(depth_mm[y, x])
    return Shot(name, size, grid, np.column_stack([x, y, depth_mm[y, x]])[white] if white.any() else None)


def covered(shots: Iterable[Shot], size: tuple[int, int]) -> Mask:
    """A coarse map of the image, True where the board's corners have reached."""
    scale = COVERAGE_COLUMNS / size[0]
    cells = np.zeros((max(round(size[1] * scale), 1), COVERAGE_COLUMNS), np.uint8)
    for shot in shots:
        if shot.corners is not None:
            outline = cv2.convexHull(np.int32(shot.corners.reshape(-1, 2) * scale))
            cv2.fillConvexPoly(cells, outline, 1)
    return cells.view(bool)


def least_covered(cells: Mask) -> str:
    """The ninth of the image that most needs the board, in words."""
    shares = cv2.resize(cells.astype(np.float32), (3, 3), interpolation=cv2.INTER_AREA)
    places = [
        "middle",
        "top left",
        "bottom right",
        "top right",
        "bottom left",
        "left",
        "right",
        "top",
        "bottom",
    ]
    return places[int(np.argmin(shares.ravel()[[4, 0, 8, 2, 6, 3, 5, 1, 7]].round(1)))]

"""Points and normals from a depth map, for the RGB-D methods."""

import cv2
import numpy as np

from analysis.arrays import Array, Image, Plane
from analysis.decompose.energy import pairs
from analysis.decompose.energy.quadratic import Energy
from analysis.images.holes import distances

FIELD_OF_VIEW_DEG = 60
ROOM_DEPTH_M = 3.0
"""Depth comes in any unit, and is scaled so that its median is that of a room."""


def filled_depth_m(depth: Plane, base: Image) -> Plane:
    """Depth at the working size, smoothed and carried into its holes between pixels of like colour.

    This works on inverse depth, in which planes are linear and a far background is merely zero.
    """
    depth = cv2.resize(depth.astype(np.float32), base.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    known = distances(depth)
    typical = np.median(depth[known & np.isfinite(depth)])
    nearness: Array = np.clip(typical / np.where(known, depth, typical), 0.05, 20)
    weights = np.zeros((len(pairs.NEIGHBOURS), *depth.shape), np.float32)
    across, down = (weights[pairs.NEIGHBOURS.index(offset)] for offset in ((0, 1), (1, 0)))
    for plane, axis in ((across[:, :-1], 1), (down[:-1], 0)):
        plane[:] = np.exp(-20 * np.abs(np.diff(base, axis=axis)).sum(axis=2)) + 1e-4
    trust = known.astype(np.float32)
    data = Energy.of(depth.shape, mass=trust, rhs=trust * nearness)
    nearness = (0.5 * pairs.smoothness_term(weights) + 0.02 * data).minimiser()
    for _ in range(5):
        nearness = cv2.bilateralFilter(nearness, 5, 0.02, 2)
    return np.asarray(ROOM_DEPTH_M / np.maximum(nearness, 0.05))


def back_projected(depth_m: Plane) -> Array:
    rows, columns = depth_m.shape
    focal_px = columns / 2 / np.tan(np.radians(FIELD_OF_VIEW_DEG / 2))
    y, x = np.indices(depth_m.shape)
    rays = np.dstack([(x - columns / 2) / focal_px, (y - rows / 2) / focal_px, np.ones_like(x)])
    return np.asarray(rays * depth_m[..., None], np.float32)


def surface_normals(points: Array) -> Array:
    """Unit normals, after a 5x5 median."""
    across, down = (
        cv2.Sobel(points, cv2.CV_32F, *order, borderType=cv2.BORDER_REPLICATE) for order in ((1, 0), (0, 1))
    )
    normals = np.cross(across, down)
    normals = cv2.medianBlur(normals / (pairs.magnitude(normals)[..., None] + 1e-20), 5)
    return np.asarray(normals / (pairs.magnitude(normals)[..., None] + 1e-20))

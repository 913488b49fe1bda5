"""What follows from dense depth: points, normals, how far to trust it, and a point cloud."""

import cv2
import numpy as np

from analysis.arrays import Array, Plane
from analysis.calibration.records import Lens
from analysis.depth.register import STEP_SHARE, rays
from analysis.depth.samples import Samples

_VERTEX = np.dtype(
    [(name, "<f4") for name in ("x", "y", "z", "nx", "ny", "nz")]
    + [(name, "u1") for name in ("red", "green", "blue", "confidence")]
)


def points(depth_mm: Plane, lens: Lens) -> Array:
    """(rows, columns, 3) in the camera's frame: x right, y down, z ahead. The map may be a reduced one."""
    rows, columns = depth_mm.shape
    x, y = (
        (np.arange(count) + 0.5) * size / count - 0.5
        for count, size in ((columns, lens.width), (rows, lens.height))
    )
    return np.asarray(rays(lens, np.dstack(np.meshgrid(x, y))) * depth_mm[..., None], np.float32)


def normals(places: Array, spacing: float) -> Array:
    """Unit vectors towards the camera. They hold no detail finer than `spacing`, that of the samples."""
    tangents = []
    for axis in (0, 1):
        step = np.gradient(places, axis=axis)
        # A difference across a step in depth says nothing about either surface.
        weight = 1 / (1 + (step[..., 2:] * spacing / (STEP_SHARE * places[..., 2:])) ** 2) ** 2
        tangents.append(cv2.GaussianBlur(step * weight, (0, 0), 0.6 * spacing))
    across = np.cross(*tangents)
    return np.asarray(across / np.maximum(np.linalg.norm(across, axis=2, keepdims=True), 1e-30))


def confidence(depth_mm: Plane, samples: Samples) -> Plane:
    """From 1 among samples on a smooth surface to 0 far from any sample or on a step."""
    rows, columns = depth_mm.shape
    here = samples.resized((rows, columns))
    gap = cv2.distanceTransform((here.index_map(1.0) < 0).view(np.uint8), cv2.DIST_L2, 3) / here.spacing
    window = np.ones((2 * round(here.spacing / 2) + 1,) * 2, np.uint8)
    step = cv2.morphologyEx(depth_mm, cv2.MORPH_GRADIENT, window) / (STEP_SHARE * depth_mm)
    return np.asarray(1 / ((1 + np.maximum(gap - 0.75, 0) ** 2) * (1 + (2 * step) ** 4)), np.float32)


def ply_bytes(places: Array, unit_normals: Array, colours: Array, trust: Array) -> bytes:
    """A binary PLY file of (n, 3) points, normals and 8-bit colours, with an 8-bit confidence each."""
    vertices = np.rec.fromarrays([*places.T, *unit_normals.T, *colours.T, trust], dtype=_VERTEX)
    header = [
        "ply",
        "format binary_little_endian 1.0",
        "comment Estimated depth in millimetres; colour camera's frame, x right, y down, z ahead",
        f"element vertex {len(vertices)}",
        *(
            f"property {'float' if _VERTEX[name].kind == 'f' else 'uchar'} {name}"
            for name in _VERTEX.names or ()
        ),
        "end_header\n",
    ]
    return "\n".join(header).encode() + vertices.tobytes()

"""Depth as the colour camera sees it, and colour as the depth camera sees it."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Array, Image, Mask, Plane
from analysis.calibration.bundle import camera_matrix
from analysis.calibration.records import CameraCalibration, Lens
from analysis.depth.samples import Samples
from analysis.errors import InputError
from analysis.images import preview
from analysis.images.holes import measured
from analysis.remedies import Task, Text

STEP_SHARE = 0.03
"""Neighbours whose depths differ by this share lie on different surfaces."""
SURFACE_SHARE = 0.005
"""A pixel belongs to a surface that predicts its depth to within this share."""
LEAST_SAMPLES = 50
RECALIBRATE = Text("Calibrate this rig with ", Task.CALIBRATE_CAMERAS, ".")


@dataclass(frozen=True)
class Registration:
    samples: Samples
    """On the colour image; the values are millimetres along the colour camera's axis."""
    seen: Mask
    """The depth camera's pixels that became samples, in the samples' order."""
    flying: int
    occluded: int


def register(depth_mm: Plane, calibration: CameraCalibration, shape: tuple[int, int]) -> Registration:
    """Move each measured pixel to a colour image of `shape`, unless it is flying or hidden there."""
    color, infrared, stereo = calibration.color, calibration.infrared, calibration.stereo
    if not (infrared and stereo and stereo.translation_mm):
        raise InputError("This calibration does not say where the depth camera stands.", RECALIBRATE)
    for name, lens, (rows, columns) in (("colour", color, shape), ("depth", infrared, depth_mm.shape)):
        if (lens.width, lens.height) != (columns, rows):
            cause = f"The {name} image is {columns}x{rows}, but was calibrated at {lens.width}x{lens.height}."
            raise InputError(cause, RECALIBRATE)
    offset = calibration.depth_offset
    index = np.flatnonzero(measured(depth_mm) & (depth_mm > 0))
    depths = depth_mm.ravel()[index] - (offset.offset_mm if offset and offset.applied else 0)
    pixels = np.column_stack(np.unravel_index(index, depth_mm.shape)[::-1])
    points = rays(infrared, pixels) * depths[:, None] @ np.transpose(stereo.rotation) + stereo.translation_mm
    inside, places = _project(color, points)
    if len(inside) < LEAST_SAMPLES:
        raise InputError(
            f"Only {len(inside)} depth measurements fall inside the colour image.",
            "The depth camera must face the scene from at least 0.5 m, uncovered.",
        )
    spacing = color.fx / infrared.fx
    x, y, z = (np.ascontiguousarray(part, np.float32) for part in (*(places + 0.5).T, points[inside, 2]))
    flying = _flying(depth_mm).ravel()[index[inside]]
    hidden = _hidden(x / spacing, y / spacing, z)
    kept = ~flying & ~hidden
    seen = np.zeros(depth_mm.shape, bool)
    seen.ravel()[index[inside][kept]] = True
    samples = Samples(x[kept], y[kept], z[kept], shape, (spacing / 2,) * 2, spacing)
    return Registration(samples, seen, int(flying.sum()), int((hidden & ~flying).sum()))


def sparse_map(samples: Samples) -> Plane:
    """Each sample in the colour pixel that it falls on, and 0 elsewhere."""
    sparse = np.zeros(samples.shape, np.float32)
    sparse[samples.y.astype(int), samples.x.astype(int)] = samples.value
    return sparse


def color_in_depth(image: Image, registration: Registration) -> Image:
    """The colour that each depth pixel covers, low-passed so that fine texture cannot alias; 0 if unseen."""
    samples = registration.samples
    small = preview.shrink(image, round(3 * image.shape[1] / samples.spacing))
    scale = np.divide(small.shape[1::-1], image.shape[1::-1])
    small = cv2.GaussianBlur(small, (0, 0), 0.5 * samples.spacing * scale[0])
    places = np.zeros((*registration.seen.shape, 2), np.float32)
    places[registration.seen] = np.column_stack([samples.x, samples.y]) * scale - 0.5
    colours = cv2.remap(small, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(colours * registration.seen[..., None])


def rays(lens: Lens, pixels: Array) -> Array:
    """For pixels (..., 2), the points (..., 3) that they show at a depth of 1."""
    flat = np.asarray(pixels, float).reshape(-1, 1, 2)
    matrix, distortion = camera_matrix(np.array(lens.parameters)), np.array(lens.distortion)
    tangents = cv2.undistortPoints(flat, matrix, distortion) if flat.size else flat
    return np.concatenate([tangents, np.ones_like(flat[..., :1])], axis=-1).reshape(*pixels.shape[:-1], 3)


def _project(lens: Lens, points: Array) -> tuple[Array, Array]:
    """The indices of the points that the camera has in view, and their pixels."""
    k1, k2, p1, p2, k3 = lens.distortion
    x, y = points[:, :2].T / np.maximum(points[:, 2], 1e-6)
    r2 = x * x + y * y
    radial = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
    column = lens.cx + lens.fx * (x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x))
    row = lens.cy + lens.fy * (y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y))
    # Past its first turning point, the polynomial folds points from outside back into the image.
    turning = [root.real for root in np.roots([7 * k3, 5 * k2, 3 * k1, 1]) if not root.imag and root.real > 0]
    within = (np.abs(2 * column + 1 - lens.width) < lens.width - 0.01) & (
        np.abs(2 * row + 1 - lens.height) < lens.height - 0.01
    )
    inside = np.flatnonzero(within & (r2 < min(turning, default=np.inf)) & (points[:, 2] > 0))
    return inside, np.column_stack([column[inside], row[inside]])


def _flying(depth_mm: Plane) -> Mask:
    """Pixels at a step that continue neither of its surfaces, since light from both has reached them."""
    valid, window = measured(depth_mm), np.ones((5, 5), np.uint8)
    farthest = cv2.dilate(np.where(valid, depth_mm, 0), window)
    nearest = cv2.erode(np.where(valid, depth_mm, np.inf), window)
    padded = np.pad(np.where(valid, depth_mm, np.nan), 2, constant_values=np.nan)
    stray = np.zeros_like(valid)
    for axis in (0, 1):
        misses = [
            np.abs(padded - 2 * np.roll(padded, side, axis) + np.roll(padded, 2 * side, axis))
            for side in (1, -1)
        ]
        stray |= ~(np.fmin(*misses)[2:-2, 2:-2] < SURFACE_SHARE * depth_mm)
    return np.asarray(stray & (farthest - nearest > STEP_SHARE * depth_mm))


def _hidden(x: Array, y: Array, z: Array) -> Mask:
    """A shadow map (Lindner et al. 2008): the points behind a nearer one. x and y are in sample spacings."""
    rows, columns = (3 * y).astype(int), (3 * x).astype(int)
    nearest = np.full((rows.max() + 1, columns.max() + 1), np.inf, np.float32)
    np.minimum.at(nearest, (rows, columns), z)
    return np.asarray(z > cv2.erode(nearest, np.ones((5, 5), np.uint8))[rows, columns] * (1 + STEP_SHARE))

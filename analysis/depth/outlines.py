"""Whether a calibration lays the outlines in a depth map on those in a photograph."""

from itertools import product

import cv2
import numpy as np

from analysis.arrays import Array, Image, Plane
from analysis.calibration.records import CameraCalibration
from analysis.depth.register import STEP_SHARE, rays
from analysis.images import preview

_PX_PER_SAMPLE = 2
_REACH_SAMPLES = 8
_SCALES = np.arange(0.92, 1.081, 0.01)
_FEWEST_POINTS = 100
_MOST_POINTS = 1500
_HOLE_MM = 1e5
"""A hole beside a surface is mostly the dark background."""
_STRONG_EDGE = 0.1
"""A change of the logarithm of brightness per pixel. Stronger edges count no more, so that none outvotes the rest."""
_LEAST_PROMINENCE = 1.5


def misfit_samples(depth_mm: Plane, calibration: CameraCalibration, image: Image) -> float | None:
    """How far the depth's outlines lie from the image's, as an RMS distance in spacings of the depth samples.

    It is the size of the zoom and shift that best lay one on the other. None where no placing stands out, as in a
    flat scene or under a calibration that is far off. `depth_mm` has 0 in holes; `image` is linear, at any size.
    """
    color, infrared = calibration.color, calibration.infrared
    assert infrared is not None
    spacing_px = color.fx / infrared.fx
    columns = round(_PX_PER_SAMPLE * color.width / spacing_px)
    gradients = _gradients(image, (columns, round(columns * color.height / color.width)))
    places, normals = _outline(depth_mm, calibration)
    places = (places + 0.5) * columns / color.width - 0.5
    size = np.array(gradients.shape[1::-1])
    inside = np.flatnonzero(((places > 0.05 * size) & (places < 0.95 * size)).all(axis=1))
    if len(inside) < _FEWEST_POINTS:
        return None
    chosen = inside[:: 1 + len(inside) // _MOST_POINTS]
    places, normals = places[chosen], normals[chosen]

    def scores(moves: Array) -> Array:
        moved = (places + _displacement(moves, places - size / 2)).astype(np.float32)
        found = cv2.remap(gradients, moved, None, cv2.INTER_LINEAR)
        return np.asarray(np.abs(np.einsum("mpc,pc->mp", found, normals)).mean(axis=1))

    shifts = np.arange(-_REACH_SAMPLES, _REACH_SAMPLES + 1) * _PX_PER_SAMPLE
    coarse = np.array(list(product(_SCALES, shifts, shifts)))
    scored = np.concatenate([scores(part) for part in np.array_split(coarse, len(_SCALES))])
    steps = np.linspace(-1, 1, 9)
    fine = coarse[scored.argmax()] + np.array(list(product(0.01 * steps, *[_PX_PER_SAMPLE * steps] * 2)))
    refined = scores(fine)
    if refined.max() <= _LEAST_PROMINENCE * np.median(scored):
        return None
    apart = _displacement(fine[[refined.argmax()]], places - size / 2)[0]
    return float(np.sqrt(np.mean(np.sum(apart**2, axis=1))) / _PX_PER_SAMPLE)


def _displacement(moves: Array, from_centre: Array) -> Array:
    """For moves (m, 3) of zoom, x and y, and points (p, 2), the shifts (m, p, 2)."""
    return np.asarray((moves[:, None, :1] - 1) * from_centre + moves[:, None, 1:])


def _gradients(image: Image, size: tuple[int, int]) -> Array:
    brightness = cv2.resize(preview.shrink(image, size[0]).mean(axis=2), size, interpolation=cv2.INTER_LINEAR)
    floor = 0.03 * max(float(np.percentile(brightness, 99)), 1e-9)
    smooth = cv2.GaussianBlur(np.log(np.maximum(brightness, 0) + floor), (0, 0), _PX_PER_SAMPLE / 2)
    gradients = np.dstack(np.gradient(smooth)[::-1])
    return np.asarray(
        gradients / np.maximum(np.linalg.norm(gradients, axis=2, keepdims=True), _STRONG_EDGE), np.float32
    )


def _outline(depth_mm: Plane, calibration: CameraCalibration) -> tuple[Array, Array]:
    """Points on the depth's steps, as the colour camera sees their near side, and unit vectors across them."""
    infrared, stereo, lens = calibration.infrared, calibration.stereo, calibration.color
    assert infrared and stereo and stereo.translation_mm
    far_mm = np.where(depth_mm > 0, depth_mm, _HOLE_MM).astype(np.float32)
    far_mm, window = cv2.medianBlur(far_mm, 3), np.ones((3, 3), np.uint8)
    near_mm = cv2.erode(far_mm, window)
    across = np.dstack(np.gradient(cv2.GaussianBlur(np.log(far_mm), (0, 0), 1))[::-1])
    # The first pixel off the near surface: it is mostly one that straddles the outline.
    off_surface = far_mm > near_mm * (1 + STEP_SHARE)
    on_surface = cv2.dilate((~off_surface & (far_mm < _HOLE_MM)).astype(np.uint8), window) > 0
    rows, columns = np.nonzero(
        off_surface & on_surface & (near_mm <= cv2.erode(near_mm, window) * (1 + STEP_SHARE))
    )
    if not len(rows):
        return np.empty((0, 2)), np.empty((0, 2))
    pixels, directions = np.column_stack([columns, rows]), _unit(across[rows, columns])
    matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])

    def seen(at: Array) -> Array:
        points = rays(infrared, at) * near_mm[rows, columns, None] @ np.transpose(stereo.rotation)
        projected, _ = cv2.projectPoints(
            points, np.zeros(3), np.array(stereo.translation_mm), matrix, np.array(lens.distortion)
        )
        return np.asarray(projected[:, 0])

    places = seen(pixels)
    return places, _unit(seen(pixels + directions) - places)


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9))

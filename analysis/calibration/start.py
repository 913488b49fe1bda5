"""A first guess for the fit, in which both cameras number the board's corners alike."""

from dataclasses import replace

import cv2
import numpy as np

from analysis.arrays import Array
from analysis.calibration.bundle import camera_matrix
from analysis.calibration.views import Shot, View

AGREEMENT_DEG = 12.0
"""Generous, since each camera is only roughly calibrated at this point."""
_PLAIN_LENS = cv2.CALIB_FIX_ASPECT_RATIO | cv2.CALIB_FIX_PRINCIPAL_POINT | cv2.CALIB_ZERO_TANGENT_DIST
_PLAIN_LENS |= cv2.CALIB_FIX_K2 | cv2.CALIB_FIX_K3


def flat_corners(shot: Shot) -> Array:
    assert shot.corners is not None
    return np.ascontiguousarray(shot.corners.reshape(-1, 2), float)


def rough_lens(points: Array, shots: list[Shot]) -> Array:
    """Focal length and one distortion term. Views that fix neither get a normal lens."""
    width, height = shots[0].size
    found = [flat_corners(shot).astype(np.float32) for shot in shots[:: 1 + len(shots) // 30]]
    normal = np.array([width, width, (width - 1) / 2, (height - 1) / 2, 0, 0, 0, 0, 0], float)
    _, matrix, distortion, *_ = cv2.calibrateCamera(
        [points.astype(np.float32)] * len(found),
        found,
        (width, height),
        camera_matrix(normal),
        np.zeros(5),
        flags=_PLAIN_LENS | cv2.CALIB_USE_INTRINSIC_GUESS,
    )
    lens = np.concatenate([matrix[[0, 1, 0, 1], [0, 1, 2, 2]], distortion.ravel()])
    return lens if 0.1 < lens[0] / width < 50 else normal


def board_pose(points: Array, shot: Shot, lens: Array) -> Array:
    """The 4x4 motion from the board to the camera."""
    _, rotation, shift = cv2.solvePnP(points, flat_corners(shot), camera_matrix(lens), lens[4:])
    return as_motion(np.append(rotation, shift))


def tilt_spread_deg(points: Array, shots: list[Shot], lens: Array) -> float:
    """How much the board's direction varies. Parallel boards cannot tell focal length from distance."""
    normals = np.array([board_pose(points, shot, lens)[:3, 2] for shot in shots])
    return float(np.degrees(np.sqrt(normals.var(axis=0).sum())))


def as_motion(pose: Array) -> Array:
    return np.vstack([np.column_stack([cv2.Rodrigues(pose[:3])[0], pose[3:]]), [0, 0, 0, 1]])


def as_pose(motion: Array) -> Array:
    return np.append(cv2.Rodrigues(motion[:3, :3])[0], motion[:3, 3])


def number_alike(points: Array, pairs: list[View], lenses: list[Array]) -> tuple[list[View], Array]:
    """The pairs that agree on how the cameras stand, renumbered to do so, and that pose (first to second).

    A board looks the same turned by 180 degrees, and a square one by 90. Of each pair's possible poses one is
    common to all pairs; the others swing about as the board tilts.
    """
    choices = [_numberings(view.shots[1]) for view in pairs]
    motions = np.array(
        [
            [board_pose(points, shot, lenses[1]) for shot in shots]
            @ np.linalg.inv(board_pose(points, view.shots[0], lenses[0]))
            for view, shots in zip(pairs, choices, strict=True)
        ]
    )
    rotations = motions[..., :3, :3]
    candidates = np.vstack([rotations.reshape(-1, 3, 3), [np.eye(3)]])
    cosines = (np.einsum("cij,vnij->cvn", candidates, rotations) - 1) / 2
    apart_deg = np.degrees(np.arccos(np.clip(cosines, -1, 1)))
    # Between equals, as when the board was never tilted, take the cameras to stand the same way up.
    cost = np.minimum(apart_deg[:-1].min(axis=2), AGREEMENT_DEG).mean(axis=1) + apart_deg[-1].ravel() / 180
    best = apart_deg[np.argmin(cost)]
    kept = [(v, n) for v, n in enumerate(best.argmin(axis=1)) if best[v, n] < AGREEMENT_DEG]
    views = [replace(pairs[v], shots=pairs[v].shots | {1: choices[v][n]}) for v, n in kept]
    shift = np.median([motions[v, n, :3, 3] for v, n in kept], axis=0)
    return views, np.append(cv2.Rodrigues(candidates[np.argmin(cost)])[0], shift)


def _numberings(shot: Shot) -> list[Shot]:
    assert shot.corners is not None
    grids = (np.rot90(shot.corners, turns) for turns in range(4))
    return [replace(shot, corners=grid) for grid in grids if grid.shape == shot.corners.shape]

"""One least-squares fit of both cameras, their relative pose and the board's pose in every view.

The shared parameters are nine for each camera (fx, fy, cx, cy, k1, k2, p1, p2, k3) and then, with two
cameras, six that take a point from the first camera's frame to the second's (rotation vector, translation).
Lengths are in squares of the board. Each view's pose is eliminated from the normal equations, which makes
the fit linear in the number of views and gives the fit without any one view for free.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Array

LENS = 9
Sighting = dict[int, Array]
"""The corners (n, 2) that each camera, by its number, found in one view."""


@dataclass(frozen=True)
class Prior:
    """What is known beforehand, as `rows @ shared ~ target` with unit standard deviation."""

    rows: Array
    target: Array


@dataclass(frozen=True)
class Bundle:
    shared: Array
    poses: Array
    """(views, 6): from the board to the first camera."""
    errors_px: Array
    """(views, cameras): RMS distance between found and predicted corners; NaN where none were found."""
    covariance: Array
    """Of `shared`, if the corners' errors were independent."""
    without_each: Array
    """(views, parameters): `shared` as fitted without that view."""


def camera_matrix(lens: Array) -> Array:
    return np.array([[lens[0], 0, lens[2]], [0, lens[1], lens[3]], [0, 0, 1.0]])


def adjust(points: Array, sightings: list[Sighting], shared: Array, poses: Array, prior: Prior) -> Bundle:
    """Levenberg-Marquardt from the given start.

    Each camera is weighted by its own corner noise, and a view that fits worse than most counts for less.
    """
    noise_px = np.ones((len(sightings), 1 if len(shared) == LENS else 2))
    blocks = [_rows(points, shared, *view) for view in zip(sightings, poses, noise_px, strict=True)]
    errors_px = _errors_px(blocks, sightings, noise_px)
    for _ in range(3):  # weighted from the start, or one gross pair can pull the fit into a false minimum
        usual_px = np.maximum(np.nanmedian(errors_px, axis=0), 0.005)
        excess = np.maximum(np.nanmax(errors_px / usual_px, axis=1, keepdims=True) / 2, 1)
        noise_px = usual_px / np.sqrt(2) * excess
        shared, poses, blocks = _descend(points, sightings, shared, poses, prior, noise_px)
        errors_px = _errors_px(blocks, sightings, noise_px)
    reduced, _ = _eliminate_poses(blocks, 0.0)
    total = reduced.sum(axis=0) + _prior_equations(prior, shared)
    rest = total - reduced
    without_each = shared + (_inverse(rest[..., :-1]) @ rest[..., -1:])[..., 0]
    return Bundle(shared, poses, errors_px, _inverse(total[:, :-1]), without_each)


def _errors_px(blocks: list[Array], sightings: list[Sighting], noise_px: Array) -> Array:
    errors_px = np.full_like(noise_px, np.nan)
    for errors, noise, seen, block in zip(errors_px, noise_px, sightings, blocks, strict=True):
        squares = block[:, -1].reshape(len(seen), -1) ** 2
        errors[list(seen)] = np.sqrt(2 * squares.mean(axis=1)) * noise[list(seen)]
    return errors_px


def _descend(
    points: Array, sightings: list[Sighting], shared: Array, poses: Array, prior: Prior, noise_px: Array
) -> tuple[Array, Array, list[Array]]:
    def linearise(shared: Array, poses: Array) -> tuple[list[Array], float]:
        blocks = [_rows(points, shared, *view) for view in zip(sightings, poses, noise_px, strict=True)]
        misfits = [block[:, -1] for block in blocks] + [prior.target - prior.rows @ shared]
        return blocks, sum(float(misfit @ misfit) for misfit in misfits)

    blocks, cost = linearise(shared, poses)
    damping = 1e-4
    for _ in range(60):
        reduced, back = _eliminate_poses(blocks, damping)
        total = reduced.sum(axis=0) + _prior_equations(prior, shared)
        step = _inverse(total[:, :-1] * (1 + damping * np.eye(len(shared)))) @ total[:, -1]
        trial = shared + step, poses + back @ np.append(-step, 1)
        trial_blocks, trial_cost = linearise(*trial)
        settled = abs(cost - trial_cost) < 1e-6 * cost
        if trial_cost < cost:
            (shared, poses), blocks, cost, damping = trial, trial_blocks, trial_cost, damping / 10
        else:
            damping = max(damping * 10, 1e-6)
        if settled:
            break
    return shared, poses, blocks


def _rows(points: Array, shared: Array, seen: Sighting, pose: Array, noise_px: Array) -> Array:
    """One view's weighted Jacobian and residual, as columns [its pose, shared, residual]."""
    rows = np.zeros((len(seen), 2 * len(points), 6 + len(shared) + 1))
    for block, (camera, corners) in zip(rows, seen.items(), strict=True):
        lens = shared[camera * LENS :][:LENS]
        rotation, shift, chain = pose[:3], pose[3:], np.eye(6, 12)
        if camera:
            rotation, shift, *parts = cv2.composeRT(pose[:3], pose[3:], shared[-6:-3], shared[-3:])
            chain = np.block([parts[:4], parts[4:]])
        predicted, jacobian = cv2.projectPoints(points, rotation, shift, camera_matrix(lens), lens[4:])
        by_poses = jacobian[:, :6] @ chain
        block[:, :6], block[:, -7:-1] = by_poses[:, :6], by_poses[:, 6:]
        block[:, 6 + camera * LENS :][:, :LENS] = jacobian[:, 6:]
        block[:, -1] = corners.ravel() - predicted.ravel()
        block /= noise_px[camera]
    return rows.reshape(-1, rows.shape[2])


def _eliminate_poses(blocks: list[Array], damping: float) -> tuple[Array, Array]:
    """Each view's normal equations [matrix, right side] over `shared`, and how its pose follows from them."""
    normal = np.array([block[:, :-1].T @ block for block in blocks])
    back = _inverse(normal[:, :6, :6] * (1 + damping * np.eye(6))) @ normal[:, :6, 6:]
    return normal[:, 6:, 6:] - normal[:, 6:, :6] @ back, back


def _prior_equations(prior: Prior, shared: Array) -> Array:
    return np.asarray(prior.rows.T @ np.column_stack([prior.rows, prior.target - prior.rows @ shared]))


def _inverse(normal: Array) -> Array:
    """A direction that nothing constrains gets a huge variance rather than an exception."""
    scale = 1 / np.sqrt(np.abs(np.diagonal(normal, axis1=-2, axis2=-1)) + 1e-30)
    outer = scale[..., :, None] * scale[..., None, :]
    return np.asarray(np.linalg.inv(normal * outer + 1e-13 * np.eye(normal.shape[-1])) * outer)

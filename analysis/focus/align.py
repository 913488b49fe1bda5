"""Where one photograph lies in another. Lenses breathe: magnification changes with focus.

A motion is a 3x3 affine matrix that takes (x, y, 1) in the fixed image to the same point in the moving one.
"""

import cv2
import numpy as np

from analysis.arrays import Array, Plane

MAX_TRACKING_SIDE = 2200
CELLS = 24
WINDOW = 31
MIN_POINTS = 12
MIN_LIKENESS = 0.7
MAX_UNEXPLAINED = 0.7
STILL_PX = 0.25


def scaled(motion: Array, factor: float, offset: float = 0.0) -> Array:
    """The same motion in coordinates x' = factor x + offset."""
    change = np.array([[factor, 0, offset], [0, factor, offset], [0, 0, 1]])
    return np.asarray(change @ motion @ np.linalg.inv(change))


def on_blocks(motion: Array, block: int) -> Array:
    return scaled(motion, 1 / block, 0.5 / block - 0.5)


def largest_shift_px(motion: Array, shape: tuple[int, ...]) -> float:
    corners = np.array([[0, shape[1], 0, shape[1]], [0, 0, shape[0], shape[0]], [1, 1, 1, 1]])
    return float(np.linalg.norm(motion @ corners - corners, axis=0).max())


def warp(
    values: Array, motion: Array, border: int = cv2.BORDER_REPLICATE, interpolation: int = cv2.INTER_LINEAR
) -> Array:
    """The moving image in the fixed one's frame."""
    flags = interpolation | cv2.WARP_INVERSE_MAP
    warped = cv2.warpAffine(values, motion[:2], values.shape[1::-1], flags=flags, borderMode=border)
    return np.asarray(warped.reshape(values.shape))


def estimate_motion(fixed: Plane, moving: Plane) -> Array:
    """Track patches between two luma images and fit one motion. With nothing to track, it is none."""
    if min(fixed.shape) < WINDOW:
        return np.eye(3)
    if max(fixed.shape) > MAX_TRACKING_SIDE:
        return scaled(estimate_motion(cv2.pyrDown(fixed), cv2.pyrDown(moving)), 2)
    first, second = _trackable(fixed), _trackable(moving)
    start = _corners(first)
    options = {"winSize": (WINDOW, WINDOW), "maxLevel": 4, "minEigThreshold": 1e-5}
    end, found, _ = cv2.calcOpticalFlowPyrLK(first, second, start, None, **options)
    back, returned, _ = cv2.calcOpticalFlowPyrLK(second, first, end, None, **options)
    kept = ((found & returned).ravel() > 0) & (np.linalg.norm(back - start, axis=1) < 1)
    kept &= _likeness(_patches(first, start), _patches(second, end)) > MIN_LIKENESS  # noise tracks too
    if kept.sum() < MIN_POINTS:
        return np.eye(3)
    # Tracking from a sharp image to a blurred one errs the other way round on the way back.
    return _fit(((start + back) / 2)[kept], end[kept])


def _trackable(luma: Plane) -> Array:
    """8 bits at a set brightness, so that a flickering lamp does not read as motion."""
    smooth = cv2.GaussianBlur(luma, (0, 0), 1.0)
    sample = smooth[::4, ::4]
    level = max(float(np.sqrt(np.mean(sample**2))), 1e-6)
    return np.asarray(cv2.convertScaleAbs(smooth, alpha=100 / level))


def _corners(gray: Array) -> Array:
    """The best place to track in each cell of a grid, as (n, 2) x and y."""
    reduction = 4 if min(gray.shape) >= 16 * CELLS else 1
    small = cv2.resize(gray, None, fx=1 / reduction, fy=1 / reduction, interpolation=cv2.INTER_AREA)
    strength = cv2.cornerMinEigenVal(small, 5)
    margin = WINDOW // 2 // reduction
    inner = strength[margin:-margin, margin:-margin]
    height, width = (max(1, side // CELLS) for side in inner.shape)
    down, across = len(inner) // height, inner.shape[1] // width
    cells = inner[: down * height, : across * width].reshape(down, height, across, width).swapaxes(1, 2)
    best = cells.reshape(down, across, -1).argmax(axis=2)
    rows, columns = np.indices(best.shape)
    points = np.stack([columns * width + best % width, rows * height + best // width], axis=2)
    return np.asarray((points.reshape(-1, 2) + margin) * reduction, np.float32)


def _patches(gray: Array, points: Array) -> Array:
    """The window around each point, as rows of zero mean."""
    offsets = (np.indices((WINDOW, WINDOW), np.float32).reshape(2, -1) - WINDOW // 2)[:, None]
    x, y = points.T[..., None] + offsets
    patches = cv2.remap(gray, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(patches - patches.mean(axis=1, keepdims=True))


def _likeness(first: Array, second: Array) -> Array:
    """The correlation of each pair of rows."""
    lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return np.asarray((first * second).sum(axis=1) / (lengths + 1e-9))


def _fit(start: Array, end: Array) -> Array:
    """A consensus similarity, refined to an affine motion by reweighted least squares."""
    similarity, _ = cv2.estimateAffinePartial2D(start, end, method=cv2.LMEDS)
    if similarity is None:
        return np.eye(3)
    points = np.column_stack([start, np.ones(len(start))])
    motion = similarity
    for _ in range(10):
        error = np.linalg.norm(points @ motion.T - end, axis=1)
        weights = 1 / (1 + (error / (np.median(error) + 1e-3)) ** 2)[:, None]
        motion = np.linalg.lstsq(points * weights, end * weights, rcond=None)[0].T
    # A change of blur scatters the tracks too. A motion that explains hardly any of them is not real.
    # Its six parameters explain some by chance, the more so the fewer places the tracks come from.
    places = len(np.unique(start // WINDOW, axis=0))
    if np.median(error) >= MAX_UNEXPLAINED * places / (places + 6) * np.median(
        np.linalg.norm(end - start, axis=1)
    ):
        return np.eye(3)
    return np.vstack([motion, [0, 0, 1]])

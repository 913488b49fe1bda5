"""Finding a checkerboard's inner corners, to a few hundredths of a pixel."""

from collections import Counter
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from analysis.arrays import Array, Plane
from analysis.images import preview

SEARCH_WIDTH = 1100
WINDOW_SQUARES = 0.4
"""Half the side of the window that refines a corner. Many boards cut their outer squares in half."""
LEAST_LIKENESS = 0.5
SETTLED_PX = 0.01


def find_corners(gray: Plane, corners: tuple[int, int]) -> Array | None:
    """The (x, y) of each inner corner, (rows, columns, 2), or None. The board may be turned by any angle.

    Which corner comes first is arbitrary, but the order is never mirrored.
    """
    for picture, points in _detections(gray, corners):
        scale = np.divide(gray.shape[::-1], picture.shape[::-1])
        grid = (points.reshape(corners[1], corners[0], 2) + 0.5) * scale - 0.5
        if np.linalg.det([grid[0, -1] - grid[0, 0], grid[-1, 0] - grid[0, 0]]) < 0:
            grid = grid[::-1]
        refined = _refine(gray, grid)
        if refined is not None and not _continues(gray, refined):
            return refined
    return None


def guess_corners(grays: Iterable[Plane]) -> tuple[int, int] | None:
    """The number of inner corners along the long and the short side of the board in these images."""
    votes: Counter[tuple[int, int]] = Counter()
    for gray in grays:
        picture = next(_pictures(gray))
        # Small seeds also grow on clutter, and large ones miss small boards.
        for seed in ((5, 4), (3, 3)):
            found, _, meta = cv2.findChessboardCornersSBWithMeta(picture, seed, cv2.CALIB_CB_LARGER)
            if found and find_corners(gray, size := (max(meta.shape), min(meta.shape))) is not None:
                votes[size] += 1
                break
        if max(votes.values(), default=0) == 3:
            break
    return votes.most_common(1)[0][0] if votes else None


def _detections(gray: Plane, corners: tuple[int, int]) -> Iterator[tuple[Array, Array]]:
    """Rough corners and the picture that they lie in, by the quick detector and then by the thorough one."""
    detectors = [(cv2.findChessboardCorners, cv2.CALIB_CB_FAST_CHECK | cv2.CALIB_CB_NORMALIZE_IMAGE)]
    for picture in _pictures(gray):
        for detect, flags in (*detectors, (cv2.findChessboardCornersSB, cv2.CALIB_CB_EXHAUSTIVE)):
            found, points = detect(picture, corners, flags=flags)
            if found:
                yield picture, points
        detectors = []


def _pictures(gray: Plane) -> Iterator[Array]:
    """8-bit renderings to search, the likeliest first."""
    small = preview.shrink(gray, SEARCH_WIDTH)
    if min(small.shape) < 16:
        small = cv2.copyMakeBorder(small, 0, 16, 0, 16, cv2.BORDER_CONSTANT)
    picture = preview.display(small)
    yield picture
    yield cv2.createCLAHE(4.0, (8, 8)).apply(picture)
    if gray.shape[1] > 1.5 * SEARCH_WIDTH:
        yield preview.display(preview.shrink(gray, 2 * SEARCH_WIDTH))
    else:
        yield cv2.resize(picture, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)


def _local_maps(grid: Array, offsets: Array) -> Array:
    """Where board offsets (n, 2), in squares, lie in the image relative to each corner: (corners, n, 2)."""
    rows, columns = grid.shape[:2]
    middles = np.clip(np.indices((rows, columns)).reshape(2, -1), 1, [[rows - 2], [columns - 2]])
    near = middles[..., None] + np.indices((3, 3)).reshape(2, 1, -1) - 1
    down, across = near - np.indices((rows, columns)).reshape(2, -1, 1)
    seen = grid[near[0], near[1]] - grid.reshape(-1, 1, 2)
    # A homography for each corner, from its 3x3 neighbours: seen = affine . board / (1 + tilt . board).
    board = np.dstack([across, down, np.ones_like(down)])
    design = np.zeros((rows * columns, 9, 2, 8))
    design[:, :, 0, :3] = design[:, :, 1, 3:6] = board
    design[..., 6:] = -seen[..., None] * board[:, :, None, :2]
    fitted = _least_squares(design.reshape(-1, 18, 8), seen.reshape(-1, 18))
    affine, tilt = fitted[:, :6].reshape(-1, 2, 3), fitted[:, 6:, None]
    linear = affine[..., :2].transpose(0, 2, 1) - tilt * affine[:, None, :, 2]
    return np.asarray(offsets @ linear / (1 + offsets @ tilt), np.float32)


def _least_squares(design: Array, target: Array) -> Array:
    """One solution for each design (n, rows, unknowns). What a design leaves open stays near 0."""
    transposed = design.transpose(0, 2, 1).astype(float)
    normal = transposed @ design
    normal += np.eye(design.shape[2]) * (1e-10 * normal + 1e-30)
    return np.linalg.solve(normal, transposed @ target[..., None])[..., 0]


def _sample(image: Array, points: Array) -> Array:
    return np.asarray(
        cv2.remap(image, points.astype(np.float32), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    )


def _refine(gray: Plane, grid: Array) -> Array | None:
    """Move each corner to where the board around it is point-symmetric; None if one has no such place.

    Symmetry is taken on the board, not in the image, and a gradient of the light is fitted beside it.
    So perspective, blur, ink spread and the tone curve cause no bias.
    """
    square_px = float(np.median(np.linalg.norm(np.diff(grid, axis=1), axis=2)))
    origin = np.maximum(grid.min(axis=(0, 1)) - 2 * square_px, 0).astype(int)
    end = (grid.max(axis=(0, 1)) + 2 * square_px).astype(int)
    smooth = cv2.GaussianBlur(gray[origin[1] : end[1], origin[0] : end[0]], (0, 0), max(0.8, square_px / 25))
    layers = np.dstack([smooth, *np.gradient(smooth)[::-1]])
    steps = np.linspace(-WINDOW_SQUARES, WINDOW_SQUARES, 21)
    half = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)[: 21 * 21 // 2]
    forward, backward = np.split(_local_maps(grid, np.vstack([half, -half])), 2, axis=1)
    start = (grid.reshape(-1, 1, 2) - origin).astype(np.float32)
    points = start.copy()
    for _ in range(6):
        one, other = _sample(layers, points + forward), _sample(layers, points + backward)
        difference, total = one - other, one[..., 0] + other[..., 0]
        design = np.dstack([difference[..., 1], difference[..., 2], total * half[:, 0], total * half[:, 1]])
        step = _least_squares(design, difference[..., 0])[:, None, :2]
        points -= step
        if np.abs(step).max() < SETTLED_PX:
            break
    values = np.hstack([one[..., 0], other[..., 0]])
    if np.abs(points - start).max() > 0.25 * square_px or not _are_crossings(values, half, grid.shape[:2]):
        return None
    return np.asarray((points + origin).reshape(grid.shape))


def _are_crossings(values: Array, half: Array, shape: tuple[int, ...]) -> bool:
    """Whether each corner's window shows four squares, dark and light in turn. A plain area is symmetric too."""
    pattern = np.tile(np.sign(half.prod(axis=1).round(9)), 2)
    centred = values - values.mean(axis=1, keepdims=True)
    likeness = centred @ pattern / (np.linalg.norm(centred, axis=1) * np.linalg.norm(pattern) + 1e-30)
    likeness *= (-1) ** np.indices(shape).sum(axis=0).ravel()
    return bool(likeness.min() > LEAST_LIKENESS or likeness.max() < -LEAST_LIKENESS)


def _continues(gray: Plane, grid: Array) -> bool:
    """Whether these corners are only part of a board: beyond one side lies another line of corners."""
    for turns in range(4):
        side = np.rot90(grid, turns)
        outward, along = side[0] - side[1], np.gradient(side[0], axis=0)
        inner, outer = (
            _sample(gray, (line + 0.2 * (outward + along))[None])
            - _sample(gray, (line + 0.2 * (outward - along))[None])
            for line in (side[0], side[2] + 3 * outward)
        )
        if np.median(-outer * np.sign(inner)) > 0.5 * np.median(np.abs(inner)):
            return True
    return False

"""Registering one image on another, as a whole and object by object."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Array, Plane
from analysis.images import preview
from analysis.raw import bayer
from analysis.raw.noise import NoiseModel
from analysis.repair import warp
from analysis.repair.motion import LEAST_TILES, Movement, find_movement, like_before
from analysis.repair.records import STILL, Motion, Move
from analysis.repair.tiles import Patches, Shifts, Tiles, smoothed_channel

_LAYER_COLUMNS = 1100
_SEARCH_AGAIN_PX = 1.5
_MEASURE_AGAIN_PX2 = 0.4
_WIDE_BLURS_PX2 = (-4, 4, 10, 25)
_POORLY_MATCHED, _CLEARLY_MORE_MATCHED = 0.3, 0.3
_LEAST_FRINGE_PX = 0.08


@dataclass(frozen=True)
class Source:
    """A mosaic that is read only when needed, since the tiles' patches mostly suffice."""

    patches: Patches
    green: Callable[[], Plane]
    """The whole image, smoothed as the patches are."""

    @classmethod
    def of(
        cls,
        tiles: Tiles,
        gathered: Plane,
        whole: Callable[[], Plane],
        pattern: bayer.Pattern,
        noise: NoiseModel,
    ) -> "Source":
        patches = Patches(smoothed_channel(gathered, pattern), (noise.shot, noise.read))
        return cls(patches, lambda: smoothed_channel(whole(), pattern))

    @classmethod
    def summed(cls, terms: list[tuple[float, "Source"]]) -> "Source":
        def total(planes: Callable[["Source"], Plane]) -> Plane:
            return np.asarray(sum(np.float32(weight) * planes(source) for weight, source in terms))

        shot = max(abs(weight) * source.patches.variance[0] for weight, source in terms)
        read = sum(weight**2 * source.patches.variance[1] for weight, source in terms)
        patches = Patches(total(lambda source: source.patches.plane), (shot, read))
        return cls(patches, lambda: total(lambda source: source.green()))


@dataclass(frozen=True)
class Registration:
    motion: Motion
    movement: Movement


def register(
    tiles: Tiles,
    first: Source,
    second: Source,
    least_px: float,
    like: Registration | None = None,
    *,
    doubt: int = 1,
) -> Registration:
    """`like` is that of a shot that probably moved alike. `doubt` multiplies the tiles that an object needs, for
    images that differ in more than paint: the flanks of a highlight can pass for a shift."""
    centres = tiles.corners[:, ::-1] + tiles.size / 2
    start = like.movement.at(centres) if like else None

    def measured(start: Array | None, blur_px2: float = 0) -> tuple[Shifts, Movement]:
        shifts = tiles.measure(first.patches, second.patches, start, blur_px2)
        return shifts, find_movement(shifts, tiles.shape, least_px, LEAST_TILES * doubt)

    shifts, movement = measured(start)
    if movement.matched_share < _POORLY_MATCHED:  # under a wide blur no tile matches at all
        blurred = max(
            (measured(start, blur) for blur in _WIDE_BLURS_PX2), key=lambda fit: fit[1].matched_share
        )
        if blurred[1].matched_share > movement.matched_share + _CLEARLY_MORE_MATCHED:
            shifts, movement = blurred
    if (
        like is None and movement.usual_px(0) > _SEARCH_AGAIN_PX
    ):  # studs match a whole stud off, nearer to no shift
        shifts, movement = measured(movement.at(centres), shifts.applied_px2)
    for _ in range(3):  # a tile's fit falls short of a wide blur, so what it found is applied before the next
        blur_px2 = float(np.mean(movement.blur_px2))
        if not movement.matched_share or abs(blur_px2 - shifts.applied_px2) < _MEASURE_AGAIN_PX2:
            break
        shifts, movement = measured(movement.at(centres), blur_px2)
    if like:
        labels = warp.layers_of(like.motion.layers)
        columns, rows = (shifts.centres * labels.shape[::-1] / tiles.shape[::-1]).astype(int).T
        if same := like_before(shifts, movement, like.movement, labels[rows, columns]):
            update = {"moves": tuple(map(_as_move, same.moves)), "blur_px2": same.blur_px2}
            return Registration(like.motion.model_copy(update=update), same)
    moves = tuple(_as_move(move) for move in movement.moves)
    layers = _layers(first.green(), second.green(), movement) if len(moves) > 1 else ""
    motion = Motion(moves=moves, layers=layers, apart_px=movement.apart_px, blur_px2=movement.blur_px2)
    return Registration(motion, movement)


def measure_fringes(
    tiles: Tiles, gathered: Plane, pattern: bayer.Pattern, noise: NoiseModel
) -> tuple[Move, Move]:
    """Lateral chromatic aberration, from a gray scene under white light: red and blue are magnified against green."""
    red, green, blue = (
        Patches(
            cv2.GaussianBlur(smoothed_channel(gathered, pattern, channel), (5, 5), 0),
            (noise.shot, noise.read),
        )
        for channel in range(3)
    )

    def fringe(channel: Patches) -> Move:
        move = find_movement(tiles.measure(green, channel), tiles.shape, np.inf).moves[0]
        return _as_move(move) if warp.farthest_px(move, tiles.shape) > _LEAST_FRINGE_PX else STILL

    return fringe(red), fringe(blue)


def _as_move(move: Array) -> Move:
    a, b, c, d, e, f = move.ravel().round(4).tolist()
    return a, b, c, d, e, f


def _layers(first: Plane, second: Plane, movement: Movement) -> str:
    """Gives each pixel the move under which the two images' ratio is smoothest there. Where it is smooth under any,
    the evidence further off decides, and last whether the pixel lies among an object's tiles."""
    floor = np.float32(0.01 * preview.white_point(first))
    level = np.maximum(second, 0)
    weight = level / (level + 5 * floor)
    level = np.log(level + floor)

    def roughness(move: Array) -> Plane:
        moved = warp.forward(first, Motion(moves=(_as_move(move),), blur_px2=movement.blur_px2))
        ratio = level - np.log(np.maximum(moved, 0) + floor)
        steps = np.hypot(*(cv2.Sobel(ratio, -1, dx, 1 - dx, ksize=1) for dx in (1, 0)))
        return preview.shrink(np.sqrt(np.minimum(steps, 0.15) + 0.004) * weight, _LAYER_COLUMNS)

    whole = roughness(movement.moves[0])
    scale = whole.shape[1] / first.shape[1]
    cell = scale * movement.shifts.spacing
    best, labels = np.zeros_like(whole), np.zeros(whole.shape, np.uint8)
    for layer in range(1, len(movement.moves)):
        gain = whole - roughness(movement.moves[layer])
        outside = np.ones(whole.shape, np.uint8)
        hull = cv2.convexHull((scale * movement.shifts.centres[movement.members[layer]]).astype(np.int32))
        cv2.fillConvexPoly(outside, hull, 0)
        cells_off = cv2.distanceTransform(outside, cv2.DIST_L2, 3) / cell
        evidence = cv2.GaussianBlur(gain, (0, 0), 1.2) + 0.5 * cv2.GaussianBlur(gain, (0, 0), cell / 3)
        evidence += 0.003 * (0.5 - cells_off) - (cells_off > 4)
        labels[evidence > best] = layer
        best = np.maximum(best, evidence)
    return warp.encoded_layers(cv2.medianBlur(labels, 5))

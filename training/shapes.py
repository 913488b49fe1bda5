"""Triangle meshes of made-up things, each about one unit in radius. y is up."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from analysis.arrays import Array
from training.chance import Rng, log_uniform, pick, unit, waves


@dataclass(frozen=True)
class Mesh:
    points: Array
    normals: Array
    """Zero on a faceted surface, where each triangle has its own."""
    uv: Array
    triangles: Array

    def moved(
        self, offset: Array | tuple = (0, 0, 0), scale: float = 1, turn: Array | tuple = (0, 0, 0)
    ) -> "Mesh":
        rotation = cv2.Rodrigues(np.array(turn, float))[0].T
        points = scale * self.points @ rotation + offset
        return replace(self, points=points, normals=self.normals @ rotation, uv=scale * self.uv)


def joined(meshes: list[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(mesh.points) for mesh in meshes[:-1])])
    return Mesh(
        *(np.concatenate([getattr(mesh, name) for mesh in meshes]) for name in ("points", "normals", "uv")),
        np.concatenate([mesh.triangles + start for mesh, start in zip(meshes, starts, strict=True)]),
    )


def surface(grid: Array, faceted: bool = False) -> Mesh:
    """From (rows, columns, 3) points."""
    rows, columns = grid.shape[:2]
    down, across = np.gradient(grid, axis=(0, 1))
    lengths = (np.linalg.norm(across, axis=2).mean(0), np.linalg.norm(down, axis=2).mean(1))
    uv = np.dstack(np.meshgrid(*map(np.cumsum, lengths)))
    first = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).reshape(-1, 1)
    triangles = (first + np.array([0, 1, columns, 1, columns + 1, columns])).reshape(-1, 3)
    normals = np.zeros_like(grid) if faceted else unit(np.cross(down, across))
    return Mesh(grid.reshape(-1, 3), normals.reshape(-1, 3), uv.reshape(-1, 2), triangles)


def plane(half_width: float, half_depth: float, count: int = 2) -> Array:
    x, z = np.meshgrid(*(np.linspace(-half, half, count) for half in (half_width, half_depth)))
    return np.dstack([x, 0 * x, z])


def _revolved(radius: Array, height: Array, count: int) -> Array:
    angle = np.linspace(0, 2 * np.pi, count)
    return np.dstack(
        [np.outer(radius, np.cos(angle)), np.outer(height, np.ones(count)), np.outer(radius, np.sin(angle))]
    )


def _signed_power(values: Array, power: float) -> Array:
    return np.asarray(np.sign(values) * np.abs(values) ** power)


def blob(rng: Rng, count: int = 36) -> Mesh:
    """Balls, fruit, stones and rounded boxes."""
    latitude = np.linspace(0.01, np.pi - 0.01, count)
    grid = _revolved(np.sin(latitude), np.cos(latitude), count)
    if rng.random() < 0.3:
        grid = _signed_power(grid, rng.uniform(0.15, 0.7))
    relief = rng.uniform(0, 0.18) * waves(rng, grid, 1.5)
    if rng.random() < 0.6:
        wrinkles = waves(rng, grid, rng.uniform(2, 6))
        relief += rng.uniform(0.01, 0.1) * (np.abs(wrinkles) if rng.random() < 0.5 else wrinkles)
    grid = grid * np.exp(relief * (rng.random() < 0.8))[..., None] * rng.uniform(0.5, 1, 3)
    return surface(grid, faceted=count < 8)


def vessel(rng: Rng) -> Mesh:
    """Cans, vases, cups and bowls, some with ribs or flat sides."""
    along = np.linspace(0, 1, 22)
    bulge = (
        rng.uniform(0, 0.35) * np.sin(rng.uniform(2, 12) * along + rng.uniform(0, 7)) * (rng.random() < 0.6)
    )
    radius = rng.uniform(0.35, 0.9) * (1 + bulge) * (along + 0.03) ** rng.choice([0, 0, 0.15, 0.5])
    height = rng.uniform(0.35, 1) * (2 * along - 1)
    if rng.random() < 0.55:
        inner = (rng.uniform(0.85, 0.95) * radius[::-1], np.maximum(height[::-1], height[1]))
    else:
        inner = (radius[-1] * np.array([0.99, 0.95, 0.5]), np.full(3, height[-1] + 0.01))
    radius, height = np.r_[0.001, radius, inner[0], 0.001], np.r_[height[0], height, inner[1], inner[1][-1]]
    if rng.random() < 0.15:
        return surface(_revolved(radius, height, rng.integers(4, 12)), faceted=True)
    grid = _revolved(radius, height, 56)
    if rng.random() < 0.4:
        phase = rng.integers(3, 13) * np.linspace(0, np.pi, 56) + rng.normal(0, 1.5) * height[:, None]
        grid[..., ::2] *= 1 + rng.uniform(0.03, 0.25) * np.abs(np.sin(phase))[..., None]
    return surface(grid)


def tube(rng: Rng) -> Mesh:
    """Rings, handles, limbs and cables."""
    t = np.linspace(0, 2 * np.pi, 40)[:, None]
    if rng.random() < 0.35:
        spine, radius = 0.7 * np.hstack([np.cos(t), 0 * t, np.sin(t)]), rng.uniform(0.05, 0.35) + 0 * t
    else:
        spine = (t / np.pi - 1) * [1, 0, 0] + rng.normal(0, 0.2, 3) * np.sin(rng.uniform(0.3, 1.3, 3) * t + 1)
        radius = (
            log_uniform(rng, 0.03, 0.3)
            * np.abs(np.sin(t / 2)) ** 0.3
            * (1 + 0.2 * np.sin(rng.uniform(0, 3) * t))
        )
    tangent = unit(np.gradient(spine, axis=0))
    side = unit(np.cross(tangent, [0, 1, 0]))
    angle = np.linspace(0, 2 * np.pi, 14)[:, None]
    ring = side[:, None] * np.cos(angle) + np.cross(tangent, side)[:, None] * np.sin(angle)
    return surface(spine[:, None] + radius[..., None] * ring)


def cuboid(half: Array | tuple) -> Mesh:
    faces = [
        np.roll(plane(1, 1) + np.array([0, sign, 0]), axis, 2) * half for axis in range(3) for sign in (-1, 1)
    ]
    meshes = [surface(face, faceted=True) for face in faces]
    return joined([replace(mesh, uv=mesh.uv + 0.37 * index) for index, mesh in enumerate(meshes)])


def box(rng: Rng) -> Mesh:
    return cuboid(rng.uniform(0.25, 0.9, 3))


def board(rng: Rng) -> Mesh:
    """A book, a sign or a picture."""
    return cuboid((rng.uniform(0.7, 1.4), rng.uniform(0.6, 1.1), log_uniform(rng, 0.01, 0.1)))


def sheet(rng: Rng) -> Mesh:
    """Draped cloth, or crumpled paper."""
    crumpled = rng.random() < 0.45
    grid = plane(1, rng.uniform(0.6, 1), rng.integers(4, 16) if crumpled else 48)
    if crumpled:
        grid = grid + rng.normal(0, rng.uniform(0.15, 0.5) / len(grid), grid.shape)
    frequency = rng.uniform(2, 9)
    folds = waves(rng, grid * [1, 1, rng.uniform(0.1, 1)], frequency)
    folds = np.abs(folds) if rng.random() < 0.4 else folds
    grid[..., 1] += rng.uniform(0.05, 0.6) / frequency * folds + 0.12 * waves(rng, grid, 1.3)
    return surface(grid, crumpled).moved(turn=(rng.uniform(0, 1.6), 0, 0))


def figure(rng: Rng) -> Mesh:
    """A body with limbs and knobs, like a toy or a statue."""
    parts = [blob(rng).moved(scale=0.7)]
    for _ in range(rng.integers(2, 9)):
        limb = tube(rng) if rng.random() < 0.4 else blob(rng, 18)
        parts.append(
            limb.moved(0.55 * unit(rng.normal(size=3)), rng.uniform(0.15, 0.55), rng.normal(0, 2, 3))
        )
    return joined(parts)


def furniture(rng: Rng) -> Mesh:
    """Shelves, slats and tables."""
    width, depth, thickness = (
        rng.uniform(0.5, 1.1),
        log_uniform(rng, 0.05, 0.6),
        log_uniform(rng, 0.015, 0.07),
    )
    levels = np.linspace(0.9, -0.8, rng.integers(1, 9))
    parts = [cuboid((width, thickness, depth)).moved((0, y, 0)) for y in levels]
    leg = cuboid((thickness, 0.9, depth / 2 if rng.random() < 0.5 else thickness))
    parts += [leg.moved((x * width * 0.95, 0, z * depth / 2)) for x in (-1, 1) for z in (-1, 1)]
    if rng.random() < 0.5:
        parts.append(cuboid((width, 0.9, 0.01)).moved((0, 0, -depth)))
    return joined(parts).moved(turn=(0, 0, np.pi / 2 * (rng.random() < 0.3)))


def heap(rng: Rng) -> Mesh:
    """Gravel or foliage."""
    piece, size = blob(rng, rng.integers(4, 10)), log_uniform(rng, 0.06, 0.2)
    spread = np.array([0.6, rng.choice([0.04, 0.4]), 0.6])
    places = rng.normal(size=(rng.integers(30, 130), 3)).clip(-1.6, 1.6) * spread
    return joined([piece.moved(place, size * rng.uniform(0.5, 1.4), rng.normal(0, 2, 3)) for place in places])


def studs(rng: Rng) -> Mesh:
    """Rows of keys, pegs or bricks."""
    count = rng.integers(5, 20)
    peg = surface(_revolved(np.array([1, 1, 0.9, 0.01]), np.array([-1, 0.9, 1, 1]) * rng.uniform(0.4, 1), 9))
    piece = (peg if rng.random() < 0.5 else cuboid((1, 0.5, 1))).moved(scale=rng.uniform(0.5, 0.9) / count)
    places = plane(1, 1, count).reshape(-1, 3)
    return joined([replace(piece, points=piece.points + place) for place in places])


def thing(rng: Rng) -> Mesh:
    kinds = {blob: 3, vessel: 4, tube: 2, box: 3, board: 2.5, sheet: 2, figure: 3, furniture: 2.5, heap: 1}
    kind = pick(rng, kinds)
    tilt = 1.2 if kind in (blob, tube, figure) else rng.choice([0, 0, 0.5])
    swivel = rng.normal(0, 0.5 if kind in (board, sheet) else 1)
    return kind(rng).moved(turn=(0, swivel, 0)).moved(turn=rng.normal(0, 1, 3) * tilt)

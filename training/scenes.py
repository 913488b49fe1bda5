"""Unpainted scenes: things on a table, in a room or alone, with the shadows of three lamps and the sky."""

from dataclasses import dataclass

import numpy as np

from analysis.arrays import Array
from training import raster, shapes
from training.chance import Rng, log_uniform, pick, unit, waves
from training.shapes import Mesh

SIDE = 320
LAMPS = 3
SKY_DIRECTIONS = 64
GOLDEN_ANGLE = 2.39996
GROUNDS = 4
"""Part 0 is empty space, and the floor and two walls come before the things."""


@dataclass(frozen=True)
class Scene:
    """Arrays are (SIDE, SIDE, ...). Directions are in the camera's frame: right, up, towards it."""

    alone: bool
    parts: Array
    uv: Array
    """Position on the surface, in units of about a pixel."""
    normals: Array
    lamps: Array
    reach: Array
    """How much of each lamp arrives, and then of the sky."""
    enclosure: Array
    """The share of the sky that other surfaces hide."""


def scene(rng: Rng) -> Scene:
    kind = pick(rng, {"alone": 0.3, "table": 0.35, "room": 0.35})
    meshes = (
        [None] * (GROUNDS - 1) + [_lone_thing(rng)] if kind == "alone" else _arranged(rng, kind == "room")
    )
    mesh = shapes.joined([each for each in meshes if each])
    owners = np.concatenate([np.full(len(each.triangles), k + 1) for k, each in enumerate(meshes) if each])
    elevation = rng.uniform(0.05, 0.6 if kind == "room" else 1.2)
    swivel = rng.uniform(-0.6, 0.6)
    axes = _axes(
        np.array([np.sin(swivel) * np.cos(elevation), np.sin(elevation), np.cos(swivel) * np.cos(elevation)])
    )
    half_view = rng.uniform(0.6, 1.15) if kind == "alone" else log_uniform(rng, 0.55, 2.3)
    target = rng.normal(0, 0.15, 3) + np.array([0, 0 if kind == "alone" else 0.45, 0])
    if kind == "table":
        target[1] = 0.25
    distance = rng.uniform(3.5, 7)
    nearest, points, normals, uv = _seen(
        mesh, axes, target + distance * axes[2], SIDE / 2 * distance / half_view
    )
    parts = np.where(nearest < 0, 0, owners[nearest]).astype(np.uint8)
    uv *= SIDE / 2 / half_view
    uv[nearest < 0] = np.argwhere(nearest < 0)

    extent = 1.6 if kind == "alone" else 1.2 + 1.6 * half_view
    lamps = unit(rng.normal(0, 0.65, (LAMPS, 3)) + axes[2] * rng.uniform(0.4, 1.3) + np.array([0, 0.3, 0]))
    if kind != "alone":
        lamps[:, 1] = np.maximum(np.abs(lamps[:, 1]), 0.2)
        lamps = unit(lamps)
    casters = mesh.triangles[owners >= GROUNDS]
    lifted = points + normals * np.float32(extent / 200)
    seen = [_lamp(rng, mesh.points, casters, lifted, _frame(lamp, target, extent, 512)) for lamp in lamps]
    sky = _sky(rng, mesh, points + normals * np.float32(extent / 50), normals, target, extent)
    reach = raster.smoothed(np.dstack([*seen, sky]), parts, normals)
    reach[nearest < 0] = [1] * (LAMPS + 1) + [0]
    for k in range(LAMPS + 1):
        reach[..., k] *= _falloff(rng, points, half_view, kind == "alone", k < LAMPS)
    normals, lamps = ((each @ axes.T).astype(np.float32) for each in (normals, lamps))
    stored = reach.astype(np.float16)
    return Scene(
        kind == "alone", parts, uv, normals.astype(np.float16), lamps, stored[..., :-1], stored[..., -1]
    )


def _lone_thing(rng: Rng) -> Mesh:
    kind = pick(rng, {shapes.figure: 5, shapes.blob: 2, shapes.sheet: 2, shapes.vessel: 2, shapes.box: 1.5})
    return kind(rng).moved(turn=rng.normal(0, 0.4, 3))


def _arranged(rng: Rng, room: bool) -> list[Mesh | None]:
    wall = shapes.surface(shapes.plane(7, 3, 16), faceted=True).moved((0, 2.9, 0), turn=(np.pi / 2, 0, 0))
    back, corner = rng.uniform(0.8, 2.2), rng.choice([-1, 1]) * rng.uniform(1.8, 3)
    meshes = [
        shapes.surface(shapes.plane(7, 7, 36), faceted=True),
        wall.moved((0, 0, -back)) if room or rng.random() < 0.5 else None,
        wall.moved(turn=(0, np.pi / 2, 0)).moved((corner, 0, -5.5)) if room and rng.random() < 0.6 else None,
    ]
    if rng.random() < 0.25:
        cover = pick(rng, {shapes.studs: 1, shapes.heap: 1})(rng)
        meshes.append(
            cover.moved((rng.normal(0, 0.6), 0, 0), rng.uniform(0.7, 1.8), (0, rng.normal(0, 0.4), 0))
        )
    count = rng.integers(3, 28)
    for _ in range(count):
        mesh = shapes.thing(rng).moved(scale=log_uniform(rng, 0.2, 1.0 if room else 0.7))
        lift = rng.uniform(0, 1.3) * (rng.random() < (0.3 if room else 0.1))
        spread = 0.5 + count / 30
        place = (
            rng.normal(0, spread),
            lift - mesh.points[:, 1].min(),
            max(rng.normal(0, 0.7 * spread), 0.1 - back),
        )
        meshes.append(mesh.moved(place))
    return meshes


def _axes(towards: Array) -> Array:
    right = unit(np.cross([0.001, 1, 0], towards))
    return np.array([right, np.cross(towards, right), towards])


def _seen(mesh: Mesh, axes: Array, eye: Array, focal_px: float) -> tuple[Array, Array, Array, Array]:
    """Each pixel's triangle, position, normal and surface coordinates."""
    x, y, z = ((mesh.points - eye) @ axes.T).T
    distance = np.maximum(-z, 0.5)
    screen = np.column_stack(
        [SIDE / 2 + focal_px * x / distance, SIDE / 2 - focal_px * y / distance, -1 / distance]
    )
    triangles = np.where((z[mesh.triangles] < -0.5).all(1)[:, None], mesh.triangles, 0)
    nearest = raster.rasterize(screen, triangles, SIDE)[1]
    values = raster.interpolate(screen, triangles, nearest, np.hstack([mesh.points, mesh.normals, mesh.uv]))
    points, smooth, uv = (np.ascontiguousarray(each) for each in np.split(values, [3, 6], 2))
    a, b, c = np.moveaxis(mesh.points[mesh.triangles], 1, 0)
    flat = unit(np.cross(b - a, c - a))
    flat *= np.sign(((eye - a) * flat).sum(1))[:, None]
    flat = flat.astype(np.float32)[nearest]
    normals = unit(smooth * np.sign(np.einsum("ijk,ijk->ij", smooth, flat))[..., None] + 1e-3 * flat)
    normals[nearest < 0], points[nearest < 0] = axes[2], eye - 12 * axes[2]
    return nearest, points, normals, uv


def _frame(direction: Array, centre: Array, extent: float, side: int) -> Array:
    """The 3x4 matrix into a shadow map of the cube around `centre`."""
    matrix = _axes(direction) * np.array([[1], [1], [-1]]) * side / 2 / extent
    return np.column_stack([matrix, side / 2 - matrix @ centre]).astype(np.float32)


def _lamp(rng: Rng, vertices: Array, casters: Array, points: Array, frame: Array) -> Array:
    shadow_map = raster.rasterize(vertices @ frame[:, :3].T + frame[:, 3], casters, 512)[0]
    order = np.arange(48)
    radius = np.sqrt((order + 0.5) / 48)
    taps = np.column_stack(
        [radius * np.cos(GOLDEN_ANGLE * order), radius * np.sin(GOLDEN_ANGLE * order), radius]
    )
    return raster.unshadowed(
        shadow_map, points @ frame[:, :3].T + frame[:, 3], log_uniform(rng, 0.008, 0.35), taps
    )


def _sky(rng: Rng, mesh: Mesh, points: Array, normals: Array, centre: Array, extent: float) -> Array:
    order = np.arange(SKY_DIRECTIONS)
    height = 1 - 2 * (order + 0.5) / SKY_DIRECTIONS
    ring = np.sqrt(1 - height**2)
    directions = np.column_stack(
        [ring * np.cos(GOLDEN_ANGLE * order), height, ring * np.sin(GOLDEN_ANGLE * order)]
    )
    frames = np.array([_frame(direction, centre, extent, 128) for direction in directions])
    maps = np.array(
        [raster.rasterize(mesh.points @ f[:, :3].T + f[:, 3], mesh.triangles, 128)[0] for f in frames]
    )
    powers = np.exp(directions @ (rng.normal(0, 0.6, 3) + np.array([0, 0.4, 0.3])))
    return raster.sky_light(maps, frames, powers / powers.mean(), points, normals)


def _falloff(rng: Rng, points: Array, half_view: float, alone: bool, lamp: bool) -> Array:
    """Light that dims with distance, and sometimes comes through a window or leaves."""
    level = np.exp(rng.uniform(0, 0.25 if alone else 0.9) * waves(rng, points, 0.8 / half_view, 3))
    if lamp and not alone and rng.random() < 0.22:
        opening = waves(rng, points, log_uniform(rng, 0.7, 4) / half_view, 4) + rng.uniform(-0.3, 0.8)
        level *= np.clip(0.5 + opening * log_uniform(rng, 0.7, 12), 0, 1)
    return np.asarray(level)

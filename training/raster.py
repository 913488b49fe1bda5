"""The renderer's inner loops: depth buffers, shadow maps, and lighting a painted surface."""

import math

import numpy as np
from numba import njit

from analysis.arrays import Array

FAR = 1e9
compiled = njit(cache=True, fastmath=True, error_model="numpy")


@compiled
def rasterize(points: Array, triangles: Array, side: int) -> tuple[Array, Array]:
    """The least third coordinate at each pixel, and its triangle or -1. Points are (column, row, depth)."""
    depth, nearest = np.full((side, side), FAR, np.float32), np.full((side, side), -1, np.int32)
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        x0, y0, z0 = points[a, 0], points[a, 1], points[a, 2]
        x1, y1, z1 = points[b, 0] - x0, points[b, 1] - y0, points[b, 2] - z0
        x2, y2, z2 = points[c, 0] - x0, points[c, 1] - y0, points[c, 2] - z0
        area = x1 * y2 - x2 * y1
        if abs(area) < 1e-9:
            continue
        left, right = max(0, math.ceil(x0 + min(0, x1, x2))), min(side, math.floor(x0 + max(0, x1, x2)) + 1)
        for y in range(
            max(0, math.ceil(y0 + min(0, y1, y2))), min(side, math.floor(y0 + max(0, y1, y2)) + 1)
        ):
            for x in range(left, right):
                u, v = ((x - x0) * y2 - (y - y0) * x2) / area, ((y - y0) * x1 - (x - x0) * y1) / area
                z = z0 + u * z1 + v * z2
                if u >= -1e-5 and v >= -1e-5 and u + v <= 1.00001 and z < depth[y, x]:
                    depth[y, x], nearest[y, x] = z, index
    return depth, nearest


@compiled
def interpolate(points: Array, triangles: Array, nearest: Array, values: Array) -> Array:
    """Vertex values at each pixel, in perspective. The points' depth is -1 / distance."""
    out = np.zeros((*nearest.shape, values.shape[1]), np.float32)
    for y in range(len(nearest)):
        for x in range(len(nearest)):
            if nearest[y, x] < 0:
                continue
            a, b, c = triangles[nearest[y, x], 0], triangles[nearest[y, x], 1], triangles[nearest[y, x], 2]
            ax, ay, bx, by = points[a, 0] - x, points[a, 1] - y, points[b, 0] - x, points[b, 1] - y
            cx, cy = points[c, 0] - x, points[c, 1] - y
            u, v = (bx * cy - cx * by) * points[a, 2], (cx * ay - ax * cy) * points[b, 2]
            w = (ax * by - bx * ay) * points[c, 2]
            for k in range(values.shape[1]):
                out[y, x, k] = (u * values[a, k] + v * values[b, k] + w * values[c, k]) / (u + v + w)
    return out


@compiled
def unshadowed(shadow_map: Array, places: Array, softness: float, taps: Array) -> Array:
    """The share of a lamp that each place, (rows, columns, 3) in the map's frame, can see.

    A shadow's edge widens with the distance from what casts it, by `softness` for each unit.
    """
    out, last = np.ones(places.shape[:2], np.float32), len(shadow_map) - 1
    for y in range(places.shape[0]):
        for x in range(places.shape[1]):
            u, v, z = places[y, x, 0] + 0.5, places[y, x, 1] + 0.5, places[y, x, 2]
            radius, pattern = 1 + softness * last / 5, (y % 2) * 2 + x % 2
            for _ in range(2):
                blocked, gap = 0, 0.0
                for k in range(pattern, len(taps), 4):
                    column, row = int(u + radius * taps[k, 0]), int(v + radius * taps[k, 1])
                    if 0 <= row <= last and 0 <= column <= last:
                        ahead = z - shadow_map[row, column]
                        if ahead > 1.5 + 1.5 * radius * taps[k, 2]:
                            blocked, gap = blocked + 1, gap + ahead
                if not blocked:
                    break
                radius = 1 + softness * gap / blocked
            out[y, x] = 1 - 4 * blocked / len(taps)
    return out


@compiled
def sky_light(maps: Array, frames: Array, powers: Array, points: Array, normals: Array) -> Array:
    """Light from many directions, and the share of them that is hidden: (rows, columns, 2).

    `frames` are 3x4 matrices into each shadow map. Each pixel of a 2x2 block tries its own quarter of them.
    """
    out, last = np.zeros((*points.shape[:2], 2), np.float32), maps.shape[1] - 1
    scale = math.sqrt((frames[0, 2, :3] ** 2).sum())
    for k in range(len(maps)):
        f = frames[k]
        for y in range(k // 2 % 2, points.shape[0], 2):
            for x in range(k % 2, points.shape[1], 2):
                facing = -(
                    f[2, 0] * normals[y, x, 0] + f[2, 1] * normals[y, x, 1] + f[2, 2] * normals[y, x, 2]
                )
                if facing <= 0:
                    continue
                a, b, c = points[y, x, 0], points[y, x, 1], points[y, x, 2]
                jitter = (x * 7 + y * 13 + k * 5) % 16
                column = int(f[0, 0] * a + f[0, 1] * b + f[0, 2] * c + f[0, 3] + jitter % 4 / 3)
                row = int(f[1, 0] * a + f[1, 1] * b + f[1, 2] * c + f[1, 3] + jitter // 4 / 3)
                z = f[2, 0] * a + f[2, 1] * b + f[2, 2] * c + f[2, 3]
                share = 16 * facing / scale / len(maps)
                if 0 <= row <= last and 0 <= column <= last and maps[k, row, column] < z - 1:
                    out[y, x, 1] += share
                else:
                    out[y, x, 0] += share * powers[k]
    return out


@compiled
def smoothed(values: Array, parts: Array, normals: Array) -> Array:
    """Averages away the 2x2 sampling pattern, within each smooth surface."""
    out, side = np.zeros_like(values), len(values)
    for y in range(side):
        for x in range(side):
            total = 0.0
            for v in range(max(0, y - 2), min(side, y + 3)):
                for u in range(max(0, x - 2), min(side, x + 3)):
                    alike = normals[y, x, 0] * normals[v, u, 0] + normals[y, x, 1] * normals[v, u, 1]
                    if parts[v, u] == parts[y, x] and alike + normals[y, x, 2] * normals[v, u, 2] > 0.8:
                        weight = (1 + (abs(v - y) < 2)) * (1 + (abs(u - x) < 2))
                        total += weight
                        for k in range(values.shape[2]):
                            out[y, x, k] += weight * values[v, u, k]
            for k in range(values.shape[2]):
                out[y, x, k] /= max(total, 1)
    return out


@compiled
def shade(
    normals: Array, reach: Array, slopes: Array, finishes: Array, parts: Array, lamps: Array, colours: Array
) -> tuple[Array, Array]:
    """Matte shading and gloss, both RGB, in the camera's frame.

    `reach` is how much of each lamp, and then of the sky, arrives. `colours` has a row for each of those.
    `finishes` holds each part's bump depth, gloss, sharpness of gloss, and how flat its matte shading is.
    """
    side, count = len(parts), len(lamps)
    matte, gloss = np.zeros((side, side, 3), np.float32), np.zeros((side, side, 3), np.float32)
    for y in range(side):
        for x in range(side):
            part = parts[y, x]
            bump, shine, sharpness = finishes[part, 0], finishes[part, 1], finishes[part, 2]
            tilt = bump * slopes[y, x, 1]
            a, b, c = normals[y, x, 0] + bump * slopes[y, x, 0], normals[y, x, 1] + tilt, normals[y, x, 2]
            length = 1 / math.sqrt(a * a + b * b + c * c + 1e-9)
            a, b, c = a * length, b * length, c * length
            exposed = 1 / (1 + 3 * bump * bump * slopes[y, x, 2])
            for k in range(count + 1):
                if k == count:
                    light = reach[y, x, k] * max(0.2, 1 + 0.4 * tilt)
                    glint = shine * light * (0.01 + 0.25 * (1 - abs(c)) ** 4)
                else:
                    facing = a * lamps[k, 0] + b * lamps[k, 1] + c * lamps[k, 2]
                    if facing <= 0:
                        continue
                    light = reach[y, x, k] * facing / (1 + finishes[part, 3] * (facing - 1))
                    halfway = (facing + c) ** 2 / (2 + 2 * lamps[k, 2])
                    glint = shine * light * 0.015 * sharpness / (1 + sharpness * abs(1 - halfway)) ** 2
                for channel in range(3):
                    matte[y, x, channel] += exposed * light * colours[k, channel]
                    gloss[y, x, channel] += glint * colours[k, channel]
    return matte, gloss


@compiled
def wrapped(textures: Array, parts: Array, uv: Array, mappings: Array) -> Array:
    """Each part's texture, mirrored at its edges. `mappings` takes (u, v, column, row, 1) to texels."""
    side, last = len(parts), textures.shape[1] - 1
    out = np.empty((side, side, textures.shape[3]), np.float32)
    for y in range(side):
        for x in range(side):
            p, m = parts[y, x], mappings
            u = (
                m[p, 0, 0] * uv[y, x, 0]
                + m[p, 0, 1] * uv[y, x, 1]
                + m[p, 0, 2] * x
                + m[p, 0, 3] * y
                + m[p, 0, 4]
            )
            v = (
                m[p, 1, 0] * uv[y, x, 0]
                + m[p, 1, 1] * uv[y, x, 1]
                + m[p, 1, 2] * x
                + m[p, 1, 3] * y
                + m[p, 1, 4]
            )
            u = min(abs(u - 2 * last * math.floor(u / (2 * last) + 0.5)), last - 0.001)
            v = min(abs(v - 2 * last * math.floor(v / (2 * last) + 0.5)), last - 0.001)
            column, row = int(u), int(v)
            u, v = u - column, v - row
            for k in range(textures.shape[3]):
                upper = (1 - u) * textures[p, row, column, k] + u * textures[p, row, column + 1, k]
                lower = (1 - u) * textures[p, row + 1, column, k] + u * textures[p, row + 1, column + 1, k]
                out[y, x, k] = upper + v * (lower - upper)
    return out

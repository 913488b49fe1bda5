"""Walks across a coarse image of the surface: along its shadows, and out to each point's horizon."""

import math
from typing import Any

import numpy as np

from analysis.photometric.kernel import kernel

UNKNOWN, LIT, SHADED, CAST = range(4)
"""What one light does at one pixel. `CAST` is shade on a surface that faces the light."""
_SLICES = 12
_STRIDE = 1.3


@kernel
def shadow_casters(states: Any, headings: Any, out: Any) -> None:
    """For each pixel at the far edge of a cast shadow, the flat index of the pixel that casts it.

    That is the first lit one on the way to the light. `states` and `out` are (rows, columns), and `headings`
    (2, rows, columns) unit steps in columns and rows.
    """
    rows, columns = states.shape
    for y in range(1, rows - 1):
        for x in range(1, columns - 1):
            dx, dy = headings[0, y, x], headings[1, y, x]
            if states[y, x] != CAST or states[int(y - dy + 0.5), int(x - dx + 0.5)] != LIT:
                continue
            for step in range(1, rows + columns):
                u, v = math.floor(x + step * dx + 0.5), math.floor(y + step * dy + 0.5)
                if not (0 <= u < columns and 0 <= v < rows):
                    break
                if states[v, u] == LIT:
                    out[y, x] = v * columns + u
                    break


@kernel
def _swept(angle: float, facing: float, leaning: float) -> float:
    """The integral of the cosine at the surface over a slice, from the line of sight out to this angle."""
    sine = math.sin(angle)
    return 0.5 * (facing * sine * sine + leaning * (angle - sine * math.cos(angle)))


@kernel
def gather(points: Any, normals: Any, radiance: Any, out: Any) -> None:
    """Add to `out` the irradiance from the surface that each point sees. Arrays are (rows, columns, any).

    The sky is cut into slices about the line of sight. A point that raises a slice's horizon fills what it hides.
    """
    rows, columns, _ = points.shape
    for y in range(rows):
        for x in range(columns):
            px, py, pz = points[y, x, 0], points[y, x, 1], points[y, x, 2]
            nx, ny, nz = normals[y, x, 0], normals[y, x, 1], normals[y, x, 2]
            distance = math.sqrt(px * px + py * py + pz * pz)
            ex, ey, ez = -px / distance, -py / distance, -pz / distance
            facing, total = nx * ex + ny * ey + nz * ez, out[y, x]
            for turn in range(_SLICES):
                azimuth = 2 * math.pi * (turn + (x % 2 + 2 * (y % 2)) / 4) / _SLICES
                dx, dy = math.cos(azimuth), math.sin(azimuth)
                leaning = nx * dx + ny * dy - facing * (ex * dx + ey * dy)
                edge = math.atan2(facing, -leaning)
                horizon, open_sky = math.cos(edge), _swept(edge, facing, leaning)
                reach = 1.4 * _STRIDE ** ((0.618 * turn + 0.755 * x + 0.57 * y) % 1)  # or it leaves rings
                while True:
                    u, v = math.floor(x + reach * dx + 0.5), math.floor(y - reach * dy + 0.5)
                    if not (0 <= u < columns and 0 <= v < rows):
                        break
                    reach *= _STRIDE
                    ax, ay, az = points[v, u, 0] - px, points[v, u, 1] - py, points[v, u, 2] - pz
                    cosine = (ax * ex + ay * ey + az * ez) / math.sqrt(ax * ax + ay * ay + az * az)
                    if cosine <= horizon:
                        continue
                    left = _swept(math.acos(min(cosine, 1.0)), facing, leaning)
                    if ax * normals[v, u, 0] + ay * normals[v, u, 1] + az * normals[v, u, 2] < 0:
                        share, source = np.float32(2 * (open_sky - left) / _SLICES), radiance[v, u]
                        for c in range(len(total)):
                            total[c] += share * source[c]
                    horizon, open_sky = cosine, left

"""Rays against bodies, by stepping along them as far as the nearest surface allows."""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from drivers.sim.solids import BOX, CONE, CYLINDER, RING, STUD_PITCH_MM, STUD_RADIUS_MM, WEDGE, Triple

Function = TypeVar("Function", bound=Callable[..., Any])
TOUCH_MM = 0.02
MOST_STEPS = 120


def kernel(function: Function) -> Function:
    """Compile without reference counting: nothing here allocates, and counting would dominate the time."""
    options: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "_nrt": False, "forceinline": True}
    return cast(Function, numba.njit(cache=True, nogil=True, **options)(function))


@kernel
def dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def along(start: Triple, direction: Triple, distance: float) -> Triple:
    x, y, z = direction
    return start[0] + x * distance, start[1] + y * distance, start[2] + z * distance


@kernel
def unit(a: Triple) -> Triple:
    scale = 1 / math.sqrt(dot(a, a) + 1e-30)
    return a[0] * scale, a[1] * scale, a[2] * scale


@kernel
def _corner(a: float, b: float, rounding: float) -> float:
    """Distance to where two perpendicular half-spaces overlap, given the distance to each."""
    a, b = a + rounding, b + rounding
    if a > 0 and b > 0:
        return math.sqrt(a * a + b * b) - rounding
    return max(a, b) - rounding


@kernel
def _slope(across: float, y: float, bottom: float, top: float, half_height: float) -> float:
    """Distance to a side that narrows from `bottom` to `top`."""
    lean = (bottom - top) / (2 * half_height)
    return (across - (bottom + top) / 2 - lean * y) / math.sqrt(1 + lean * lean)


@kernel
def _solid_distance(solid: Any, point: Triple) -> float:
    a, b, c = point[0] - solid.centre[0], point[1] - solid.centre[1], point[2] - solid.centre[2]
    axes = solid.axes
    rounding: float = solid.rounding
    x = axes[0] * a + axes[1] * b + axes[2] * c
    y = axes[3] * a + axes[4] * b + axes[5] * c
    z = axes[6] * a + axes[7] * b + axes[8] * c
    size: Triple = (solid.size[0], solid.size[1], solid.size[2])
    wide, high, deep = size
    if solid.kind == BOX:
        a, b, c = abs(x) - wide + rounding, abs(y) - high + rounding, abs(z) - deep + rounding
        outside = (max(a, 0.0), max(b, 0.0), max(c, 0.0))
        inside: float = min(max(a, max(b, c)), 0.0)
        return math.sqrt(dot(outside, outside)) + inside - rounding
    if solid.kind == WEDGE:
        side = _corner(_slope(abs(x), y, wide, 0.0, high), abs(z) - deep, rounding)
        return _corner(side, abs(y) - high, rounding)
    if solid.kind == CYLINDER:
        side = math.sqrt(x * x + z * z) - wide
    elif solid.kind == CONE:
        side = _slope(math.sqrt(x * x + z * z), y, wide, deep, high)
    elif solid.kind == RING:
        side = math.sqrt(x * x + z * z) - wide
        return math.sqrt(side * side + y * y) - high
    else:
        x = abs(x) - (math.floor(min(abs(x), wide - 1) / STUD_PITCH_MM) + 0.5) * STUD_PITCH_MM
        z = abs(z) - (math.floor(min(abs(z), deep - 1) / STUD_PITCH_MM) + 0.5) * STUD_PITCH_MM
        side = math.sqrt(x * x + z * z) - STUD_RADIUS_MM
    return _corner(side, abs(y) - high, rounding)


@kernel
def body_distance(solids: Any, body: Any, point: Triple) -> float:
    nearest = 1e9
    for index in range(body.first, body.stop):
        distance, blend = _solid_distance(solids[index], point), solids[index].blend
        if blend == 0:
            nearest = min(nearest, distance)
            continue
        sign = 1.0 if blend > 0 else -1.0
        overlap = max(abs(blend) - abs(sign * nearest - distance), 0.0)
        nearest = sign * min(sign * nearest, distance) - overlap * overlap / (4 * blend)
    return nearest


@kernel
def _span(body: Any, start: Triple, inverse: Triple, margin: float) -> tuple[float, float]:
    """Where a ray enters and leaves the body's bounds."""
    enter, leave = 0.0, 1e9
    for axis in range(3):
        low = (body.low[axis] - margin - start[axis]) * inverse[axis]
        high = (body.high[axis] + margin - start[axis]) * inverse[axis]
        enter, leave = max(enter, min(low, high)), min(leave, max(low, high))
    return enter, leave


@kernel
def _inverse(direction: Triple) -> Triple:
    x, y, z = direction
    return 1 / (x if x else 1e-12), 1 / (y if y else 1e-12), 1 / (z if z else 1e-12)


@kernel
def first_hit(solids: Any, bodies: Any, start: Triple, direction: Triple, limit: float) -> tuple[float, int]:
    """The distance to the first body and its index, or `limit` and -1."""
    found, inverse = -1, _inverse(direction)
    for index in range(len(bodies)):
        travelled, leave = _span(bodies[index], start, inverse, 0.0)
        leave = min(leave, limit)
        for step in range(MOST_STEPS):
            if travelled >= leave:
                break
            gap = body_distance(solids, bodies[index], along(start, direction, travelled))
            travelled += gap
            if gap < TOUCH_MM or step == MOST_STEPS - 1:
                limit, found = travelled, index
                break
    return limit, found


@kernel
def surface_normal(solids: Any, body: Any, point: Triple) -> Triple:
    gradient = (0.0, 0.0, 0.0)
    for corner in ((1.0, 1.0, 1.0), (1.0, -1.0, -1.0), (-1.0, 1.0, -1.0), (-1.0, -1.0, 1.0)):
        gradient = along(gradient, corner, body_distance(solids, body, along(point, corner, 0.01)))
    return unit(gradient)


@kernel
def lamp_share(solids: Any, body: Any, start: Triple, direction: Triple, radius: float) -> float:
    """The share of a lamp of this angular radius that the body leaves visible, from the ray's closest pass."""
    inverse = _inverse(direction)
    farthest = 0.0
    for axis in range(3):
        farthest += max(
            (body.low[axis] - start[axis]) * direction[axis],
            (body.high[axis] - start[axis]) * direction[axis],
        )
    height = body.high[1] - body.low[1]
    farthest = min(farthest, (start[1] - body.low[1] + height) * abs(inverse[1]))
    travelled, leave = _span(body, start, inverse, radius * max(farthest, 0.0))
    travelled, clearance = max(travelled, 0.5), 1.0
    while travelled < leave and clearance > -1:
        gap = body_distance(solids, body, along(start, direction, travelled))
        clearance = min(clearance, gap / (radius * travelled))
        travelled += max(0.8 * gap, 0.5 + 0.4 * radius * travelled)
    clearance = max(clearance, -1.0)
    return 0.5 + 0.25 * clearance * (3 - clearance * clearance)

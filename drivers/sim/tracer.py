"""What each ray sees, and how each of up to two lamps lights it."""

import math
from typing import Any

from drivers.sim.marching import along, dot, first_hit, kernel, lamp_share, surface_normal, unit
from drivers.sim.solids import CHROME, PAINT_SPAN_MM, PAINT_TEXELS_PER_MM, PLATE, TENT, Triple

GRAY, COLOR, HIGHLIGHT, PER_LAMP = 0, 1, 4, 5
"""Each lamp's channels: the gray scene, the painted scene's R, G and B, and highlights.

1 is the gray paint facing that lamp in the middle of the plate.
"""
MIRRORED, SLANT, SUMMED = 10, 11, 12
"""For all lamps: the share of the surroundings that gloss reflects, and 1 minus the cosine of the view."""
DEPTH, BODY, MATERIAL, PAINT, FACING, NORMAL, UNSHADOWED, CHANNELS = 12, 13, 14, 15, 16, 17, 20, 22

FLOOR_MM, WALL_MM = 8.0, 520.0
TENT_LIGHTNESS = 0.03
CHROME_REFLECTANCE = 0.65
VARNISH_REFLECTANCE = 0.04
FILL = 0.035
"""Neutral light that has bounced about the tent and keeps shadows from being black."""


@kernel
def _surface(solids: Any, bodies: Any, start: Triple, direction: Triple) -> tuple[float, int, Triple]:
    """Distance, body (-1 for the tent) and normal."""
    to_floor = (FLOOR_MM - start[1]) / direction[1] if direction[1] > 1e-6 else 3000.0
    to_wall = (WALL_MM - start[2]) / direction[2] if direction[2] > 1e-6 else 3000.0
    distance, index = first_hit(solids, bodies, start, direction, min(to_floor, to_wall))
    point = along(start, direction, distance)
    if index >= 0:
        return distance, index, surface_normal(solids, bodies[index], point)
    fold = math.sin(point[0] / 23 + 2.5 * math.sin(point[0] / 71 + (point[1] - point[2]) / 310))
    hem = min(max((point[2] - point[1] - WALL_MM + 160) / 260, 0.0), 1.0)
    return distance, index, unit((0.45 * fold * hem, hem - 1, -hem))


@kernel
def _paint_at(paint: Any, bodies: Any, index: int, point: Triple) -> int:
    if not 0 <= index < len(paint):
        return 0
    body = bodies[index]
    axes, offset = body.paint_axes, along(point, (body.origin[0], body.origin[1], body.origin[2]), -1.0)
    height = body.paint_slope * dot((axes[6], axes[7], axes[8]), offset) - dot(
        (axes[3], axes[4], axes[5]), offset
    )
    column = int((dot((axes[0], axes[1], axes[2]), offset) + PAINT_SPAN_MM / 2) * PAINT_TEXELS_PER_MM)
    last = paint.shape[1] - 1
    return int(paint[index, min(max(int(height * PAINT_TEXELS_PER_MM), 0), last), min(max(column, 0), last)])


@kernel
def _lamp_from(lamp: Any, point: Triple) -> tuple[Triple, float]:
    """The direction to a lamp, and its strength by the inverse square law."""
    position = (lamp[0], lamp[1], lamp[2])
    towards = along(position, point, -1.0)
    return unit(towards), 0.9 * dot(position, position) / dot(towards, towards)


@kernel
def _light(
    solids: Any, bodies: Any, lamp: Any, index: int, point: Triple, normal: Triple, known: float
) -> tuple[float, float, float]:
    """Direct light, fill light, and the share of the lamp that the other bodies than the plate leave."""
    direction, strength = _lamp_from(lamp, point)
    cosine, start = dot(normal, direction), along(point, normal, 0.25)
    fill = FILL * strength * (1 + 0.35 * cosine + 0.25 * normal[1])
    if cosine <= 0:
        return 0.0, fill, max(known, 0.0)
    share = known
    if known < 0:
        share = 1.0
        for other in range(len(bodies)):
            if share > 0 and bodies[other].material != PLATE:
                share *= lamp_share(solids, bodies[other], start, direction, lamp[3])
    direct = strength * cosine * share
    if share > 0 and index >= 0 and bodies[index].material == PLATE:
        direct *= lamp_share(solids, bodies[index], start, direction, lamp[3])
    return direct, fill, share


@kernel
def _lobe(lamp: Any, point: Triple, normal: Triple, direction: Triple, mirror: bool) -> float:
    off_peak = dot(normal, unit(along(_lamp_from(lamp, point)[0], direction, -1.0))) - 1
    if mirror:
        return 75 * math.exp(260 * off_peak)  # as much light as chrome reflects, beside the gray paint
    broad = math.exp(14 * off_peak)
    return 0.2 * broad + 1.1 * broad**5


@kernel
def _mirrored(normal: Triple, direction: Triple) -> float:
    """Schlick's reflectance, times what the mirrored ray sees: the lit plate below, and little above."""
    facing = max(-dot(normal, direction), 0.0)
    downwards = min(max(0.5 + direction[1] + 2 * facing * normal[1], 0.0), 1.0)
    return (VARNISH_REFLECTANCE + (1 - VARNISH_REFLECTANCE) * (1 - facing) ** 5) * (0.15 + 0.85 * downwards)


@kernel
def _add_light(
    scene: Any, index: int, point: Triple, normal: Triple, direction: Triple, known: Any, out: Any
) -> None:
    solids, bodies, paint, palette, lamps = scene
    mirror = index >= 0 and bodies[index].material == CHROME
    gloss = bodies[index].gloss if index >= 0 else 0.0
    pigment = _paint_at(paint, bodies, index, point)
    seen, seen_point, seen_normal = index, point, normal
    if mirror:
        onward = along(direction, normal, -2 * dot(direction, normal))
        start = along(point, normal, 0.25)
        distance, seen, seen_normal = _surface(solids, bodies, start, onward)
        seen_point = along(start, onward, distance)
    lightness = bodies[seen].lightness if seen >= 0 else TENT_LIGHTNESS
    if not mirror:
        out[MIRRORED] += gloss * _mirrored(normal, direction)
    out[SLANT] += 1 + dot(normal, direction)
    for number in range(len(lamps)):
        lamp, first = lamps[number], number * PER_LAMP
        share = -1.0 if mirror else float(known[number])
        direct, fill, share = _light(solids, bodies, lamp, seen, seen_point, seen_normal, share)
        gray = (direct + fill) * lightness * (CHROME_REFLECTANCE if mirror else 1.0)
        out[first + GRAY] += gray
        for channel in range(3):
            out[first + COLOR + channel] += gray * palette[pigment, channel]
        if gloss > 0:
            out[first + HIGHLIGHT] += (
                gloss * (1.0 if mirror else direct) * _lobe(lamp, point, normal, direction, mirror)
            )
        out[UNSHADOWED + number] = share


@kernel
def trace(
    scene: Any, eye: Triple, to_ray: Any, pixels: Any, offsets: Any, known: Any, lit: bool, out: Any
) -> None:
    """Sum the light over `offsets` within each of the (column, row) `pixels`, into zeroed rows of `out`.

    Geometry is that of the last offset. `known` gives a pixel's `UNSHADOWED` shares, or -1 to trace them.
    """
    solids, bodies, paint = scene[0], scene[1], scene[2]
    for pixel in range(len(pixels)):
        sums = out[pixel]
        for sample in range(len(offsets)):
            at = (pixels[pixel, 0] + offsets[sample, 0], pixels[pixel, 1] + offsets[sample, 1], 1.0)
            ray = (dot(to_ray[0], at), dot(to_ray[1], at), dot(to_ray[2], at))
            direction = unit(ray)
            distance, index, normal = _surface(solids, bodies, eye, direction)
            point = along(eye, direction, distance)
            if lit:
                _add_light(scene, index, point, normal, direction, known[pixel], sums)
            sums[DEPTH] = distance / math.sqrt(dot(ray, ray))
            sums[BODY] = index
            sums[MATERIAL] = bodies[index].material if index >= 0 else TENT
            sums[PAINT] = _paint_at(paint, bodies, index, point)
            sums[FACING] = -dot(normal, direction)
            sums[NORMAL], sums[NORMAL + 1], sums[NORMAL + 2] = normal

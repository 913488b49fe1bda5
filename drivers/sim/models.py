"""The things that can stand on the plate, each built at the origin, and the fixtures around them."""

from dataclasses import replace

import numpy as np

from drivers.sim.geometry import CAMERA_POSITION_MM, CAMERA_TO_WORLD
from drivers.sim.solids import (
    BOX,
    CARD,
    CHROME,
    CONE,
    CYLINDER,
    PLATE,
    RING,
    STUDS,
    WEDGE,
    WITNESS,
    Body,
    Solid,
    ball,
    solid,
)
from drivers.sim.state import GRAY_CARD_REFLECTANCE, GRAY_PAINT_RGB, SPHERE_DIAMETER_MM, WITNESS_TANGENTS, Box

WITNESS_DEPTH_MM = 640.0


def _disc(at: tuple[float, float, float], radius: float, half_height: float, blend: float = 0) -> Solid:
    return solid(CYLINDER, at, (radius, half_height, radius), min(3, half_height), blend)


VASE = Body(
    (
        ball((0, 88, 0), 76),
        solid(CONE, (0, 14, 0), (46, 14, 36), 3, 14),
        solid(CONE, (0, 196, 0), (20, 44, 35), 2, 36),
        solid(RING, (0, 238, 0), (34, 6, 0), 0, 4),
        solid(CONE, (0, 220, 0), (15, 34, 33), 2, -4),
    )
)
TEAPOT = Body(
    (
        solid(CYLINDER, (0, 62, 0), (74, 62, 74), 52),
        _disc((0, 5, 0), 48, 5, 6),
        solid(CONE, (-88, 88, 0), (21, 48, 9), 3, 14, (0, 0, -42)),
        solid(RING, (80, 70, 0), (33, 8, 0), 0, 8, (90, 0, 0)),
        solid(CONE, (0, 129, 0), (44, 7, 26), 3, 2),
        ball((0, 148, 0), 13, 8),
    )
)
MUG = Body(
    (
        solid(CYLINDER, (0, 60, 0), (50, 60, 50), 5),
        solid(RING, (60, 62, 0), (31, 8, 0), 0, 6, (90, 0, 0)),
        solid(CYLINDER, (0, 80, 0), (43, 66, 43), 5, -3),
    )
)
DUCK = Body(
    (
        solid(BOX, (0, 56, 0), (82, 56, 58), 54),
        ball((-38, 140, 0), 44, 20),
        solid(CONE, (76, 94, 0), (30, 32, 6), 5, 22, (0, 0, 42)),
        solid(CYLINDER, (-84, 132, 0), (23, 7, 23), 7, 7),
        solid(BOX, (10, 64, -48), (46, 24, 17), 17, 5, (0, 0, -14)),
    )
)
PAWN = Body(
    (
        _disc((0, 12, 0), 60, 12),
        solid(RING, (0, 32, 0), (40, 12, 0), 0, 5),
        solid(CONE, (0, 90, 0), (40, 62, 17), 2, 14),
        _disc((0, 152, 0), 38, 6, 9),
        ball((0, 192, 0), 38, 5),
    )
)
STACKER = Body(
    (
        solid(CONE, (0, 90, 0), (30, 90, 12), 3),
        *(solid(RING, (0, 20 + 35 * tier, 0), (54 - 9 * tier, 20 - tier, 0)) for tier in range(4)),
        ball((0, 182, 0), 27),
    )
)
HOUSE = Body(
    (
        solid(BOX, (0, 58, 0), (62, 58, 54), 2),
        solid(WEDGE, (0, 152, 0), (78, 38, 62), 2),
        solid(BOX, (36, 168, 10), (11, 26, 11), 1.5),
        solid(BOX, (-20, 26, -56), (19, 44, 10), 6, -2),
        solid(CYLINDER, (0, 142, -62), (13, 9, 13), 1, -2, (90, 0, 0)),
    ),
    paint_slope=0.3,
)
TOWER = Body(
    (
        solid(BOX, (0, 44, 0), (66, 44, 48), 3),
        solid(CYLINDER, (0, 0, 0), (34, 60, 34), 1, -3, (90, 0, 0)),
        solid(BOX, (4, 124, 0), (36, 36, 36), 3, 0, (0, 28, 0)),
        solid(CONE, (4, 196, 0), (34, 36, 2), 2),
    ),
    paint_slope=0.5,
)
CUBE = Body((solid(BOX, (0, 52, 0), (52, 52, 52), 4),), paint_slope=0.6)
BALL = Body((ball((0, 58, 0), 54), solid(RING, (0, 8, 0), (27, 8, 0))))


def _witness_card(tangents: Box) -> Body:
    left, top, right, bottom = tangents
    seen_at = np.array([(left + right) / 2, (top + bottom) / 2, 1]) * WITNESS_DEPTH_MM
    card = Solid(
        BOX, CAMERA_POSITION_MM + CAMERA_TO_WORLD @ seen_at, (34, 29, 2), 1, rotation=CAMERA_TO_WORLD
    )
    foot = solid(BOX, (card.centre[0], 4, card.centre[2] + 5), (32, 5, 16), 1)
    return Body((card, foot), WITNESS, lightness=0.8, gloss=0)


def _chrome_sphere(x_mm: float, z_mm: float) -> Body:
    return replace(Body((ball((0, 25, 0), SPHERE_DIAMETER_MM / 2),)).moved(x_mm, z_mm), material=CHROME)


_WITNESSES = tuple(_witness_card(tangents) for tangents in WITNESS_TANGENTS)
_PLATE = Body(
    (solid(BOX, (0, -4, -24), (256, 4, 192), 1), solid(STUDS, (0, 0, -24), (256, 3.2, 192), 0.7)),
    PLATE,
    lightness=0.42,
    gloss=0.25,
)
_GRAY_CARD = Body(
    (solid(BOX, (0, 4, -178), (42, 1, 26), 0.5),),
    CARD,
    lightness=GRAY_CARD_REFLECTANCE / GRAY_PAINT_RGB[1],
    gloss=0,
)
FIXTURES = (*_WITNESSES, _chrome_sphere(-8, -168), _PLATE)
"""In the same place in every scene."""
DOME_FIXTURES = (*_WITNESSES, _chrome_sphere(-116, -176), _chrome_sphere(116, -176), _GRAY_CARD, _PLATE)
"""Of a rig without wheels. Two spheres place a near lamp, and the card gives its power."""

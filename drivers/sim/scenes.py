"""A scene for every name: the built-in layouts, and seeded variations on them."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from drivers.sim import models
from drivers.sim.geometry import CAMERA_POSITION_MM, CAMERA_TO_WORLD, Place, turn
from drivers.sim.paint import PALETTE, paint_map
from drivers.sim.solids import WITNESS, Body, records
from drivers.sim.state import Move, RigSpec, SimState

LAYOUTS = {
    "vase": ((models.VASE, -98, 10, 0), (models.CUBE, 42, -62, 32), (models.PAWN, 152, 52, 0)),
    "toys": ((models.DUCK, 92, -36, -22), (models.STACKER, -118, 16, 0)),
    "blocks": ((models.HOUSE, -104, 8, -27), (models.TOWER, 128, 44, 24), (models.BALL, 36, -80, 0)),
    "teapot": ((models.TEAPOT, 70, -50, -14), (models.VASE, -136, 66, 0)),
    "desk": ((models.MUG, 84, -62, 20), (models.PAWN, -146, -6, 0), (models.TOWER, -10, 86, -25)),
}
"""Each object with its place to the right, its place to the back, and its turn in degrees."""
BUILT_IN_SCENES = tuple(LAYOUTS)
_FRONT_MM = 30.0
"""An object's visible side is about this much nearer than its middle."""


@dataclass(frozen=True)
class Tableau:
    """Everything that decides what stands on the plate, and nothing else: a key for caches."""

    name: str
    seed: int
    focal_px: float
    """The scale of the moves."""
    moves: tuple[Move, ...]
    painted_all_over: tuple[int, ...]
    witness_gloss: float
    dome: bool

    @staticmethod
    def of(spec: RigSpec, state: SimState) -> "Tableau":
        seed, faults = 0 if state.scene in LAYOUTS else spec.seed, state.faults
        moves = (Move(0, faults.object_shift_px), *faults.moves)
        finish = faults.painted_all_over, faults.witness_gloss
        return Tableau(state.scene, seed, spec.focal_px, moves, *finish, dome=not spec.wheels)

    def arrays(self, lamps: Sequence[Place] = ()) -> tuple[np.ndarray, ...]:
        """Solids, bodies, paint maps, palette and lamps, as the tracer reads them."""
        rng = np.random.default_rng([_hash(self.name), self.seed])
        objects = [model.moved(*place) for model, *place in layout_of(self.name)]
        if self.name not in LAYOUTS:
            objects = [body.moved(*rng.uniform(-1, 1, 3) * (10, 10, 16)) for body in objects]
        paint = np.stack(
            [
                paint_map(body, rng, all_over=index in self.painted_all_over)
                for index, body in enumerate(objects)
            ]
        )
        for move in self.moves:
            if 0 <= move.index < len(objects):
                objects[move.index] = _out_of_place(objects[move.index], move, self.focal_px)
        fixtures = [
            replace(body, gloss=self.witness_gloss) if body.material == WITNESS else body
            for body in (models.DOME_FIXTURES if self.dome else models.FIXTURES)
        ]
        return (*records([*objects, *fixtures]), paint, PALETTE, np.array(lamps, float).reshape(-1, 4))


def layout_of(name: str) -> tuple[tuple[Body, int, int, int], ...]:
    return LAYOUTS.get(name, LAYOUTS[BUILT_IN_SCENES[_hash(name) % len(LAYOUTS)]])


def _hash(name: str) -> int:
    return zlib.crc32(name.encode(errors="replace"))


def _out_of_place(body: Body, move: Move, focal_px: float) -> Body:
    right_mm, down_mm, depth_mm = (np.mean(body.bounds, axis=0) - CAMERA_POSITION_MM) @ CAMERA_TO_WORLD
    mm_per_px = (depth_mm - _FRONT_MM) / focal_px
    _, sinks, recedes = CAMERA_TO_WORLD[2]
    back_mm = move.down_px * mm_per_px / (sinks - recedes * down_mm / depth_mm)
    across_mm = move.right_px * mm_per_px + back_mm * recedes * right_mm / depth_mm
    return body.reseated(across_mm, back_mm, turn("z", move.lean_deg) @ turn("y", move.turn_deg))

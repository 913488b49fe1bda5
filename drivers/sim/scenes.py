"""A scene for every name: the built-in layouts, and seeded variations on them."""

import zlib
from dataclasses import dataclass

import numpy as np

from drivers.sim import models
from drivers.sim.geometry import CAMERA_POSITION_MM, CAMERA_TO_WORLD, LAMPS
from drivers.sim.paint import PALETTE, paint_map
from drivers.sim.solids import records
from drivers.sim.state import RigSpec, RigState

LAYOUTS = {
    "vase": ((models.VASE, -98, 10, 0), (models.CUBE, 42, -62, 32), (models.PAWN, 152, 52, 0)),
    "toys": ((models.DUCK, 92, -36, -22), (models.STACKER, -118, 16, 0)),
    "blocks": ((models.HOUSE, -104, 8, -27), (models.TOWER, 128, 44, 24), (models.BALL, 36, -80, 0)),
    "teapot": ((models.TEAPOT, 70, -50, -14), (models.VASE, -136, 66, 0)),
    "desk": ((models.MUG, 84, -62, 20), (models.PAWN, -146, -6, 0), (models.TOWER, -10, 86, -25)),
}
"""Each object with its place to the right, its place to the back, and its turn in degrees."""
BUILT_IN_SCENES = tuple(LAYOUTS)


@dataclass(frozen=True)
class Scene:
    """Everything that decides what stands on the plate, and nothing else: a key for caches."""

    name: str
    seed: int
    shift_tangent: float

    @staticmethod
    def of(spec: RigSpec, state: RigState) -> "Scene":
        seed = 0 if state.scene in LAYOUTS else spec.seed
        return Scene(state.scene, seed, state.faults.object_shift_px / spec.focal_px)

    def arrays(self) -> tuple[np.ndarray, ...]:
        """Solids, bodies, paint maps, palette and lamps, as the tracer reads them."""
        name_hash = zlib.crc32(self.name.encode(errors="replace"))
        rng = np.random.default_rng([name_hash, self.seed])
        layout = LAYOUTS.get(self.name, LAYOUTS[BUILT_IN_SCENES[name_hash % len(LAYOUTS)]])
        objects = [model.moved(*place) for model, *place in layout]
        if self.name not in LAYOUTS:
            objects = [body.moved(*rng.uniform(-1, 1, 3) * (10, 10, 16)) for body in objects]
        paint = np.stack([paint_map(body, rng) for body in objects])
        depth_mm = (np.mean(objects[0].bounds, axis=0) - CAMERA_POSITION_MM) @ CAMERA_TO_WORLD[:, 2]
        objects[0] = objects[0].moved(self.shift_tangent * (depth_mm - _FRONT_MM), 0)
        return (*records([*objects, *models.FIXTURES]), paint, PALETTE, LAMPS)


_FRONT_MM = 30.0
"""An object's visible side is about this much nearer than its middle."""

"""The exact answer for every layer of a scene."""

from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from drivers.sim.geometry import Floats, Mask, color_view
from drivers.sim.layers import Survey, survey
from drivers.sim.lens import Flaws
from drivers.sim.light import Lighting, ideal_lighting
from drivers.sim.pictures import Shot, picture
from drivers.sim.scenes import Scene
from drivers.sim.sensor import BASE_F_NUMBER
from drivers.sim.solids import CHROME, OBJECT, PLATE, WITNESS
from drivers.sim.state import GRAY_PAINT_RGB, WORKING_FOCUS_STEPS, Framing, RigSpec, RigState

_OFF = ((0.0, 0.0, 0.0),) * 2


@dataclass(frozen=True)
class Truth:
    """Full-size layers of a faultless rig at the working focus and f/16, blurred as its frames are.

    Images are (rows, columns, 3) in camera RGB. Light is in saturations per second at ISO 200.
    Depth and masks tell what lies at each pixel's centre, without blur.
    """

    gray: Floats
    color: Floats
    reflectance: Floats
    """Color over gray. It is 1 with both lamps off."""
    illumination: Floats
    """Unit vectors, without the gray paint's tint. They are 0 with both lamps off."""
    specular: Floats
    """Parallel minus crossed."""
    depth_mm: Floats
    objects: Mask
    """Without the plate, the chrome sphere and the witness cards."""
    painted: Mask
    chrome: Mask
    witness: Mask
    plate: Mask


@lru_cache(maxsize=2)
def _survey(scene: Scene, width: int, height: int, framing: Framing) -> Survey:
    return survey(scene, color_view(RigSpec(width, height), framing=framing))


def exact_layers(spec: RigSpec, state: RigState, left: str, right: str) -> Truth:
    scene, framing = Scene.of(spec, state), state.faults.framing
    lighting = ideal_lighting(left, right)
    matte = Lighting(lighting.diffuse, _OFF)
    shot = Shot(spec.width, spec.height, scene, True, matte, WORKING_FOCUS_STEPS, BASE_F_NUMBER)
    shot = replace(shot, framing=framing, flaws=Flaws(blur=state.faults.blur_px / spec.width))
    gray, color = picture(replace(shot, painted=False)), picture(shot)
    illumination: Floats = np.divide(gray, GRAY_PAINT_RGB, dtype=np.float32)
    length = np.sqrt(cv2.transform(illumination**2, np.ones((1, 3))))[..., None]
    np.divide(illumination, length, out=illumination, where=length > 0)
    found = _survey(scene, spec.width, spec.height, framing)
    return Truth(
        gray=gray,
        color=color,
        reflectance=np.divide(color, gray, out=np.ones_like(gray), where=gray > 0),
        illumination=illumination,
        specular=picture(replace(shot, lighting=Lighting(_OFF, lighting.highlight))),
        depth_mm=found.depth_mm.copy(),
        objects=found.material == OBJECT,
        painted=found.painted.copy(),
        chrome=found.material == CHROME,
        witness=found.material == WITNESS,
        plate=found.material == PLATE,
    )

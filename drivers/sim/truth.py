"""The exact answer for every layer of a scene."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from drivers.sim.geometry import (
    CAMERA_POSITION_MM,
    CAMERA_TO_WORLD,
    Doubles,
    Floats,
    Mask,
    color_view,
    lamp_places,
)
from drivers.sim.layers import Hits, survey
from drivers.sim.lens import Flaws
from drivers.sim.light import NO_LIGHT, ideal_weights
from drivers.sim.pictures import Sight, picture
from drivers.sim.scenes import Tableau
from drivers.sim.sensor import BASE_F_NUMBER
from drivers.sim.solids import CARD, CHROME, OBJECT, PLATE, WITNESS
from drivers.sim.state import GRAY_PAINT_RGB, WORKING_FOCUS_STEPS, Framing, RigSpec, SimState

_Y_UP_Z_BACK = (1, -1, -1)


@dataclass(frozen=True)
class ExactLayers:
    """Full-size layers of a faultless rig at the working focus and f/16, blurred as its frames are.

    Images are (rows, columns, 3) in camera RGB. Light is in saturations per second at ISO 200.
    Depth and masks tell what lies at each pixel's centre, without blur.
    """

    gray: Floats
    color: Floats
    reflectance: Floats
    """Color over gray. It is 1 with all lamps off."""
    illumination: Floats
    """Unit vectors, without the gray paint's tint. They are 0 with all lamps off."""
    specular: Floats
    """Parallel minus crossed."""
    depth_mm: Floats
    normals: Floats
    """Unit vectors from the camera's point of view: x right, y up, z towards the camera."""
    lamps_mm: dict[str, Doubles]
    """Where each source stands, on the same axes."""
    objects: Mask
    """Without the plate, the chrome spheres and the cards."""
    painted: Mask
    chrome: Mask
    witness: Mask
    plate: Mask
    card: Mask
    """The gray card, which only a rig without wheels has."""


@lru_cache(maxsize=2)
def _survey(scene: Tableau, width: int, height: int, framing: Framing) -> Hits:
    return survey(scene, color_view(RigSpec(width, height), framing=framing))


def exact_layers(spec: RigSpec, state: SimState, lit: Mapping[str, str]) -> ExactLayers:
    scene, framing = Tableau.of(spec, state), state.faults.framing
    weights, places = ideal_weights(spec, lit), lamp_places(spec)
    off = (NO_LIGHT,) * len(places)
    matte = replace(weights, highlight=off)
    sight = Sight(spec.width, spec.height, scene, True, places, matte, WORKING_FOCUS_STEPS, BASE_F_NUMBER)
    sight = replace(sight, framing=framing, flaws=Flaws(blur=state.faults.blur_px / spec.width))
    gray, color = picture(replace(sight, painted=False)), picture(sight)
    illumination: Floats = np.divide(gray, GRAY_PAINT_RGB, dtype=np.float32)
    length = np.sqrt(cv2.transform(illumination**2, np.ones((1, 3))))[..., None]
    np.divide(illumination, length, out=illumination, where=length > 0)
    found = _survey(scene, spec.width, spec.height, framing)
    to_camera = CAMERA_TO_WORLD @ color_view(spec, framing=framing).rotation * _Y_UP_Z_BACK
    return ExactLayers(
        gray=gray,
        color=color,
        reflectance=np.divide(color, gray, out=np.ones_like(gray), where=gray > 0),
        illumination=illumination,
        specular=picture(replace(sight, weights=replace(weights, diffuse=off))),
        depth_mm=found.depth_mm.copy(),
        normals=found.normal @ to_camera.astype(np.float32),
        lamps_mm={
            source.name: (place[:3] - CAMERA_POSITION_MM) @ to_camera
            for source, place in zip(spec.sources, places, strict=True)
        },
        objects=found.material == OBJECT,
        painted=found.painted.copy(),
        chrome=found.material == CHROME,
        witness=found.material == WITNESS,
        plate=found.material == PLATE,
        card=found.material == CARD,
    )

"""A time-of-flight camera with the Kinect v2's noise, holes and flying pixels."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from drivers.protocols import DepthFrame
from drivers.sim.geometry import Floats, depth_view
from drivers.sim.layers import survey
from drivers.sim.scenes import Tableau
from drivers.sim.solids import CARD, CHROME, OBJECT, PLATE, TENT, WITNESS
from drivers.sim.targets import Target

INFRARED_ALBEDO = {CARD: 0.2, OBJECT: 0.28, PLATE: 0.16, WITNESS: 0.23, CHROME: 0.002, TENT: 0.03}
INFRARED_AT_1_M = 16_000.0
"""The reading from a white surface that faces the camera."""
WEAKEST_INFRARED = 110.0
NEAREST_MM = 500.0
DARK_ALBEDO = 0.06
DARK_BIAS_MM = 10.0
STEP_MM = 40.0
"""Neighbours this far apart in depth mix into flying pixels."""
FLYING_DROPPED = 0.35
"""The share of flying pixels that the decoder's edge filter catches in a frame."""
_SOFTNESS_PX = 0.55


@dataclass(frozen=True)
class _Echo:
    depth_mm: Floats
    sigma_mm: Floats
    infrared: Floats
    dropout: Floats


def _axial_sigma_mm(depth_mm: Floats, facing: Floats) -> Floats:
    """The noise model of Fankhauser et al. 2015."""
    z, angle = depth_mm / 1000, np.arccos(np.clip(facing, 0.1, 1))
    return np.asarray(1.5 - 0.5 * z + 0.3 * z**2 + 0.1 * z**1.5 * (angle / (np.pi / 2 - angle)) ** 2)


def _surfaces(subject: Tableau | Target) -> tuple[Floats, Floats, Floats]:
    """Depth in mm, albedo, and the cosine of the angle of incidence."""
    if isinstance(subject, Target):
        albedo, depth_mm = subject.seen_from(depth_view())
        return depth_mm, albedo[..., 0], np.full_like(depth_mm, subject.placement()[0][2, 2])
    found = survey(subject, depth_view())
    albedos = np.array([albedo for _, albedo in sorted(INFRARED_ALBEDO.items())], np.float32)
    return found.depth_mm, albedos[found.material], np.maximum(found.facing, 0.02)


@lru_cache(maxsize=4)
def _echo(subject: Tableau | Target) -> _Echo:
    depth_mm, albedo, facing = _surfaces(subject)
    returned = INFRARED_AT_1_M * albedo * facing * (1000 / depth_mm) ** 2
    infrared = cv2.GaussianBlur(returned, (0, 0), _SOFTNESS_PX)
    at_step = cv2.morphologyEx(depth_mm, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > STEP_MM
    mixed_mm = cv2.GaussianBlur(returned * depth_mm, (0, 0), _SOFTNESS_PX) / infrared
    flying = at_step & (np.abs(mixed_mm - depth_mm) > STEP_MM / 8)
    dark = (albedo < DARK_ALBEDO).astype(np.float32)
    lost = np.where(depth_mm < NEAREST_MM, 1, np.clip(2 - infrared / WEAKEST_INFRARED, 0, 1))
    return _Echo(
        np.where(at_step, mixed_mm, depth_mm) + DARK_BIAS_MM * dark,
        _axial_sigma_mm(depth_mm, facing) * (1 + 1.5 * dark + 2 * flying.astype(np.float32)),
        infrared,
        np.maximum(lost, np.float32(FLYING_DROPPED) * flying),
    )


def depth_frame(subject: Tableau | Target, rng: np.random.Generator) -> DepthFrame:
    echo = _echo(subject)
    depth_noise, infrared_noise = rng.standard_normal((2, *echo.depth_mm.shape), np.float32)
    depth_mm = echo.depth_mm + echo.sigma_mm * depth_noise
    depth_mm[rng.random(depth_mm.shape, np.float32) < echo.dropout] = 0
    infrared = echo.infrared + np.sqrt(echo.infrared + 100) * infrared_noise
    return DepthFrame(depth_mm, np.clip(infrared, 0, 65535))

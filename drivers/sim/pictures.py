"""Noise-free pictures, cached for every rig in the process. Callers must not change the arrays."""

from dataclasses import dataclass, field
from functools import lru_cache

import cv2
import numpy as np

from drivers.sim import lens
from drivers.sim.geometry import AS_MOUNTED, Floats, color_view
from drivers.sim.layers import Layers, render_layers
from drivers.sim.light import WHITE_RGB, Lighting, actual_lighting
from drivers.sim.scenes import Scene
from drivers.sim.sensor import SRGB_TO_CAMERA, bayer
from drivers.sim.state import FOCUS_RANGE_STEPS, GRAY_PAINT_RGB, Framing, RigSpec, RigState
from drivers.sim.targets import Target

WIDEST_GRID = 1440
"""Larger sensors get an enlarged picture, as soft as a real lens makes it at a small aperture."""
PREVIEW_WIDTH = 640
_TARGET_LIGHT = 0.4
_BOUNCE_REACH = 0.02
"""As a fraction of the image's width."""


def subject_of(spec: RigSpec, state: RigState) -> Scene | Target:
    return Target(state.target, state.target_pose) if state.target else Scene.of(spec, state)


@dataclass(frozen=True)
class Shot:
    """Everything that decides a picture, apart from the sensor and the exposure time."""

    width: int
    height: int
    subject: Scene | Target
    painted: bool
    lighting: Lighting
    focus_steps: int
    f_number: float
    interreflection: float = 0.0
    mirroring: float = 0.0
    framing: Framing = AS_MOUNTED
    flaws: lens.Flaws = field(default_factory=lens.Flaws)

    @staticmethod
    def of(spec: RigSpec, state: RigState, f_number: float, emitter_on: bool) -> "Shot":
        faults = state.faults
        return Shot(
            spec.width,
            spec.height,
            subject_of(spec, state),
            state.target is not None or state.scene in state.painted,
            actual_lighting(state, emitter_on),
            min(max(state.focus_steps + faults.defocus_steps, 0), FOCUS_RANGE_STEPS),
            f_number,
            0.0 if state.target else faults.interreflection,
            faults.mirroring,
            faults.framing,
            lens.Flaws(faults.blur_px / spec.width, faults.glare, faults.vignetting),
        )


@lru_cache(maxsize=6)
def _layers(subject: Scene | Target, width: int, height: int, widest: int, framing: Framing) -> Layers:
    view = color_view(RigSpec(width, height), widest, framing)
    if isinstance(subject, Scene):
        return render_layers(subject, view)
    albedo, depth_mm = subject.seen_from(view)
    color = np.broadcast_to(
        albedo * (_TARGET_LIGHT / np.array(GRAY_PAINT_RGB, np.float32)), (2, *albedo.shape)
    )
    nothing = np.broadcast_to(np.float32(0), color.shape[:3])
    return Layers(color[..., 1], color, nothing, depth_mm, nothing[0], nothing[0])


def _tinted(layer: Floats, weights: tuple[float, ...]) -> Floats:
    if layer.ndim == 3:
        return np.asarray(cv2.transform(layer, np.diag(weights)))
    return np.asarray(cv2.merge([layer * weight for weight in weights]))


@lru_cache(maxsize=1)
def _bounce(layers: Layers) -> Floats:
    """How far the surroundings of each pixel depart from gray, per channel."""
    color, gray = (
        cv2.GaussianBlur(layer.sum(axis=0), (0, 0), _BOUNCE_REACH * layer.shape[2])
        for layer in (layers.color, layers.gray)
    )
    return np.asarray(color / gray[..., None] - 1)


def picture(shot: Shot, widest: int | None = None) -> Floats:
    """RGB in saturations per second, as bright as at f/16 and ISO 200, and at most `widest` wide."""
    view = color_view(RigSpec(shot.width, shot.height), widest)
    layers = _layers(shot.subject, shot.width, shot.height, min(view.width, WIDEST_GRID), shot.framing)
    image = np.zeros(layers.color.shape[1:], np.float32)
    for layer, weights, polarized in zip(
        layers.color if shot.painted else layers.gray,
        shot.lighting.diffuse,
        shot.lighting.polarized,
        strict=True,
    ):
        lit = _tinted(layer, weights)
        image += lit * (1 + polarized * (1 + layers.slant[..., None])) if polarized else lit
    if shot.painted and shot.interreflection:
        image *= np.maximum(1 + shot.interreflection * _bounce(layers), 0)
    if shot.mirroring:
        surroundings = shot.mirroring * np.sum(shot.lighting.diffuse, axis=0)
        image += _tinted(layers.mirrored, tuple(surroundings.tolist()))
    for layer, weights in zip(layers.highlight, shot.lighting.highlight, strict=True):
        image += _tinted(layer, weights)
    image = lens.defocus(image, layers.depth_mm, shot.focus_steps, shot.f_number)
    return shot.flaws.applied(lens.project(image, shot.focus_steps, view.width, view.height))


@lru_cache(maxsize=2)
def mosaic(shot: Shot) -> Floats:
    return bayer(picture(shot))


@lru_cache(maxsize=2)
def live_view(shot: Shot, scale: float) -> np.ndarray:
    """What the camera's screen shows of `picture * scale`: 8-bit BGR."""
    to_bgr = (np.linalg.inv(SRGB_TO_CAMERA) / WHITE_RGB)[::-1]
    linear = np.clip(cv2.transform(picture(shot, PREVIEW_WIDTH), to_bgr * scale), 0, 1)
    encoded = np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)
    return np.asarray(cv2.convertScaleAbs(encoded, alpha=255))

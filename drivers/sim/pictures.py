"""Noise-free pictures, cached for every rig in the process. Callers must not change the arrays."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

import cv2
import numpy as np

from drivers.sim import lens
from drivers.sim.geometry import AS_MOUNTED, LAMPS_PER_TRACE, Floats, Place, color_view, lamp_places
from drivers.sim.layers import LampLayers, render_layers
from drivers.sim.light import WHITE_RGB, Weights, actual_weights
from drivers.sim.scenes import Tableau
from drivers.sim.sensor import SRGB_TO_CAMERA, bayer
from drivers.sim.state import FOCUS_RANGE_STEPS, GRAY_PAINT_RGB, Framing, RigSpec, SimState
from drivers.sim.targets import Target

WIDEST_GRID = 1440
"""Larger sensors get an enlarged picture, as soft as a real lens makes it at a small aperture."""
PREVIEW_WIDTH = 640
_TARGET_LIGHT = 0.4
_KEPT_TRACES = 6
_BOUNCE_REACH = 0.02
"""As a fraction of the image's width."""


def subject_of(spec: RigSpec, state: SimState) -> Tableau | Target:
    return Target(state.target, state.target_pose) if state.target else Tableau.of(spec, state)


@dataclass(frozen=True)
class Sight:
    """Everything that decides a picture, apart from the sensor and the exposure time."""

    width: int
    height: int
    subject: Tableau | Target
    painted: bool
    lamps: tuple[Place, ...]
    weights: Weights
    focus_steps: int
    f_number: float
    interreflection: float = 0.0
    mirroring: float = 0.0
    framing: Framing = AS_MOUNTED
    flaws: lens.Flaws = field(default_factory=lens.Flaws)

    @staticmethod
    def of(spec: RigSpec, state: SimState, f_number: float, emitter_on: bool) -> "Sight":
        faults = state.faults
        return Sight(
            spec.width,
            spec.height,
            subject_of(spec, state),
            state.target is not None or state.scene in state.painted,
            lamp_places(spec),
            actual_weights(spec, state, emitter_on),
            min(max(state.focus_steps + faults.defocus_steps, 0), FOCUS_RANGE_STEPS),
            f_number,
            0.0 if state.target else faults.interreflection,
            faults.mirroring,
            faults.framing,
            lens.Flaws(faults.blur_px / spec.width, faults.glare, faults.vignetting),
        )


@lru_cache(maxsize=1)
def _tracer(groups: int) -> Callable[..., LampLayers]:
    """It keeps several scenes of a rig with few lamps, and one of a rig with many."""
    return lru_cache(maxsize=groups + _KEPT_TRACES - 1)(_traced)


def _layers(sight: Sight, widest: int, source: int) -> LampLayers:
    """Of the group of lamps that this source is in."""
    first = source - source % LAMPS_PER_TRACE
    lamps = sight.lamps[first : first + LAMPS_PER_TRACE] if isinstance(sight.subject, Tableau) else ()
    trace = _tracer(math.ceil(len(sight.lamps) / LAMPS_PER_TRACE))
    return trace(sight.subject, sight.width, sight.height, widest, sight.framing, lamps)


def _traced(
    subject: Tableau | Target,
    width: int,
    height: int,
    widest: int,
    framing: Framing,
    lamps: tuple[Place, ...],
) -> LampLayers:
    view = color_view(RigSpec(width, height), widest, framing)
    if isinstance(subject, Tableau):
        return render_layers(subject, view, lamps)
    albedo, depth_mm = subject.seen_from(view)
    color = np.broadcast_to(
        albedo * (_TARGET_LIGHT / np.array(GRAY_PAINT_RGB, np.float32)), (2, *albedo.shape)
    )
    nothing = np.broadcast_to(np.float32(0), color.shape[:3])
    return LampLayers(color[..., 1], color, nothing, depth_mm, nothing[0], nothing[0])


def _tinted(layer: Floats, weights: tuple[float, ...]) -> Floats:
    if layer.ndim == 3:
        return np.asarray(cv2.transform(layer, np.diag(weights)))
    return np.asarray(cv2.merge([layer * weight for weight in weights]))


@lru_cache(maxsize=1)
def _bounce(layers: LampLayers) -> Floats:
    """How far the surroundings of each pixel depart from gray, per channel."""
    color, gray = (
        cv2.GaussianBlur(layer.sum(axis=0), (0, 0), _BOUNCE_REACH * layer.shape[2])
        for layer in (layers.color, layers.gray)
    )
    return np.asarray(color / gray[..., None] - 1)


def picture(sight: Sight, widest: int | None = None) -> Floats:
    """RGB in saturations per second, as bright as at f/16 and ISO 200, and at most `widest` wide."""
    view = color_view(RigSpec(sight.width, sight.height), widest)
    grid, weights = min(view.width, WIDEST_GRID), sight.weights
    layers = _layers(sight, grid, 0)
    lamps = [(source, _layers(sight, grid, source), source % LAMPS_PER_TRACE) for source in weights.lit]
    image = np.zeros(layers.color.shape[1:], np.float32)
    for source, group, member in lamps:
        lit = _tinted((group.color if sight.painted else group.gray)[member], weights.diffuse[source])
        polarized = weights.polarized[source]
        image += lit * (1 + polarized * (1 + layers.slant[..., None])) if polarized else lit
    if sight.painted and sight.interreflection:
        image *= np.maximum(1 + sight.interreflection * _bounce(layers), 0)
    if sight.mirroring:
        surroundings = sight.mirroring * np.sum(weights.diffuse, axis=0)
        image += _tinted(layers.mirrored, tuple(surroundings.tolist()))
    for source, group, member in lamps:
        image += _tinted(group.highlight[member], weights.highlight[source])
    image = lens.defocus(image, layers.depth_mm, sight.focus_steps, sight.f_number)
    return sight.flaws.applied(lens.project(image, sight.focus_steps, view.width, view.height))


@lru_cache(maxsize=2)
def mosaic(sight: Sight) -> Floats:
    return bayer(picture(sight))


@lru_cache(maxsize=2)
def live_view(sight: Sight, scale: float) -> np.ndarray:
    """What the camera's screen shows of `picture * scale`: 8-bit BGR."""
    to_bgr = (np.linalg.inv(SRGB_TO_CAMERA) / WHITE_RGB)[::-1]
    linear = np.clip(cv2.transform(picture(sight, PREVIEW_WIDTH), to_bgr * scale), 0, 1)
    encoded = np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)
    return np.asarray(cv2.convertScaleAbs(encoded, alpha=255))

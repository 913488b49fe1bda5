"""Normals, reflectance and depth from photographs under one light each."""

import math
from dataclasses import dataclass

import numpy as np

from analysis import memory
from analysis.arrays import Array, Image, Mask, Plane
from analysis.errors import InputError
from analysis.lighting import ENOUGH_LIGHTS
from analysis.notes import note
from analysis.photometric import kernel, model
from analysis.photometric.adjustment import Measured
from analysis.photometric.card import CARD_REFLECTANCE, Card
from analysis.photometric.geometry import Camera, Lights, unit
from analysis.photometric.grid import Grid
from analysis.photometric.pixels import Fit, Samples
from analysis.photometric.spheres import Sphere, locate, sight
from analysis.photometric.stack import Crops, Stack
from analysis.photometric.survey import GLOSS_DOUBTS, Survey
from analysis.progress import Progress, silent

RESULT_BYTES = 33
"""For each pixel."""
_BAND_SAMPLES = 130_000
_TRIANGULATED, _SIGHTED = math.radians(0.4), math.radians(1.2)
_NEAREST_LAMP = 0.7
"""In diagonals of the view."""


@dataclass(frozen=True)
class Surface:
    """Every array is 0 outside the mask and on the spheres."""

    normals: Image
    """Unit vectors: x right, y up, z towards the camera."""
    reflectance: Image
    """Of the matte body, lit and seen head on. Its scale is true only with a card."""
    depth: Plane
    """Along the camera's axis, in the unit of `lights`."""
    uncertainty: Plane
    """A 95% bound on the reflectance's relative error, apart from its overall scale."""
    valid: Mask
    """Where the lights determine the normal. Elsewhere it is that of the surroundings."""
    lights: Lights
    """Lengths are in the unit of the measured depth, or else in radii of the first sphere."""
    used: Mask
    """Which of the photographs `lights` is of."""
    camera: Camera
    spheres: list[Sphere]
    disputed: float
    """The share of the lights on whose place the spheres disagree."""


def solve(
    stack: Stack,
    *,
    lights: Lights | None = None,
    spheres: Mask | None = None,
    glinting: Crops | None = None,
    camera: Camera | None = None,
    card: Mask | None = None,
    card_reflectance: float | Array = CARD_REFLECTANCE,
    mask: Mask | None = None,
    depth: Plane | None = None,
    progress: Progress = silent,
) -> Surface:
    """Photometric stereo under near or distant lights, with shadows, gloss and bounced light.

    The lights are given, or found on the mirror `spheres`. Powers that are not given come from the `card` and the
    scene. Without a `camera`, two spheres give the focal length, and otherwise the lens is taken as very long.
    `depth` is measured depth in any unit, 0 where there is none. All masks are (rows, columns).
    `glinting` is the same view under the same lights, for where a polarizer hides the glints in `stack`.

    >>> lights = Lights.distant([[0, 0, 1], [1, 0, 2], [0, 1, 2], [-1, -1, 2]], np.ones((4, 3)))
    >>> images = [np.full((8, 8, 3), 0.5 * z, np.float32) for z in lights.directions[:, 2]]
    >>> surface = solve(Stack.of(images), lights=lights)
    >>> round(float(surface.reflectance[4, 4, 0]), 2), round(float(surface.normals[4, 4, 2]), 2)
    (0.5, 1.0)
    """
    _require_sizes(stack, {"spheres' mask": spheres, "card's mask": card, "mask": mask, "depth": depth})
    if not 0 < np.min(card_reflectance) <= np.max(card_reflectance) <= 1:
        raise InputError(f"The card's reflectance is {card_reflectance}, and must lie between 0 and 1.")
    memory.require(RESULT_BYTES * math.prod(stack.shape), "The result")
    measured, used, found, camera = _measure(glinting or stack, lights, spheres, camera)
    stack = stack.only(used)
    measured.lights.require_spread()
    if len(stack) < ENOUGH_LIGHTS:
        note(f"With only {len(stack)} lights, shadows and gloss pass unseen. Use {ENOUGH_LIGHTS} or more.")
    wanted = np.ones(stack.shape, bool) if mask is None else mask.astype(bool)
    if spheres is not None:
        wanted &= ~spheres.astype(bool)
    grid = Grid.of(stack, camera)
    read = None if card is None else Card.read(stack, card, card_reflectance)
    survey = Survey(grid, camera, measured, found, read, grid.mean(wanted) > 0.99)
    anchors = None if depth is None else grid.measured_mean(depth)
    steps = len(GLOSS_DOUBTS)
    for turn in range(steps):
        progress("Surveying the scene", turn, steps)
        survey.improve(turn, anchors)
    arrays = _fit_every_pixel(stack, survey, wanted, progress)
    return Surface(*arrays, survey.lights, used, camera, survey.spheres, measured.disputed)


def _require_sizes(stack: Stack, planes: dict[str, Array | None]) -> None:
    if len(stack) < 3:
        raise InputError(f"A normal needs at least 3 images, and there are {len(stack)}.", "Use 6 or more.")
    for name, plane in planes.items():
        if plane is not None and plane.shape != stack.shape:
            sizes = ["x".join(map(str, shape[::-1])) for shape in (plane.shape, stack.shape)]
            raise InputError(f"The {name} is {sizes[0]}, but the images are {sizes[1]}.")


def _measure(
    stack: Crops, lights: Lights | None, spheres: Mask | None, camera: Camera | None
) -> tuple[Measured, Mask, list[Sphere], Camera]:
    """What is known of the lights before the scene is looked at, and of which photographs."""
    lens = camera or Camera.centred(stack.shape)
    if lights is not None:
        if len(lights.directions) != len(stack):
            raise InputError(f"There are {len(stack)} images, but {len(lights.directions)} lights.")
        error = _TRIANGULATED if lights.are_near else _SIGHTED
        return Measured(lights, error, 0), np.ones(len(stack), bool), [], lens
    if spheres is None:
        raise InputError("The lights are unknown.", "Give them, or a mask of the mirror spheres.")
    sightings, used = sight(stack, spheres)
    lights, found, lens, disputed = locate(sightings, lens, fit_focal=camera is None)
    if len(found) > 1:
        return Measured(lights, _TRIANGULATED, 0, disputed), used, found, lens
    note("One sphere shows where the lights are but not how far, so their distance is fitted to the scene.")
    if camera is None:
        note(
            "The focal length is unknown. Unless the lens is long, that turns the lights by several degrees."
        )
    diagonal = -lights.origin[2] * math.hypot(*stack.shape) / lens.focal_px
    return Measured(lights, _SIGHTED, 1 / (_NEAREST_LAMP * diagonal)), used, found, lens


def _fit_every_pixel(
    stack: Stack, survey: Survey, wanted: Mask, progress: Progress
) -> tuple[Image, Image, Plane, Plane, Mask]:
    (rows, columns), grid = stack.shape, survey.grid
    normals, reflectance = (np.zeros((rows, columns, 3), np.float32) for _ in range(2))
    depth, uncertainty = (np.zeros((rows, columns), np.float32) for _ in range(2))
    valid = np.zeros((rows, columns), bool)
    slow = np.vstack([survey.depth, survey.material, survey.usual_normals()]).astype(np.float32)
    height = max(_BAND_SAMPLES // (len(stack) * columns), 1)
    for top in range(0, rows, height):
        progress("Fitting each pixel", top, rows)
        band, lines = np.s_[top : top + height], np.arange(top, min(top + height, rows))
        kept = wanted[band]
        if not kept.any():
            continue
        # Whole blocks spare the kernel a copy.
        index = np.flatnonzero(kept)
        padded = np.pad(index, (0, -len(index) % kernel.BLOCK), "edge")
        values = stack.values(band).reshape(len(stack), 3, -1).take(padded, axis=2)
        ambient, local = (
            grid.enlarged(part, lines, columns).take(padded, axis=-1) for part in (survey.ambient, slow)
        )
        distance, made_of, usual = local[0], local[1:4], local[4:]
        y, x = np.divmod(padded, columns)
        points = survey.camera.rays(x.astype(np.float32), (y + top).astype(np.float32)) * distance
        samples = Samples.of(values, points, survey.lights, ambient)
        fit = survey.fit(samples, made_of)
        seen = model.transmitted(np.sum(fit.normals * samples.views, axis=0), made_of[model.SKIN])
        for out, result in (
            (normals, np.where(fit.determined, fit.normals, unit(usual))),
            (reflectance, fit.reflectance / seen),
            (depth, distance),
            (uncertainty, _bound(fit, seen)),
            (valid, fit.determined),
        ):
            out[band].reshape(-1, *out.shape[2:])[index] = result.T[: len(index)]
    return normals, reflectance, depth, uncertainty, valid


def _bound(fit: Fit, seen: Array) -> Array:
    """The fit's own error, and a part of each correction that it rests on."""
    parts = 0.03, 2 * fit.reflectance_error, 0.6 * fit.ambient_share, 1.0 * fit.gloss_share, 1.0 * (1 - seen)
    return np.asarray(np.minimum(np.sqrt(sum(np.square(part) for part in parts)), 1))

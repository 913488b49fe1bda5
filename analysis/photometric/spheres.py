"""Lights from their glints on mirror spheres. Lengths are in radii of the first sphere."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy import ndimage, optimize

from analysis.arrays import Array, Mask
from analysis.errors import InputError
from analysis.notes import note
from analysis.photometric.geometry import Camera, Lights, unit
from analysis.photometric.stack import Crops, is_clipped

LEAST_RADIUS_PX = 4
_MOST_SPHERES = 16
_ROUGHEST_OUTLINE = 0.06
_RIM = 0.15
"""Of the radius. It mirrors only what lies behind the sphere."""
_LEAST_CONTRAST = 1.5
"""Of a glint, over what its place shows under most lights."""
_FAINTEST = 0.03
"""Of the level that nine tenths of the sphere stay under. Crossed polarizers leave a glint little more."""
_RAY_ERROR = math.radians(0.5)
_WORST_MISS = math.radians(4)
_LEAST_PARALLAX = math.radians(1.5)


@dataclass(frozen=True)
class Sphere:
    centre: Array
    radius: float

    def normals(self, rays: Array) -> Array:
        """(3, n), where (3, n) unit rays meet the sphere or pass closest to it."""
        along = self.centre @ rays
        inside = np.maximum(along**2 - self.centre @ self.centre + self.radius**2, 0)
        return unit((along - np.sqrt(inside)) * rays - self.centre[:, None])

    def scaled(self, factor: float) -> "Sphere":
        return Sphere(self.centre * factor, self.radius * factor)


@dataclass(frozen=True)
class Sighting:
    """One sphere in the images."""

    outline: Array
    """(2, n) columns and rows."""
    glints: Array
    """(2, lights) columns and rows; NaN where a light shows none."""

    def sphere(self, camera: Camera, radius: float = 1) -> Sphere:
        """The rays of its outline form a cone, so their unit vectors lie on a circle of the unit sphere."""
        rays = unit(camera.rays(*self.outline))
        axis = np.linalg.lstsq(rays.T, np.ones(rays.shape[1]))[0]
        return Sphere(axis * radius / math.sqrt(axis @ axis - 1), radius)

    def mirrored(self, camera: Camera, radius: float) -> tuple[Array, Array]:
        """Where each light's ray leaves the sphere, and its direction: two of (lights, 3)."""
        sphere, rays = self.sphere(camera, radius), unit(camera.rays(*self.glints))
        normals = sphere.normals(rays)
        onward = rays - 2 * np.sum(rays * normals, axis=0) * normals
        return sphere.centre + radius * normals.T, onward.T


def sight(stack: Crops, mask: Mask) -> tuple[list[Sighting], Mask]:
    """Each round area of the mask with its glints, and which photographs show any."""
    labels, _ = ndimage.label(ndimage.binary_fill_holes(mask))
    areas = np.bincount(labels.ravel())
    least = max(math.pi * LEAST_RADIUS_PX**2, areas[1:].max(initial=0) / 50)
    boxes = [
        (label, box) for label, box in enumerate(ndimage.find_objects(labels), 1) if areas[label] >= least
    ]
    if not 0 < len(boxes) <= _MOST_SPHERES:
        raise InputError(
            f"The spheres' mask marks {len(boxes)} areas of at least {2 * LEAST_RADIUS_PX} pixels across.",
            f"Mark each mirror sphere, up to {_MOST_SPHERES}, as a filled disc.",
        )
    sightings = []
    for label, tight in boxes:
        rows, columns = (np.s_[max(span.start - 1, 0) : span.stop + 1] for span in tight)
        disc, corner = labels[rows, columns] == label, np.array([[columns.start], [rows.start]])
        outline = _outline(disc) + corner
        _require_round(outline)
        sightings.append(Sighting(outline, glints(stack.values(rows, columns), disc) + corner))
    seen = np.array([np.isfinite(each.glints[0]) for each in sightings])
    if not (used := np.asarray(seen.any(axis=0))).any():
        raise InputError(
            "The spheres show no glint.", "Check their mask, and that no polarizer hides their glints."
        )
    if unseen := [name for name, shown in zip(stack.names, used, strict=True) if not shown]:
        note(f"Left out, since no sphere shows their light: {', '.join(unseen)}.")
    return [
        replace(each, glints=each.glints[:, used])
        for each, own in zip(sightings, seen, strict=True)
        if own.any()
    ], used


def glints(values: Array, disc: Mask) -> Array:
    """(2, lights): the middle of each light's strongest spot within the disc, or NaN."""
    gray = values.mean(axis=1)
    clipped = is_clipped(gray)
    gray = np.where(clipped, np.where(clipped, 0, gray).max(initial=1e-9), gray) * disc
    floor = _FAINTEST * np.median(np.quantile(gray[:, disc], 0.9, axis=1)) + 1e-3 * gray.max() + 1e-12
    smooth = np.array([cv2.GaussianBlur(plane, (0, 0), max(0.7, len(disc) / 150)) for plane in gray])
    usual = np.maximum(np.median(smooth, axis=0), 0)  # the room and the scene, which every image mirrors
    inner = ndimage.distance_transform_edt(disc) > _RIM * np.sqrt(disc.sum() / np.pi)
    found = np.full((2, len(gray)), np.nan)
    for light, plane in enumerate(smooth - usual):
        contrast = plane / (usual + floor) * inner
        peak = np.unravel_index(contrast.argmax(), contrast.shape)
        if contrast[peak] > _LEAST_CONTRAST:
            excess = np.maximum(plane - 0.2 * plane[peak], 0)
            spots, _ = ndimage.label(excess)
            found[::-1, light] = ndimage.center_of_mass(excess, spots, spots[peak])
    return found


def locate(
    sightings: list[Sighting], camera: Camera, *, fit_focal: bool
) -> tuple[Lights, list[Sphere], Camera, float]:
    """The lights, each of which glints somewhere. Two spheres give their distances, and the focal length.

    Last comes the share of the lights on which the spheres disagree.
    """
    radii = np.ones(len(sightings))
    if len(sightings) > 1:
        camera, radii = _reconciled(sightings, camera, fit_focal)
    spheres = [seen.sphere(camera, radius) for seen, radius in zip(sightings, radii, strict=True)]
    starts, onward = _rays(sightings, camera, radii)
    origin = np.mean([sphere.centre for sphere in spheres], axis=0)
    directions, nearness, misses = _meet(starts - origin, onward)
    wrong = np.linalg.norm(misses, axis=2).max(axis=0) > _WORST_MISS
    if wrong.mean() > 0.5:
        raise InputError(
            "The spheres disagree on where the lights are.",
            "Check the focal length, that the images are not cropped, and that the mask follows each outline.",
        )
    if wrong.any():
        note(f"The spheres disagree on the place of {wrong.sum()} of the lights, which are less exact.")
    ranged = (np.isfinite(onward[..., 0]).sum(axis=0) > 1) & ~wrong
    usual = np.median(nearness[ranged]) if ranged.any() else 0.0
    if usual * np.linalg.norm(np.ptp([sphere.centre for sphere in spheres], axis=0)) < _LEAST_PARALLAX:
        usual, ranged = 0.0, np.zeros_like(ranged)
    nearness = np.where(ranged, np.maximum(nearness, 0), usual)
    directions = unit(np.nanmean(_seen_from_origin(starts - origin, onward, nearness), axis=0), 1)
    return Lights(directions, nearness, origin=origin), spheres, camera, float(wrong.mean())


def _outline(disc: Mask) -> Array:
    """Midway between the pixels inside and outside, so that the frame's edge is no part of it."""
    across, down = np.nonzero(np.diff(disc, axis=1)), np.nonzero(np.diff(disc, axis=0))
    return np.hstack([[across[1] + 0.5, across[0]], [down[1], down[0] + 0.5]])


def _require_round(outline: Array) -> None:
    """Perspective stretches a sphere, so an ellipse will do."""
    if outline.shape[1] < 5:
        raise InputError("The spheres' mask has no outline.", "Mark the spheres white on black.")
    centre, axes, angle = cv2.fitEllipse(outline.T.astype(np.float32))
    turned = cv2.getRotationMatrix2D((0, 0), angle, 1)[:, :2] @ (outline.T - centre).T
    roughness = np.std(np.linalg.norm(2 * turned.T / axes, axis=1))
    if not (roughness < _ROUGHEST_OUTLINE + 0.5 / min(axes) and min(axes) > 0.7 * max(axes)):
        raise InputError(
            f"The area of the spheres' mask at column {centre[0]:.0f}, row {centre[1]:.0f} is not round.",
            "Mark each sphere's whole outline and nothing else, and keep the spheres apart.",
        )


def _rays(sightings: list[Sighting], camera: Camera, radii: Array) -> Array:
    """Starts and directions: (2, spheres, lights, 3)."""
    return np.stack([seen.mirrored(camera, r) for seen, r in zip(sightings, radii, strict=True)], axis=1)


def _seen_from_origin(starts: Array, onward: Array, nearness: Array) -> Array:
    """The direction of the point on each ray that lies at the light's distance from the origin."""
    offsets = starts * nearness[:, None]
    along = np.sum(offsets * onward, axis=2, keepdims=True)
    reach = np.sqrt(np.maximum(along**2 + 1 - np.sum(offsets**2, axis=2, keepdims=True), 0)) - along
    return np.asarray(offsets + reach * onward)


def _meet(starts: Array, onward: Array) -> tuple[Array, Array, Array]:
    """Each light's direction and nearness, and the angles by which its rays miss it, (spheres, lights, 3).

    A ray meets the light where direction - nearness * start is parallel to it, which holds at infinity too.
    """
    seen = np.isfinite(onward[..., :1])
    starts, onward = np.nan_to_num(starts), np.nan_to_num(onward)
    across = (np.eye(3) - onward[..., None] * onward[..., None, :]) * seen[..., None]
    lever = np.einsum("skij,skj->ski", across, starts)
    pull = lever.sum(axis=0)
    reach = np.sum(lever**2, axis=(0, 2)) + 1e-12
    form = across.sum(axis=0) - pull[:, :, None] * pull[:, None] / reach[:, None, None]
    mean = unit(onward.sum(axis=0), 1)
    directions = np.where(seen.sum(axis=0) > 1, np.linalg.eigh(form)[1][..., 0], mean)
    directions *= np.sign(np.sum(directions * mean, axis=1, keepdims=True))
    nearness = np.sum(pull * directions, axis=1) / reach
    misses = np.einsum("skij,kj->ski", across, directions) - nearness[:, None] * lever
    return directions, nearness, misses


def _reconciled(sightings: list[Sighting], camera: Camera, fit_focal: bool) -> tuple[Camera, Array]:
    """The focal length and the spheres' sizes at which their rays meet best. Equal sizes are likeliest."""
    usual_px = 2 * math.hypot(*camera.centre) * 1.5

    def unpacked(values: Array) -> tuple[Camera, Array]:
        focal_px = usual_px * math.exp(values[0]) if fit_focal else camera.focal_px
        return replace(camera, focal_px=focal_px), np.exp([0, *values[1:]])

    def misfit(values: Array) -> Array:
        starts, onward = _rays(sightings, *unpacked(values))
        misses = _meet(starts - np.nanmean(starts, axis=(0, 1)), onward)[2]
        return np.concatenate([misses.ravel() / _RAY_ERROR, values[:1], values[1:] / 0.01])

    # Unequal spheres at about one distance look as unequal as they are.
    distances = np.array([np.linalg.norm(seen.sphere(camera).centre) for seen in sightings])
    guesses = (np.zeros(len(sightings)), np.log(distances[0] / distances))
    fits = [optimize.least_squares(misfit, guess, loss="cauchy", bounds=(-4, 4)) for guess in guesses]
    return unpacked(min(fits, key=lambda fit: fit.cost).x)

"""A scene traced once into what each lamp contributes. Every photograph is a weighted sum of these."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from drivers.sim import tracer
from drivers.sim.geometry import CAMERA_POSITION_MM, CAMERA_TO_WORLD, Doubles, Floats, Mask, Pinhole, Place
from drivers.sim.scenes import Tableau
from drivers.sim.solids import PLATE, TENT

_CENTRE = np.zeros((1, 2))
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_COARSE_WIDTH = 200
"""On a narrower grid a stud or a brush stroke can fall between two rays."""


@dataclass(frozen=True, eq=False)
class LampLayers:
    """Images for each of two lamps. 1 is the gray paint facing that lamp."""

    gray: Floats
    """(2, rows, columns)"""
    color: Floats
    """(2, rows, columns, 3)"""
    highlight: Floats
    depth_mm: Floats
    mirrored: Floats
    """(rows, columns): the share of the surroundings' light that gloss sends to the camera."""
    slant: Floats
    """0 where a surface faces the camera, and 1 at a grazing view."""


@dataclass(frozen=True)
class Hits:
    """What the ray through each pixel's centre meets."""

    depth_mm: Floats
    material: np.ndarray
    painted: Mask
    facing: Floats
    """The cosine of the angle of incidence."""
    normal: Floats
    """(rows, columns, 3), in the world's frame."""


def _trace(
    arrays: Any,
    view: Pinhole,
    where: Mask,
    offsets: Doubles,
    known: Floats | None = None,
    *,
    lit: bool = True,
) -> Floats:
    pixels = np.ascontiguousarray(np.argwhere(where)[:, ::-1])
    out = np.zeros((len(pixels), tracer.CHANNELS), np.float32)
    eye = tuple(CAMERA_POSITION_MM + CAMERA_TO_WORLD @ view.position_mm)
    to_ray = tuple(map(tuple, CAMERA_TO_WORLD @ view.pixel_to_ray))
    shares = np.full((len(pixels), 2), -1, np.float32) if known is None else known[where]
    tracer.trace(arrays, (eye[0], eye[1], eye[2]), to_ray, pixels, offsets, shares, lit, out)
    return out


def survey(scene: Tableau, view: Pinhole) -> Hits:
    arrays, shape = scene.arrays(), (view.height, view.width)
    fields = [np.empty(shape, dtype) for dtype in (np.float32, np.uint8, np.bool_, np.float32)]
    normal = np.empty((*shape, 3), np.float32)
    for top in range(0, view.height, 128):
        band = np.zeros(shape, bool)
        band[top : top + 128] = True
        traced = _trace(arrays, view, band, _CENTRE, lit=False).reshape(-1, view.width, tracer.CHANNELS)
        for field, channel in zip(
            fields, (tracer.DEPTH, tracer.MATERIAL, tracer.PAINT, tracer.FACING), strict=True
        ):
            field[top : top + 128] = traced[..., channel]
        normal[top : top + 128] = traced[..., tracer.NORMAL : tracer.UNSHADOWED]
    return Hits(fields[0], fields[1], fields[2], fields[3], normal)


def _lattice(count: int, stride: int) -> Doubles:
    """Offsets within a pixel, no two in one row or column, so that edges move in steps of 1/count."""
    index = np.arange(count)
    return (np.column_stack([index, index * stride % count]) + 0.5) / count - 0.5


def _spread(image: Floats) -> Floats:
    """The range of values among each pixel's neighbours."""
    return np.asarray(cv2.morphologyEx(np.ascontiguousarray(image), cv2.MORPH_GRADIENT, _NEIGHBOURS))


def _needs_more_rays(traced: Floats) -> Mask:
    if traced.shape[1] < _COARSE_WIDTH:
        return np.asarray(
            cv2.dilate((traced[..., tracer.MATERIAL] != TENT).astype(np.uint8), _NEIGHBOURS) > 0
        )
    rough = (_spread(traced[..., tracer.BODY]) > 0) | (_spread(traced[..., tracer.PAINT]) > 0)
    for first in (0, tracer.PER_LAMP):
        brightness = np.sqrt(traced[..., first + tracer.GRAY] + traced[..., first + tracer.HIGHLIGHT])
        rough |= np.abs(cv2.Laplacian(brightness, -1)) > 0.04
    return rough


def render_layers(scene: Tableau, view: Pinhole, lamps: tuple[Place, ...]) -> LampLayers:
    """One ray per pixel, then more where the picture is not smooth."""
    arrays, shape = scene.arrays(lamps), (view.height, view.width)
    traced = _trace(arrays, view, np.ones(shape, bool), _CENTRE).reshape(*shape, -1)
    outline = _spread(traced[..., tracer.BODY]) > 0
    shares = traced[..., tracer.UNSHADOWED :]
    known = np.where(outline[..., None] | (_spread(shares) > 0.3), np.float32(-1), shares)
    rough = _needs_more_rays(traced)
    studs = (traced[..., tracer.MATERIAL] == PLATE) & ~outline & (known.min(axis=2) >= 0)
    light = traced[..., : tracer.SUMMED]
    for where, offsets in ((rough & studs, _lattice(5, 2)), (rough & ~studs, _lattice(13, 5))):
        light[where] = _trace(arrays, view, where, offsets, known)[:, : light.shape[2]] / len(offsets)
    passed = light[..., : tracer.SLANT] * _vignette(view)[..., None]
    per_lamp = np.moveaxis(passed[..., : tracer.MIRRORED].reshape(*shape, 2, -1), 2, 0)
    return LampLayers(
        per_lamp[..., tracer.GRAY].copy(),
        per_lamp[..., tracer.COLOR : tracer.HIGHLIGHT].copy(),
        per_lamp[..., tracer.HIGHLIGHT].copy(),
        traced[..., tracer.DEPTH].copy(),
        passed[..., tracer.MIRRORED].copy(),
        light[..., tracer.SLANT].copy(),
    )


def _vignette(view: Pinhole) -> Floats:
    rows, columns = np.ogrid[: view.height, : view.width]
    (fx, _, cx), (_, fy, cy), _ = view.matrix
    return np.asarray(1 / (1 + ((columns - cx) / fx) ** 2 + ((rows - cy) / fy) ** 2), np.float32)

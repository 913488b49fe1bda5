"""Pixels' samples under each light, and the surface that fits them. The last axis of every array is pixels."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from analysis.arrays import Array, Mask
from analysis.photometric import kernel, model
from analysis.photometric.geometry import Lights, unit
from analysis.photometric.stack import is_clipped

_STEPS = 7
_WORST_TILT = np.radians(10)


@dataclass(frozen=True)
class _PerPixel:
    def __getitem__(self, chosen: Array | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[..., chosen] for field in fields(self)))


@dataclass(frozen=True)
class Samples(_PerPixel):
    directions: Array
    """(lights, 3, n), towards each light."""
    values: Array
    """(lights, 3, n), over what a white surface that faced the light would read there."""
    ambient: Array
    """(lights, 3, n): the light that arrives by other ways than straight from the lamp, on the same scale."""
    usable: Mask
    """(lights, n)."""
    views: Array
    """(3, n), towards the camera."""

    @classmethod
    def of(cls, values: Array, points: Array, lights: Lights, ambient: Array) -> "Samples":
        """From a stack's values, (lights, 3, n), of the (3, n) points."""
        assert lights.powers is not None
        directions, strengths = lights.at(points)
        usable = ~is_clipped(values[:, 0])
        scaled = values * (usable / strengths)[:, None]
        scaled /= lights.powers.astype(np.float32)[..., None]
        return cls(directions, scaled, ambient, usable, -unit(points))

    def shading(self, normals: Array, material: Array) -> tuple[Array, Array]:
        """The matte shading and the gloss lobe where nothing casts a shadow: two of (lights, n)."""
        to_light, to_view = np.einsum("kcn,cn->kn", self.directions, normals), np.sum(self.views * normals, 0)
        between = np.einsum("kcn,cn->kn", self.directions, self.views)
        length = np.sqrt(2.0001 + 2 * between)
        lobe, _ = model.lobe(to_light, (to_light + to_view) / length, to_view, material[model.ROUGHNESS])
        return np.maximum(model.matte(to_light, to_view, between, material[model.SKIN])[0], 0), lobe

    def body(self, reflectance: Array, matte: Array) -> Array:
        """The values with their shadows, but without what gloss adds to them."""
        unshadowed = reflectance * (matte[:, None] + self.ambient)
        return np.where(self.usable[:, None], np.clip(self.values, 0, 1.1 * unshadowed), unshadowed)


@dataclass(frozen=True)
class Fit(_PerPixel):
    normals: Array
    reflectance: Array
    """(3, n), lit head on, but seen from where the camera is."""
    gloss: Array
    tilt_error: Array
    """The normal's standard error, in radians."""
    reflectance_error: Array
    """The relative standard error."""
    scatter: Array
    """The standard deviation of a sample about the fit."""
    ambient_share: Array
    gloss_share: Array
    """Both against the light of the matte body."""
    weights: Array
    """(lights, n): 1 for a sample that fits, and 0 for a shadow or a glint."""

    @property
    def determined(self) -> Mask:
        return np.asarray(self.tilt_error < _WORST_TILT)


def fit(samples: Samples, material: Array, noise: float, gloss_doubt: float = 0) -> Fit:
    """`material` is (3, n), by the rows of `model`. `noise` is that of a dark sample."""
    count, lights = material.shape[1], len(samples.values)
    arrays = [samples.directions, samples.values, samples.ambient, samples.usable, samples.views, material]
    if spare := -count % kernel.BLOCK:
        arrays = [np.concatenate([a, np.repeat(a[..., -1:], spare, axis=-1)], axis=-1) for a in arrays]
    out, weights = (np.empty((rows, count + spare), np.float32) for rows in (kernel.RESULT_ROWS, lights))
    scratch = np.zeros(1, kernel.PIXELS), np.zeros(lights, kernel.SAMPLES)
    fit_blocks: Any = kernel.fit_blocks
    fit_blocks(
        *map(np.ascontiguousarray, arrays),
        np.float32(noise),
        np.float32(gloss_doubt),
        _STEPS,
        *scratch,
        out,
        weights,
    )
    lost = ~np.isfinite(out.sum(axis=0))  # a pixel of noise alone can leave its equations singular
    out[:, lost], weights[:, lost] = 1, 0
    out[kernel.NORMAL : kernel.REFLECTANCE + 3, lost] = np.array([0, 0, 1, 0, 0, 0])[:, None]
    out = out[:, :count]
    return Fit(
        out[kernel.NORMAL : kernel.NORMAL + 3],
        out[kernel.REFLECTANCE : kernel.REFLECTANCE + 3],
        out[kernel.OWN_GLOSS],
        np.sqrt(np.abs(out[kernel.TILT_VARIANCE])),
        np.sqrt(np.abs(out[kernel.GRAY_VARIANCE])),
        out[kernel.SCATTER],
        out[kernel.AMBIENT_SHARE],
        out[kernel.GLOSS_SHARE],
        weights[:, :count],
    )

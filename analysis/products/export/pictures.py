"""A scene's arrays as an export has them: at its size, and rounded."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from analysis.arrays import Array, Image, Mask
from analysis.products.export import rounding
from analysis.products.export.manifest import Form
from analysis.raw.noise import NoiseModel
from analysis.shots import Shot
from analysis.truth.layers import Layers, ratio

_FINE_BITS = 9
"""For a layer that stands for a sum or a product of others."""


@dataclass(frozen=True)
class Canvas:
    full: tuple[int, int]
    form: Form

    @cached_property
    def shape(self) -> tuple[int, int]:
        factor = min(1, (self.form.size or math.inf) / max(self.full))
        return max(1, round(self.full[0] * factor)), max(1, round(self.full[1] * factor))

    @property
    def is_reduced(self) -> bool:
        return self.shape != self.full

    def averaged(self, values: Array) -> Array:
        return (
            cv2.resize(values, self.shape[::-1], interpolation=cv2.INTER_AREA) if self.is_reduced else values
        )

    def sampled(self, values: Array) -> Array:
        """For labels and depth, whose mean across an edge means nothing."""
        return np.asarray(cv2.resize(values, self.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT))

    def scattered(self, sparse: Array) -> Array:
        """Each sample keeps its value, in the pixel that it falls into."""
        out, places = np.zeros(self.shape, sparse.dtype), np.nonzero(sparse)
        out[tuple(at * new // old for at, new, old in zip(places, self.shape, self.full, strict=True))] = (
            sparse[places]
        )
        return out

    def wholly(self, mask: Mask) -> Mask:
        return self.averaged(mask.astype(np.float32)) > 0.9999 if self.is_reduced else mask

    def directions(self, vectors: Image) -> Image:
        if not self.is_reduced:
            return vectors
        length = np.linalg.norm(mean := self.averaged(vectors), axis=2, keepdims=True)
        return ratio(mean, length, length > 0)

    def camera_matrix(self, matrix: Array) -> Array:
        down, across = np.divide(self.shape, self.full)
        return np.asarray(
            np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]]) @ matrix
        )

    def noise_of(self, shot: Shot) -> NoiseModel:
        """Four samples of the sensor hold one of each colour."""
        merged = max(1, math.prod(self.full) // math.prod(self.shape) // 4)
        return shot.record.noise.of_mean(shot.record.frames * merged)

    def rounded(
        self,
        values: Array,
        noise: NoiseModel,
        *,
        level: Array | None = None,
        finely: bool = False,
        floored: bool = False,
        spared: Mask | None = None,
    ) -> Array:
        """`values` are used up."""
        if not self.form.exact:
            values, bits = (
                np.ascontiguousarray(values, np.float32),
                max(rounding.bits_for(noise), _FINE_BITS * finely),
            )
            rounding.round_off(values, bits, level, rounding.floor_for(noise) * floored, spared)
        return values

    def slice(self, shot: Shot) -> Image:
        return self.rounded(self.averaged(shot.image()), self.noise_of(shot), floored=True)


@dataclass(frozen=True)
class ExportedLayers:
    """Diffuse and original are made from the other layers as they are written, so that they still add up."""

    layers: Layers
    canvas: Canvas

    @cached_property
    def shading(self) -> Image:
        return self._light(self._level.copy(), level=self._level)

    @cached_property
    def reflectance(self) -> Image:
        canvas, layers = self.canvas, self.layers
        _ = self.mask  # which is judged on the values that are about to be rounded
        values = (
            ratio(canvas.averaged(layers.diffuse), self._level, self._valid)
            if canvas.is_reduced
            else layers.reflectance
        )
        return canvas.rounded(values, self._noise, level=self._level)

    @cached_property
    def diffuse(self) -> Image:
        product = self.canvas.averaged(self.layers.diffuse)
        np.multiply(self.shading, self.reflectance, out=product, where=self._valid)
        return self._light(product, finely=True)

    @cached_property
    def illumination(self) -> Image:
        return self.canvas.rounded(self.canvas.directions(self.layers.illumination), self._noise)

    @cached_property
    def specular(self) -> Image:
        """Its noise is that of the light beneath it, and so are its steps."""
        assert self.layers.specular is not None
        gloss, beneath = self.canvas.averaged(self.layers.specular), self._light(self.diffuse.copy())
        if self.canvas.form.exact:
            return gloss
        gloss = self._light(np.add(gloss, beneath, out=gloss))
        return np.asarray(np.subtract(gloss, beneath, out=gloss))

    @property
    def original(self) -> Image:
        return self._light(self.diffuse + self.specular, finely=True)

    @cached_property
    def mask(self) -> Mask:
        return self.canvas.wholly(self.layers.mask)

    def in_srgb(self, name: str, matrix: Array) -> Image:
        return self.canvas.rounded(cv2.transform(getattr(self, name), matrix), self._noise, finely=True)

    @cached_property
    def _valid(self) -> Mask:
        return self.canvas.wholly(self.layers.shading_valid)

    @cached_property
    def _noise(self) -> NoiseModel:
        return self.canvas.noise_of(self.layers.shot(self.layers.record.gray))

    @cached_property
    def _level(self) -> Image:
        return self.canvas.averaged(self.layers.shading)

    def _light(self, values: Image, level: Image | None = None, finely: bool = False) -> Image:
        return self.canvas.rounded(
            values, self._noise, level=level, finely=finely, floored=True, spared=self._valid
        )

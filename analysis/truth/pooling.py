"""From a scene's white conditions to its one reflectance."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from analysis.arrays import Array, Image, Mask, Plane
from analysis.lighting import Lighting
from analysis.options import TruthOptions
from analysis.repair.apply import Reduced
from analysis.repair.records import Corrections
from analysis.repair.unmended import misplaced_px
from analysis.truth.estimate import Doubts, Pooled, estimate
from analysis.truth.layers import Layers, all_channels, ratio
from analysis.truth.stray import Stray, measure_stray
from analysis.views import brightness

_BAND_ROWS = 256
UNKNOWN = 1.0
"""The uncertainty of a pixel that could not be measured."""


@dataclass(frozen=True)
class SceneReflectance:
    reflectance: Image
    valid: Mask
    uncertainty: Plane


@dataclass(frozen=True)
class Overview(SceneReflectance):
    """At the size of a picture, with the white conditions' sums from which it comes."""

    shading: Image
    diffuse: Image


@dataclass(frozen=True)
class Pooling:
    conditions: tuple[str, ...]
    layers: Callable[[str], Layers]
    lighting: Lighting
    options: TruthOptions
    corrections: Corrections

    def whole(self) -> SceneReflectance:
        every = map(self.layers, self.lighting.whites(self.conditions))
        return self._estimated(_pooled((one, one.shading, one.reflectance, one.valid) for one in every), 1)

    @cached_property
    def overview(self) -> Overview:
        pooled, each = self._reduced
        best, together = self._estimated(pooled, self._pixel), _together(each.values())
        return Overview(best.reflectance, best.valid, best.uncertainty, together.shading, together.diffuse)

    def _estimated(self, pooled: Pooled, pixel: float) -> SceneReflectance:
        reflectance, bound = estimate(pooled, self._stray, self._doubts, pixel)
        valid = pooled.shading > 0
        bound[~all_channels(valid)] = UNKNOWN
        np.minimum(bound, UNKNOWN, out=bound)
        valid &= ((bound <= self.options.max_uncertainty) | ~all_channels(valid))[..., None]
        return SceneReflectance(reflectance, valid, bound)

    @cached_property
    def _reduced(self) -> tuple[Pooled, dict[str, Reduced]]:
        every = [self.layers(name) for name in self.lighting.whites(self.conditions)]
        pooled = _pooled(
            (one, one.reduced.shading, one.reduced.reflectance, one.reduced_valid) for one in every
        )
        return pooled, {one.name: one.reduced for one in every}

    @cached_property
    def _doubts(self) -> Doubts:
        names, seatings = self.lighting.whites(self.conditions), self.corrections.seatings
        motions = [self.corrections.conditions[name].motion for name in names]
        motions += [seatings[name] for name in names if name in seatings]
        moved_px = max(
            float(np.hypot(each.moves[0][0], each.moves[0][3])) + each.apart_px for each in motions
        )
        misplaced = [misplaced_px(motion, self._reduced[0].shading.shape) for motion in motions]
        return Doubts(self.corrections.level_error, moved_px, np.max(misplaced, axis=0))

    @cached_property
    def _pixel(self) -> float:
        return self.layers(self.conditions[0]).repaired.shape[1] / int(self._reduced[0].shading.shape[1])

    @cached_property
    def _stray(self) -> Stray:
        pooled, each = self._reduced
        together = _together(each.values())
        singles = self.lighting.one_of_each_source(filter(self.lighting.is_white, each))
        apart = singles and len(singles) == len(frozenset().union(*map(self.lighting.sources_of, each)))
        noise = np.sqrt(pooled.variance)[..., None] * np.abs(together.reflectance) / max(self._pixel / 2, 1)
        return measure_stray(together, [each[name] for name in singles] if apart else [together], noise)


def _together(conditions: Collection[Reduced]) -> Reduced:
    shading, diffuse = (
        np.sum([one.shading for one in conditions], 0),
        np.sum([one.diffuse for one in conditions], 0),
    )
    return Reduced(shading, ratio(diffuse, shading, shading > 0), diffuse)


def _pooled(conditions: Iterable[tuple[Layers, Image, Image, Mask]]) -> Pooled:
    sums: list[Array] = []
    for layers, shading, reflectance, valid in conditions:
        sums = sums or [np.zeros_like(shading) for _ in range(3)]
        for top in range(0, len(shading), _BAND_ROWS):
            band = np.s_[top : top + _BAND_ROWS]
            counted = shading[band] * valid[band]
            sums[0][band] += counted
            sums[1][band] += counted * reflectance[band]
            sums[2][band] += layers.noise(shading[band], reflectance[band]) * valid[band]
    variance = cv2.divide(sums[2], np.maximum(sums[1] ** 2, 1e-20), dst=sums[2])
    return Pooled(sums[0], sums[1], brightness(variance))

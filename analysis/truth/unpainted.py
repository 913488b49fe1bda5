"""The layers of a scene that has no gray pass: its shading is what the estimated reflectance leaves of each shot."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from analysis.arrays import Array, Image, Mask
from analysis.images import preview
from analysis.options import TruthOptions
from analysis.repair.apply import Reduced, Repaired
from analysis.truth.estimated import Estimate
from analysis.truth.layers import REDUCED_COLUMNS, all_channels, ratio, resized
from analysis.truth.pooling import Overview, SceneReflectance
from analysis.views import patch_mask

_BLACKEST = 0.01
"""Of the gray paint. Below it, a channel tells nothing of the light."""
_LEAST_GROUND_SHARE = 0.15
_LEAST_HEIGHT = 0.015
"""Of the view's width: what stands this far above the ground is an object."""
_SMALLEST_OBJECT = 0.001


@dataclass(frozen=True)
class Unpainted(Repaired):
    """Its `gray` shots are the color shots."""

    estimate: Estimate
    options: TruthOptions

    def shading(self, name: str) -> Image:
        return ratio(self.painted(name), self.estimate.reflectance, self._known)

    def reflectance(self, name: str) -> Image:
        return self.estimate.reflectance.copy()

    def untrusted_shading(self, name: str) -> Mask:
        return super().untrusted_shading(name) | ~self._known

    def reduced(self, name: str, columns: int) -> Reduced:
        diffuse = (
            super().reduced(name, columns).shading if self.shape[1] >= 2 * columns else self.painted(name)
        )
        diffuse = preview.shrink(diffuse, columns)
        reflectance = cv2.resize(self._small_reflectance, diffuse.shape[1::-1], interpolation=cv2.INTER_AREA)
        known = resized(self.estimate.valid, diffuse.shape)[..., None] & (reflectance > _BLACKEST)
        return Reduced(ratio(diffuse, reflectance, known), reflectance, diffuse)

    def whole(self) -> SceneReflectance:
        bound = self.estimate.uncertainty
        valid = self._known & (bound <= self.options.max_uncertainty)[..., None]
        return SceneReflectance(self.estimate.reflectance * self._known, valid, bound)

    @cached_property
    def overview(self) -> Overview:
        whole, parts = (
            self.whole(),
            (self.reduced(name, REDUCED_COLUMNS) for name in self.estimate.record.lights),
        )
        shading, diffuse = np.mean([(part.shading, part.diffuse) for part in parts], axis=0)
        size = shading.shape[1::-1]
        reflectance, bound = (
            cv2.resize(each, size, interpolation=cv2.INTER_AREA)
            for each in (whole.reflectance, whole.uncertainty)
        )
        valid = resized(all_channels(whole.valid), shading.shape)[..., None].repeat(3, axis=2)
        return Overview(reflectance, valid, bound, shading, diffuse)

    def objects(self) -> Mask:
        """Whatever stands above the ground, apart from the marked things. Without a ground, all that is valid."""
        valid = all_channels(self.overview.valid)
        normals, depth = (
            cv2.resize(each, valid.shape[::-1], interpolation=cv2.INTER_NEAREST)
            for each in (self.estimate.normals, self.estimate.depth)
        )
        (focal_px, _, column), (_, _, row), _ = self.estimate.record.camera_matrix
        y, x = (np.indices(valid.shape) + 0.5) * (self.shape[1] / valid.shape[1])
        points = (
            np.dstack([(x - column) / focal_px, (row - y) / focal_px, -np.ones_like(x)]) * depth[..., None]
        )
        standing = valid
        if valid.any():
            least = _LEAST_HEIGHT * float(np.median(depth[valid])) * self.shape[1] / focal_px
            standing = valid & _above_the_ground(points, normals, valid, least)
        _, parts, sizes, _ = cv2.connectedComponentsWithStats(
            cv2.morphologyEx(standing.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
        )
        kept = sizes[:, cv2.CC_STAT_AREA] > _SMALLEST_OBJECT * valid.size
        marked = patch_mask(
            (*self.options.witnesses, *self.options.cards, *self.options.spheres), valid.shape
        )
        kept &= np.bincount(parts[marked], minlength=len(kept)) < 0.1 * sizes[:, cv2.CC_STAT_AREA]
        kept[0] = False
        return resized(kept[parts] if kept.any() else valid, self.shape)

    @cached_property
    def _known(self) -> Mask:
        return self.estimate.valid[..., None] & (self.estimate.reflectance > _BLACKEST)

    @cached_property
    def _small_reflectance(self) -> Image:
        return preview.shrink(self.estimate.reflectance, 2 * REDUCED_COLUMNS)


def _above_the_ground(points: Array, normals: Array, valid: Mask, least: float) -> Mask:
    """The ground is the plane of some pixel that the most others lie in."""
    chosen = np.random.default_rng(0).choice(np.flatnonzero(valid), 2000)
    places, ups = points.reshape(-1, 3)[chosen], normals.reshape(-1, 3)[chosen]
    within = np.abs(ups[:200] @ places.T - np.sum(ups * places, axis=1)[:200, None]) < least
    inside = within[within.sum(axis=1).argmax()]
    if inside.mean() < _LEAST_GROUND_SHARE:
        return valid
    for _ in range(3):
        middle = places[inside].mean(axis=0)
        up = np.linalg.svd(places[inside] - middle, full_matrices=False)[2][2]
        inside = np.abs((places - middle) @ up) < least
    return np.asarray((points - middle) @ up * -np.sign(middle @ up) > least)

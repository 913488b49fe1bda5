"""A condition's layers from binned shots: many times quicker, for a use that would reduce them anyway."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analysis.arrays import Image, Mask
from analysis.repair import warp
from analysis.repair.apply import Reduced
from analysis.truth.layers import Layers, all_channels, light_colours, resized
from analysis.views import block_means, grown, untrusted_bins


@dataclass(frozen=True)
class BinnedLayers:
    layers: Layers
    step: int
    """The side of a bin in pixels: even, and above 2."""

    @property
    def shading(self) -> Image:
        return self._reduced.shading

    @property
    def reflectance(self) -> Image:
        return self._reduced.reflectance

    @property
    def diffuse(self) -> Image:
        return self._reduced.diffuse

    @property
    def illumination(self) -> Image:
        return light_colours(self.shading, self._valid, self.layers.options.gray_paint_rgb)

    @property
    def original(self) -> Image | None:
        gloss = self.layers.repaired.reduced_gloss(self.layers.name, self._columns)
        return None if gloss is None else self.diffuse + gloss

    @property
    def mask(self) -> Mask:
        layers, repaired = self.layers, self.layers.repaired
        motion = repaired.corrections.conditions[layers.name].motion
        flagged = np.zeros(self.shading.shape[:2], bool)
        for shots in (repaired.gray, repaired.color, repaired.specular):
            if layers.name in shots:
                flagged |= untrusted_bins(shots[layers.name], self.step, flagged.shape)
        flagged |= warp.moved_mask(flagged, motion, 1 / self.step)
        flagged[[0, -1]] = flagged[:, [0, -1]] = True
        if layers.unmended is not None:
            flagged |= grown(resized(layers.unmended, flagged.shape), 1)
        return all_channels(self._valid) & ~flagged

    def wholly(self, mask: Mask) -> Mask:
        return block_means(mask.view(np.uint8), self.step) > 0.999

    @property
    def _columns(self) -> int:
        return -(-self.layers.repaired.shape[1] // self.step)

    @cached_property
    def _reduced(self) -> Reduced:
        return self.layers.repaired.reduced(self.layers.name, self._columns)

    @cached_property
    def _valid(self) -> Mask:
        least_shading, least_diffuse = self.layers.floors
        return np.asarray((self.shading > least_shading) & (self.diffuse > least_diffuse))

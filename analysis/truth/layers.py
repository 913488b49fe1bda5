"""The layers of one condition (Beigpour et al., equations 3 and 4), computed from the stored shots."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from analysis.arrays import Array, Image, Mask
from analysis.options import TruthOptions
from analysis.repair.apply import Reduced, Repaired
from analysis.repair.unmended import unmended
from analysis.shots import Shot
from analysis.truth.record import ConditionRecord

LEAST_DIFFUSE_SNR = 3.0
"""Dark paint is rightly dark, so the numerator need only be told from zero."""
REDUCED_COLUMNS = 720


def ratio(numerator: Image, denominator: Image, usable: Mask) -> Image:
    """0 where the denominator is not usable: there is no epsilon."""
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=usable)


def all_channels(valid: Mask) -> Mask:
    return valid[..., 0] & valid[..., 1] & valid[..., 2]


def resized(mask: Mask, shape: tuple[int, ...]) -> Mask:
    return np.asarray(
        cv2.resize(mask.view(np.uint8), shape[1::-1], interpolation=cv2.INTER_NEAREST).view(bool)
    )


def light_colours(shading: Image, valid: Mask, gray_paint_rgb: tuple[float, ...]) -> Image:
    light = cv2.transform(np.maximum(shading, 0), np.diag(1 / np.array(gray_paint_rgb)))
    length = cv2.sqrt(cv2.transform(cv2.multiply(light, light), np.ones((1, 3))))
    seen = valid[..., 0] | valid[..., 1] | valid[..., 2]
    light *= np.divide(1, length, out=np.zeros_like(length), where=seen)[..., None]
    return np.asarray(light)


@dataclass(frozen=True)
class Layers:
    """One condition, in linear camera RGB on its gray shot's exposure scale. Each array is made on first use."""

    name: str
    repaired: Repaired
    record: ConditionRecord
    options: TruthOptions

    def shot(self, name: str) -> Shot:
        return Shot(self.repaired.gray[self.name].path.with_name(name))

    @cached_property
    def shading(self) -> Image:
        return self.repaired.shading(self.name)

    @cached_property
    def reflectance(self) -> Image:
        """Relative to the gray paint: 1 where unpainted, and 0 where the shading is not valid."""
        reflectance = self.repaired.reflectance(self.name)
        reflectance *= self.shading_valid
        return reflectance

    @cached_property
    def diffuse(self) -> Image:
        """Shading times reflectance; the color shot itself where the shading is not valid."""
        diffuse = self.repaired.painted(self.name)
        return np.asarray(np.multiply(self.shading, self.reflectance, out=diffuse, where=self.shading_valid))

    @cached_property
    def illumination(self) -> Image:
        """The light's colour as a unit vector, without the gray paint's tint; 0 where no channel is valid."""
        return light_colours(self.shading, self.shading_valid, self.options.gray_paint_rgb)

    @cached_property
    def specular(self) -> Image | None:
        """None without a specular pass. Noise is left to fall below 0, since cutting it off would bias the mean."""
        return self.repaired.gloss(self.name)

    @cached_property
    def original(self) -> Image | None:
        """Diffuse plus specular."""
        return None if self.specular is None else self.diffuse + self.specular

    @cached_property
    def shading_valid(self) -> Mask:
        """(rows, columns, 3)."""
        return (self.shading > self.floors[0]) & ~self.repaired.untrusted_shading(self.name)

    @cached_property
    def valid(self) -> Mask:
        """(rows, columns, 3): the channels in which reflectance can be trusted."""
        valid = self.shading_valid & (self.shading * self.reflectance > self.floors[1])
        valid &= ~self.repaired.untrusted_paint(self.name)
        if self.unmended is not None:
            valid &= ~resized(self.unmended, valid.shape)[..., None]
        return np.asarray(valid)

    @cached_property
    def mask(self) -> Mask:
        """(rows, columns): where every layer can be trusted in every channel."""
        mask = all_channels(self.valid)
        return mask & ~self.repaired.untrusted_gloss(self.name) if self.record.specular else mask

    @cached_property
    def reduced(self) -> Reduced:
        """Small enough for pictures, and for what changes only slowly over the scene."""
        return self.repaired.reduced(self.name, REDUCED_COLUMNS)

    @cached_property
    def reduced_valid(self) -> Mask:
        """As `valid`, but blind to single clipped samples."""
        valid = (self.reduced.shading > self.floors[0]) & (self.reduced.diffuse > self.floors[1])
        return np.asarray(valid if self.unmended is None else valid & ~self.unmended[..., None])

    def noise(self, shading: Image, reflectance: Image) -> Array:
        """The variance of `shading * reflectance` that comes from the two shots' noise."""
        gray, color = (shots[self.name].record for shots in (self.repaired.gray, self.repaired.color))
        paint = color.noise.of_mean(color.frames).scaled(1 / self.record.color_gain)
        return paint.variance(shading * reflectance) + reflectance**2 * gray.noise.of_mean(
            gray.frames
        ).variance(shading)

    @cached_property
    def floors(self) -> tuple[np.float32, np.float32]:
        """The weakest shading, and diffuse light, that count."""
        diffuse = self.repaired.color[self.name].record.weakest(LEAST_DIFFUSE_SNR) / self.record.color_gain
        return np.float32(self.repaired.gray[self.name].record.weakest(self.options.min_snr)), np.float32(
            diffuse
        )

    @cached_property
    def unmended(self) -> Mask | None:
        corrections = self.repaired.corrections
        motions = [
            corrections.conditions[self.name].motion,
            *filter(None, [corrections.seatings.get(self.name)]),
        ]
        if not any(motion.layers for motion in motions):
            return None
        return unmended(self.reduced, motions, self.reduced.shading.shape[1] / self.repaired.shape[1])

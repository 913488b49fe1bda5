"""A scene's shots with its corrections applied, in the scene's geometry and on each gray shot's exposure scale."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Array, Image, Mask, Plane
from analysis.images import preview
from analysis.raw import bayer
from analysis.repair import warp
from analysis.repair.blends import blended, blended_mosaic
from analysis.repair.glare import mosaic_without_glare, without_glare
from analysis.repair.records import STILL, Corrections
from analysis.repair.sharp import moved_mosaic, sharp_demosaic
from analysis.shots import Shot

_DOUBTED_SIGMAS = 3
_DOUBTED_SHARE = 0.01
"""A sample under this many sigmas, or this share of its surroundings, takes its ratio from them."""
_RATIOS = (-2, 12)


@dataclass(frozen=True)
class Reduced:
    """One condition, at most as wide as was asked for."""

    shading: Image
    reflectance: Image
    diffuse: Image


@dataclass(frozen=True)
class Repaired:
    corrections: Corrections
    gray: dict[str, Shot]
    color: dict[str, Shot]
    specular: dict[str, Shot]

    @property
    def shape(self) -> tuple[int, int]:
        return next(iter(self.gray.values())).record.shape

    @property
    def _pattern(self) -> bayer.Pattern:
        return next(iter(self.gray.values())).record.pattern

    def shading(self, name: str) -> Image:
        blend = self.corrections.conditions[name].shading
        return bayer.demosaic(blended_mosaic(blend, self._gray_mosaic, self._pattern), self._pattern)

    def reflectance(self, name: str) -> Image:
        """The color shot's samples over what they would be without paint. Only that ratio is then moved: it is far
        smoother than either image, so that little is lost between the samples."""
        repairs, shot = self.corrections.conditions[name], self.color[name]
        expected = moved_mosaic(
            blended_mosaic(repairs.unpainted, self._gray_mosaic, self._pattern),
            self._pattern,
            lambda image: warp.forward(image, repairs.motion),
        )
        samples, noise = self._cleared(shot), shot.record.noise.of_mean(shot.record.frames)
        for site in bayer.SITES:
            samples[site] = _ratio(samples[site].copy(), expected[site].copy(), noise.read)
        red, blue = self.corrections.fringes
        return warp.backward(sharp_demosaic(samples, self._pattern), repairs.motion, 1, (red, STILL, blue))

    def painted(self, name: str, *, sharp: bool = False) -> Image:
        """The color shot itself, for where the shading is too weak to be divided by."""
        repairs = self.corrections.conditions[name]
        mosaic = self._cleared(self.color[name]) / np.float32(repairs.color_gain)
        return warp.backward(
            (sharp_demosaic if sharp else bayer.demosaic)(mosaic, self._pattern), repairs.motion
        )

    def gloss(self, name: str) -> Image | None:
        """The specular shot less its diffuse light; None without one."""
        repairs = self.corrections.conditions[name]
        if repairs.gloss is None:
            return None
        gloss = repairs.gloss
        diffuse = moved_mosaic(
            blended_mosaic(gloss.diffuse, lambda light: self._cleared(self.color[light]), self._pattern),
            self._pattern,
            lambda image: warp.forward(image, gloss.motion),
        )
        image = bayer.demosaic(self._cleared(self.specular[name]) - diffuse, self._pattern)
        image = cv2.transform(image, np.diag(1 / (repairs.color_gain * np.array(gloss.gain))))
        return warp.backward(warp.backward(image, gloss.motion), repairs.motion)

    def untrusted_shading(self, name: str) -> Mask:
        """(rows, columns, 3): what draws on a clipped or hot sample."""
        flagged = self._spread(self.gray[name])
        seating = self.corrections.seatings.get(name)
        return warp.moved_mask(flagged, seating, 1) if seating else flagged

    def untrusted_paint(self, name: str) -> Mask:
        """(rows, columns, 3): likewise in the color shot, or outside its frame."""
        motion = self.corrections.conditions[name].motion
        return (
            warp.moved_mask(self._spread(self.color[name]), motion, 1)
            | warp.outside(motion, self.shape)[..., None]
        )

    def untrusted_gloss(self, name: str) -> Mask:
        """(rows, columns)."""
        repairs = self.corrections.conditions[name]
        assert repairs.gloss is not None
        flagged = cv2.dilate(
            self.specular[name].untrusted_samples().view(np.uint8), np.ones((3, 3), np.uint8)
        )
        return warp.moved_mask(
            warp.moved_mask(flagged.view(bool), repairs.gloss.motion, 1), repairs.motion, 1
        )

    def reduced(self, name: str, columns: int) -> Reduced:
        """A large image is binned first, which is many times quicker and at this size as good."""
        repairs = self.corrections.conditions[name]
        if self.shape[1] < 2 * columns:
            shading, reflectance = self.shading(name), self.reflectance(name)
            return Reduced(
                *(preview.shrink(image, columns) for image in (shading, reflectance, shading * reflectance))
            )
        gray = {
            light: self._binned(self.gray[light], columns) for light in (*repairs.shading, *repairs.unpainted)
        }
        scale = gray[name].shape[1] / self.shape[1]
        for light in gray.keys() & self.corrections.seatings.keys():
            gray[light] = warp.backward(gray[light], self.corrections.seatings[light], scale)
        expected = warp.forward(blended(repairs.unpainted, gray.__getitem__), repairs.motion, scale)
        record = self.color[name].record
        noise = record.noise.read / record.frames * (2 * scale) ** 2
        ratio = _ratio(self._binned(self.color[name], columns), expected, noise)
        shading, reflectance = (
            blended(repairs.shading, gray.__getitem__),
            warp.backward(ratio, repairs.motion, scale),
        )
        return Reduced(shading, reflectance, shading * reflectance)

    def reduced_gloss(self, name: str, columns: int) -> Image | None:
        repairs = self.corrections.conditions[name]
        if repairs.gloss is None or self.shape[1] < 2 * columns:
            gloss = self.gloss(name)
            return None if gloss is None else preview.shrink(gloss, columns)
        diffuse = blended(repairs.gloss.diffuse, lambda light: self._binned(self.color[light], columns))
        scale = diffuse.shape[1] / self.shape[1]
        image = (
            warp.backward(self._binned(self.specular[name], columns), repairs.gloss.motion, scale) - diffuse
        )
        gain = (repairs.color_gain * np.array(repairs.gloss.gain)).astype(np.float32)
        return warp.backward(image / gain, repairs.motion, scale)

    def _binned(self, shot: Shot, columns: int) -> Image:
        return without_glare(shot.binned(columns), self.corrections.glare)

    def _cleared(self, shot: Shot) -> Plane:
        return mosaic_without_glare(shot.mosaic(), self._pattern, self.corrections.glare)

    def _gray_mosaic(self, name: str) -> Plane:
        mosaic, seating = self._cleared(self.gray[name]), self.corrections.seatings.get(name)
        return (
            moved_mosaic(mosaic, self._pattern, lambda image: warp.backward(image, seating))
            if seating
            else mosaic
        )

    def _spread(self, shot: Shot) -> Mask:
        return bayer.spread_mask(shot.untrusted_samples(), self._pattern)


def _ratio(seen: Array, expected: Array, variance_at_black: float) -> Array:
    """Interpolation would carry a black sample's wild ratio into the lit ones beside it."""
    products, squares = cv2.multiply(seen, expected), cv2.multiply(expected, expected)
    floor = np.float32(_DOUBTED_SIGMAS**2 * variance_at_black + 1e-20)
    around = cv2.blur(squares, (5, 5))
    nearby = (cv2.blur(products, (5, 5)) + floor) / (around + floor)
    doubt = np.float32(_DOUBTED_SHARE**2) * around + floor
    return np.asarray(np.clip((products + doubt * nearby) / (squares + doubt), *_RATIOS))

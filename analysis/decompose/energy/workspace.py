"""The reduced, texture-free image on which the energy is built, and the way back to full size."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from analysis import preview
from analysis.arrays import Array, Image, Mask, Plane
from analysis.decompose.method import Decomposition, Inputs
from analysis.errors import InputError
from analysis.focus.holes import fill_from_nearest

MAX_PIXELS = 500_000
GAMMA = 2.2
BLACK = 0.01
TEXTURE_SIGMA_PX = 2.0
TEXTURE_SIGMA_COLOUR = 0.1


@dataclass(frozen=True)
class Workspace:
    image: Image
    """The linear input, at full size."""

    encoded: Image
    """Display-encoded at the working size, white near 1 and never quite black. The weights assume that."""

    base: Image
    """B in `encoded` = B T: the same without texture."""

    mask: Mask
    white: float

    @classmethod
    def of(cls, inputs: Inputs) -> "Workspace":
        rows, columns = inputs.image.shape[:2]
        factor = min(1.0, math.sqrt(MAX_PIXELS / (rows * columns)))
        shape = (max(1, round(rows * factor)), max(1, round(columns * factor)))
        small = resized(inputs.image, shape)
        mask = np.ones(shape, bool) if inputs.mask is None else resized(inputs.mask.astype("f4"), shape) > 0.5
        if not mask.any():
            raise InputError("The mask leaves no pixel to decompose.")
        white = preview.white_point(small[mask][None])
        encoded = _encoded(fill_from_nearest(small, mask), white)
        return cls(inputs.image, encoded, remove_texture(encoded), mask, white)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.mask.shape

    def decomposition(self, log_shading: Plane) -> Decomposition:
        """Gray shading at full size. Reflectance is the image over it, so all texture returns there."""
        log_shading = log_shading - np.percentile(log_shading[self.mask], 99)
        if self.shape != self.image.shape[:2]:
            log_shading = self._enlarged(log_shading)
        shading = cv2.cvtColor(np.exp(np.clip(GAMMA * log_shading, -20, 20)), cv2.COLOR_GRAY2RGB)
        size = {"working_columns": self.shape[1], "working_rows": self.shape[0]}
        return Decomposition(self.image / shading, shading, size)

    def _enlarged(self, log_shading: Plane) -> Plane:
        """Fit shading locally to log brightness, and apply the fit at full size, so edges stay sharp."""

        def brightness(image: Image) -> Plane:
            gray = cv2.transform(image, np.full((1, 3), 1 / 3))
            return np.asarray(np.log(_encoded(gray, self.white)))

        def mean(values: Array) -> Array:
            return np.asarray(cv2.blur(values, (3, 3)))

        guide = brightness(resized(self.image, self.shape))
        covariance = mean(guide * log_shading) - mean(guide) * mean(log_shading)
        slope = mean(covariance / (mean(guide * guide) - mean(guide) ** 2 + 0.03**2))
        full = self.image.shape[:2]
        return resized(slope, full) * brightness(self.image) + resized(log_shading - slope * guide, full)


def remove_texture(image: Image) -> Image:
    """The rolling guidance filter: blur small detail away, then let the large edges grow back."""
    guide = cv2.GaussianBlur(image, (0, 0), TEXTURE_SIGMA_PX)
    for _ in range(3):
        guide = cv2.ximgproc.jointBilateralFilter(guide, image, 9, TEXTURE_SIGMA_COLOUR, TEXTURE_SIGMA_PX)
    return np.asarray(guide)


def resized(values: Array, shape: tuple[int, ...]) -> Array:
    """Area averages when shrinking and bilinear when enlarging, for any number of channels."""
    if values.ndim == 3 and values.shape[2] > 4:
        return np.dstack([resized(values[..., k : k + 4], shape) for k in range(0, values.shape[2], 4)])
    method = cv2.INTER_AREA if shape[0] < len(values) else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(values, shape[::-1], interpolation=method))


def _encoded(linear: Array, white: float) -> Array:
    return np.asarray(cv2.pow(np.clip(linear / np.float32(white), 0, 4), 1 / GAMMA) + np.float32(BLACK))

"""The reduced, texture-free image on which the energy is built, and the way back to full size."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Image, Mask, Plane
from analysis.decompose.method import Decomposition, Inputs
from analysis.decompose.resample import (
    display_encoded,
    enlarged_shading,
    masked_white,
    resized,
    size_record,
    working_shape,
)
from analysis.errors import InputError
from analysis.images.holes import fill_from_nearest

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
        shape = working_shape(inputs.image)
        small = resized(inputs.image, shape)
        mask = np.ones(shape, bool) if inputs.mask is None else resized(inputs.mask.astype("f4"), shape) > 0.5
        if not mask.any():
            raise InputError("The mask leaves no pixel to decompose.")
        white = masked_white(small, mask)
        encoded = display_encoded(fill_from_nearest(small, mask), white)
        return cls(inputs.image, encoded, remove_texture(encoded), mask, white)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.mask.shape

    def decomposition(self, log_shading: Plane) -> Decomposition:
        """Gray shading at full size. Reflectance is the image over it, so all texture returns there."""
        log_shading = log_shading - np.percentile(log_shading[self.mask], 99)
        shading = cv2.cvtColor(enlarged_shading(log_shading, self.image, self.white), cv2.COLOR_GRAY2RGB)
        return Decomposition(self.image / shading, shading, size_record(self.shape))


def remove_texture(image: Image) -> Image:
    """The rolling guidance filter: blur small detail away, then let the large edges grow back."""
    guide = cv2.GaussianBlur(image, (0, 0), TEXTURE_SIGMA_PX)
    for _ in range(3):
        guide = cv2.ximgproc.jointBilateralFilter(guide, image, 9, TEXTURE_SIGMA_COLOUR, TEXTURE_SIGMA_PX)
    return np.asarray(guide)

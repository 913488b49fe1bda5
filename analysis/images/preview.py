"""Pictures for people to look at. Nothing here is data."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Array
from analysis.images import srgb

_CODES = 4095
_CURVE = np.rint(255 * srgb.encode(np.arange(_CODES + 1) / _CODES)).astype(np.uint8)


@dataclass(frozen=True)
class CameraColours:
    """How to show one camera's RGB."""

    to_srgb: Array
    """3x3, with the white balance."""
    saturation: float
    """The level at which the sensor clips."""

    @property
    def neutral(self) -> Array:
        """The camera RGB of white, with its largest channel at 1."""
        white = np.abs(np.linalg.lstsq(self.to_srgb, np.ones(3))[0])
        return np.asarray(white / white.max(), np.float32)

    def corrected(self, camera_rgb: Array) -> Array:
        """Linear sRGB. All channels stop where the first one clips, or a blown highlight would be violet."""
        return self.unclipped(np.minimum(camera_rgb, np.float32(self.saturation) * self.neutral))

    def unclipped(self, camera_rgb: Array) -> Array:
        """The same for a layer of arbitrary scale."""
        return np.asarray(cv2.transform(camera_rgb, self.to_srgb))


def shrink(image: Array, width: int) -> Array:
    """Area-average down to at most `width` columns."""
    rows, columns = image.shape[:2]
    if columns <= width:
        return image
    size = (width, max(1, round(rows * width / columns)))
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA))


def white_point(linear: Array) -> float:
    """A level just below the brightest highlights, to show as white."""
    step = max(1, max(linear.shape[:2]) // 256)
    level = float(np.nanpercentile(linear[::step, ::step], 99.5))
    return level if level > 0 else 1.0


def display(linear: Array, white: float | None = None) -> Array:
    """8-bit sRGB of linear values, with `white` (by default the image's own) at full scale."""
    scaled = np.nan_to_num(linear * np.float32(_CODES / (white or white_point(linear))))
    return np.asarray(_CURVE[np.clip(scaled, 0, _CODES).astype(np.uint16)])


def heat_map(values: Array, low: float, high: float) -> Array:
    """8-bit RGB false colour of a plane; NaN is black."""
    scaled = np.nan_to_num((values - low) / (high - low or 1))
    colours = cv2.applyColorMap(np.uint8(255 * np.clip(scaled, 0, 1)), cv2.COLORMAP_VIRIDIS)[..., ::-1]
    return np.where(np.isnan(values)[..., None], np.uint8(0), colours)

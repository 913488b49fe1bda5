"""What one pass over a slice keeps: how sharp it is in each block of pixels, and small copies of it."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Array, Plane
from analysis.images import preview

STRIP_BLOCKS = 16
COARSE_WEIGHT = 0.6
WINDOW_SIGMA_BLOCKS = 0.45
MAX_WHITES = 1e4
"""A float file can hold a pixel far brighter than this, which would overflow the measures."""


@dataclass(frozen=True)
class Survey:
    energy: Plane
    """The focus measure of each block."""

    colour: Array
    """Each block's display-encoded colour, with white near 1: (rows', columns', channels)."""

    light: Plane
    """Each block's mean luma in linear light."""

    half: Plane
    """Display-encoded luma at half size."""


@dataclass(frozen=True)
class Meter:
    """Measures every slice of a stack on the same scale and grid."""

    block: int
    white: float
    linear: bool

    @classmethod
    def suited_to(cls, pixels: Array, linear: bool) -> "Meter":
        rows, columns = pixels.shape[:2]
        block = 2 * max(2, round(2 * (rows * columns / 1e6) ** 0.3))  # 4 at 1 MP, 6 at 3 MP, 8 at 12 MP
        return cls(block, preview.white_point(pixels), linear or pixels.dtype.kind == "f")

    @property
    def gamma(self) -> float:
        """The power that takes encoded values back to light."""
        return 2.0 if self.linear else 2.2

    def survey(self, pixels: Array) -> Survey:
        """The focus measure is the mean squared Laplacian of luma, at full and at half size."""
        height = STRIP_BLOCKS * self.block
        strips = [self._strip(pixels, top, top + height) for top in range(0, len(pixels), height)]
        energy, colour, light, half = (np.concatenate(parts) for parts in zip(*strips, strict=True))
        return Survey(cv2.GaussianBlur(energy, (0, 0), WINDOW_SIGMA_BLOCKS), colour, light, half)

    def _strip(self, pixels: Array, top: int, bottom: int) -> tuple[Array, ...]:
        """Strips stay in the processor's cache. One block of margin above and below feeds the filters."""
        block, (rows, columns) = self.block, pixels.shape[:2]
        bottom = min(bottom, rows + -rows % block)
        strip = pixels[max(top - block, 0) : bottom + block]
        margins = (max(block - top, 0), max(bottom + block - rows, 0), 0, -columns % block)
        strip = strip if strip.dtype in (np.uint8, np.uint16) else strip.astype(np.float32, copy=False)
        if any(margins):
            strip = cv2.copyMakeBorder(strip, *margins, cv2.BORDER_REFLECT_101)
        luma = self._encoded(cv2.cvtColor(strip, cv2.COLOR_RGB2GRAY) if strip.ndim == 3 else strip)
        half = cv2.pyrDown(luma)
        energy = _block_energy(luma, block) + COARSE_WEIGHT * _block_energy(half, block // 2)
        samples = cv2.resize(strip, (2 * energy.shape[1], 2 * len(energy)), interpolation=cv2.INTER_LINEAR)
        colour = np.atleast_3d(_block_mean(self._encoded(samples), 2))
        light = _block_mean(np.maximum(luma[::2, ::2], 0) ** self.gamma, block // 2)
        return energy[1:-1], colour[1:-1], light[1:-1], half[block // 2 : -block // 2]

    def _encoded(self, values: Array) -> Array:
        """The square root stands in for the display curve, and makes shot noise even."""
        scaled = np.multiply(values, np.float32(1 / self.white), dtype=np.float32)
        return np.sqrt(np.clip(scaled, 0, MAX_WHITES, out=scaled), out=scaled) if self.linear else scaled


def _block_mean(values: Array, block: int) -> Array:
    size = (values.shape[1] // block, len(values) // block)
    return np.asarray(cv2.resize(values, size, interpolation=cv2.INTER_AREA))


def _block_energy(luma: Plane, block: int) -> Plane:
    detail = cv2.Laplacian(luma, cv2.CV_32F)
    detail *= detail
    rows = detail.reshape(-1, block, detail.shape[1]).sum(axis=1)  # far quicker than one large area resize
    return np.asarray(rows.reshape(len(rows), -1, block) @ np.full(block, block**-2, np.float32))

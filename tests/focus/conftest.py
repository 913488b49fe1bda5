from dataclasses import dataclass

import cv2
import numpy as np
import pytest
from skimage import data

from analysis import images
from analysis.images import srgb


@dataclass
class Bands:
    """A photograph whose left, middle and right thirds are sharp in slices 0, 1 and 2."""

    sharp: np.ndarray
    slices: list
    band: np.ndarray

    def psnr(self, linear):
        inner = np.s_[12:-12, 12:-12]
        return cv2.PSNR(srgb.encode(linear)[inner], srgb.encode(self.sharp)[inner], 1)


@pytest.fixture(scope="session")
def bands():
    sharp = srgb.decode(data.immunohistochemistry()[:251, :383] / 255)
    band = np.broadcast_to(np.arange(383) * 3 // 383, (251, 383))
    blurs = np.stack([sharp, cv2.GaussianBlur(sharp, (0, 0), 1.5), cv2.GaussianBlur(sharp, (0, 0), 3)])
    slices = [np.take_along_axis(blurs, abs(band - k)[None, ..., None], 0)[0] for k in range(3)]
    return Bands(sharp, slices, band)


@pytest.fixture
def saved(tmp_path):
    """Write linear slices into a new folder, in a file type's usual encoding."""

    def save(slices, suffix=".png", dtype=np.uint8):
        for index, image in enumerate(slices):
            pixels = image if dtype == np.float32 else images.quantize(srgb.encode(image), dtype)
            images.write_image(tmp_path / "stack" / f"{index}{suffix}", pixels)
        return tmp_path / "stack"

    return save

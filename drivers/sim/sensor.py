"""The colour sensor: its noise, its colours and the DNG files that it writes."""

import io
from dataclasses import dataclass
from enum import IntEnum
from fractions import Fraction

import numpy as np
import tifffile
from numpy.typing import NDArray

from drivers.protocols import Exposure
from drivers.sim.geometry import Floats
from drivers.sim.light import WHITE_RGB
from drivers.sim.state import RigSpec

BASE_ISO = 200
BASE_F_NUMBER = 16.0
MAKE = "Simulated"

SRGB_TO_CAMERA = np.array([[0.80, 0.17, 0.03], [0.08, 0.82, 0.10], [0.02, 0.18, 0.80]])
"""From linear sRGB to white-balanced camera RGB."""
XYZ_TO_SRGB = np.array([[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]])
XYZ_TO_CAMERA = np.diag(WHITE_RGB) @ SRGB_TO_CAMERA @ XYZ_TO_SRGB


@dataclass(frozen=True)
class SensorProfile:
    model: str
    saturation_electrons: float
    """At ISO 200. Doubling the ISO halves it."""
    read_noise_electrons: float
    black_dn: int
    saturation_dn: int
    """The highest value that the sensor gives."""
    white_dn: int
    """The highest value according to its files."""


SENSORS = {
    "modern": SensorProfile("Simulated modern camera", 25_000, 5.0, 512, 16383, 16383),
    "d300": SensorProfile("Simulated D300-like camera", 22_000, 6.0, 0, 15236, 16383),
}


class Noise(IntEnum):
    """Each has a random stream of its own, so that switching one fault on leaves the others' draws alone."""

    PHOTO, SHUTTER_ERROR, DEPTH, SHUTTER_JITTER, LAMPS, SEATING, SHAKE = range(7)


def random_stream(spec: RigSpec, noise: Noise, *occasion: int) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64([spec.seed, int(noise), *occasion]))


def bayer(image: Floats) -> Floats:
    """Sample an RGB image as RGGB."""
    mosaic = image[..., 1].copy()
    mosaic[::2, ::2] = image[::2, ::2, 0]
    mosaic[1::2, 1::2] = image[1::2, 1::2, 2]
    return mosaic


def hot_pixels(spec: RigSpec) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    """Rows, columns, and dark currents in saturations per second."""
    rng = np.random.default_rng([spec.seed, spec.width, spec.height])
    count = 3 + spec.width * spec.height // 200_000
    rows, columns = np.divmod(rng.choice(spec.width * spec.height, count, replace=False), spec.width)
    return rows, columns, rng.uniform(0.04, 0.15, count)


def read_out(
    spec: RigSpec, mosaic: Floats, scale: float, exposure: Exposure, rng: np.random.Generator
) -> NDArray[np.uint16]:
    """Digitise `mosaic * scale`, which is in saturations at ISO 200.

    Shot noise is drawn as a Gaussian: wherever that differs from Poisson's law, read noise hides it.
    """
    sensor = SENSORS[spec.sensor]
    dn_per_electron = (
        (sensor.saturation_dn - sensor.black_dn) / sensor.saturation_electrons * exposure.iso / BASE_ISO
    )
    hot_rows, hot_columns, currents = hot_pixels(spec)
    frame = np.empty(mosaic.shape, np.uint16)
    band_rows = 100_000 // spec.width  # Small enough to stay in the processor's cache.
    for top in range(0, spec.height, band_rows):
        signal = mosaic[top : top + band_rows] * np.float32(scale)
        hot = (top <= hot_rows) & (hot_rows < top + band_rows)
        signal[hot_rows[hot] - top, hot_columns[hot]] += currents[hot] * exposure.exposure_s
        signal *= sensor.saturation_electrons
        signal += np.sqrt(signal + sensor.read_noise_electrons**2) * rng.standard_normal(
            signal.shape, np.float32
        )
        frame[top : top + band_rows] = np.clip(
            signal * dn_per_electron + (sensor.black_dn + 0.5), 0, sensor.saturation_dn
        )
    return frame


def _rationals(*values: float) -> list[int]:
    return [
        part for value in values for part in Fraction(value).limit_denominator(100_000).as_integer_ratio()
    ]


def dng_bytes(
    frame: NDArray[np.uint16], sensor: SensorProfile, exposure: Exposure, shutter_count: int
) -> bytes:
    tags: list[tuple[str, str, int, object]] = [
        ("Make", "s", 0, MAKE),
        ("Model", "s", 0, sensor.model),
        ("Orientation", "H", 1, 1),
        ("CFARepeatPatternDim", "H", 2, (2, 2)),
        ("CFAPattern", "B", 4, (0, 1, 1, 2)),
        ("ExposureTime", "2I", 1, _rationals(exposure.exposure_s)),
        ("FNumber", "2I", 1, _rationals(exposure.f_number)),
        ("ISOSpeedRatings", "H", 1, exposure.iso),
        ("ImageNumber", "I", 1, shutter_count),
        ("DNGVersion", "B", 4, (1, 4, 0, 0)),
        ("UniqueCameraModel", "s", 0, sensor.model),
        ("BlackLevel", "H", 1, sensor.black_dn),
        ("WhiteLevel", "H", 1, sensor.white_dn),
        ("ColorMatrix1", "2i", 9, _rationals(*XYZ_TO_CAMERA.ravel())),
        ("AsShotNeutral", "2I", 3, _rationals(*WHITE_RGB)),
        ("CalibrationIlluminant1", "H", 1, 21),  # D65
    ]
    file = io.BytesIO()
    extratags = [(name, kind, count, value, True) for name, kind, count, value in tags]
    tifffile.imwrite(
        file,
        frame,
        photometric="cfa",
        subfiletype=0,
        software="Intrinsic Station",
        metadata=None,
        extratags=extratags,
    )
    return file.getvalue()

"""Small float TIFFs: digits far below the noise are set to zero, and the rest is deflated."""

import math
from pathlib import Path

import numpy as np
import tifffile

from analysis import files
from analysis.arrays import Array, Mask
from analysis.raw.noise import NoiseModel

_MANTISSA_BITS, _FEWEST_BITS, _MOST_BITS = 23, 7, 16
_BRIGHT = 0.25
"""Where metering puts the gray paint's brightest part. Anything darker is noisier for its level."""
_BAND_ROWS = 8
_LARGE = 12_000_000
"""Samples. Such an image is smooth enough from pixel to pixel for the quickest level to do."""
_FLOAT = 3
_SIGNED_SHARE = 0.1
"""Values that scatter about 0 pack better as they are than as differences."""


def bits_for(noise: NoiseModel) -> int:
    """The mantissa's bits that keep the step of a bright value about at its noise, and of others well below."""
    relative = max(math.sqrt(noise.variance(np.array(_BRIGHT))) / _BRIGHT, 2.0**-_MOST_BITS)
    return max(round(-math.log2(relative)), _FEWEST_BITS)


def floor_for(noise: NoiseModel) -> float:
    """A power of two, at most a third of the noise at black."""
    return float(2.0 ** math.floor(math.log2(max(math.sqrt(noise.read), 1e-9) / 3)))


def round_off(values: Array, bits: int, level: Array | None, floor: float, spared: Mask | None) -> None:
    """In place, to within 2^-(bits + 1) of themselves.

    Where the light's `level` is two stops down, and so twice as noisy, they get a bit less. Those that are not
    `spared` also become multiples of `floor`.
    """
    least_step = np.uint32(2 ** (_MANTISSA_BITS - bits))
    for top in range(0, len(values), _BAND_ROWS):  # each stays in the cache
        rows = np.s_[top : top + _BAND_ROWS]
        band = values[rows]
        if floor:
            coarse = np.rint(band * np.float32(1 / floor)) * np.float32(floor) + 0  # no negative zero
            np.copyto(band, coarse, where=True if spared is None else ~spared[rows])
        is_dim = np.array(level is not None and bits > _FEWEST_BITS and level[rows] < _BRIGHT / 4)
        step, codes = least_step << is_dim, band.view(np.uint32)
        codes += step >> 1
        codes &= ~(step - 1)


def write_packed(path: Path, values: Array) -> None:
    """Lossless, with the integer predictor on the floats' bits: tifffile cannot undo the float one by itself."""
    with files.replacing(path) as partial:
        tifffile.imwrite(
            partial,
            np.ascontiguousarray(values).view(np.int32),
            photometric="rgb" if values.ndim == 3 else "minisblack",
            compression="zlib",
            compressionargs={"level": 1 if values.size > _LARGE else 4},
            predictor="horizontal" if np.mean(values[::8] < 0) < _SIGNED_SHARE else None,
            metadata=None,
            maxworkers=1,
        )
        with tifffile.TiffFile(partial, mode="r+") as file:
            file.pages.first.tags["SampleFormat"].overwrite((_FLOAT,) * (values.shape[2:] or (1,))[0])

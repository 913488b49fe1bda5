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
_FLOAT = 3
_SIGNED_SHARE = 0.1
"""Values that scatter about 0 pack better as they are than as differences."""


def bits_for(noise: NoiseModel, level: Array | None = None) -> Array:
    """The mantissa's bits that keep the step of a bright value about at its noise, and of others well below.

    Where the light's `level` is two stops lower, the noise is twice as large for it.
    """
    relative = max(math.sqrt(noise.variance(np.array(_BRIGHT))) / _BRIGHT, 2.0**-_MOST_BITS)
    bits = np.array(max(round(-math.log2(relative)), _FEWEST_BITS), np.uint32)
    return bits if level is None or bits == _FEWEST_BITS else bits - (level < _BRIGHT / 4)


def floor_for(noise: NoiseModel) -> float:
    """A power of two, at most a third of the noise at black."""
    return float(2.0 ** math.floor(math.log2(max(math.sqrt(noise.read), 1e-9) / 3)))


def rounded(values: Array, bits: Array, floor: float = 0, spared: Mask | None = None) -> Array:
    """To within 2^-(bits + 1) of themselves. Those that are not `spared` also become multiples of `floor`."""
    values = np.ascontiguousarray(values, np.float32)
    if floor:
        coarse = np.rint(values * np.float32(1 / floor))
        coarse *= np.float32(floor)
        coarse += 0  # no negative zero
        values = coarse if spared is None else np.where(spared, values, coarse)
    step = np.uint32(2**_MANTISSA_BITS) >> bits
    codes = values.view(np.uint32) + (step >> 1)
    codes &= ~(step - 1)
    return np.asarray(codes.view(np.float32))


def write_packed(path: Path, values: Array) -> None:
    """Lossless, with the integer predictor on the floats' bits: tifffile cannot undo the float one by itself."""
    with files.replacing(path) as partial:
        tifffile.imwrite(
            partial,
            np.ascontiguousarray(values).view(np.int32),
            photometric="rgb" if values.ndim == 3 else "minisblack",
            compression="zlib",
            compressionargs={"level": 4},
            predictor="horizontal" if np.mean(values[::8] < 0) < _SIGNED_SHARE else None,
            metadata=None,
            maxworkers=1,
        )
        with tifffile.TiffFile(partial, mode="r+") as file:
            file.pages.first.tags["SampleFormat"].overwrite((_FLOAT,) * (values.shape[2:] or (1,))[0])

"""Bayer DNG files as another camera might write them, sharing no code with the simulator."""

from fractions import Fraction

import numpy as np
import tifffile

RGGB = (0, 1, 1, 2)


def write_dng(
    path,
    rgb,
    *,
    pattern=RGGB,
    black=256,
    white=4095,
    ceiling=None,
    exposure_s=0.25,
    f_number=8,
    iso=100,
    orientation=1,
    noise=0.0,
    rng=None,
    side=2,
    **tiff,
):
    """`rgb` is linear, with 1 at the white level; `ceiling` is where the sensor really saturates."""
    tile = np.reshape(pattern, (side, side))
    channels = tile[np.ix_(np.arange(rgb.shape[0]) % side, np.arange(rgb.shape[1]) % side)]
    values = np.take_along_axis(rgb, channels[..., None], axis=2)[..., 0]
    if noise:
        values = values + noise * np.sqrt(values + 0.002) * rng.standard_normal(values.shape)
    samples = np.clip(np.rint(black + values * (white - black)), 0, ceiling or white).astype(np.uint16)
    tags = [
        (274, "H", 1, orientation),
        (33421, "H", 2, (side, side)),
        (33422, "B", len(pattern), tuple(pattern)),
        (33434, "2I", 1, Fraction(exposure_s).limit_denominator(10000).as_integer_ratio()),
        (33437, "2I", 1, (round(f_number * 10), 10)),
        (34855, "H", 1, iso),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50708, "s", 0, "Test camera"),
        (50714, "H", 1, black),
        (50717, "H", 1, white),
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(
        path, samples, photometric=32803, extratags=[(*tag, True) for tag in tags], metadata=None, **tiff
    )
    return path

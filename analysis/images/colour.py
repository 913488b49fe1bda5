"""From stored values to linear RGB with sRGB's primaries. Little CMS interprets the profiles."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import DTypeLike

from analysis.arrays import Array, Image
from analysis.errors import FileError, InputError
from analysis.images import srgb

SRGB_PRIMARIES = (0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
D65 = (0.3127, 0.3290)
ADOBE_PRIMARIES, ADOBE_GAMMA = (0.64, 0.33, 0.21, 0.71, 0.15, 0.06), 563 / 256
_CICP_PRIMARIES = {
    9: (0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    12: (0.680, 0.320, 0.265, 0.690, 0.150, 0.060),
}
"""BT.2020 and Display P3, by their numbers in ITU-T H.273."""
_CICP_GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0}
_CICP_HDR = (16, 18)
_SAME = 0.003
"""Of white. The sRGB profiles in common use differ among themselves by up to this."""
_PROBES = np.stack(np.meshgrid(*[np.linspace(0, 1, 9, dtype=np.float32)] * 3), axis=-1).reshape(1, -1, 3)


def unit_range(stored: Array) -> Array:
    """Stored values as float32, with an integer type's largest value at 1."""
    if stored.dtype.kind == "f":
        return np.ascontiguousarray(stored, np.float32)
    return np.ascontiguousarray(np.divide(stored, np.iinfo(stored.dtype).max, dtype=np.float32))


def quantize(values: Array, dtype: DTypeLike) -> Array:
    """The inverse of `unit_range` for an unsigned type. Values outside [0, 1] are clipped."""
    return np.asarray(np.clip(values, 0, 1) * np.float32(np.iinfo(dtype).max) + np.float32(0.5)).astype(dtype)


def finite(stored: Array, name: Path | str) -> Array:
    """The same values, after checking that they are all numbers."""
    if stored.dtype.kind == "f" and not np.isfinite([stored.min(), stored.max()]).all():
        raise InputError(f"{name} holds NaN or infinite values.", "Replace them with numbers.")
    return stored


def to_linear(
    stored: Array, *, linear: bool = False, profile: bytes | None = None, name: str = "The image"
) -> Image:
    """Linear RGB from stored gray or RGB values. Colours beyond sRGB's get negative values.

    Without a profile, integers are sRGB and floats linear. With `linear`, the values are taken as they are.
    """
    space = colour_space(profile, name) if profile and not linear else None
    if space and not (space.is_srgb or space.is_linear_srgb):
        return space.linear(stored)
    if linear or (space.is_linear_srgb if space else stored.dtype.kind == "f"):
        values = unit_range(stored)
    elif (codes := _every_code(stored)) is not None:
        values = srgb.decode(codes)[stored]
    else:
        values = srgb.decode(unit_range(stored))
    return _three_channels(values)


@dataclass(frozen=True)
class ColourSpace:
    profile: bytes
    probed: Array
    """The linear RGB of a lattice of stored values."""

    @property
    def is_srgb(self) -> bool:
        return np.allclose(self.probed, srgb.decode(_PROBES), rtol=0, atol=_SAME)

    @property
    def is_linear_srgb(self) -> bool:
        return np.allclose(self.probed, _PROBES, rtol=0, atol=_SAME)

    @property
    def has_linear_curve(self) -> bool:
        return np.allclose(self.probed[0, self.probed.shape[1] // 2], 0.5, rtol=0, atol=0.02)

    def linear(self, stored: Array) -> Image:
        """Most profiles are one curve and a matrix, which a table applies ten times as fast as Little CMS."""
        primaries = _converted(np.eye(3, dtype=np.float32)[None], self.profile)[0]

        def curve(values: Array) -> Array:
            return _converted(_three_channels(values.reshape(1, -1)), self.profile)[0, :, 1].reshape(
                values.shape
            )

        codes = _every_code(stored)
        if codes is None or not np.allclose(curve(_PROBES) @ primaries, self.probed, rtol=0, atol=_SAME / 3):
            return _converted(_three_channels(unit_range(stored)), self.profile)
        values = _three_channels(curve(codes)[stored])
        cv2.transform(values, primaries.T, values)
        return values


def colour_space(profile: bytes, name: str) -> ColourSpace:
    try:
        return ColourSpace(profile, _probed(profile))
    except (RuntimeError, ValueError) as error:
        raise FileError(
            f"The colour profile of {name} is damaged, or neither gray nor RGB.",
            "Save it again as sRGB, or have its values taken as linear.",
        ) from error


def same_colours(one: bytes | None, other: bytes | None, like: Array, name: str) -> bool:
    """Whether values of this array's type mean the same under both profiles, or the lack of one."""
    if one == other:
        return True
    unstated = _PROBES if like.dtype.kind == "f" else srgb.decode(_PROBES)
    first, second = (colour_space(profile, name).probed if profile else unstated for profile in (one, other))
    return np.allclose(first, second, rtol=0, atol=2 * _SAME)


def made_profile(
    primaries: Sequence[float] = SRGB_PRIMARIES, white: Sequence[float] = D65, gamma: float | None = None
) -> bytes:
    """An ICC profile from the x and y of red, green, blue and white. Without `gamma` it has sRGB's curve."""
    import imagecodecs

    curve = None if gamma else quantize(srgb.decode(np.linspace(0, 1, 1024)), np.uint16)
    return imagecodecs.cms_profile(
        "rgb",
        whitepoint=[*white, 1.0],
        primaries=[value for k in (0, 2, 4) for value in (*primaries[k : k + 2], 1.0)],
        gamma=gamma,
        transferfunction=curve,
    )


def cicp_profile(primaries: int, transfer: int, path: Path) -> bytes | None:
    """For the code points by which HEIF, AVIF and PNG name their colours; None for sRGB."""
    if transfer in _CICP_HDR:
        raise InputError(f"{path} has an HDR curve (PQ or HLG).", "Save it as a float TIFF or EXR file.")
    if primaries not in _CICP_PRIMARIES and transfer not in _CICP_GAMMAS:
        return None
    return made_profile(_CICP_PRIMARIES.get(primaries, SRGB_PRIMARIES), gamma=_CICP_GAMMAS.get(transfer))


@lru_cache(8)
def _probed(profile: bytes) -> Array:
    return _converted(_PROBES, profile)


def _converted(rgb: Array, profile: bytes) -> Array:
    import imagecodecs

    gray = profile[16:20] == b"GRAY"
    converted = imagecodecs.cms_transform(
        rgb.reshape(len(rgb), -1) if gray else rgb,
        profile,
        made_profile(gamma=1.0),
        colorspace="gray" if gray else "rgb",
        outcolorspace="rgb",
        outdtype=np.float32,
        intent=imagecodecs.CMS.INTENT.RELATIVE_COLORIMETRIC,
    )
    return np.ascontiguousarray(converted[..., 1].reshape(rgb.shape) if gray else converted)


def _every_code(stored: Array) -> Array | None:
    """Each value of the array's type, from 0 to 1, if they are few enough for a table."""
    if stored.dtype.kind != "u" or stored.itemsize > 2:
        return None
    return unit_range(np.arange(np.iinfo(stored.dtype).max + 1, dtype=stored.dtype))


def _three_channels(values: Array) -> Array:
    return np.ascontiguousarray(values) if values.ndim == 3 else np.repeat(values[..., None], 3, axis=2)

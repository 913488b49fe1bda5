"""One RAW file as its sensor's samples."""

import io
import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import rawpy
from numpy.typing import NDArray

from analysis import files
from analysis.arrays import Array, Plane
from analysis.errors import FileError, InputError
from analysis.notes import note
from analysis.raw.bayer import SITES, Pattern
from analysis.raw.exposure import CameraState

if TYPE_CHECKING:
    from analysis.raw.dng import GainMap

_SRGB_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
_BAYER_PATTERNS = {(0, 1, 1, 2), (2, 1, 1, 0), (1, 0, 2, 1), (1, 2, 0, 1)}
_LEAST_CROP_SHARE = 0.9
"""Nearly every file trims a few pixels for interpolation. One that keeps less than this means another frame."""
_PANASONIC_MAGIC = b"IIU\0"
_PANASONIC_BLOCK_BYTES = 0x4000


@dataclass(frozen=True)
class Mosaic:
    name: str
    samples: NDArray[np.uint16]
    """(rows, columns) as the sensor lies, not turned upright."""
    pattern: Pattern
    black: tuple[float, ...]
    """Of each site of the pattern."""
    white: int
    linear_limit: int
    """Where LibRaw's profile of this camera says that it saturates; `white` if it has none."""
    flip: int
    tags: CameraState
    to_srgb: Array
    """3x3 from camera RGB to linear sRGB at the file's white balance, for previews."""
    pixel_aspect: float = 1.0
    """A sample's width over its height."""
    gain_maps: tuple["GainMap", ...] = ()
    corner: tuple[int, int] = (0, 0)
    """Where the first sample lies in the area that the gain maps cover."""
    other_requests: tuple[str, ...] = ()
    """The corrections that the file asks for and that nothing here makes, in words."""

    @property
    def unheeded(self) -> tuple[str, ...]:
        """All that the file asks for and `samples` lack, in words. A dataset uses the samples as they are."""
        shading = ("a lens-shading gain map",) if self.gain_maps else ()
        stretch = f"a stretch to square pixels (they are {self.pixel_aspect:.3g} times as wide as high)"
        return (*shading, *((stretch,) if self.pixel_aspect != 1 else ()), *self.other_requests)

    @property
    def layout(self) -> str:
        """What frames must share in order to be averaged or divided."""
        colours = "".join("RGB"[channel] for channel in self.pattern)
        return f"{self.samples.shape[1]}x{self.samples.shape[0]} {colours} with white level {self.white}"


def read_mosaic(path: Path) -> Mosaic:
    return decode_mosaic(files.read_bytes(path), str(path))


def read_noted_mosaic(path: Path) -> Mosaic:
    """For a measurement on someone's own files, who should hear what they ask for in vain."""
    mosaic = read_mosaic(path)
    if mosaic.unheeded:
        note(f"Not applied, though the RAW file asks for it: {'; '.join(mosaic.unheeded)}.")
    return mosaic


def decode_mosaic(data: bytes, name: str) -> Mosaic:
    try:
        with rawpy.imread(io.BytesIO(data)) as raw:
            pattern, sites = _bayer_pattern(raw, name)
            mosaic = Mosaic(
                name=name,
                samples=raw.raw_image_visible.copy(),
                pattern=pattern,
                black=tuple(float(raw.black_level_per_channel[site]) for site in sites),
                white=raw.white_level,
                linear_limit=min(
                    raw.white_level, *(raw.camera_white_level_per_channel or [raw.white_level])[:3]
                ),
                flip=raw.sizes.flip,
                tags=CameraState(
                    exposure_s=_tidy(raw.other.shutter_speed),
                    f_number=_tidy(raw.other.aperture),
                    iso=round(raw.other.iso_speed),
                ),
                to_srgb=_preview_matrix(raw),
                pixel_aspect=round(raw.sizes.pixel_aspect, 3),
                other_requests=_crop_request(
                    (raw.sizes.crop_width, raw.sizes.crop_height), raw.raw_image_visible.size
                ),
            )
            margins = raw.sizes.top_margin, raw.sizes.left_margin
        if data.startswith(_PANASONIC_MAGIC):
            _refuse_short_last_block(data, mosaic)
    except rawpy.LibRawError as error:
        raise unreadable_raw(name) from error
    return _with_dng_tags(mosaic, data, margins) if name.lower().endswith(".dng") else mosaic


def unreadable_raw(name: str) -> FileError:
    return FileError(f"{name} is not a readable RAW file: it is truncated, damaged or of another format.")


def _tidy(tag: float) -> float:
    """LibRaw's single precision turns 0.1 into 0.10000000149."""
    return float(f"{tag:.6g}")


def _bayer_pattern(raw: rawpy.RawPy, name: str) -> tuple[Pattern, list[int]]:
    try:
        repeats = raw.raw_pattern
    except NotImplementedError:
        repeats = None
    if repeats is not None and repeats.shape == (2, 2):
        top, left = raw.sizes.top_margin, raw.sizes.left_margin
        sites = [raw.raw_color(top + row, left + column) for row in (0, 1) for column in (0, 1)]
        first, second, third, fourth = (b"RGB".find(raw.color_desc[site]) for site in sites)
        if (first, second, third, fourth) in _BAYER_PATTERNS:
            return (first, second, third, fourth), sites
    raise InputError(
        f"{name} has a sensor layout that is not a 2x2 RGB Bayer pattern.",
        "X-Trans, Foveon, monochrome and already demosaiced files cannot be developed.",
    )


def _crop_request(size: Sequence[float], samples: int) -> tuple[str, ...]:
    cropped = 0 < math.prod(size) < _LEAST_CROP_SHARE * samples
    return (f"a crop to {'x'.join(f'{side:.0f}' for side in size)}",) if cropped else ()


def _with_dng_tags(mosaic: Mosaic, data: bytes, margins: tuple[int, int]) -> Mosaic:
    from analysis.raw.dng import read_dng

    try:
        dng = read_dng(data)
        corner = margins[0] - dng.active_corner[0], margins[1] - dng.active_corner[1]
        black = dng.uneven_black(mosaic.samples.shape, corner)
    except (ValueError, LookupError, TypeError, struct.error) as error:
        raise unreadable_raw(mosaic.name) from error
    return replace(
        mosaic if black is None else _evened(mosaic, black),
        tags=mosaic.tags.model_copy(update={"iso": mosaic.tags.iso or round(dng.iso)}),
        gain_maps=dng.gain_maps,
        corner=corner,
        other_requests=_crop_request(dng.crop_size.tolist(), mosaic.samples.size) + dng.other_corrections,
    )


def _evened(mosaic: Mosaic, black: Plane) -> Mosaic:
    """With one black for each site. Samples are raised to it, so none falls below 0 or out of saturation."""
    samples, levels = mosaic.samples, []
    for site in SITES:
        lift = np.rint(black[site].max() - black[site])
        levels.append(float((black[site] + lift).mean(dtype=float)))
        samples[site] = np.minimum(samples[site] + lift, np.maximum(samples[site], mosaic.white))
    return replace(mosaic, black=tuple(levels))


def _refuse_short_last_block(data: bytes, mosaic: Mosaic) -> None:
    """LibRaw fills a short last block of a Panasonic file in silence. A whole file ignores added bytes."""
    with rawpy.imread(io.BytesIO(data + b"\xa5" * _PANASONIC_BLOCK_BYTES)) as padded:
        if not np.array_equal(padded.raw_image_visible, mosaic.samples):
            raise unreadable_raw(mosaic.name)


def _preview_matrix(raw: rawpy.RawPy) -> Array:
    balance = np.array(raw.camera_whitebalance[:3])
    if not balance.all():
        balance = np.array(raw.daylight_whitebalance[:3])
    mixing = np.array(raw.color_matrix[:, :3], float)
    if not mixing.any():
        from_srgb = raw.rgb_xyz_matrix[:3] @ _SRGB_TO_XYZ
        mixing = np.linalg.inv(from_srgb / from_srgb.sum(1, keepdims=True)) if from_srgb.any() else np.eye(3)
    return np.asarray(mixing * balance / balance[1] if balance.all() else mixing)

"""PNG, JPEG, WebP, BMP and the like. OpenCV decodes them, since Pillow cuts 16-bit colour to 8 bits."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import PngImagePlugin

from analysis import files
from analysis.arrays import Array
from analysis.errors import FileError
from analysis.images import colour
from analysis.images.picture import Header, Page, Picture, not_rgb, unreadable

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # failures are raised, by name, instead
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY  # editors leave megabytes of history there
warnings.filterwarnings("ignore", module=r"PIL\.TiffImagePlugin")  # of EXIF data that an editor mangled
_ORIENTATION, _EXIF, _INTEROPERABILITY, _INTEROPERABILITY_INDEX = 274, 34665, 40965, 1
_FLOAT_SIZES = (
    rb"P[Ff]\s+(?P<columns>\d+)\s+(?P<rows>\d+)",
    rb"(?s)#\?.*?\n-Y (?P<rows>\d+) \+X (?P<columns>\d+)",
)
"""The headers of PFM and Radiance files, which Pillow does not know."""
_NETPBM_LARGEST = rb"P[2356](?:(?:\s|#.*\n)+(\d+)){3}"


def header(path: Path) -> Header:
    with _described(path) as description:
        if description is None:
            return Header(*_float_size(path), 36)
        frames = (
            1 if description.format == "MPO" else getattr(description, "n_frames", 1)
        )  # a JPEG's previews
        channels = len(description.getbands())
        columns, rows = description.size
        return Header(columns, rows, channels * (4 if description.format == "PNG" else 2) * frames, frames)


def decode(source: Page, mapped: bool) -> Picture:
    path = source.path
    with _described(path) as description:
        facts = dict(description.info) if description else {}
        mode, transparent = (
            (description.mode, description.has_transparency_data) if description else ("", False)
        )
    if mode in ("CMYK", "LAB"):
        raise not_rgb(path)
    data = files.read_bytes(path)
    if data.startswith(b"\xff\xd8"):
        _refuse_damaged_jpeg(path, data)
    samples, metadata = _decoded(data, source)
    alpha = samples[..., 3].copy() if transparent and samples.shape[2:] == (4,) else None
    if samples.ndim == 3:
        gray_with_alpha = data.startswith(b"\x89PNG") and data[25] == 4
        in_place = samples if samples.shape[2] == 3 else None
        samples = (
            samples[..., 0].copy() if gray_with_alpha else cv2.cvtColor(samples, cv2.COLOR_BGR2RGB, in_place)
        )
    orientation, adobe_rgb = _from_exif(facts.get("exif") or metadata.get(cv2.IMAGE_METADATA_EXIF, b""))
    profile = facts.get("icc_profile") or _stated_profile(path, data, metadata, facts, adobe_rgb)
    return Picture(str(source), samples, alpha, profile, _largest_code(data, samples)).upright(orientation)


@contextmanager
def _described(path: Path) -> Iterator[Any]:
    """Pillow's view of the header, or None. It is not asked to decode, and so its size limit is not ours."""
    with path.open("rb") as file:
        start = file.read(16)
        if start.startswith((b"PF", b"Pf", b"#?")):
            yield None
            return
        Pillow.preinit()
        if not start.startswith((b"\x89PNG", b"\xff\xd8")):
            Pillow.init()
        for kind in ("PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP", "AVIF", "JPEG2000"):
            reader, accepts = Pillow.OPEN.get(kind, (None, None))
            if reader and accepts and accepts(start) is True:
                file.seek(0)
                yield reader(file, "")
                return
    raise unreadable(path)


def _float_size(path: Path) -> tuple[int, int]:
    with path.open("rb") as file:
        start = file.read(4096)
    for pattern in _FLOAT_SIZES:
        if size := re.match(pattern, start):
            return int(size["columns"]), int(size["rows"])
    raise unreadable(path)


def _decoded(data: bytes, source: Page) -> tuple[Array, dict[int, bytes]]:
    """BGR, BGRA or gray samples, and the file's metadata by kind."""
    buffer = np.frombuffer(data, np.uint8)
    if source.index is not None:
        return cv2.imdecodemulti(buffer, cv2.IMREAD_UNCHANGED)[1][source.index], {}
    samples, kinds, blocks = cv2.imdecodeWithMetadata(buffer, cv2.IMREAD_UNCHANGED)
    if samples is None:
        raise unreadable(source.path)
    return samples, {int(kind): block.tobytes() for kind, block in zip(np.ravel(kinds), blocks, strict=True)}


def _from_exif(block: bytes) -> tuple[int, bool]:
    """The orientation, and whether the camera was set to Adobe RGB, for which it embeds no profile."""
    exif = Pillow.Exif()
    try:
        exif.load(block)
        named = _INTEROPERABILITY in exif.get_ifd(_EXIF) and exif.get_ifd(_INTEROPERABILITY)
        return exif.get(_ORIENTATION, 1), bool(named and named.get(_INTEROPERABILITY_INDEX) == "R03")
    except (SyntaxError, ValueError, OSError):  # editors often mangle it, and viewers then ignore it
        return 1, False


def _stated_profile(
    path: Path, data: bytes, metadata: dict[int, bytes], facts: dict[str, Any], adobe_rgb: bool
) -> bytes | None:
    """From the ways in which a file names its colours without a profile."""
    if named := metadata.get(cv2.IMAGE_METADATA_CICP):
        return colour.cicp_profile(named[0], named[1], path)
    if data[4:8] == b"ftyp" and (box := re.search(rb"(?s)colrnclx\0(.)\0(.)", data[:4096])):
        return colour.cicp_profile(ord(box[1]), ord(box[2]), path)
    if adobe_rgb:
        return colour.made_profile(colour.ADOBE_PRIMARIES, gamma=colour.ADOBE_GAMMA)
    gamma = 1 / (facts.get("gamma") or 1 / 2.2)
    like_srgb = abs(gamma - 2.2) < 0.05  # what programs write beside sRGB values
    chromaticity = facts.get("chromaticity", srgb := (*colour.D65, *colour.SRGB_PRIMARIES))
    if "srgb" in facts or (like_srgb and np.allclose(chromaticity, srgb, atol=0.002)):
        return None
    return colour.made_profile(chromaticity[2:], chromaticity[:2], gamma if "gamma" in facts else None)


def _largest_code(data: bytes, samples: Array) -> int | None:
    """OpenCV leaves the codes of these formats as they are, whatever their depth."""
    if stated := re.match(_NETPBM_LARGEST, data[:1024]):
        largest = (
            int(stated[1]) if data[1:2] in b"56" or samples.itemsize > 1 else 255
        )  # 8-bit text is scaled
    elif data[4:8] == b"ftyp" and (box := re.search(rb"(?s)pixi\0{4}.(.)", data[:4096])):
        largest = 2 ** ord(box[1]) - 1
    elif data[4:8] == b"jP  " and (box := re.search(rb"(?s)ihdr.{10}(.)", data[:4096])):
        largest = 2 ** (ord(box[1]) + 1) - 1
    else:
        return None
    return largest if 0 < largest < np.iinfo(samples.dtype).max else None


def _refuse_damaged_jpeg(path: Path, data: bytes) -> None:
    """OpenCV decodes past damage without telling us. A few stray bytes are only some cameras' padding."""
    import simplejpeg

    try:
        simplejpeg.decode_jpeg(data, "GRAY", min_height=1, min_width=1, min_factor=8)
    except ValueError as error:
        padding = re.search(r"(\d+) extraneous bytes before marker 0x(..)", str(error))
        if "Corrupt" in str(error) and not (padding and (int(padding[1]) < 8 or padding[2] != "d9")):
            raise FileError(f"{path} is damaged ({error}).", "Copy it again from its source.") from error

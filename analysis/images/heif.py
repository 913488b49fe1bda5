"""HEIC, by libheif, which also turns the picture upright."""

from pathlib import Path

import numpy as np
import pi_heif

from analysis.images.colour import cicp_profile
from analysis.images.picture import Header, Page, Picture, split_alpha


def header(path: Path) -> Header:
    file = pi_heif.open_heif(path)
    return Header(file.size[0], file.size[1], 20, len(file))


def decode(source: Page, mapped: bool) -> Picture:
    image = pi_heif.open_heif(source.path, convert_hdr_to_8bit=False, hdr_to_16bit=False)[source.index or 0]
    profile, bits = image.info.get("icc_profile"), image.info["bit_depth"]
    if not profile and (named := image.info.get("nclx_profile")):
        profile = cicp_profile(named["color_primaries"], named["transfer_characteristics"], source.path)
    codes, alpha = split_alpha(np.array(image))
    return Picture(str(source), codes, alpha, profile, None if bits in (8, 16) else 2**bits - 1)

"""RAW files as pictures."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import rawpy

from analysis import images, raw
from analysis.images import preview
from analysis.images.picture import Header, Page, Picture
from analysis.raw import bayer, developed
from analysis.raw.burst import mean_mosaic
from analysis.raw.mosaic import Mosaic, read_mosaic, unreadable_raw
from analysis.raw.saturation import saturation_dn, site_maxima


def header(path: Path) -> Header:
    try:
        with path.open("rb") as file, rawpy.RawPy() as opened:
            opened.open_buffer(file)
            return Header(opened.sizes.width, opened.sizes.height, 8)
    except rawpy.LibRawError as error:
        raise unreadable_raw(str(path)) from error


def decode(source: Page, mapped: bool) -> Picture:
    mosaic = read_mosaic(source.path)
    image = developed.image(raw.normalised(mosaic.samples, mosaic), mosaic)
    return Picture(str(source), image, camera_colours=partial(_colours_of, mosaic))


def develop_to_file(sources: Sequence[Path], output: Path) -> None:
    """A TIFF gets the linear values. A PNG or JPEG cannot hold them, and gets a colour-corrected preview."""
    paths = images.list_images(sources)
    images.refuse_overwriting([output], paths)
    linear = images.output_suffix(output) in images.TIFF_SUFFIXES
    images.require_memory(paths[0], 20 if linear else 60)
    mean, like = mean_mosaic(paths)
    if not linear:
        images.write_image(output, preview.display(_colours_of(like).corrected(developed.image(mean, like))))
    elif like.pixel_aspect != 1:
        images.write_image(output, developed.image(mean, like))
    else:
        mean, pattern = developed.upright(mean, like)
        images.write_bands(output, bayer.demosaiced_bands(mean, pattern), (*mean.shape, 3), bayer.BAND_ROWS)


def _colours_of(frame: Mosaic) -> preview.CameraColours:
    black = float(np.mean(frame.black))
    ceiling = saturation_dn(frame, frame.samples, np.array([site_maxima(frame.samples)]), noisy=True)
    return preview.CameraColours(frame.to_srgb, (ceiling - black) / (frame.white - black))

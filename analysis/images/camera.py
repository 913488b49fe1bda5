"""One RAW file as a picture."""

from functools import partial
from pathlib import Path

import rawpy

from analysis import developed, raw
from analysis.images.picture import Header, Page, Picture
from analysis.mosaic import read_mosaic, unreadable_raw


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
    return Picture(str(source), image, camera_colours=partial(developed.colours_of, mosaic))

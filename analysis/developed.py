"""The mean of RAW frames as a picture of its own: upright, and as its file asks to be shown.

A dataset's frames take none of this. Their truth is that of the sensor's own samples; see `Mosaic.unheeded`.
"""

from pathlib import Path

import cv2
import numpy as np

from analysis import bayer, images, preview
from analysis.arrays import Image, Plane
from analysis.mosaic import Mosaic
from analysis.notes import note
from analysis.saturation import saturation_dn, site_maxima


def image(mean: Plane, like: Mosaic) -> Image:
    """Linear camera RGB. `mean` lies as the sensor does, with black at 0 and white at 1, and is used up."""
    rgb = bayer.demosaic(*_upright(mean, like))
    if like.pixel_aspect == 1:
        return rgb
    wider = 1 / like.pixel_aspect if like.flip & 4 else like.pixel_aspect
    return np.asarray(cv2.resize(rgb, None, fx=max(wider, 1), fy=max(1 / wider, 1)))


def write(output: Path, mean: Plane, like: Mosaic) -> None:
    """A TIFF gets the linear values. A PNG or JPEG cannot hold them, and gets a colour-corrected preview."""
    if images.output_suffix(output) not in images.TIFF_SUFFIXES:
        images.write_image(output, preview.display(colours_of(like).corrected(image(mean, like))))
    elif like.pixel_aspect != 1:
        images.write_image(output, image(mean, like))
    else:
        mean, pattern = _upright(mean, like)
        images.write_bands(output, bayer.demosaiced_bands(mean, pattern), (*mean.shape, 3), bayer.BAND_ROWS)


def colours_of(frame: Mosaic) -> preview.CameraColours:
    black = float(np.mean(frame.black))
    ceiling = saturation_dn(frame, frame.samples, np.array([site_maxima(frame.samples)]), noisy=True)
    return preview.CameraColours(frame.to_srgb, (ceiling - black) / (frame.white - black))


def _upright(mean: Plane, like: Mosaic) -> tuple[Plane, bayer.Pattern]:
    if like.other_requests:
        note(f"Not applied, though the RAW file asks for it: {'; '.join(like.other_requests)}.")
    for gain_map in like.gain_maps:
        gain_map.apply(mean, like.corner)
    return bayer.turned(mean, like.flip), bayer.turned_pattern(like.pattern, mean.shape, like.flip)

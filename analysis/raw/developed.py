"""The mean of RAW frames as a picture of its own: upright, and as its file asks to be shown.

A dataset's frames take none of this. Their truth is that of the sensor's own samples; see `Mosaic.unheeded`.
"""

import cv2
import numpy as np

from analysis.arrays import Image, Plane
from analysis.notes import note
from analysis.raw import bayer
from analysis.raw.mosaic import Mosaic


def image(mean: Plane, like: Mosaic) -> Image:
    """Linear camera RGB. `mean` lies as the sensor does, with black at 0 and white at 1, and is used up."""
    rgb = bayer.demosaic(*upright(mean, like))
    if like.pixel_aspect == 1:
        return rgb
    wider = 1 / like.pixel_aspect if like.flip & 4 else like.pixel_aspect
    return np.asarray(cv2.resize(rgb, None, fx=max(wider, 1), fy=max(1 / wider, 1)))


def upright(mean: Plane, like: Mosaic) -> tuple[Plane, bayer.Pattern]:
    if like.other_requests:
        note(f"Not applied, though the RAW file asks for it: {'; '.join(like.other_requests)}.")
    for gain_map in like.gain_maps:
        gain_map.apply(mean, like.corner)
    return bayer.turned(mean, like.flip), bayer.turned_pattern(like.pattern, mean.shape, like.flip)

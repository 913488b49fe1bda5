"""The default method: one image, coloured shading, no training. docs/methods.md has its ablation."""

import cv2
import numpy as np

from analysis.arrays import Array, Image, Plane
from analysis.decompose.default.colour import blurred, log_chroma, trust
from analysis.decompose.default.gradients import gated_retinex
from analysis.decompose.default.light import light_colour
from analysis.decompose.default.palette import fitted_brightness, mean_by_colour
from analysis.decompose.method import Decomposition, Inputs
from analysis.decompose.resample import channel_mean, masked_white, resized
from analysis.decompose.working import counted, layers, reduced
from analysis.errors import InputError
from analysis.images.holes import fill_from_nearest

BLACK = 0.005
"""Below this share of the image's mean, neither brightness nor colour can be measured."""

DIM = 0.3
"""At this share of the mean a pixel is half trusted, since colours in shadow come from reflected light."""

MAX_WHITES = 300
"""A lamp in view, or one wild value in a float file, must not set the image's mean."""


def default_method(
    inputs: Inputs,
    *,
    regional: float = 0.4,
    caution: float = 60.0,
    mixing: float = 100.0,
    palette: float = 1.0,
    threshold: float = 0.055,
    reach_px: float = 8.0,
    brightness_share: float = 0.35,
    saturation: float = 3.0,
    sparsity: float = 0.45,
) -> Decomposition:
    """Divide out the light's colour, then find log reflectance from how brightness goes with colour."""
    small = reduced(inputs)
    if min(small.image.shape[:2]) < 2 or reach_px <= 0:
        raise InputError("The default method needs at least 2x2 pixels, and a reach_px above 0.")
    mask = counted(small) & (channel_mean(small.image) > 0)
    image = np.minimum(small.image, np.float32(MAX_WHITES * masked_white(small.image, mask)))
    image = fill_from_nearest(image / image.mean(where=mask[..., None], dtype=float).item(), mask)
    light = light_colour(image, mask, regional, caution, mixing)
    balanced: Array = image / resized(light, mask.shape)

    brightness = channel_mean(balanced)
    log_image = np.log(brightness + np.float32(BLACK))
    clarity = trust(brightness, BLACK)
    chroma = log_chroma(image) * clarity[..., None]
    by_colour = palette * fitted_brightness(log_image, chroma, trust(brightness, DIM) * mask)
    rest = log_image - by_colour
    prior = brightness_share * rest - saturation * clarity * _saturation(balanced, brightness)
    reflectance = by_colour + gated_retinex(rest, chroma, blurred(brightness, 1), prior, threshold, reach_px)
    reflectance += sparsity * (mean_by_colour(reflectance, chroma, mask) - reflectance)
    return layers(inputs, reflectance, mask, light)


def _saturation(image: Image, brightness: Plane) -> Plane:
    """Paint gains colour by absorbing light, so a colourful surface is likely to be a dark one."""
    peak = np.maximum.reduce(cv2.split(image))
    return np.asarray(np.tanh(3 * np.log((peak + 1e-4) / (brightness + 1e-4))) / 3)

"""The default method: one image, coloured shading. The network judges each step, from coarse to fine."""

import math

import cv2
import numpy as np

from analysis.arrays import Array, Image, Mask, Plane
from analysis.decompose.chroma import log_chroma, trust
from analysis.decompose.default import network
from analysis.decompose.default.features import steps
from analysis.decompose.default.integrate import integrated
from analysis.decompose.default.light import light_colour
from analysis.decompose.method import Decomposition, Inputs
from analysis.decompose.palette import fitted_brightness, mean_by_colour
from analysis.decompose.resample import channel_mean, masked_white, resized
from analysis.decompose.working import counted, layers, reduced
from analysis.errors import InputError
from analysis.images.holes import fill_from_nearest

SIDES_PX = (200, 400, math.inf)
"""The square roots of the areas at which the network looks. It was trained near the first."""

DIM = 0.3
"""At this share of the mean a pixel is half trusted, since colours in shadow come from reflected light."""

MAX_WHITES = 300
"""A lamp in view, or one wild value in a float file, must not set the image's mean."""

_CLEAR_STEP = 0.1
_GLANCE_PX = 64


def default_method(
    inputs: Inputs,
    *,
    regional: float = 0.4,
    caution: float = 60.0,
    mixing: float = 170.0,
    reach_px: float = 9.0,
    decisiveness: float = 1.0,
    palette: float = 1.0,
    deep_shadow: float = 0.1,
) -> Decomposition:
    """Shading's brightness comes from the network, and its colour from the image's statistics."""
    small = reduced(inputs)
    if min(small.image.shape[:2]) < 2 or reach_px <= 0:
        raise InputError("The default method needs at least 2x2 pixels, and a reach_px above 0.")
    mask = counted(small) & (channel_mean(small.image) > 0)
    image = np.minimum(small.image, np.float32(MAX_WHITES * masked_white(small.image, mask)))
    image /= image.mean(where=mask[..., None], dtype=float).item()
    net = network.load()
    brightness, shading = _cascade(net, image, mask, reach_px, decisiveness)
    cast = _cast_on_a_lone_thing(net, image, mask)
    image = fill_from_nearest(image, mask)
    light = light_colour(image, mask, cast, regional, caution, mixing)

    image /= resized(light, mask.shape)
    chroma = log_chroma(image)
    # A step of shading that recurs between two colours is paint that the network left behind.
    reflectance = (
        brightness
        - shading
        + palette * fitted_brightness(shading, chroma, trust(np.exp(brightness), DIM) * mask)
    )
    # Nobody can tell paint in deep shadow, so there it is taken to be like lit paint of the same colour.
    lit = np.exp(np.minimum(shading - np.quantile(shading[mask], 0.9), 0))
    doubt = deep_shadow**2 / (lit**2 + deep_shadow**2 + 1e-12)
    reflectance += doubt * (mean_by_colour(reflectance, chroma, lit * mask) - reflectance)
    return layers(inputs, reflectance, mask, light)


def _cascade(
    net: cv2.dnn.Net, image: Image, mask: Mask, reach_px: float, decisiveness: float
) -> tuple[Plane, Plane]:
    """Log brightness and log shading. Each size is anchored by the last."""
    shading = None
    for shape in dict.fromkeys(_shape_at(side, mask) for side in SIDES_PX):
        inside = resized(mask.astype(np.float32), shape) > 0.9
        if not inside.any():
            continue
        reading = network.read(net, resized(image, shape), inside)
        guess = fill_from_nearest(reading.shading, inside) if shading is None else resized(shading, shape)
        wanted = _decided(reading.shading_steps, steps(reading.brightness, inside), decisiveness)
        shading = fill_from_nearest(integrated(wanted, guess, reach_px), inside)
    assert shading is not None
    return reading.brightness, shading


def _cast_on_a_lone_thing(net: cv2.dnn.Net, image: Image, mask: Mask) -> Array | None:
    """A scene's colours average out to the light's, but one thing's do not, so there the network is asked."""
    shape = _shape_at(_GLANCE_PX, mask)
    inside = resized(mask.astype(np.float32), shape) > 0.9
    sizes = np.bincount(cv2.connectedComponents(inside.view(np.uint8))[1].ravel())[1:]
    framed = np.concatenate([inside[0], inside[-1], inside[:, 0], inside[:, -1]]).mean() < 0.05
    if not (framed and sizes.size and sizes.max() > 0.9 * sizes.sum()):
        return None
    reading = network.read(net, resized(image, shape), inside)
    return np.asarray(np.average(reading.light[inside], 0, np.exp(reading.brightness[inside])))


def _shape_at(side_px: float, mask: Mask) -> tuple[int, ...]:
    factor = min(1, side_px / math.sqrt(mask.size))
    return tuple(max(round(factor * side), 2) for side in mask.shape)


def _decided(of_shading: Array, whole: Array, decisiveness: float) -> Array:
    """In doubt the network splits a step. A clear edge is nearly always all paint or all light."""
    squares = whole * whole
    share = np.clip(of_shading * whole / (squares + 1e-3), 0, 1)
    push = share * (1 - share) * (2 * share - 1) * squares / (squares + _CLEAR_STEP**2)
    return np.asarray(of_shading + decisiveness * push * whole)

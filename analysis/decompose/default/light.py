"""The colour of the light at each pixel. Distances between colours are in log chroma."""

import cv2
import numpy as np

from analysis.arrays import Array, Image, Mask, Plane
from analysis.decompose.chroma import AXES, blurred, log_chroma, squared_length, trust
from analysis.decompose.resample import channel_mean, resized

SIDE_PX = 256
DARK = 0.4
"""A pixel at this share of the mean brightness has half a vote."""

WHITE_WIDTH = 0.4
LEAST_VOTE = 0.2
"""Far from white. With much less, orange paint under a blue lamp would outvote the gray around it."""

STRONG_CAST = 0.9
OUTLIER = 0.3
MEDIAN_RADIUS_PX = 7
CODES_PER_UNIT = 50


def light_colour(
    image: Image, mask: Mask, cast: Array | None, regional: float, caution: float, mixing: float
) -> Image:
    """RGB with a mean of 1, at a reduced size, from an image with a mean of 1.

    `cast`, where known, is the light's overall log chroma.

    Two lamps blend gradually over every curved surface, and all their mixtures lie on one line of colours.
    Paint does neither. The product of those two signs decides how much of the local colour is taken for
    light: half of it at `mixing`.
    """
    factor = min(1.0, SIDE_PX / max(mask.shape))
    shape = tuple(max(2, round(length * factor)) for length in mask.shape)
    image = resized(image, shape)
    chroma = log_chroma(image)
    votes = trust(channel_mean(image) ** 2, DARK**2) * resized(mask.astype(np.float32), shape) + 1e-12
    broad = _dominant_chroma(chroma, votes, regional, caution) if cast is None else cast
    local = _without_strokes(chroma)
    evidence = _drift(local, votes) * _elongation(image, votes)
    share = evidence**4 / (evidence**4 + mixing**4 or 1)
    light = np.exp((broad + share * (local - broad)) @ AXES)
    return np.asarray(light / channel_mean(light)[..., None], np.float32)


def _dominant_chroma(chroma: Array, votes: Plane, regional: float, caution: float) -> Array:
    """A mean that favours near-white pixels and leaves out outliers, moved partly towards each region's own.

    A strong cast in a colourful scene may as well be paint, so `caution` pulls such an estimate to white.
    """
    prior = votes * (np.exp(-squared_length(chroma) / (2 * WHITE_WIDTH**2)) + LEAST_VOTE)
    weight = prior
    for _ in range(4):
        centre = np.tensordot(weight, chroma, 2) / weight.sum()
        distances = squared_length(chroma - centre)
        weight = prior / (1 + distances / OUTLIER**2) ** 2
    nearby = blurred(chroma * weight[..., None], SIDE_PX / 10) / blurred(weight, SIDE_PX / 10)[..., None]
    doubt = caution * _median(distances, votes) * min(float(squared_length(centre)), STRONG_CAST**2) ** 2
    return np.asarray((centre + regional * (nearby - centre)) / (1 + doubt))


def _without_strokes(chroma: Array) -> Array:
    """A median filter, which removes thin marks and keeps the edges of shadows."""
    codes = np.clip(chroma * CODES_PER_UNIT + 128.5, 0, 255).astype(np.uint8)
    medians = np.dstack([cv2.medianBlur(plane, 2 * MEDIAN_RADIUS_PX + 1) for plane in cv2.split(codes)])
    return blurred((medians.astype(np.float32) - 128) / CODES_PER_UNIT, 1.4)


def _drift(chroma: Array, votes: Plane) -> float:
    """How fast colour changes at a typical pixel, per image width."""
    down, across = np.gradient(chroma, axis=(0, 1))
    return SIDE_PX * _median(np.sqrt(squared_length(down) + squared_length(across)), votes)


def _elongation(image: Image, votes: Plane) -> float:
    """The typical pixel's distance along the best line through the chromaticities, over its distance from it."""
    points = (image / (channel_mean(image)[..., None] + 1e-4)) @ AXES.T
    weight = votes
    for _ in range(4):
        offsets = points - np.tensordot(weight, points, 2) / weight.sum()
        axes = np.linalg.eigh(np.tensordot(offsets * weight[..., None], offsets, ((0, 1), (0, 1))))[1]
        off, along = np.moveaxis(np.abs(offsets @ axes), 2, 0)
        width = _median(off, votes) + 0.005
        weight = votes / (1 + (off / (2 * width)) ** 2) ** 2
    return _median(along, votes) / width


def _median(values: Plane, weights: Plane) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))

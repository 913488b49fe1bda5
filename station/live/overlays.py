"""Measurements of a live-view frame, and marks drawn over it. Frames are 8-bit sRGB."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Array, Mask, Plane
from analysis.raw import bayer

CLIPPED_CODE = 253
"""JPEG rings around a blown highlight, so 255 alone would miss part of it."""
CLIPPING_COLOUR = (255, 40, 60)
PEAKING_COLOUR = (60, 255, 120)
RAW_STOPS = 10
_BINS = 128
_PEAKING_CODES = 9
_FULL_DIFFERENCE_CODES = 48
_TONE_STEP = 8


@dataclass(frozen=True)
class Histogram:
    edges: Array
    counts: Array
    """(3, bins)."""
    clipped_share: float


def clipped(frame: Array) -> Mask:
    """Where any channel is at full scale."""
    return np.asarray(cv2.inRange(frame, (0, 0, 0), (CLIPPED_CODE - 1,) * 3) == 0)


def histogram(frame: Array) -> Histogram:
    counts = [cv2.calcHist([frame], [channel], None, [_BINS], [0, 256]).ravel() for channel in range(3)]
    return Histogram(np.linspace(0, 256, _BINS + 1), np.array(counts), float(clipped(frame).mean()))


def raw_histogram(
    mosaic: Plane, pattern: bayer.Pattern, saturation: float, clipped_share: float
) -> Histogram:
    """Of the sensor's samples, in stops below saturation. Darker ones fall into the first bin."""
    edges, counts = np.linspace(-RAW_STOPS, 0, _BINS + 1), np.zeros((3, _BINS))
    for site, channel in zip(bayer.SITES, pattern, strict=True):
        stops = np.log2(np.clip(mosaic[site] / np.float32(saturation), 2.0**-RAW_STOPS, 1))
        bins = np.minimum((stops + RAW_STOPS) * np.float32(_BINS / RAW_STOPS), _BINS - 1)
        counts[channel] += cv2.calcHist([bins], [0], None, [_BINS], [0, _BINS]).ravel() / pattern.count(
            channel
        )
    return Histogram(edges, counts, clipped_share)


def fine_detail(frame: Array) -> Array:
    """The contrast, in codes, that a blur of one more pixel would take away."""
    gray = cv2.GaussianBlur(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).astype(np.float32), (3, 3), 0.6)
    return np.asarray(cv2.absdiff(gray, cv2.GaussianBlur(gray, (0, 0), 1.2)))


def in_focus(detail: Array) -> Mask:
    return np.asarray(detail > _PEAKING_CODES / 2)


def marked(frame: Array, where: Mask, colour: tuple[int, int, int]) -> Array:
    result = frame.copy()
    result[where] = colour
    return result


def onion_skin(frame: Array, reference: Array, opacity: float) -> Array:
    return np.asarray(cv2.addWeighted(_fitted(reference, frame), opacity, frame, 1 - opacity, 0))


def difference(frame: Array, reference: Array) -> Array:
    """Orange where the frame is brighter than the reference and blue where darker, over a dim copy of it.

    The camera's live view has a tone curve of its own, so the reference is first given that curve.
    """
    now, before = (
        cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (0, 0), 1)
        for image in (frame, _fitted(reference, frame))
    )
    change = cv2.subtract(now, cv2.LUT(before, _tone_curve(before, now)), dtype=cv2.CV_16S)
    brighter, darker = (
        cv2.convertScaleAbs(np.maximum(sign * change, 0), alpha=255 / _FULL_DIFFERENCE_CODES)
        for sign in (1, -1)
    )
    mix = np.array([[0.18, 0.85, 0.1], [0.18, 0.5, 0.45], [0.18, 0.1, 0.85]])
    return np.asarray(cv2.transform(cv2.merge([now, brighter, darker]), mix))


def _tone_curve(before: Array, now: Array) -> Array:
    """For each code of `before`, the median of `now`, which painted areas sway little."""
    codes, seen = before[::4, ::4].ravel(), now[::4, ::4].ravel()
    levels = codes // _TONE_STEP
    groups = [levels == level for level in np.flatnonzero(np.bincount(levels) >= min(30, codes.size // 32))]
    offsets = [np.median(seen[group].astype(np.int16) - codes[group]) for group in groups]
    curve = np.arange(256) + np.interp(np.arange(256), [codes[group].mean() for group in groups], offsets)
    return np.asarray(np.clip(np.rint(curve), 0, 255), np.uint8)


def _fitted(reference: Array, frame: Array) -> Array:
    return np.asarray(cv2.resize(reference, frame.shape[1::-1], interpolation=cv2.INTER_AREA))

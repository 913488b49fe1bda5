"""Synthetic focal stacks from an image and its depth (Saini et al., section 3.1)."""

from collections.abc import Iterator

import cv2
import numpy as np

from analysis.arrays import Array, Image, Plane
from analysis.errors import InputError
from analysis.focus.stack import check_slice_count
from analysis.images.holes import distances, fill_from_nearest
from analysis.remedies import Task, Text

BLUR_FRACTION = 12 / 1024
"""The blur radius from the nearest focus to the farthest, as a share of the image's longer side."""

MIN_BLUR_PX = 4.0
LAYERS = 12


def synthetic_stack(image: Image, depth: Plane, slices: int = 8) -> list[Image]:
    """Linear slices from near to far, each focused on one cluster of depth."""
    return list(synthetic_slices(image, depth, slices))


def synthetic_slices(image: Image, depth: Plane, slices: int) -> Iterator[Image]:
    """The same, one at a time. A thin lens blurs in proportion to the difference in inverse depth."""
    check_slice_count(slices)
    if depth.shape != image.shape[:2]:
        raise InputError(
            f"The depth map is {depth.shape[1]}x{depth.shape[0]}, "
            f"but the image is {image.shape[1]}x{image.shape[0]}.",
            Text("Bring it to the image's size with ", Task.UPSAMPLE, "."),
        )
    nearness = inverse_depth(depth)
    centres = _cluster_centres(nearness, slices)[::-1]
    reach_px = max(MIN_BLUR_PX, BLUR_FRACTION * max(depth.shape))
    for centre in centres:
        defocus = np.clip((nearness - centre) / (centres[0] - centres[-1]), -1, 1)
        yield _render(image, defocus, reach_px)


def inverse_depth(depth: Plane) -> Plane:
    """1 / depth, with each hole filled from the nearest sample."""
    return np.asarray(1 / np.maximum(fill_from_nearest(depth, distances(depth)), 1e-30), np.float32)


def _cluster_centres(nearness: Plane, count: int) -> Array:
    """One-dimensional k-means, ascending. Stray samples get no cluster of their own."""
    values = np.quantile(nearness, np.linspace(0.002, 0.998, 2000))
    if values[-1] - values[0] <= 1e-6 * values[-1]:
        raise InputError("The depth is the same everywhere, so no slice would differ from another.")
    shares = (np.arange(count) + 0.5) / count
    centres = (np.quantile(values, shares) + values[0] + shares * (values[-1] - values[0])) / 2
    for _ in range(50):
        members = np.searchsorted((centres[1:] + centres[:-1]) / 2, values)
        sizes = np.bincount(members, minlength=count)
        centres = np.where(sizes, np.bincount(members, values, count) / np.maximum(sizes, 1), centres)
    return np.asarray(centres, np.float32)


def _render(image: Image, defocus: Plane, reach_px: float) -> Image:
    """Lay blurred layers over one another from back to front, so that near blur spills over far detail.

    Layers are thinnest near the plane of focus, where a small step in blur shows most.
    """
    layers = np.rint(np.sign(defocus) * np.sqrt(np.abs(defocus)) * LAYERS).astype(np.int8)
    layers[np.abs(defocus) * reach_px <= 0.5] = 0
    opaque = cv2.cvtColor(image, cv2.COLOR_RGB2RGBA)
    canvas = np.zeros_like(opaque)
    for layer in range(layers.min(), layers.max() + 1):
        inside = (layers == layer).view(np.uint8)
        left, top, width, height = cv2.boundingRect(inside)
        if width == 0:
            continue
        radius_px = reach_px * (layer / LAYERS) ** 2
        pad = int(1.5 * radius_px) + 2
        box = np.s_[max(top - pad, 0) : top + height + pad, max(left - pad, 0) : left + width + pad]
        blurred = _disc_blur(cv2.copyTo(opaque[box], inside[box]), radius_px)
        canvas[box] *= cv2.merge([1 - blurred[..., 3]] * 4)
        canvas[box] += blurred
    return np.asarray(canvas[..., :3] / canvas[..., 3:])  # what is hidden is unknown, so coverage is below 1


def _disc_blur(values: Array, radius_px: float) -> Array:
    if radius_px <= 0.5:
        return values
    rows, columns = values.shape[:2]
    reduction = int(radius_px / 2.5)
    if reduction > 1:  # a wide disc leaves no fine detail to keep
        padded = cv2.copyMakeBorder(values, 0, -rows % reduction, 0, -columns % reduction, cv2.BORDER_REFLECT)
        small = cv2.resize(padded, None, fx=1 / reduction, fy=1 / reduction, interpolation=cv2.INTER_AREA)
        blurred = cv2.resize(_disc_blur(small, radius_px / reduction), None, fx=reduction, fy=reduction)
        return np.asarray(blurred[:rows, :columns])
    steps = np.arange(-int(radius_px + 0.5), int(radius_px + 0.5) + 1)
    disc = np.clip(radius_px + 0.5 - np.hypot(steps[:, None], steps), 0, 1)
    return np.asarray(cv2.filter2D(values, -1, disc / disc.sum(), borderType=cv2.BORDER_REFLECT))

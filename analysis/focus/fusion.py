"""All-in-focus fusion (Saini, Sakurikar and Narayanan, 2016, section 3.2)."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from analysis import images
from analysis.arrays import Array, Image, Mask, Plane
from analysis.focus.align import warp
from analysis.focus.blend import blend, blend_weights, finished
from analysis.focus.glow import glow_factors
from analysis.focus.register import register
from analysis.focus.seams import fade_at_edges
from analysis.focus.slices import SliceFiles, list_slices
from analysis.focus.stack import Stack, check_slice_count
from analysis.focus.walk import focus_probabilities
from analysis.images.preview import CameraColours
from analysis.progress import Progress, silent

BYTES_PER_PIXEL, BYTES_PER_PIXEL_OF_A_SLICE = 18, 0.4


@dataclass(frozen=True)
class Fusion:
    pixels: Array
    """The all-in-focus image, in the slices' type and encoding and the middle slice's frame."""

    linear: bool
    """Whether `pixels` are linear rather than sRGB."""

    probabilities: Array
    """(rows', columns', K) float32 on blocks of `block` pixels. They sum to 1 over the slices."""

    block: int
    motions: Array
    """(K, 3, 3) matrices that take (x, y, 1) in the fused image to each slice."""

    visible: Mask | None = None
    """False where every slice is transparent; None if there is no such place."""

    profile: bytes | None = None
    """The slices' ICC profile."""

    profile_applies: bool = False
    """False too where the values were declared linear, whatever their profile says."""

    camera_colours: CameraColours | None = None
    """Of RAW slices."""

    def linear_image(self) -> Image:
        if self.profile_applies:
            return images.to_linear(self.pixels, profile=self.profile)
        return images.to_linear(self.pixels, linear=self.linear)

    def full_size(self, plane: Plane) -> Plane:
        """A map on the grid of blocks, interpolated to the image's size."""
        enlarged = cv2.resize(plane, None, fx=self.block, fy=self.block)
        return np.asarray(enlarged[: len(self.pixels), : self.pixels.shape[1]])

    def labels(self) -> Array:
        """The most probable slice of each pixel, from 0, as uint8."""
        best = np.zeros(self.pixels.shape[:2], np.float32)
        labels = np.zeros(best.shape, np.uint8)
        for index in range(self.probabilities.shape[2]):
            probability = self.full_size(self.probabilities[..., index])
            np.copyto(labels, index, where=probability > best)
            np.maximum(best, probability, out=best)
        return labels

    def relative_depth(self) -> Plane:
        """Where in the stack each pixel is sharp, in slices: 0 at the first and K - 1 at the last."""
        weights = blend_weights(np.moveaxis(self.probabilities, 2, 0))
        return self.full_size(np.tensordot(np.arange(len(weights), dtype=np.float32), weights, 1))


def fuse(slices: Sequence[Image], *, align: bool = True) -> Fusion:
    """Fuse linear images, given in the order of their focus."""
    names = [f"slice {index}" for index in range(len(slices))]
    return fuse_stack(Stack(names, slices.__getitem__, linear=True), align=align)


def fuse_files(
    paths: Sequence[Path], *, align: bool = True, linear: bool = False, progress: Progress = silent
) -> Fusion:
    """Fuse image files or a folder of them. With `linear`, integer files are not taken as sRGB."""
    return fuse_pages(list_slices(paths), align=align, linear=linear, progress=progress)


def fuse_pages(
    pages: Sequence[images.Page], *, align: bool = True, linear: bool = False, progress: Progress = silent
) -> Fusion:
    check_slice_count(len(pages))
    images.require_memory(pages[0], BYTES_PER_PIXEL + BYTES_PER_PIXEL_OF_A_SLICE * len(pages))
    with closing(SliceFiles(pages, linear)) as slices:
        fusion = fuse_stack(slices.stack(), align=align, progress=progress)
    applies = bool(slices.profile) and not linear
    return replace(
        fusion, profile=slices.profile, profile_applies=applies, camera_colours=slices.camera_colours
    )


def fuse_stack(stack: Stack, *, align: bool = True, progress: Progress = silent) -> Fusion:
    found = register(stack, align, progress)
    progress("Choosing slices", 0, 1)
    probabilities = focus_probabilities(found.energy, found.guide, found.spill)
    weights = blend_weights(probabilities * found.covered)
    fade_at_edges(weights, found.covered, found.energy)
    factors = glow_factors(weights, found.energy, found.covered, found.colours)
    total, dtype = blend(stack, weights * found.gains[:, None, None], found.motions, found.block, progress)
    linear = stack.linear or dtype.kind == "f"
    pixels = finished(total, factors if linear else np.sqrt(factors), found.block, dtype)
    visible = _seen_by_any(stack, found.motions)
    return Fusion(pixels, linear, np.moveaxis(probabilities, 0, 2), found.block, found.motions, visible)


def _seen_by_any(stack: Stack, motions: Array) -> Mask | None:
    if (seen := stack.visible(stack.middle)) is None:
        return None
    for index, motion in enumerate(motions):
        visible = stack.visible(index)
        part = np.ones(seen.shape, np.uint8) if visible is None else visible.view(np.uint8)
        seen = seen | warp(part, motion, cv2.BORDER_CONSTANT, cv2.INTER_NEAREST).view(bool)
    return None if seen.all() else seen

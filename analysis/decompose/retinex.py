"""The baselines of Grosse et al. (ICCV 2009): pick the reflectance's log gradients, then integrate them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from analysis.arrays import Array, Image, Mask, Plane
from analysis.decompose.method import Decomposition, Inputs, require_size
from analysis.decompose.resample import channel_mean, resized
from analysis.decompose.working import NEIGHBOURS, counted, layers, reduced
from analysis.sparse import solve_spd

FLOOR = 3 / 257
"""Darker values are raised to this share of white: 3 on the reference code's scale."""


@dataclass(frozen=True)
class Edges:
    """The pairs of neighbouring pixels inside a mask."""

    mask: Mask
    difference: sparse.csr_array
    """(edges, pixels in the mask)."""

    @classmethod
    def of(cls, mask: Mask) -> "Edges":
        index = np.cumsum(mask).reshape(mask.shape) - 1
        ends = np.concatenate(
            [np.stack([index[p], index[q]], axis=2)[mask[p] & mask[q]] for p, q in NEIGHBOURS]
        )
        signs = np.tile([-1.0, 1.0], len(ends))
        shape = (len(ends), np.count_nonzero(mask))
        return cls(mask, sparse.csr_array((signs, ends.ravel(), 2 * np.arange(len(ends) + 1)), shape=shape))

    def steps(self, values: Array) -> Array:
        return np.asarray(self.difference @ values[self.mask])

    def integrate(self, steps: Array) -> Plane:
        """The plane whose steps are nearest to these. Each separate part of the mask has a mean of 0."""
        anchor = 1e-9 * sparse.eye_array(self.difference.shape[1])
        plane = np.zeros(self.mask.shape, np.float32)
        plane[self.mask] = solve_spd(self.difference.T @ self.difference + anchor, self.difference.T @ steps)
        return plane


def gray_retinex(inputs: Inputs, *, threshold: float = 0.372759) -> Decomposition:
    image, edges = _problem(inputs)
    raised = _floored(channel_mean(image), image)
    steps = edges.steps(np.log(raised))
    found = edges.integrate(steps * (np.abs(steps) > threshold))
    return layers(inputs, _lowered(found, raised, image, edges.mask), edges.mask)


def color_retinex(
    inputs: Inputs, *, threshold_gray: float = 1.0, threshold_color: float = 0.0749894
) -> Decomposition:
    image, edges = _problem(inputs)
    steps = color_retinex_steps(image, edges, threshold_gray, threshold_color)
    raised = channel_mean(_floored(image, image))
    return layers(inputs, _lowered(edges.integrate(steps), raised, image, edges.mask), edges.mask)


def weiss(inputs: Inputs) -> Decomposition:
    return weiss_retinex(inputs, threshold=0)


def weiss_retinex(inputs: Inputs, *, threshold: float = 0.1) -> Decomposition:
    """The median step over the lightings. With fewer than three, the image itself votes too."""
    image, edges = _problem(inputs)
    grays = _grays(inputs.lightings, inputs.image, edges.mask.shape)
    if len(grays) < 3:
        grays.append(channel_mean(image))
    steps = np.median(
        [edges.steps(np.log(_floored(gray, gray))).astype(np.float32) for gray in grays], axis=0
    )
    return layers(inputs, edges.integrate(steps * (np.abs(steps) > threshold)), edges.mask)


def color_retinex_steps(image: Image, edges: Edges, threshold_gray: float, threshold_color: float) -> Array:
    image = _floored(image, image)
    colour_steps = edges.steps(np.log(image))
    common = colour_steps.mean(axis=1, keepdims=True)
    changes = (np.abs(common[:, 0]) > threshold_gray) | (
        np.linalg.norm(colour_steps - common, axis=1) > threshold_color
    )
    return np.asarray(edges.steps(np.log(channel_mean(image))) * changes)


def _problem(inputs: Inputs) -> tuple[Image, Edges]:
    small = reduced(inputs)
    return small.image, Edges.of(counted(small))


def _lowered(log_reflectance: Plane, raised: Plane, image: Image, mask: Mask) -> Plane:
    """The reference's layers multiply to the raised image. What raising added comes off the darker layer."""
    log_shading = np.log(raised) - log_reflectance
    lead = log_shading - log_reflectance
    lead -= np.percentile(log_shading[mask], 99) - np.percentile(log_reflectance[mask], 99)
    excess = np.log(np.maximum(channel_mean(image) / raised, 1e-3))
    return np.asarray(log_reflectance + excess * (1 + np.tanh(3 * lead)) / 2)


def _floored(values: Array, image: Array) -> Array:
    """White is 1, as in the reference, unless the image goes beyond it or is badly underexposed."""
    peak = float(image.max()) or 1.0
    return np.asarray(np.maximum(values, FLOOR * max(peak, min(1.0, 8 * peak))))


def _grays(lightings: Sequence[Image], image: Image, shape: tuple[int, ...]) -> list[Plane]:
    grays = []
    for number, lighting in enumerate(lightings, 1):
        require_size(f"Lighting {number}", lighting, image)
        grays.append(channel_mean(resized(lighting, shape)))
    return grays

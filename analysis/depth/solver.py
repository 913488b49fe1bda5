"""Dense depth from samples and a guide image, by reweighted least squares.

It minimises  sum (mean of u over a sample's box - sample)^2 + sum w_ij (u_j - u_i - slope . (j - i))^2.
Links join pixels at several distances, and weaken with the difference in colour and the step in depth that
they cross; the slopes keep a slanted surface from turning into stairs. Depth is taken in units of the
samples' own noise, and the grid follows their spacing, so one set of constants serves every sensor and unit.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from analysis.arrays import Array, Plane
from analysis.depth import kernels
from analysis.depth.samples import Samples, noise_level
from analysis.progress import Progress, silent
from analysis.workers.parallel import threaded_map

PIXELS_PER_SAMPLE = 4
"""Along each axis of the grid that is solved. The guide alone places the edges more finely than that."""
SMOOTHNESS = 50.0
COLOUR_EDGE = (22.0, 14.0, 14.0)
"""In 8-bit levels of Y, Cr and Cb."""
SPREAD_EDGE = 5.0
"""The same for the first guess, which must stop at faint edges too."""
DEPTH_EDGES = (30.0, 10.0, 3.3, 1.7, 0.86)
"""One for each reweighting, in units of noise. Starting wide lets a wrongly placed edge dissolve."""
LINK_FLOOR = 0.07
"""What is left of a link across any colour edge, so that texture does not show in the depth.

It fades in holes, where colour is the only evidence of where a surface ends.
"""
LEAST_UNIT = 0.016
"""Of the range of depths: stands in for the noise of clean samples."""
STEPS = 10
BAND_PIXELS = 1_700_000
OVERLAP_ROWS = 32
OFFSETS = np.array([(r * dy, r * dx) for r in (1, 3, 7) for dy, dx in ((0, 1), (1, 0), (1, 1), (1, -1))])
_LENGTHS = np.hypot(*OFFSETS.T)
_STRENGTHS = _LENGTHS**-0.85 / np.sum(_LENGTHS**1.15)


def densify(samples: Samples, guide: Array, progress: Progress = silent) -> Plane:
    """Depth at every pixel of `guide`, 8-bit display RGB of `samples.shape`, in the samples' units."""
    low, high = float(samples.value.min()), float(samples.value.max())
    if low == high:
        return np.full(samples.shape, low, np.float32)
    # Linear for ordinary depths. It keeps a renderer's 1e11 for "sky" from swamping single precision.
    few = np.s_[:: 1 + len(samples.value) // 100_000]
    knee = 100 * float(np.quantile(np.abs(samples.value[few]), 0.2))
    values = np.arcsinh(samples.value / np.float32(knee))
    near, centre, far = np.quantile(values[few], (0.1, 0.5, 0.9)).tolist()
    noise = noise_level(replace(samples, value=values))
    unit = float(np.hypot(noise, LEAST_UNIT * (far - near or np.ptp(values)))) or 1.0
    values -= centre
    values /= unit
    depth = _solve(replace(samples, value=values), guide, noise / unit, progress)
    depth *= unit
    depth += centre
    with np.errstate(over="ignore"):  # some files mark the sky with the largest float
        np.sinh(depth, out=depth)
        depth *= knee
    return np.clip(depth, low, high, out=depth)


def _solve(samples: Samples, guide: Array, noisiness: float, progress: Progress) -> Plane:
    full = cv2.cvtColor(guide, cv2.COLOR_RGB2YCrCb)
    reduction = max(int(samples.spacing / PIXELS_PER_SAMPLE + 0.4), 1)
    rows, columns = (-(-size // reduction) for size in samples.shape)
    colours = cv2.resize(full, (columns, rows), interpolation=cv2.INTER_AREA)
    small = samples.resized((rows, columns))
    smoothness = SMOOTHNESS * max(noisiness, 0.1) ** 1.5 / np.sqrt(samples.spacing)
    depth = _in_bands(small, colours, smoothness, progress)
    if reduction == 1:
        return depth
    large: Plane = cv2.resize(depth, samples.shape[::-1], interpolation=cv2.INTER_LINEAR)
    edges = cv2.dilate((np.abs(cv2.Laplacian(depth, -1)) > 1).view(np.uint8), None)
    kernels.sharpen_edges(depth, colours, edges, full, large)
    return large


def _in_bands(samples: Samples, colours: Array, smoothness: float, progress: Progress) -> Plane:
    """Only the first guess reaches far, so overlapping bands can be solved apart, in bounded memory."""
    guess, support = _first_guess(samples, colours)
    depth, rows = np.empty_like(guess), len(guess)
    height = max(math.ceil(rows / math.ceil(guess.size / BAND_PIXELS)), 2 * OVERLAP_ROWS)

    def solve(top: int) -> None:
        band = slice(max(top - OVERLAP_ROWS, 0), min(top + height + OVERLAP_ROWS, rows))
        part = guess[band].copy()
        _relax(part, samples.within(band), colours[band], support[band], smoothness)
        depth[top : top + height] = part[top - band.start :][:height]

    tops = range(0, rows, height)
    progress("Estimating depth", 0, len(tops))
    for done, _ in enumerate(threaded_map(solve, tops), start=1):
        progress("Estimating depth", done, len(tops))
    return depth


def _first_guess(samples: Samples, colours: Array) -> tuple[Plane, Plane]:
    """The samples spread along areas of like colour, and their support: 1 among them, 0 deep in a hole."""
    sums, counts = np.zeros((2, *samples.shape), np.float32)
    corners, shares = replace(samples, footprint=(1, 1)).boxes()
    kernels.spread_boxes(samples.value, corners, shares, sums)
    kernels.spread_boxes(np.ones_like(samples.value), corners, shares, counts)
    reached = counts > 0
    distance, nearest = cv2.distanceTransformWithLabels(
        (~reached).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    smoother = cv2.ximgproc.createFastGlobalSmootherFilter(colours, samples.spacing**2 / 2, SPREAD_EDGE)
    # Where no sample gets through, the nearest one stands.
    sums += np.float32(1e-12) * (sums[reached] / counts[reached])[nearest - 1]
    guess = smoother.filter(sums) / smoother.filter(counts + np.float32(1e-12))
    return guess, 1 / (1 + (distance / samples.spacing) ** 4)


def _slopes(depth: Plane, spacing: float) -> Array:
    """Per pixel, down and across: the gentlest of four neighbouring differences, or 0 if they disagree.

    A step cannot raise all four, and noise seldom does, so this is the slope of the surface itself.
    """
    rows, columns = depth.shape
    size = (max(round(columns / spacing), 1), max(round(rows / spacing), 1))
    coarse = cv2.resize(depth, size, interpolation=cv2.INTER_AREA)
    slopes = np.zeros((2, rows, columns), np.float32)
    for axis in (axis for axis in (0, 1) if coarse.shape[axis] > 1):
        steps = cv2.copyMakeBorder(np.diff(coarse, axis=axis), 0, 1 - axis, 0, axis, cv2.BORDER_REPLICATE)
        four = np.ones((1, 4) if axis else (4, 1), np.uint8)
        gentlest = np.maximum(cv2.erode(steps, four), 0) + np.minimum(cv2.dilate(steps, four), 0)
        gentlest *= coarse.shape[axis] / depth.shape[axis]
        slopes[axis] = cv2.resize(gentlest, (columns, rows))
    return slopes


def _relax(depth: Plane, samples: Samples, colours: Array, support: Plane, smoothness: float) -> None:
    """Improve `depth` in place."""
    floors = np.float32(LINK_FLOOR) * support
    planes = np.divide(
        colours.transpose(2, 0, 1), np.reshape(COLOUR_EDGE, (3, 1, 1)), dtype=np.float32, order="C"
    )
    strengths = (smoothness * _STRENGTHS).astype(np.float32)
    links = np.empty((depth.shape[0], len(OFFSETS), depth.shape[1]), np.float32)
    corners, shares = samples.boxes()
    means, from_samples = np.empty_like(samples.value), np.full_like(depth, 1e-12)
    kernels.spread_boxes(np.ones_like(means), corners, shares**2, from_samples)

    def multiply(field: Plane, out: Plane) -> None:
        out.fill(0)
        kernels.apply_links(field, links, OFFSETS, out)
        kernels.box_means(field, corners, shares, means)
        kernels.spread_boxes(means, corners, shares, out)

    for edge in DEPTH_EDGES:
        diagonal, residual = from_samples.copy(), np.zeros_like(depth)
        slopes = _slopes(depth, samples.spacing)
        slopes *= support
        kernels.weigh_links(
            depth, slopes, planes, floors, OFFSETS, strengths, edge, links, diagonal, residual
        )
        kernels.box_means(depth, corners, shares, means)
        kernels.spread_boxes(samples.value - means, corners, shares, residual)
        _improve(depth, residual, diagonal, multiply)


def _improve(
    depth: Plane, residual: Plane, diagonal: Plane, multiply: Callable[[Plane, Plane], None]
) -> None:
    """A few steps of preconditioned conjugate gradients, in place."""
    direction, product, before = np.zeros_like(depth), np.empty_like(depth), np.inf
    for _ in range(STEPS):
        np.divide(residual, diagonal, out=product)
        now = float(np.einsum("ij,ij", residual, product))
        if now < 1e-10:
            return
        cv2.scaleAdd(direction, now / before, product, direction)
        multiply(direction, product)
        step, before = now / float(np.einsum("ij,ij", direction, product)), now
        cv2.scaleAdd(direction, step, depth, depth)
        cv2.scaleAdd(product, -step, residual, residual)

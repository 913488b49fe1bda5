"""The error measures of the intrinsic-image literature. Lower is better, except for PSNR.

Only the estimate is ever rescaled. Each takes a true layer and an estimate, gray (rows, columns) or
RGB (rows, columns, 3), and an optional mask.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product

import cv2
import numpy as np

from analysis.arrays import Array, Mask
from analysis.errors import InputError

Metric = Callable[[Array, Array, Mask | None], float]

GROSSE_WINDOW = 20
SSIM_WINDOW = 11
PERFECT_DB = 100.0
HIGHER_IS_BETTER = ("psnr", "si-psnr")


def grosse_lmse(truth: Array, estimate: Array, mask: Mask | None = None) -> float:
    """Grosse et al. (ICCV 2009) on the mean of R, G and B: 0 is perfect, and an all-zero estimate scores 1.

    The squared error left after fitting one scale in each 20x20 window, over the truth's energy in them.
    """
    truth, estimate, _ = _prepared(truth, estimate, mask)
    return _window_error_ratio(*((layer @ np.ones(layer.shape[2]))[..., None] for layer in (truth, estimate)))


def grosse_lmse_rgb(truth: Array, estimate: Array, mask: Mask | None = None) -> float:
    """Grosse's LMSE with one scale for all three channels, so that a wrong colour counts (Beigpour, eq. 5)."""
    return _window_error_ratio(*_prepared(truth, estimate, mask)[:2])


def si_mse(truth: Array, estimate: Array, mask: Mask | None = None) -> float:
    """Chen and Koltun (ICCV 2013): the mean squared error after fitting one scale and clipping at white."""
    truth, estimate, mask = _prepared(truth, estimate, mask)
    return _scaled_mse(truth, estimate, mask, _white(truth))


def whole_mse(truth: Array, estimate: Array, mask: Mask | None = None) -> float:
    """Barron and Malik (TPAMI 2015): the mean squared error after one scale for the whole object, unclipped."""
    return _scaled_mse(*_prepared(truth, estimate, mask), np.inf)


def psnr(truth: Array, estimate: Array, mask: Mask | None = None) -> float:
    """In decibels against white, with the estimate as it is. A perfect one gets `PERFECT_DB`."""
    truth, estimate, mask = _prepared(truth, estimate, mask)
    return _decibels(float(np.mean((truth[mask] - estimate[mask]) ** 2)), _white(truth))


def si_psnr(truth: Array, estimate: Array, mask: Mask | None = None) -> float:
    """PSNR after fitting one scale and clipping at white."""
    truth, estimate, mask = _prepared(truth, estimate, mask)
    return _decibels(_scaled_mse(truth, estimate, mask, _white(truth)), _white(truth))


def reconstruction_error(image: Array, parts: Sequence[Array]) -> float:
    """The RMS of what the sum of RGB parts, each at its best scale, leaves of the image, over the image's RMS."""
    wanted, columns = image.ravel().astype(float), np.array([part.ravel() for part in parts], float)
    columns /= np.maximum(np.linalg.norm(columns, axis=1, keepdims=True), 1e-300)
    scales = np.linalg.lstsq(columns @ columns.T, columns @ wanted)[0]
    return float(np.linalg.norm(wanted - scales @ columns) / (np.linalg.norm(wanted) or 1))


def chen_lmse(truth: Array, estimate: Array, mask: Mask | None = None) -> float:
    """Chen and Koltun's LMSE: the mean si-MSE of half-overlapping windows, a tenth of the longer side wide."""
    shape, whole_mask = truth.shape[:2], mask
    truth, estimate, mask = _prepared(truth, estimate, mask)
    side = max(1, (max(shape) + 5) // 10)
    step = (side + 1) // 2
    downs, acrosses = (
        [
            slice(max(start - cut.start, 0), max(start + side - cut.start, 0))
            for start in range(0, max(1, length - step), step)
        ]
        for length, cut in zip(shape, _around(whole_mask, shape), strict=True)
    )
    windows = list(product(downs, acrosses))
    white = _white(truth)
    errors = [_scaled_mse(truth[at], estimate[at], mask[at], white) for at in windows if mask[at].any()]
    if not errors:
        raise InputError("The mask leaves no pixel inside a scoring window.")
    return float(np.mean(errors))


def dssim(truth: Array, estimate: Array, mask: Mask | None = None) -> float:
    """(1 - SSIM) / 2 at the best scale that Chen and Koltun's step search finds."""
    truth, estimate, mask = _prepared(truth, estimate, mask)
    similarity = _ssim_by_scale(truth, estimate, mask)
    scale = _fitted_scale(truth, estimate)
    for step in (sign / 2**halvings for halvings in range(2, 11) for sign in (-1, 1)):
        while 0 < scale + step < 5 and similarity(scale + step) > similarity(scale):
            scale += step
    return max(0.0, (1 - similarity(scale)) / 2)


def angular(truth: Array, estimate: Array, mask: Mask | None = None) -> float:
    """The mean angle between true and estimated colour in degrees (Beigpour, eq. 7)."""
    angles = _angles_deg(*_prepared(truth, estimate, mask, channels=3))
    if np.isnan(angles).all():
        raise InputError("The truth is black everywhere, so it has no colour to compare with.")
    return float(np.nanmean(angles))


def angles_deg(truth: Array, estimate: Array, mask: Mask | None = None) -> Array:
    """The angle at each pixel: NaN where the truth is black or masked. A black estimate counts as gray."""
    prepared, angles = _prepared(truth, estimate, mask, channels=3), np.full(truth.shape[:2], np.nan)
    angles[_around(mask, truth.shape)][prepared[2]] = _angles_deg(*prepared)
    return angles


def _angles_deg(truth: Array, estimate: Array, mask: Mask) -> Array:
    """At the masked pixels."""
    chosen = np.flatnonzero(mask)
    (a, b, c), (x, y, z) = (
        np.ascontiguousarray(layer.reshape(-1, 3).take(chosen, axis=0).T) for layer in (truth, estimate)
    )
    black = (x == 0) & (y == 0) & (z == 0)
    x, y, z = x + black, y + black, z + black
    sine = np.sqrt((b * z - c * y) ** 2 + (c * x - a * z) ** 2 + (a * y - b * x) ** 2)
    return np.where(
        (a != 0) | (b != 0) | (c != 0), np.degrees(np.arctan2(sine, a * x + b * y + c * z)), np.nan
    )


def scaled_error(truth: Array, estimate: Array, mask: Mask | None = None) -> Array:
    """The RMS error at each pixel after one fitted scale, over the truth's RMS. NaN where masked."""
    errors, whole_mask = np.full(truth.shape[:2], np.nan), mask
    truth, estimate, mask = _prepared(truth, estimate, mask)
    residual = truth - _fitted_scale(truth, estimate) * estimate
    energy = np.vdot(truth, truth) / np.count_nonzero(mask)
    errors[_around(whole_mask, errors.shape)] = np.where(
        mask, np.sqrt(_dot(residual, residual) / (energy or 1)), np.nan
    )
    return errors


METRICS: dict[str, Metric] = {
    "grosse-lmse": grosse_lmse,
    "grosse-lmse-rgb": grosse_lmse_rgb,
    "si-mse": si_mse,
    "chen-lmse": chen_lmse,
    "dssim": dssim,
    "angular": angular,
    "whole-mse": whole_mse,
    "psnr": psnr,
    "si-psnr": si_psnr,
}


def _prepared(
    truth: Array, estimate: Array, mask: Mask | None, channels: int = 1
) -> tuple[Array, Array, Mask]:
    """Float64 copies with equally many channels, zero outside the mask, of the part `_around` it."""
    mask = np.ones(truth.shape[:2], bool) if mask is None else np.asarray(mask, bool)
    for name, shape in (("estimate", estimate.shape[:2]), ("mask", mask.shape)):
        if shape != truth.shape[:2]:
            raise InputError(
                f"The {name} is {shape[1]}x{shape[0]} but the truth is {truth.shape[1]}x{truth.shape[0]}."
            )
    if not mask.any():
        raise InputError("The mask leaves no pixel to score.")
    box = _around(mask, mask.shape)
    truth, estimate, mask = truth[box], estimate[box], np.ascontiguousarray(mask[box])
    shape = (*mask.shape, max(channels, *(np.atleast_3d(layer).shape[2] for layer in (truth, estimate))))
    layers = np.zeros(shape), np.zeros(shape)
    for name, layer, given in zip(("truth", "estimate"), layers, (truth, estimate), strict=True):
        cv2.copyTo(
            np.broadcast_to(np.atleast_3d(given), shape).astype(float, order="C"), mask.view(np.uint8), layer
        )
        if not np.isfinite(layer).all():
            raise InputError(f"The {name} holds NaN or infinite values.", "Replace them or mask them out.")
    return *layers, mask


def _around(mask: Mask | None, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """All that any window over a masked pixel sees, starting where one of Grosse's does."""
    left, top, width, height = (
        (0, 0, *shape[1::-1]) if mask is None else cv2.boundingRect(np.asarray(mask, bool).view(np.uint8))
    )
    step = GROSSE_WINDOW // 2
    down, across = (
        slice(max(start // step - 1, 0) * step, start + length + GROSSE_WINDOW)
        for start, length in ((top, height), (left, width))
    )
    return down, across


def _dot(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("ijk,ijk->ij", first, second))


def _white(truth: Array) -> float:
    """1, as in the reference code, unless the truth goes beyond it and a perfect estimate would be clipped."""
    return max(1.0, float(truth.max()))


def _decibels(mse: float, white: float) -> float:
    return min(PERFECT_DB, float(10 * np.log10(white**2 / max(mse, 1e-300))))


def _fitted_scale(truth: Array, estimate: Array) -> float:
    return float(np.vdot(truth, estimate) / (np.vdot(estimate, estimate) or 1))


def _scaled_mse(truth: Array, estimate: Array, mask: Mask, white: float) -> float:
    residual = truth - np.minimum(_fitted_scale(truth, estimate) * estimate, white)
    return float(np.vdot(residual, residual) / (np.count_nonzero(mask) * truth.shape[2]))


def _window_error_ratio(truth: Array, estimate: Array) -> float:
    if min(truth.shape[:2]) < GROSSE_WINDOW:
        raise InputError(f"Grosse's LMSE needs an image of at least {GROSSE_WINDOW}x{GROSSE_WINDOW} pixels.")
    energy, cross, own = (
        _window_sums(_dot(*pair)) for pair in ((truth, truth), (truth, estimate), (estimate, estimate))
    )
    if not energy.any():
        raise InputError("The truth is black in every scoring window.")
    explained = np.divide(cross**2, own, out=np.zeros_like(own), where=own > 0)
    return max(0.0, float(1 - explained.sum() / energy.sum()))


def _window_sums(plane: Array) -> Array:
    """Sums over the whole windows that start at every multiple of half a window."""
    step = GROSSE_WINDOW // 2
    rows, columns = (length // step for length in plane.shape)
    cells = (
        plane[: rows * step, : columns * step]
        .reshape(rows, step, -1)
        .sum(axis=1)
        .reshape(rows, columns, step)
        .sum(axis=2)
    )
    return np.asarray(cells[:-1, :-1] + cells[1:, :-1] + cells[:-1, 1:] + cells[1:, 1:])


def _ssim_by_scale(truth: Array, estimate: Array, mask: Mask) -> Callable[[float], float]:
    """Mean SSIM as a function of the estimate's scale. The window moments are taken only once."""
    margin = SSIM_WINDOW // 2
    centres = np.zeros_like(mask)
    centres[margin:-margin, margin:-margin] = mask[margin:-margin, margin:-margin]
    if not centres.any():
        raise InputError(f"DSSIM needs a scored pixel at least {margin} pixels inside the image's border.")
    chosen = np.flatnonzero(centres)

    def local_mean(values: Array) -> Array:
        blurred = cv2.GaussianBlur(values, (SSIM_WINDOW, SSIM_WINDOW), 1.5)
        return np.asarray(blurred.reshape(mask.size, -1).take(chosen, axis=0).ravel())

    floor_mean, floor_spread = (0.01 * _white(truth)) ** 2, (0.03 * _white(truth)) ** 2
    true_mean, mean = local_mean(truth), local_mean(estimate)
    crossed, square, true_square = 2 * true_mean * mean, mean**2, true_mean**2
    covariance = 2 * local_mean(truth * estimate) - crossed
    variance = local_mean(estimate**2) - square
    true_variance = local_mean(truth**2) - true_square + floor_spread
    true_square += floor_mean
    moments = (crossed, covariance, square, true_square, variance, true_variance)
    crossed, covariance, square, true_square, variance, true_variance = (
        each.astype(np.float32) for each in moments
    )
    blocks = [np.s_[start : start + 16384] for start in range(0, mean.size, 16384)]  # each stays in the cache

    @cache
    def similarity(scale: float) -> float:
        total = sum(
            cv2.sumElems(
                (scale * crossed[at] + floor_mean)
                * (scale * covariance[at] + floor_spread)
                / ((scale**2 * square[at] + true_square[at]) * (scale**2 * variance[at] + true_variance[at]))
            )[0]
            for at in blocks
        )
        return float(total / mean.size)

    return similarity

"""How far things moved, region by region, between a gray image and a later one that has paint on it."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis import preview
from analysis.arrays import Array, Image, Mask, Plane
from analysis.noise import NoiseModel
from analysis.quality.findings import Finding, judged
from analysis.quality.views import block_means

AGREEING_REGIONS = 3
"""Paint can mimic a shift in one region or two, but a moved object shows in many."""
_FOCUS_PER_SHIFT = 3
"""A blur of three times the allowed shift changes an edge about as much as that shift does."""
_SMOOTHING_PX = 1.0
_SMOOTHED_NOISE = 0.5
"""What demosaicing and smoothing leave of one sample's noise."""
_FAINTEST_EDGE = 0.03
"""The slope per pixel, as a share of white, of one edge across a tile."""
_COARSE_COLUMNS = 720
_SEARCH_PX = 40


@dataclass(frozen=True)
class Region:
    """A square of the image, in pixels, and the shift of what it shows."""

    x: int
    y: int
    size: int
    dx: float
    dy: float

    @property
    def shift_px(self) -> float:
        return float(np.hypot(self.dx, self.dy))


@dataclass(frozen=True)
class Displacement:
    regions: list[Region]
    """Those with enough unpainted edges to tell; a shift that noise could explain is given as 0."""
    blur_change_px: float
    """The standard deviation of the blur that would turn one image into the other."""
    breathing_px: float
    """How far a change of magnification, which comes with any change of focus, has moved the corners."""
    shift_px: float
    """The largest shift that several regions reach."""

    def findings(self, where: str, max_shift_px: float, again: str) -> list[Finding]:
        moved = f"Part of the scene has moved by {self.shift_px:.2f} px."
        blurred = (
            f"The focus changed by a blur of {self.blur_change_px:.2f} px, "
            f"and the magnification by {self.breathing_px:.2f} px at the corners."
        )
        focus_px = max(self.blur_change_px, self.breathing_px)
        reseat = f"Reseat what the picture marks, since warping cannot move its shadows, then {again}."
        refocus = f"Restore the focus and aperture, then {again}."
        return [
            judged("focus-change", where, focus_px, _FOCUS_PER_SHIFT * max_shift_px, blurred, refocus),
            judged("displacement", where, self.shift_px, max_shift_px, moved, reseat),
        ]

    def draw(self, image: Image, max_shift_px: float) -> Array:
        """The image with each measured region framed: green within tolerance, red beyond it."""
        picture = np.ascontiguousarray(preview.display(preview.shrink(image, 1000)))
        scale = picture.shape[1] / image.shape[1]
        for region in sorted(self.regions, key=lambda region: region.shift_px):
            colour = (255, 50, 50) if region.shift_px > max_shift_px else (40, 130, 70)
            x, y, size = (round(value * scale) for value in (region.x, region.y, region.size))
            cv2.rectangle(picture, (x + 1, y + 1), (x + size - 1, y + size - 1), colour, 1)
        return picture


def measure_displacement(
    before: Image, after: Image, before_noise: NoiseModel, after_noise: NoiseModel, *, glossy: bool = False
) -> Displacement:
    """Both images are linear and on one exposure scale, and the noise models are those of these very images.

    With `glossy`, the later one has highlights, whose flanks would pass for shifted shading.
    """
    before, after = (cv2.GaussianBlur(image, (0, 0), _SMOOTHING_PX) for image in (before, after))
    white = preview.white_point(before)
    noise = NoiseModel(before_noise.shot + after_noise.shot, before_noise.read + after_noise.read)
    first, second = (cv2.transform(image, np.array([[0.25, 0.5, 0.25]])) for image in (before, after))
    bare = ~_paint(before, after, noise, white)
    del before, after
    if glossy:
        bare &= ~_highlights(first, second, white)
    # Weighted so that its noise is independent of the difference's, which would bias the fit.
    share = float(after_noise.variance(np.array(white / 3)) / noise.variance(np.array(white / 3)))
    regions, blur_change_px = _small_shifts(
        cv2.addWeighted(first, share, second, 1 - share, 0), second - first, bare, white
    )
    regions += _large_shifts(first, second, white)
    shifts = sorted((region.shift_px for region in regions), reverse=True)
    agreeing = AGREEING_REGIONS * (2 if glossy else 1)
    shift_px = shifts[agreeing - 1] if len(shifts) >= agreeing else 0.0
    return Displacement(regions, blur_change_px, _breathing_px(regions, first.shape), shift_px)


def _breathing_px(regions: list[Region], shape: tuple[int, ...]) -> float:
    """From the median outward shift, which one moved object leaves at 0."""
    if len(regions) < 4 * AGREEING_REGIONS:
        return 0.0
    centre = np.array(shape[::-1]) / 2
    radii = (
        np.array([(region.x + region.size / 2, region.y + region.size / 2) for region in regions]) - centre
    )
    outward = (radii * [(region.dx, region.dy) for region in regions]).sum(axis=1) / (
        (radii**2).sum(axis=1) + 1
    )
    return float(abs(np.median(outward)) * np.hypot(*centre))


def _paint(before: Image, after: Image, noise: NoiseModel, white: float) -> Mask:
    """Where no small shift explains the change: a value or a hue that the neighbourhood did not have."""
    reach = 2 + before.shape[1] // 2000
    window = np.ones((2 * reach + 1, 2 * reach + 1), np.uint8)
    old, new = cv2.split(before), cv2.split(after)
    sigma = cv2.sqrt(noise.variance(old[1]).astype(np.float32) * np.float32(_SMOOTHED_NOISE**2))
    margin = cv2.addWeighted(sigma, 4, old[1], 0.05, 0.002 * white)
    changed = (new[1] > cv2.dilate(old[1], window) + margin) | (new[1] < cv2.erode(old[1], window) - margin)
    floor = np.float32(0.03 * white)
    for channel in (0, 2):
        total = old[channel] + old[1] + floor
        hue, new_hue = (
            (old[channel] - old[1]) / total,
            (new[channel] - new[1]) / (new[channel] + new[1] + floor),
        )
        slack = margin / total
        changed |= (new_hue > cv2.dilate(hue, window) + slack) | (new_hue < cv2.erode(hue, window) - slack)
    return np.asarray(cv2.dilate(changed.view(np.uint8), window, iterations=3).view(bool))


def _highlights(before: Plane, after: Plane, white: float) -> Mask:
    old, new = (
        cv2.GaussianBlur(preview.shrink(plane, _COARSE_COLUMNS), (0, 0), 2) for plane in (before, after)
    )
    brighter = cv2.dilate((new - old > 0.01 * (white + old)).view(np.uint8), np.ones((7, 7), np.uint8))
    return np.asarray(cv2.resize(brighter, before.shape[::-1], interpolation=cv2.INTER_NEAREST).view(bool))


def _small_shifts(mean: Plane, difference: Plane, bare: Mask, white: float) -> tuple[list[Region], float]:
    """Per tile, least squares on the unpainted pixels.

    difference = -shift . gradient + blur x Laplacian + gain x mean + offset; the last two take up changes of light.
    """
    size = max(min(16, mean.shape[1] // 24), mean.shape[1] // 64, 6)
    gradients = [cv2.Sobel(mean, -1, dx, 1 - dx, ksize=1, scale=-0.5) for dx in (1, 0)]
    terms = [*gradients, cv2.Laplacian(mean, -1), mean, np.ones_like(mean), difference]
    for term in terms:
        term *= bare
    moments = np.empty((*block_means(mean, size).shape, 6, 6))
    for i, j in zip(*np.triu_indices(6), strict=True):
        moments[..., i, j] = moments[..., j, i] = (
            block_means(cv2.multiply(terms[i], terms[j]), size) * size**2
        )
    rows, columns = np.nonzero(moments[..., 4, 4] > size**2 / 4)
    moments = moments[rows, columns]
    counts, light = moments[:, 4, 4], [3, 4]
    across = moments[:, :, light]
    moments = moments - across @ np.linalg.pinv(across[:, light], rcond=1e-7) @ across.transpose(0, 2, 1)
    normal, target = moments[:, :3, :3].copy(), moments[:, :3, 5]
    edges = np.maximum(normal[:, 0, 0] + normal[:, 1, 1], 1e-20)
    normal += edges[:, None, None] * np.diag(
        [0.02, 0.02, 0.001]
    )  # along a straight edge, take the shift as 0
    fit = np.linalg.solve(normal, target[..., None])[..., 0]
    residual = np.maximum(moments[:, 5, 5] - (fit * target).sum(axis=1), 1e-20)
    error_px = np.sqrt(residual / edges / (counts / (4 * np.pi * _SMOOTHING_PX**2)))
    by_shift = np.einsum("ni,nij,nj->n", fit[:, :2], moments[:, :2, :2], fit[:, :2])
    shifts = fit[:, :2] * ((np.hypot(*fit[:, :2].T) > 5 * error_px) & (by_shift > residual / 2))[:, None]
    told = (edges > size * (_FAINTEST_EDGE * white) ** 2) & ((error_px < 0.05) | shifts.any(axis=1))
    regions = [
        Region(int(column * size), int(row * size), size, float(dx), float(dy))
        for row, column, (dx, dy) in zip(rows[told], columns[told], shifts[told], strict=True)
    ]
    return regions, float(np.sqrt(2 * abs(np.median(fit[told, 2])))) if told.any() else 0.0


def _large_shifts(before: Plane, after: Plane, white: float) -> list[Region]:
    """Paint adds edges but takes few away, so tiles whose edges have vanished show something that moved."""
    old, new = (_log_gradients(plane, white) for plane in (before, after))
    scale = before.shape[1] / old.shape[1]
    side = int(np.clip(old.shape[1] // 26, 8, 24))
    strength = (old**2).sum(axis=2)
    edges = strength > 0.08**2
    vanished = edges & (np.abs((old * new).sum(axis=2)) < 0.25 * strength)
    edge_share, vanished_share = block_means(edges, side), block_means(vanished, side)
    padded = cv2.copyMakeBorder(new, *[_SEARCH_PX] * 4, cv2.BORDER_CONSTANT)
    regions = []
    for row, column in np.argwhere((edge_share > 0.08) & (vanished_share > 0.6 * edge_share)) * side:
        span = side + 2 * _SEARCH_PX
        tile = old[row : row + side, column : column + side]
        cost = cv2.matchTemplate(padded[row : row + span, column : column + span], tile, cv2.TM_SQDIFF)
        offsets = np.argwhere(cost <= cost.min() + 0.1 * (tile**2).sum()) - _SEARCH_PX
        dy, dx = offsets[np.argmin(np.hypot(*offsets.T))] * scale
        regions.append(Region(int(column * scale), int(row * scale), int(side * scale), float(dx), float(dy)))
    return regions


def _log_gradients(plane: Plane, white: float) -> Array:
    logs = np.log(np.maximum(preview.shrink(plane, _COARSE_COLUMNS), 0) + np.float32(0.03 * white))
    return np.dstack([cv2.Sobel(logs, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0)])

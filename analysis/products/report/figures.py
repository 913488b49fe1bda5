"""The pictures of a scene's ground truth, as in figures 4 and 5 of Beigpour et al."""

from collections.abc import Iterator

import cv2
import numpy as np

from analysis import images
from analysis.arrays import Array, Image, Mask, Plane
from analysis.images import preview
from analysis.truth.calibrations import color_matrix
from analysis.truth.layers import REDUCED_COLUMNS, all_channels, ratio, resized
from analysis.truth.scene import Truth
from analysis.views import strongest

UNCERTAINTY_SHOWN = 0.15
"""The bound that gets the brightest colour."""
_WHITE_PAINT = 3.3
"""Relative to the gray paint."""


def display_matrix(truth: Truth) -> Array:
    """Camera RGB to linear sRGB: the colour calibration if there is one, and else the files' own."""
    matrix = color_matrix(truth.scene)
    layers = truth[truth.conditions[0]]
    return np.array(layers.shot(layers.record.gray).record.to_srgb) if matrix is None else matrix


def uncertainty_picture(bound: Plane, valid: Mask) -> Array:
    """Black where the reflectance is masked."""
    return preview.heat_map(np.where(all_channels(valid), bound, np.nan), 0, UNCERTAINTY_SHOWN)


def scene_pictures(truth: Truth, matrix: Array) -> Iterator[tuple[str, Array]]:
    best = truth.reduced
    yield "reflectance", _reflectance_picture(best.reflectance, best.valid, matrix)
    yield "uncertainty", uncertainty_picture(best.uncertainty, best.valid)
    white = 1.6 * preview.white_point(strongest(cv2.transform(best.shading, matrix)))
    painted = preview.display(cv2.transform(best.diffuse, matrix), white)
    inside = resized(truth.objects, painted.shape)[..., None]
    yield "objects", np.where(inside, painted, painted // 3 + np.array([0, 12, 36], np.uint8))
    if estimate := truth.estimate:
        size, known = painted.shape[1::-1], resized(estimate.valid, painted.shape)
        normals, depth, own = (
            cv2.resize(each, size, interpolation=cv2.INTER_AREA)
            for each in (estimate.normals, estimate.depth, estimate.reflectance)
        )
        yield "normals", images.quantize((normals + 1) / 2 * known[..., None], np.uint8)
        near, far = np.quantile(depth[known], (0.01, 0.99)) if known.any() else (0, 1)
        yield "lit-depth", preview.heat_map(np.where(known, depth, np.nan), far, near)
        if not truth.record.estimated:
            yield "lit-reflectance", _reflectance_picture(own, known[..., None].repeat(3, 2), matrix)
            yield "lit-difference", preview.heat_map(disagreement(truth)[0], 0, UNCERTAINTY_SHOWN)


def disagreement(truth: Truth) -> tuple[Plane, float]:
    """How far the lights' reflectance is from the paint's, relatively: a map with NaN where masked, and the median
    on the objects. Without a card, their scales are matched first."""
    assert truth.estimate
    painted = truth.reduced
    valid = all_channels(painted.valid) & resized(truth.estimate.valid, painted.valid.shape)
    own = cv2.resize(truth.estimate.reflectance, valid.shape[::-1], interpolation=cv2.INTER_AREA)
    ratios = ratio(own, painted.reflectance, valid[..., None] & (painted.reflectance > 0))
    scored = valid & resized(truth.objects, valid.shape)
    if not scored.any():
        return np.full(valid.shape, np.nan, np.float32), float("nan")
    if not truth.estimate.record.has_true_scale:
        ratios /= np.median(ratios[scored], axis=0)
    error = np.where(valid, np.abs(ratios - 1).mean(axis=2), np.nan)
    return error, float(np.median(error[scored]))


def condition_pictures(truth: Truth, condition: str, matrix: Array) -> Iterator[tuple[str, Array]]:
    layers = truth[condition]
    shading, diffuse = layers.reduced.shading, layers.reduced.diffuse
    white = 1.6 * preview.white_point(strongest(cv2.transform(shading, matrix)))

    def shown(linear: Array) -> Array:
        return preview.display(cv2.transform(linear, matrix), white)

    colour = np.maximum(cv2.transform(shading, matrix / np.array(layers.options.gray_paint_rgb)), 0)
    lit = strongest(shading) > layers.shot(layers.record.gray).record.weakest(layers.options.min_snr)
    brightest = strongest(colour)[..., None]
    yield f"{condition}-shading", shown(shading)
    yield f"{condition}-diffuse", shown(diffuse)
    yield (
        f"{condition}-reflectance",
        _reflectance_picture(layers.reduced.reflectance, layers.reduced_valid, matrix),
    )
    yield (
        f"{condition}-illumination",
        preview.display(ratio(colour, brightest, lit[..., None] & (brightest > 0)), 1.2),
    )
    if (gloss := layers.repaired.reduced_gloss(condition, REDUCED_COLUMNS)) is not None:
        # A clipped highlight has lost more green than red and blue, and would come out violet.
        burnt = gloss[..., 1:2] > white / 2
        yield f"{condition}-original", np.where(burnt, np.uint8(255), shown(diffuse + gloss))
        yield f"{condition}-specular", np.where(burnt, np.uint8(255), shown(gloss))


def _reflectance_picture(reflectance: Image, valid: Mask, matrix: Array) -> Array:
    neutral = matrix * np.linalg.solve(matrix, np.ones(3))
    return preview.display(cv2.transform(reflectance * all_channels(valid)[..., None], neutral), _WHITE_PAINT)

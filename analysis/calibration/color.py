"""The matrix from camera RGB to sRGB, fitted on a ColorChecker."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from analysis import images, raw
from analysis.arrays import Array, Image, Mask
from analysis.calibration.chart import (
    PATCHES_LAB,
    REFERENCE_LAB,
    REFERENCE_RGB,
    find_chart,
    in_view,
    pixels_in,
)
from analysis.calibration.chart_light import light_on_patches
from analysis.calibration.colorimetry import delta_e, lab_from_linear
from analysis.calibration.identity import RENDERED, raw_header
from analysis.calibration.records import CameraIdentity, ColorCalibration
from analysis.errors import InputError, QualityError
from analysis.notes import note
from analysis.raw.mosaic import read_noted_mosaic
from analysis.raw.saturation import TRUSTED_RANGE
from analysis.workers.parallel import threaded_map

MOST_CLIPPED_PATCHES = 4
WORST_MEAN_DELTA_E = 6.0
EVEN_LIGHT, WORST_LIGHT = 1.22, 4.0
"""The brightest patch's light over the dimmest's. On evenly lit real charts the estimate reaches 1.17."""
WORST_TINT = 1.2
_BYTES_PER_PIXEL = 22


def color_from_files(paths: Sequence[Path], *, linear: bool = False) -> ColorCalibration:
    """Fit on the mean of RAW frames of the chart, or on one developed image of it."""
    found = images.list_images(paths)
    if all(map(images.is_raw, found)):
        images.require_memory(found[0], _BYTES_PER_PIXEL)
        mean = raw.average(threaded_map(read_noted_mosaic, found))
        return fit_color(mean.image(), mean.clipped, raw_header(found[0])[0].model)
    if len(found) > 1:
        raise InputError(
            "Only RAW frames can be averaged.", "Give one picture of the chart, or RAW files only."
        )
    images.require_memory(found[0], _BYTES_PER_PIXEL)
    picture = images.read_picture(found[0])
    stored, whole_numbers = np.atleast_3d(picture.pixels).max(axis=2), picture.codes.dtype.kind != "f"
    top = np.iinfo(stored.dtype).max if whole_numbers else max(stored.max(), TRUSTED_RANGE)
    rendered = not linear and (whole_numbers or picture.profile)
    return fit_color(picture.image(linear=linear), stored >= 0.99 * top, RENDERED if rendered else "")


def fit_color(image: Image, clipped: Mask, model: str = "") -> ColorCalibration:
    """Find the chart in linear RGB and minimise the mean CIEDE2000 of its unclipped patches."""
    patches = find_chart(image)
    if patches is None:
        raise QualityError(
            "No ColorChecker was found.",
            "Show all 24 patches, sharp and at least 12 pixels wide each.",
        )
    names = np.array(list(PATCHES_LAB))
    if outside := names[~in_view(image, patches)].tolist():
        raise QualityError(
            f"Of the chart's patches, {len(outside)} lie outside the picture: {', '.join(outside)}.",
            "Show all 24.",
        )
    seen = np.array([_trimmed_mean(pixels_in(image, patch)) for patch in patches])
    usable = np.array([pixels_in(clipped, patch).mean() < 0.02 for patch in patches])
    if np.count_nonzero(~usable) > MOST_CLIPPED_PATCHES:
        raise QualityError(f"{np.count_nonzero(~usable)} of the chart's patches are clipped.", "Expose less.")
    seen = _evenly_lit(seen, usable)
    matrix = _fit(seen, usable)
    errors = _errors(seen, matrix)[usable]
    if errors.mean() > WORST_MEAN_DELTA_E:
        raise QualityError(
            f"No matrix fits the chart: the mean CIEDE2000 stays at {errors.mean():.1f}.",
            "Light it evenly with white light, without glare or shadow, and shoot RAW.",
        )
    held_out = [
        _errors(seen, _fit(seen, usable & (names != name), matrix))[names == name] for name in names[usable]
    ]
    white = np.linalg.solve(matrix, np.ones(3))
    return ColorCalibration(
        camera=CameraIdentity(model=model, width=image.shape[1], height=image.shape[0]),
        matrix=(matrix * white[1]).tolist(),
        white_rgb=(white / white[1]).tolist(),
        chart_gain=1 / white[1],
        mean_delta_e=errors.mean(),
        max_delta_e=errors.max(),
        held_out_delta_e=float(np.mean(held_out)),
        delta_e=dict(zip(names[usable].tolist(), errors.tolist(), strict=True)),
        clipped=names[~usable].tolist(),
        patch_centres_px=patches.mean(axis=1).round(1).tolist(),
    )


def _evenly_lit(seen: Array, usable: Mask) -> Array:
    """A matrix would take a fall-off for the camera's own response, and the two can be told apart."""
    light = light_on_patches(seen, usable)
    level = np.cbrt(light.prod(axis=1, keepdims=True))
    spread, tint = (
        level.max() / level.min(),
        ((light / level).max(axis=0) / (light / level).min(axis=0)).max(),
    )
    if tint > WORST_TINT:
        raise QualityError(
            f"The chart is lit unevenly: the light's colour changes by {tint - 1:.0%} across it.",
            "Light it with one kind of lamp, and shut out daylight.",
        )
    uneven = f"The chart is lit unevenly: {spread:.1f} times as brightly in one place as in another."
    if spread > WORST_LIGHT:
        raise QualityError(uneven, "Move the lamps back, and face the chart to them.")
    if spread <= EVEN_LIGHT:
        return seen
    note(f"{uneven} That is divided out, but even light gives a better matrix.")
    return np.asarray(seen / level)


def _trimmed_mean(pixels: Array) -> Array:
    """Without the extreme tenths, where dust and hot pixels lie."""
    cut = len(pixels) // 10
    return np.asarray(np.sort(pixels, axis=0)[cut : len(pixels) - cut].mean(axis=0, dtype=float))


def _errors(seen: Array, matrices: Array) -> Array:
    return delta_e(lab_from_linear(seen @ np.swapaxes(matrices, -1, -2)), REFERENCE_LAB)


def _fit(seen: Array, used: Mask, start: Array | None = None) -> Array:
    from scipy.optimize import minimize

    first = np.linalg.lstsq(seen[used], REFERENCE_RGB[used])[0].T if start is None else start
    nudges = np.vstack([np.zeros(9), 1e-6 * np.eye(9)])

    def cost_and_gradient(change: Array) -> tuple[float, Array]:
        errors = _errors(seen, (np.eye(3) + (change + nudges).reshape(-1, 3, 3)) @ first)[:, used]
        costs = np.hypot(errors, 0.1).mean(axis=1)  # rounded off at zero, where the mean has a kink
        return costs[0], (costs[1:] - costs[0]) / 1e-6

    change = minimize(cost_and_gradient, np.zeros(9), jac=True, method="BFGS", options={"gtol": 0.01}).x
    return np.asarray((np.eye(3) + change.reshape(3, 3)) @ first)

"""The matrix from camera RGB to sRGB, fitted on a ColorChecker."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from analysis import images, raw
from analysis.arrays import Array, Image, Mask
from analysis.calibration.chart import PATCHES_LAB, REFERENCE_LAB, REFERENCE_RGB, find_chart, pixels_in
from analysis.calibration.colorimetry import delta_e, lab_from_linear
from analysis.calibration.identity import RENDERED, raw_header
from analysis.calibration.records import CameraIdentity, ColorCalibration
from analysis.errors import InputError, QualityError
from analysis.mosaic import read_mosaic
from analysis.parallel import threaded_map
from analysis.saturation import TRUSTED_RANGE

MOST_CLIPPED_PATCHES = 4
WORST_MEAN_DELTA_E = 6.0


def color_from_files(paths: Sequence[Path], *, linear: bool = False) -> ColorCalibration:
    """Fit on the mean of RAW frames of the chart, or on one developed image of it."""
    found = images.list_images(paths)
    if all(map(images.is_raw, found)):
        mean = raw.average(threaded_map(read_mosaic, found))
        return fit_color(mean.image(), mean.clipped, raw_header(found[0])[0].model)
    if len(found) > 1:
        raise InputError(
            "Only RAW frames can be averaged.", "Give one picture of the chart, or RAW files only."
        )
    image = images.read_image(found[0], linear=linear)
    whole_numbers = images.read_stored(found[0]).dtype.kind != "f"
    top = max(image.max(), 1) if whole_numbers else max(image.max(), TRUSTED_RANGE)
    return fit_color(image, image.max(axis=2) >= 0.99 * top, RENDERED if whole_numbers and not linear else "")


def fit_color(image: Image, clipped: Mask, model: str = "") -> ColorCalibration:
    """Find the chart in linear RGB and minimise the mean CIEDE2000 of its unclipped patches."""
    patches = find_chart(image)
    if patches is None:
        raise QualityError(
            "No ColorChecker was found.",
            "Show all 24 patches, sharp, evenly lit, not overexposed and at least 12 pixels wide each.",
        )
    seen = np.array([_trimmed_mean(pixels_in(image, patch)) for patch in patches])
    usable = np.array([pixels_in(clipped, patch).mean() < 0.02 for patch in patches])
    names = np.array(list(PATCHES_LAB))
    if np.count_nonzero(~usable) > MOST_CLIPPED_PATCHES:
        raise QualityError(f"{np.count_nonzero(~usable)} of the chart's patches are clipped.", "Expose less.")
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

"""Noise against the number of averaged frames: the paper's figure 7, from temporal variance.

The paper takes the deviation across a gray patch, which texture and fixed-pattern noise keep from falling.
Everything here is per sensor sample; interpolating the mosaic only lowers it.
"""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from analysis import images, raw
from analysis.arrays import Array, Mask
from analysis.calibration.chart import MID_GRAY, find_chart, in_view
from analysis.calibration.identity import raw_header
from analysis.calibration.noise_fit import fit_noise
from analysis.calibration.records import NoiseCalibration, NoisePoint
from analysis.errors import InputError, QualityError
from analysis.progress import Progress, silent
from analysis.raw import bayer
from analysis.raw.mosaic import read_mosaic, read_noted_mosaic
from analysis.raw.noise import NoiseModel
from analysis.workers.parallel import threaded_map

DEFAULT_SNR = 100.0
LEAST_FRAMES = 2
LEVELS_PERCENT = (0.5, 1, 2, 5, 10, 25, 50)
MOST_SAMPLES = 60_000
_BYTES_PER_PIXEL = 30
MOVED_FACTOR = 2.0
"""In a still scene the mean squared difference between frames is about the noise model's."""


def check_wanted_snr(snr: float) -> None:
    if not 0 < snr <= 1e5:
        raise InputError(f"A signal-to-noise ratio of {snr:g} makes no sense.", "Give one such as 100.")


def noise_from_files(
    paths: Sequence[Path], snr: float = DEFAULT_SNR, progress: Progress = silent
) -> NoiseCalibration:
    """From RAW frames of a still scene at one exposure: on a ColorChecker's gray, or else the midtones."""
    check_wanted_snr(snr)
    found = images.list_images(paths)
    if len(found) < LEAST_FRAMES or not all(map(images.is_raw, found)):
        raise InputError(
            f"Noise is measured between {LEAST_FRAMES} or more RAW frames.", "20 is a good number."
        )
    images.require_memory(found[0], _BYTES_PER_PIXEL)
    mean = raw.average(threaded_map(read_noted_mosaic, found), flip=0)
    region, on_chart = _region(mean)
    rng = np.random.default_rng(0)
    channels = np.tile(np.reshape(mean.pattern, (2, 2)).astype(np.uint8), np.add(region.shape, 1) // 2)
    channels = channels[: region.shape[0], : region.shape[1]]
    masks = [region & (channels == channel) for channel in range(3)] + [~mean.clipped]
    picks = [np.flatnonzero(mask & ~mean.clipped) for mask in masks]
    if min(map(len, picks)) < 8:
        raise QualityError(
            "The frames hold next to nothing that is neither black nor clipped.", "Meter again."
        )
    picks = [rng.choice(pick, min(len(pick), MOST_SAMPLES), replace=False) for pick in picks]
    series = []
    for mosaic in threaded_map(read_mosaic, found):
        values = raw.normalised(mosaic.samples, mosaic).ravel()
        series.append([values[pick].astype(float) for pick in picks])
        progress("Measuring noise", len(series), len(found))
    *colours, everywhere = (np.array(frames) for frames in zip(*series, strict=True))
    gains = everywhere.sum(axis=1) / everywhere.sum(axis=1).mean()
    count = 1 / (mosaic.white - float(np.mean(mosaic.black)))
    model = fit_noise(everywhere / gains[:, None], count, black_clipped=mean.black_clipped)
    colours = [values / gains[:, None] for values in colours]
    _refuse_unsteady(np.hstack(colours), model)
    signal = np.array([values.mean() for values in colours])
    single = np.array([_between_groups(values, 1) for values in colours])
    return NoiseCalibration(
        camera=raw_header(found[0])[0],
        exposure=str(mosaic.tags),
        frames=len(found),
        region="the chart's neutral 5 patch" if on_chart else "the image's midtones",
        signal=signal.tolist(),
        curve=tuple(_point(colours, single, frames, on_chart) for frames in range(1, len(found) + 1)),
        shot=model.shot,
        read=model.read,
        flicker=gains.std(ddof=1),
        wanted_snr=snr,
        frames_needed=_frames_for(snr, float((signal / single).min())),
        frames_needed_by_level={
            f"{percent:g}": _frames_for(
                snr, percent / 100 / math.sqrt(model.shot * percent / 100 + model.read)
            )
            for percent in LEVELS_PERCENT
        },
    )


def _region(mean: raw.Average) -> tuple[Mask, bool]:
    image = mean.image()
    if (patches := find_chart(image, thorough=False)) is not None and in_view(image, patches)[MID_GRAY]:
        outline = np.rint(patches[MID_GRAY]).astype(np.int32)
        return cv2.fillConvexPoly(np.zeros(mean.mosaic.shape, np.uint8), outline, 1) > 0, True
    green = bayer.binned(mean.mosaic, mean.pattern, 400)[..., 1]
    lit = green[green >= 0.1 * np.quantile(green, 0.99)]
    middle = float(np.median(lit)) if lit.size else 0.0
    if middle**2 < mean.noise.variance(np.array(middle)):
        raise QualityError("The frames are black: their signal is below their noise.", "Light the scene.")
    return np.abs(cv2.blur(image[..., 1], (5, 5)) - middle) < 0.25 * middle, False


def _refuse_unsteady(values: Array, model: NoiseModel) -> None:
    change = np.mean(np.diff(values, axis=0) ** 2, axis=1) / (2 * model.variance(values.mean(axis=0)).mean())
    if len({frame.tobytes() for frame in values}) < len(values):
        raise InputError("Some of these files are copies of one frame.", "Give separately shot frames.")
    if change.max() > MOVED_FACTOR * min(1.0, float(np.median(change))):
        frame = int(change.argmax()) + 1
        raise QualityError(
            f"The scene changed between frames {frame} and {frame + 1}, by more than its noise.",
            "Keep camera, scene and light still, and shoot again.",
        )


def _group_means(values: Array, frames: int) -> Array:
    groups = len(values) // frames
    return np.asarray(values[: groups * frames].reshape(groups, frames, -1).mean(axis=1))


def _between_groups(values: Array, frames: int) -> float:
    return float(np.sqrt(_group_means(values, frames).var(axis=0, ddof=1).mean()))


def _point(colours: list[Array], single: Array, frames: int, on_chart: bool) -> NoisePoint:
    repeats = len(colours[0]) >= 2 * frames
    return NoisePoint(
        frames=frames,
        predicted=(single / math.sqrt(frames)).tolist(),
        temporal=np.array([_between_groups(values, frames) for values in colours]).tolist()
        if repeats
        else None,
        spatial=tuple(_group_means(values, frames).std(axis=1).mean() for values in colours)
        if on_chart
        else None,
    )


def _frames_for(snr: float, single_snr: float) -> int:
    return math.ceil((snr / single_snr) ** 2)

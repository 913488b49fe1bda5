"""The calibrations that use a ColorChecker: colour and noise."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from analysis import images
from analysis.cache import Entry
from analysis.calibration.chart import REFERENCE_RGB
from analysis.calibration.color import color_from_files
from analysis.calibration.noise import DEFAULT_SNR, LEAST_FRAMES, check_wanted_snr, noise_from_files
from analysis.calibration.noise_figure import noise_svg
from analysis.calibration.records import Calibration, ColorCalibration, NoiseCalibration
from analysis.dataset import Dataset
from analysis.dataset.records import Record
from analysis.errors import InputError
from analysis.files import write_text
from analysis.images import preview
from analysis.raw import average
from analysis.raw.mosaic import read_mosaic
from station.calibrate.session import Calibrated, keep, session
from station.operator import Operator
from station.settings.schema import MAX_FRAMES, load_settings

COLOR_FRAMES = 3
NOISE_FRAMES = 20
_PITCH_PX = 110


def calibrate_color(
    dataset: Dataset, files: Sequence[Path] = (), *, linear: bool = False, operator: Operator | None = None
) -> Calibrated[ColorCalibration]:
    """Fit the colour matrix on `files`, or else on frames that it shoots under the most white light."""
    with dataset.writing():
        files = files or _shoot_chart(dataset, operator or Operator(), ColorCalibration, COLOR_FRAMES)
        kept = keep(dataset, color_from_files(files, linear=linear))
    chart_entry(dataset, kept.result).store(
        Record(), {"chart.jpg": _chart_picture(files, linear, kept.result)}
    )
    return kept


def chart_entry(dataset: Dataset, result: ColorCalibration) -> Entry[Record]:
    return Entry(dataset.derived / ".chart", "chart.json", Record, result.created_utc)


def _chart_picture(files: Sequence[Path], linear: bool, result: ColorCalibration) -> bytes:
    """The chart through the matrix, with each patch's true colour as a dot on it."""
    first = images.list_images(files)[0]
    image = (
        average([read_mosaic(first)]).image()
        if images.is_raw(first)
        else images.read_image(first, linear=linear)
    )
    centres = np.array(result.patch_centres_px)
    pitch = float(np.linalg.norm(centres[1] - centres[0]))
    low, high = (
        np.maximum(centres.min(axis=0) - pitch, 0).astype(int),
        (centres.max(axis=0) + pitch).astype(int),
    )
    scale = _PITCH_PX / pitch
    chart = cv2.resize(
        image[low[1] : high[1], low[0] : high[0]], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA
    )
    shown = preview.display(cv2.transform(chart, result.chart_gain * np.array(result.matrix)), 1)
    for centre, ink in zip((centres - low) * scale, preview.display(REFERENCE_RGB, 1), strict=True):
        cv2.circle(shown, np.rint(centre).astype(int), _PITCH_PX // 6, ink.tolist(), -1, cv2.LINE_AA)
    return images.encode(shown, ".jpg")


def calibrate_noise(
    dataset: Dataset,
    files: Sequence[Path] = (),
    *,
    snr: float = DEFAULT_SNR,
    frames: int = NOISE_FRAMES,
    operator: Operator | None = None,
) -> Calibrated[NoiseCalibration]:
    """Measure noise in `files`, or else in `frames` frames of the chart. Also draws `noise.svg`."""
    operator = operator or Operator()
    check_wanted_snr(snr)
    if not LEAST_FRAMES <= frames <= MAX_FRAMES:
        raise InputError(f"Ask for {LEAST_FRAMES} to {MAX_FRAMES} frames, not {frames}.")
    with dataset.writing():
        files = files or _shoot_chart(dataset, operator, NoiseCalibration, frames)
        kept = keep(dataset, noise_from_files(files, snr, operator.progress))
        write_text(kept.path.with_suffix(".svg"), noise_svg(kept.result))
        return kept


def _shoot_chart(dataset: Dataset, operator: Operator, kind: type[Calibration], frames: int) -> list[Path]:
    with session(dataset, load_settings(dataset.folder), operator, kind) as run:
        instruction = "Stand the ColorChecker where the objects go, facing the camera and evenly lit."
        run.rig.hands.hold(instruction, "colorchecker", by_default=True)
        exposure = run.metered(spare_stops=0.5)
        paths = []
        for number in range(frames):
            operator.progress("Shooting the chart", number + 1, frames)
            paths.append(run.shoot(f"{number:02d}", exposure))
        return paths

"""The calibrations that use a ColorChecker: colour and noise."""

from collections.abc import Sequence
from pathlib import Path

from analysis.calibration.color import color_from_files
from analysis.calibration.noise import DEFAULT_SNR, LEAST_FRAMES, check_wanted_snr, noise_from_files
from analysis.calibration.noise_figure import noise_svg
from analysis.calibration.records import Calibration, ColorCalibration, NoiseCalibration
from analysis.dataset import Dataset
from analysis.errors import InputError
from analysis.files import write_text
from station.calibrate.session import Calibrated, keep, session
from station.operator import Operator
from station.settings.schema import MAX_FRAMES, load_settings

COLOR_FRAMES = 3
NOISE_FRAMES = 20


def calibrate_color(
    dataset: Dataset, files: Sequence[Path] = (), *, linear: bool = False, operator: Operator | None = None
) -> Calibrated[ColorCalibration]:
    """Fit the colour matrix on `files`, or else on frames that it shoots under the most white light."""
    with dataset.writing():
        files = files or _shoot_chart(dataset, operator or Operator(), ColorCalibration, COLOR_FRAMES)
        return keep(dataset, color_from_files(files, linear=linear))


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

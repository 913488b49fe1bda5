"""The results of calibration, as they are stored and as `--json` prints them."""

from typing import Self

from pydantic import Field

from analysis.dataset.records import Record, now_utc
from analysis.remedies import Text
from analysis.stored_text import TextStoredAsWords

Vector = tuple[float, float, float]
Matrix = tuple[Vector, Vector, Vector]


class CameraIdentity(Record):
    model: str
    """As a RAW file names it; empty where the files do not say."""
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.model} {self.width}x{self.height}".strip()

    def matches(self, other: Self) -> bool:
        same_size = sorted((self.width, self.height)) == sorted((other.width, other.height))
        return same_size and (self.model == other.model or not (self.model and other.model))


class Calibration(Record):
    camera: CameraIdentity
    """The colour camera that this was measured on. It is applied to no other."""
    created_utc: str = Field(default_factory=now_utc)


class Lens(Record):
    """OpenCV's model: pixel centres at whole numbers, `distortion` as (k1, k2, p1, p2, k3)."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, float, float, float, float]

    @property
    def parameters(self) -> tuple[float, ...]:
        return (self.fx, self.fy, self.cx, self.cy, *self.distortion)


class FittedLens(Lens):
    """Each `_sd` is one standard deviation."""

    focal_sd_px: float
    centre_sd_px: float
    rms_px: float
    views: int
    coverage: float
    """The share of the image that the board has covered."""


class Stereo(Record):
    """A point p of the infrared camera's frame lies at rotation @ p + translation in the colour camera's."""

    rotation: Matrix
    rotation_deg: float
    rotation_sd_deg: float
    baseline_squares: float
    translation_mm: Vector | None
    """None, as are the next two, while the size of the board's squares is unknown."""
    translation_sd_mm: float | None
    baseline_mm: float | None
    rms_px: float
    views: int


class DepthOffset(Record):
    """How much too far the depth camera reads on the board."""

    offset_mm: float
    sd_mm: float
    applied: bool


class CameraCalibration(Calibration):
    color: FittedLens
    infrared: FittedLens | None
    """The second camera: the depth camera's infrared, or the right one of a pair."""
    stereo: Stereo | None
    depth_offset: DepthOffset | None
    board: tuple[int, int]
    square_mm: float | None
    views: dict[str, float]
    """The RMS error in pixels of each view that was used, in its worse camera."""
    dropped: dict[str, str]
    """Why each image that was left out was left out."""
    undetermined: dict[str, TextStoredAsWords]
    """For each value that these views do not determine: how far, as its first part, and what would."""
    needs_recheck: bool = False
    """Set on loading, when the focus has moved since this was measured."""

    @property
    def registers_depth(self) -> bool:
        return self.stereo is not None and self.stereo.translation_mm is not None


class ColorCalibration(Calibration):
    matrix: Matrix
    """Camera RGB to linear sRGB. It takes `white_rgb` to about (1, 1, 1), whatever the exposure."""
    white_rgb: Vector
    """The camera RGB of a neutral surface under the chart's light, with green at 1."""
    chart_gain: float
    """`chart_gain * matrix` gives the chart's own reflectances from the frame that was fitted."""
    mean_delta_e: float
    max_delta_e: float
    held_out_delta_e: float
    """The mean when each patch in turn is left out of the fit."""
    delta_e: dict[str, float]
    """CIEDE2000 of each patch that was used."""
    clipped: tuple[str, ...]
    patch_centres_px: tuple[tuple[float, float], ...]


class NoisePoint(Record):
    """The standard deviation of the mean of `frames` frames, in R, G and B, with the white level at 1."""

    frames: int
    predicted: Vector
    temporal: Vector | None
    """Between the means of separate groups of frames; None where there are not two such groups."""
    spatial: Vector | None
    """Across the gray patch, as the paper measures it; None without a chart."""


class NoiseCalibration(Calibration):
    exposure: str
    frames: int
    region: str
    signal: Vector
    curve: tuple[NoisePoint, ...]
    shot: float
    read: float
    """One frame's variance is shot * signal + read."""
    flicker: float
    """The relative standard deviation of whole frames' brightness, which the curve leaves out."""
    wanted_snr: float
    frames_needed: int
    """For `wanted_snr` in the region's weakest channel."""
    frames_needed_by_level: dict[str, int]
    """The same at other signal levels, given in percent of the white level."""

    @property
    def undetermined(self) -> dict[str, Text]:
        """As for the cameras. No sensor is without read noise, so a `read` of 0 stands for one not measured."""
        finding = (
            "The scene's levels are too alike to tell it from shot noise, so darker levels need more frames"
        )
        return (
            {}
            if self.read
            else {"read noise": Text(f"{finding}.", " Shoot a scene with dark and bright parts.")}
        )


class PolarizerCalibration(Calibration):
    residuals: dict[str, float]
    """For each condition or file, the highlight that is left, as a share of the uncrossed one."""
    crossed: bool

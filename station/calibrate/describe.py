"""Calibration results as lines of text, for a terminal or a window."""

from functools import singledispatch
from statistics import median

from analysis.calibration.cameras import OUTLIER_FACTOR
from analysis.calibration.polarizer import CROSSED_SHARE, degrees_off
from analysis.calibration.records import (
    Calibration,
    CameraCalibration,
    ColorCalibration,
    FittedLens,
    NoiseCalibration,
    PolarizerCalibration,
)
from analysis.remedies import Text


@singledispatch
def described(result: Calibration) -> list[str]:
    raise NotImplementedError(type(result))


@described.register
def _cameras(result: CameraCalibration) -> list[str]:
    square = f", squares of {result.square_mm:.3g} mm" if result.square_mm else ""
    lines = [
        f"Board: {result.board[0]}x{result.board[1]} inner corners{square}; {len(result.views)} views used"
    ]
    lines += _lens("Color", result.color) + (
        _lens("Infrared (second)", result.infrared) if result.infrared else []
    )
    if stereo := result.stereo:
        baseline = f"{stereo.baseline_squares:.3f} squares"
        if stereo.baseline_mm is not None:
            baseline = f"{stereo.baseline_mm:.2f} +- {stereo.translation_sd_mm:.2f} mm"
        lines.append(
            f"Pose: baseline {baseline}, "
            f"rotation {stereo.rotation_deg:.2f} +- {stereo.rotation_sd_deg:.2f} degrees; "
            f"stereo RMS {stereo.rms_px:.3f} px in {stereo.views} views"
        )
    if offset := result.depth_offset:
        use = "subtracted from depth" if offset.applied else "not applied"
        lines.append(f"Depth offset: {offset.offset_mm:+.1f} +- {offset.sd_mm:.1f} mm, {use}")
    lines += [f"Left out {name}: {reason}." for name, reason in result.dropped.items()]
    usual_px = median(result.views.values())
    lines += [
        f"Counts for less: {name} fits {error_px:.2f} px off, and most views {usual_px:.2f} px."
        for name, error_px in result.views.items()
        if error_px > OUTLIER_FACTOR * usual_px
    ]
    return lines + _undetermined(result.undetermined)


def _undetermined(values: dict[str, Text]) -> list[str]:
    by_remedy: dict[str, list[str]] = {}
    for what, text in values.items():
        finding, *remedy = text.parts
        by_remedy.setdefault(Text(*remedy), []).append(f"Not determined: {what}. {finding}")
    return [line for remedy, found in by_remedy.items() for line in (*found, *[" " + remedy] * bool(remedy))]


def _lens(name: str, lens: FittedLens) -> list[str]:
    return [
        f"{name} camera, {lens.width}x{lens.height}: RMS {lens.rms_px:.3f} px in {lens.views} views "
        f"that cover {lens.coverage:.0%}",
        f"  focal length {lens.fx:.2f}, {lens.fy:.2f} +- {lens.focal_sd_px:.2f} px; "
        f"centre {lens.cx:.2f}, {lens.cy:.2f} +- {lens.centre_sd_px:.2f} px",
        f"  distortion k1 k2 p1 p2 k3: {' '.join(f'{value:.4f}' for value in lens.distortion)}",
    ]


@described.register
def _color(result: ColorCalibration) -> list[str]:
    worst = max(result.delta_e, key=lambda name: result.delta_e[name])
    return [
        f"Camera RGB to linear sRGB, for {result.camera}:",
        *("  " + " ".join(f"{value:8.4f}" for value in row) for row in result.matrix),
        f"CIEDE2000: mean {result.mean_delta_e:.2f}, on held-out patches {result.held_out_delta_e:.2f}, "
        f"worst {result.max_delta_e:.2f} ({worst})",
        *([f"Left out as clipped: {', '.join(result.clipped)}."] if result.clipped else []),
    ]


@described.register
def _noise(result: NoiseCalibration) -> list[str]:
    def percent(values: tuple[float, ...] | None) -> str:
        return " ".join(f"{100 * value:6.3f}" for value in values) if values else " " * 20

    levels = ", ".join(f"{frames} at {level}%" for level, frames in result.frames_needed_by_level.items())
    return [
        f"{result.frames} frames at {result.exposure}, on {result.region}. R, G, B in % of white:",
        f"signal  {percent(result.signal)}",
        f"frames  {'  noise, 1/sqrt(n)':23}{'  between groups':23}  across the patch",
        *(
            f"{p.frames:6}  {'   '.join(map(percent, (p.predicted, p.temporal, p.spatial)))}".rstrip()
            for p in result.curve
        ),
        f"Flicker from frame to frame: {result.flicker:.2%}",
        f"Frames for a signal-to-noise ratio of {result.wanted_snr:g}: {result.frames_needed}",
        f"At other signal levels{', if all noise is shot noise' * bool(result.undetermined)}: {levels}",
        *_undetermined(result.undetermined),
    ]


@described.register
def _polarizer(result: PolarizerCalibration) -> list[str]:
    lines = [
        f"{name}: {share:.2%} of the highlight is left, at most {degrees_off(share):.1f} degrees off"
        for name, share in result.residuals.items()
    ]
    if result.crossed:
        return [*lines, "Crossed. Mark the polarizers' positions."]
    return [*lines, f"Not crossed: over {CROSSED_SHARE:.0%} is left. Turn the polarizers further."]

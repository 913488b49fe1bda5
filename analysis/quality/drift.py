"""Whether the light of the color pass is still that of the gray pass."""

import cv2
import numpy as np

from analysis import preview
from analysis.arrays import Mask
from analysis.lighting import FILTERS, OPAQUE, SINGLES
from analysis.quality.additivity import complete_sums, sum_factors
from analysis.quality.findings import Finding, judged, retake
from analysis.quality.pictures import Pictures
from analysis.quality.unpainted import Change, Gain
from analysis.quality.views import View, Views

MAX_LAMP_DRIFT = 0.015
MAX_SHOT_DRIFT = 0.03
MAX_FILTER_TINT = 0.1
NOMINAL_SHUTTER_ERROR = 0.06
"""Allowed in addition where two passes used different exposure settings, whose names are rounded."""
MAX_BOUNCE_DEGREES = 1.5
MAX_BOUNCE_SHARE = 0.01
_SIGMAS = 3
_RESTORE_LAMP = f"Let the lamp warm up and restore its dial and light guide, then {retake('color')}."
_BOUNCE_LOG_RATIO = 0.15


def check_drift(gray: Views, color: Views, gains: dict[str, Gain]) -> list[Finding]:
    slack = {c: shutter_slack(gray[c], color[c]) for c in gains}
    findings = [_shot_drift(condition, gain, slack[condition]) for condition, gain in gains.items()]
    for side, lamp in enumerate(("left", "right")):
        lit_by_it = [condition for condition in gains if FILTERS[condition][side] != OPAQUE]
        alone = [condition for condition in lit_by_it if condition in SINGLES]
        if lit_by_it:
            used = alone or lit_by_it
            limit = MAX_LAMP_DRIFT * (1 if alone else 0.5) + min(slack[c] for c in used)
            findings.append(
                _lamp_drift(lamp if alone else f"{lamp} or other", [gains[c] for c in used], limit)
            )
    return findings


def check_balance(gray: Views, color: Views, unpainted: Mask) -> list[Finding]:
    """Left against right within one shot, which no shutter can change. Needed where the exposures differ."""
    changes = []
    for pair, singles in complete_sums(gray).items():
        if pair in color and shutter_slack(gray[pair], color[pair]):
            before, after = (
                sum_factors(v[pair], gray[singles[0]], gray[singles[1]], unpainted) for v in (gray, color)
            )
            changes.append(after[0] * before[1] / (after[1] * before[0]) - 1)
    return [balance_finding(float(np.median(changes)), MAX_LAMP_DRIFT)] if changes else []


def balance_finding(change: float, limit: float) -> Finding:
    message = f"The left lamp changed by {change:+.1%} against the right one since the gray pass."
    return judged("lamp-drift", "color balance", abs(change), limit, message, _RESTORE_LAMP)


def shutter_slack(gray: View, color: View) -> float:
    return NOMINAL_SHUTTER_ERROR * (gray.shot.record.camera != color.shot.record.camera)


def _lamp_drift(lamp: str, gains: list[Gain], limit: float) -> Finding:
    weights = np.array([1 / np.maximum(gain.error, 1e-4) ** 2 for gain in gains])
    change = np.average([gain.rgb for gain in gains], axis=0, weights=weights) - 1
    limits = np.maximum(limit, (_SIGMAS + 1) / np.sqrt(weights.sum(axis=0)))
    worst = int(np.argmax(np.abs(change) / limits))
    return judged(
        "lamp-drift",
        f"color {lamp} lamp",
        abs(change[worst]),
        limits[worst],
        f"The {lamp} lamp changed by {change[worst]:+.1%} in {('red', 'green', 'blue')[worst]} since the gray pass.",
        _RESTORE_LAMP,
    )


def _shot_drift(condition: str, gain: Gain, slack: float) -> Finding:
    where = f"color {condition}"
    tint = float(np.max(np.abs(gain.rgb / max(gain.overall, 1e-9) - 1) - 2 * _SIGMAS * gain.error))
    if tint > MAX_FILTER_TINT:
        message = f"Its light differs in colour by {tint:.0%} from the gray pass."
        remedy = f"Put the filters back as they were in the gray pass, then {retake('color')}."
        return judged("filters", where, tint, MAX_FILTER_TINT, message, remedy)
    return judged(
        "lamp-drift",
        where,
        abs(gain.overall - 1),
        MAX_SHOT_DRIFT + slack + _SIGMAS * float(gain.error.min()),
        f"Unpainted areas changed by {gain.overall - 1:+.1%} since the gray pass.",
        f"Restore the lamps and the polarizer, then {retake('color', condition)}.",
    )


def check_interreflection(change: Change, pictures: Pictures) -> Finding:
    """Bounced colour is a faint, smooth tint beside paint; paint itself changes the ratio far more."""
    painted = change.lit & (np.abs(change.log_ratio).max(axis=2) > _BOUNCE_LOG_RATIO)
    bare = change.lit & ~cv2.dilate(painted.view(np.uint8), np.ones((5, 5), np.uint8)).view(bool)
    cover = cv2.blur(bare.astype(np.float32), (7, 7))
    judged_area = bare & (cover > 0.5)
    tint = cv2.blur(change.log_ratio * bare[..., None], (7, 7))[judged_area] / cover[judged_area, None]
    degrees = np.full(bare.shape, np.nan, np.float32)
    degrees[judged_area] = np.degrees(tint.std(axis=1))
    share = float(np.mean(degrees[judged_area] > MAX_BOUNCE_DEGREES)) if judged_area.any() else 0.0
    finding = judged(
        "interreflection",
        "color",
        share,
        MAX_BOUNCE_SHARE,
        f"{share:.1%} of the unpainted area is tinted by more than {MAX_BOUNCE_DEGREES} degrees.",
        "Paint bounces colour there, which counts as reflectance. Paint the facing sides gray, or mask those areas.",
        level="warning",
    )
    return pictures.illustrate(finding, lambda: preview.heat_map(degrees, 0, 2 * MAX_BOUNCE_DEGREES))

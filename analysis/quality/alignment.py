"""Whether shots that must show the same geometry at the same focus really do."""

from collections.abc import Iterable

import cv2
import numpy as np

from analysis import bayer, preview
from analysis.dataset import Burst
from analysis.lighting import PAIRS, WHITE, single_lights
from analysis.noise import NoiseModel
from analysis.quality.displacement import measure_displacement
from analysis.quality.drift import MAX_LAMP_DRIFT, balance_finding, shutter_slack
from analysis.quality.findings import Finding, judged, retake
from analysis.quality.pictures import Pictures
from analysis.quality.views import Views
from analysis.shots import Shot

_GLOSS_ALLOWANCE = 1.5
"""Faint sheen along an edge passes for a shift of up to a tenth of a pixel."""
MAX_RESHAPED_SHARE = 0.005
_RESHAPED_LOG_RATIO = 0.2

Bursts = dict[str, Burst]


def reference_condition(conditions: Iterable[str]) -> str:
    """The one that shows the scene best: white, or else lit from both sides."""
    return min(conditions, key=lambda condition: (condition != WHITE, condition not in PAIRS))


def conditions_to_align(before: Bursts, after: Bursts) -> list[str]:
    """The best one of each pair of takes, since objects are reseated between takes, and each take's last."""
    groups: dict[tuple[str, str], list[str]] = {}
    for condition in sorted(after.keys() & before.keys(), key=lambda name: after[name].place_in_take):
        groups.setdefault((before[condition].take.name, after[condition].take.name), []).append(condition)
    return list(
        dict.fromkeys(name for group in groups.values() for name in (reference_condition(group), group[-1]))
    )


def sums_to_align(bursts: Bursts) -> list[str]:
    """Pairs to hold against their single lights: one for each mix of takes, reaching over the most time."""

    def span(pair: str) -> int:
        return int(np.ptp([bursts[name].place_in_take for name in (pair, *single_lights(pair))]))

    complete = sorted((pair for pair in PAIRS if {pair, *single_lights(pair)} <= bursts.keys()), key=span)
    return list(
        {
            frozenset(bursts[n].take.name for n in (pair, *single_lights(pair))): pair for pair in complete
        }.values()
    )


def check_alignment(
    pass_: str,
    condition: str,
    before: list[tuple[Shot, float]],
    after: Shot,
    gain: float | tuple[float, ...],
    max_shift_px: float,
    pictures: Pictures,
) -> list[Finding]:
    """Where nothing has changed, `after` over `gain` is the sum of the earlier shots, each times its factor."""
    glossy = pass_ == "specular"
    max_shift_px *= _GLOSS_ALLOWANCE if glossy else 1
    models = [shot.record.noise.of_mean(shot.record.frames).scaled(factor) for shot, factor in before]
    later = after.image()
    later /= np.array(gain, np.float32)
    displacement = measure_displacement(
        bayer.demosaic(
            np.sum([shot.mosaic() * np.float32(f) for shot, f in before], axis=0), after.record.pattern
        ),
        later,
        NoiseModel(max(model.shot for model in models), sum(model.read for model in models)),
        after.record.noise.of_mean(after.record.frames).scaled(1 / float(np.mean(gain))),
        glossy=glossy,
    )
    return [
        pictures.illustrate(finding, lambda: displacement.draw(later, max_shift_px))
        for finding in displacement.findings(f"{pass_} {condition}", max_shift_px, retake(pass_))
    ]


def check_shape(gray: Views, color: Views, pictures: Pictures, *, with_balance: bool) -> list[Finding]:
    """Paint cancels from the ratio of the two white lamps, so a change in it is a missing or a wrong object.

    A change of the whole ratio is one lamp's drift, which is all that can be said of it without unpainted areas.
    """
    lamps = single_lights(WHITE)
    if not set(lamps) <= gray.keys() & color.keys():
        return []
    left, right, new_left, new_right = (views[lamp] for views in (gray, color) for lamp in lamps)
    lit = left.lit & right.lit & new_left.lit & new_right.lit
    if not lit.any():
        return []
    change = np.zeros(lit.shape, np.float32)
    change[lit] = np.log(
        left.brightness[lit] * new_right.brightness[lit] / right.brightness[lit] / new_left.brightness[lit]
    )
    middle = float(np.median(change[lit]))
    drift = np.exp(-middle) * left.shot.gain_over(new_left.shot) / right.shot.gain_over(new_right.shot) - 1
    limit = MAX_LAMP_DRIFT + shutter_slack(left, new_left) + shutter_slack(right, new_right)
    change = np.abs(change - middle) * lit
    share = (
        cv2.erode((change > _RESHAPED_LOG_RATIO).view(np.uint8), np.ones((3, 3), np.uint8)).sum() / lit.sum()
    )
    message = f"The lamps fall differently on {share:.1%} of the scene than in the gray pass."
    remedy = f"Put every object of this scene in its place, then {retake('color')}."
    finding = judged("displacement", "color shape", share, MAX_RESHAPED_SHARE, message, remedy)
    shape = pictures.illustrate(finding, lambda: preview.heat_map(change, 0, 2 * _RESHAPED_LOG_RATIO))
    return [shape, balance_finding(drift, limit)] if with_balance else [shape]

"""Whether two passes show the same geometry at the same focus."""

import numpy as np

from analysis.lighting import PAIRS, WHITE
from analysis.quality.displacement import measure_displacement
from analysis.quality.findings import Finding, retake
from analysis.quality.pictures import Pictures
from analysis.shots import Shot

_GLOSS_ALLOWANCE = 1.5
"""Faint sheen along an edge passes for a shift of up to a tenth of a pixel."""


def reference_condition(conditions: list[str]) -> str:
    """The one that shows the scene best: white, or else lit from both sides."""
    return min(conditions, key=lambda condition: (condition != WHITE, condition not in PAIRS))


def check_alignment(
    pass_: str,
    condition: str,
    before: Shot,
    after: Shot,
    gain: float | tuple[float, ...],
    max_shift_px: float,
    pictures: Pictures,
) -> list[Finding]:
    """`after` is `gain` times as bright as `before` where nothing has changed."""
    glossy = pass_ == "specular"
    max_shift_px *= _GLOSS_ALLOWANCE if glossy else 1
    later = after.image()
    later /= np.array(gain, np.float32)
    displacement = measure_displacement(
        before.image(),
        later,
        before.record.noise.of_mean(before.record.frames),
        after.record.noise.of_mean(after.record.frames).scaled(1 / float(np.mean(gain))),
        glossy=glossy,
    )
    return [
        pictures.illustrate(finding, lambda: displacement.draw(later, max_shift_px))
        for finding in displacement.findings(f"{pass_} {condition}", max_shift_px, retake(pass_))
    ]

"""Filters in the wrong slot, told from the order of their colours."""

from itertools import combinations, permutations

import numpy as np

from analysis.arrays import Array
from analysis.dataset.records import Pass
from analysis.lighting import Colour, Lighting, Source
from analysis.quality.findings import Finding, Subject, then_retake
from analysis.remedies import Setting, Text
from analysis.views import Views

_PASSES: dict[Colour, tuple[float, float, float]] = {
    "white": (1, 1, 1),
    "red": (1, 0.15, 0.1),
    "orange": (1, 0.45, 0.12),
    "yellow": (1, 0.9, 0.15),
    "green": (0.3, 1, 0.3),
    "cyan": (0.2, 0.9, 1),
    "blue": (0.2, 0.4, 1),
    "magenta": (1, 0.25, 0.9),
}
"""Roughly what a filter of each colour passes to a camera's red, green and blue. Only the two channels in which two
filters differ most are compared, and only by their order, which holds for any such filters on any camera."""
LEAST_CONTRAST = 1.03


def check_filters(pass_: Pass, views: Views, lighting: Lighting) -> list[Finding]:
    if not lighting.wheels:
        return []
    colours = {
        name: np.maximum(view.image[view.unclipped].sum(axis=0, dtype=np.float64), 1e-9)
        for name, view in views.items()
    }
    findings = [
        finding
        for wheel in lighting.wheels
        for pair in combinations(wheel.states, 2)
        for finding in _compare(pass_, colours, lighting, wheel, pair)
    ]
    message = "Not checked: no two conditions differ in one filter alone, with both colours known."
    return findings or [Subject("filters", pass_).found("note", message)]


def _compare(
    pass_: Pass, colours: dict[str, Array], lighting: Lighting, wheel: Source, pair: tuple[str, str]
) -> list[Finding]:
    """Compares the filters alone if they were shot so, and otherwise beside the fewest other lights."""
    first, second = (wheel.states[name] for name in pair)
    if first == second or not {first, second} <= _PASSES.keys():
        return []
    holding = [
        {
            frozenset(lit.items() - {(wheel.name, name)}): condition
            for condition in colours
            if (lit := lighting.states[condition]).get(wheel.name) == name
        }
        for name in pair
    ]
    beside = min((others for others in holding[0] if others in holding[1]), key=len, default=None)
    if beside is None:
        return []
    names = [each[beside] for each in holding]
    expected, seen = np.log(np.divide(_PASSES[first], _PASSES[second])), colours[names[0]] / colours[names[1]]
    subject = Subject(
        "filters", pass_, tuple(c for c in colours if lighting.states[c].get(wheel.name) in pair)
    )
    return [
        subject.judged(
            seen[less] / seen[more],
            LEAST_CONTRAST if beside else 1 / LEAST_CONTRAST,
            f"{names[0]} has a {first} filter where {names[1]} has a {second} one, so its {'RGB'[more]}/{'RGB'[less]} "
            f"ratio should be the higher; it is {seen[more] / seen[less]:.2f} times as high.",
            then_retake(
                Text(f"Put the {wheel.name} wheel's filters as ", Setting(), " has them, or correct it")
            ),
        )
        for more, less in permutations(range(3), 2)
        if expected[more] - expected[less] > 0.97 * np.ptp(expected)
    ]

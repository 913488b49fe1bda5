"""Filters in the wrong slot, told from the order of their colours."""

import numpy as np

from analysis.arrays import Array
from analysis.dataset.records import Pass
from analysis.lighting import FILTERS, LEFT_FILTERS, OPAQUE, RIGHT_FILTERS
from analysis.quality.findings import AGAIN, Finding, Subject
from analysis.views import Views

_RED, _GREEN, _BLUE = range(3)
_EXPECTED = (
    ("O", "Y", _RED, _GREEN, "redder"),
    ("O", "W1", _RED, _BLUE, "redder"),
    ("Y", "W1", _GREEN, _BLUE, "yellower"),
    ("B", "W2", _BLUE, _RED, "bluer"),
    ("B", "G", _BLUE, _GREEN, "bluer"),
    ("G", "W2", _GREEN, _BLUE, "greener"),
    ("G", "W2", _GREEN, _RED, "greener"),
)
"""Any set of orange, yellow, blue, green and neutral filters, on any camera, has the first filter's ratio
of these two channels above the second's. Every other arrangement of a wheel breaks one of them."""
LEAST_CONTRAST = 1.03


def check_filters(pass_: Pass, views: Views) -> list[Finding]:
    colours = {}
    for condition, view in views.items():
        colours[condition] = np.maximum(view.image[view.unclipped].sum(axis=0, dtype=np.float64), 1e-9)
    findings = [finding for rule in _EXPECTED if (finding := _compare(pass_, colours, *rule))]
    return findings or [
        Subject("filters", pass_).found("note", "Not checked: no two conditions differ in one filter alone.")
    ]


def _compare(
    pass_: Pass, colours: dict[str, Array], first: str, second: str, more: int, less: int, adjective: str
) -> Finding | None:
    """Compares the filters alone if they were shot so, and otherwise beside one same light of the other lamp."""
    on_left = first in LEFT_FILTERS
    for other in reversed(RIGHT_FILTERS if on_left else LEFT_FILTERS):
        names = [name + other if on_left else other + name for name in (first, second)]
        if set(names) <= colours.keys():
            ratios = [colours[name][more] / colours[name][less] for name in names]
            contrast = ratios[0] / ratios[1]
            alone = other == OPAQUE
            return Subject(
                "filters", pass_, tuple(c for c in colours if {first, second} & set(FILTERS[c]))
            ).judged(
                1 / contrast,
                1 / LEAST_CONTRAST if alone else LEAST_CONTRAST,
                f"{names[0]} should be {adjective} than {names[1]}; its {'RGB'[more]}/{'RGB'[less]} ratio is "
                f"{contrast:.2f} times as high.",
                f"Put the {'left' if on_left else 'right'} wheel's filters in the slots that station.toml names, "
                f"then {AGAIN}.",
            )
    return None

"""What would lower the error, said while the objects are still gray."""

import numpy as np

from analysis.lighting import lamps_of, single_lights, white_conditions
from analysis.options import TruthOptions
from analysis.quality.findings import Finding, Subject
from analysis.views import Views, grown

_BRIGHT_SURROUNDINGS = 0.18
"""The share of the image's border that is lit, from which the plate or a wall lights the objects."""
_NOTABLE_FILL = 0.05
_LEAST_SHADOW_SHARE = 0.01


def advise(gray: Views, options: TruthOptions) -> list[Finding]:
    subject, findings = Subject("advice", "gray"), []
    view = gray[max(white_conditions(gray), key=lambda name: len(single_lights(name)))]
    surroundings = view.brightness > 0.2 * view.bright_level
    border = np.concatenate([surroundings[0], surroundings[-1], surroundings[:, 0], surroundings[:, -1]])
    if border.mean() > _BRIGHT_SURROUNDINGS:
        message = (
            f"Bright surroundings fill {border.mean():.0%} of the image's border. Glossy paint mirrors them through "
            "crossed polarizers, which makes dark colours read too light."
        )
        remedy = (
            "A matte black plate and backdrop, or matte paint, lower that error most. With a bright plate, it often "
            "helps to turn all the polarizers until the lens's passes vertical light. Either needs a new gray pass."
        )
        findings.append(subject.found("note", message, remedy))
    if (fill := _fill(gray)) > _NOTABLE_FILL:
        message = f"Shadows hold {fill:.0%} of the direct light, so surfaces light each other. Paint will tint that."
        remedy = "Keep hollows and facing sides gray, above all with white paint, and stand the objects further apart."
        findings.append(subject.found("note", message, remedy))
    if not options.witnesses:
        remedy = "With one or two, marked before the color pass, the lamps' drift cannot be mistaken for pale paint."
        findings.append(subject.found("note", "No witness patch is marked.", remedy))
    return findings


def _fill(gray: Views) -> float:
    """The light in one lamp's shadow, where another lamp shows that there is a surface, over that lamp's."""
    singles = {lamps_of(name): gray[name] for name in white_conditions(gray) if len(single_lights(name)) == 1}
    if len(singles) < 2:
        return 0.0
    levels = np.sort([view.brightness / view.bright_level for view in singles.values()], axis=0)
    shadow = grown((levels[-1] > 0.3) & (levels[0] < 0.35 * levels[-1]), -1)
    return (
        float(np.median(levels[0][shadow] / levels[-1][shadow]))
        if shadow.mean() > _LEAST_SHADOW_SHARE
        else 0.0
    )

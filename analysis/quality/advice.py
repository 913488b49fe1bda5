"""What would lower the error, said while the objects are still gray."""

import numpy as np

from analysis.lighting import Lighting
from analysis.options import TruthOptions
from analysis.quality.findings import Finding, Subject
from analysis.views import Views, grown, sum_of_brightness

_BRIGHT_SURROUNDINGS = 0.18
"""The share of the image's border that is lit, from which the plate or a wall lights the objects."""
_NOTABLE_FILL = 0.05
_LEAST_SHADOW_SHARE = 0.01


def advise(gray: Views, lighting: Lighting, options: TruthOptions) -> list[Finding]:
    subject, findings = Subject("advice", "gray"), []
    overview = sum_of_brightness(gray[name] for name in lighting.covering(lighting.whites(gray)))
    surroundings = overview > 0.2 * np.percentile(overview[::2, ::2], 99.5)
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
    if (fill := _fill(gray, lighting)) > _NOTABLE_FILL:
        message = f"Shadows hold {fill:.0%} of the direct light, so surfaces light each other. Paint will tint that."
        remedy = "Keep hollows and facing sides gray, above all with white paint, and stand the objects further apart."
        findings.append(subject.found("note", message, remedy))
    if not options.witnesses:
        remedy = "With one or two, marked before the color pass, the lamps' drift cannot be mistaken for pale paint."
        findings.append(subject.found("note", "No witness patch is marked.", remedy))
    return findings


def _fill(gray: Views, lighting: Lighting) -> float:
    """The light in one lamp's shadow, where another lamp shows that there is a surface, over that lamp's."""
    singles = [gray[name] for name in lighting.one_of_each_source(lighting.whites(gray))]
    if len(singles) < 2:
        return 0.0
    levels = np.sort([view.brightness / view.bright_level for view in singles], axis=0)
    shadow = grown((levels[-1] > 0.3) & (levels[0] < 0.35 * levels[-1]), -1)
    return (
        float(np.median(levels[0][shadow] / levels[-1][shadow]))
        if shadow.mean() > _LEAST_SHADOW_SHARE
        else 0.0
    )

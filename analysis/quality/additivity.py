"""Light adds up: per unit exposure, a condition must equal the sum of its lights, give or take their drift."""

import numpy as np

from analysis.dataset.records import Pass
from analysis.images import preview
from analysis.options import Limits
from analysis.quality.findings import Finding, Subject, then_retake
from analysis.quality.pictures import Pictures
from analysis.repair.sums import Sum

_REMEDY = then_retake("A lamp, a filter or an object changed during the pass: put it back")
_VISIBLE_SHARE = 0.04


def check_additivity(
    pass_: Pass, sums: dict[str, Sum], limits: Limits, pictures: Pictures, earlier: list[Finding]
) -> list[Finding]:
    """A shot that has failed one of the `earlier` checks explains every sum that it is part of."""
    known = {name for finding in earlier if finding.level == "fail" for name in finding.conditions}
    if not sums:
        message = "Not checked: no mixture of lights was also shot one light at a time."
        return [Subject("additivity", pass_).found("note", message)]
    judgements = {name: _judgement(name, total, limits) for name, total in sums.items()}
    broken = {name for name, (value, limit, _) in judgements.items() if value > limit}
    findings = []
    for name, total in sums.items():
        culprits = tuple(each for each in (name, *total.lights) if each in known) or _suspects(
            name, sums, broken
        )
        subject = Subject("additivity", pass_, culprits if name in broken else (name,))
        finding = subject.judged(*judgements[name], _REMEDY)
        findings.append(pictures.illustrate(finding, lambda t=total: preview.heat_map(t.residual, 0, 0.075)))  # type: ignore[misc]
    return findings


def _judgement(name: str, total: Sum, limits: Limits) -> tuple[float, float, str]:
    """The measure that is furthest beyond its limit, that limit, and what to say."""
    equation = f"{name} = {' + '.join(total.lights)}"
    levels = total.shares.sum(axis=1) / (total.shares / np.maximum(total.scales, 1e-3)).sum(axis=1)
    logs = np.log(np.maximum(total.scales, 1e-3))
    tint = max(
        float(np.ptp(own[shares > _VISIBLE_SHARE])) if (shares > _VISIBLE_SHARE).any() else 0.0
        for own, shares in zip(logs, total.shares, strict=True)
    )
    scaled = " and ".join(f"{level:.2f}" for level in levels)
    return max(
        (total.error, limits.misfit, f"{equation} is off by {total.error:.2%}."),
        (
            float(np.expm1(np.abs(np.log(levels)).max())),
            limits.lamp_level,
            f"{equation} holds with the single lights scaled by {scaled}.",
        ),
        (tint, limits.lamp_colour, f"{equation} holds with a light's colour changed by {tint:.0%}."),
        key=lambda judgement: judgement[0] / judgement[1],
    )


def _suspects(name: str, sums: dict[str, Sum], broken: set[str]) -> tuple[str, ...]:
    """A light that adds up elsewhere is cleared. One that adds up nowhere, in several sums, clears the sum."""
    uses = {light: [other for other in sums if light in sums[other].lights] for light in sums[name].lights}
    doubted = [light for light, used in uses.items() if broken.issuperset(used)]
    explained = len(doubted) == 1 and len(uses[doubted[0]]) > 2
    return tuple(doubted) if explained else (name, *doubted)

"""Whether the light of the color pass is still close enough to that of the gray pass to be corrected."""

import numpy as np

from analysis.lighting import Lighting
from analysis.options import Limits
from analysis.quality.findings import Finding, Subject, then_retake
from analysis.repair.lamps import Drift, Lamps

_RESTORE = then_retake("Let the lamp warm up and restore its dial, light guide and polarizer")


def check_drift(lamps: Lamps, lighting: Lighting, limits: Limits, *, has_witnesses: bool) -> list[Finding]:
    findings = [_check_one(name, lamps.drifts, lighting, limits) for name in lamps.drifts]
    subject = Subject("lamp-drift", "color")
    if not lamps.unpainted.any():
        message = "Next to nothing looks as in the gray pass, so the lamps' drift cannot be measured."
        if has_witnesses:
            findings.append(subject.found("fail", f"{message} Nor do the witness patches.", _RESTORE))
        else:
            remedy = "Check that this is the right scene, with the same lamps; or mark witness patches."
            findings.append(subject.found("warning", message, remedy))
    elif has_witnesses and not lamps.witnessed.any():
        message = "No witness patch is lit and unchanged, so other unpainted areas stand in for them."
        findings.append(subject.found("note", message))
    return findings


def _check_one(name: str, drifts: dict[str, Drift], lighting: Lighting, limits: Limits) -> Finding:
    drift = drifts[name]
    # One dimmer lamp tints a mixture. It shows in the mixture's level, or in the balance of another one.
    elsewhere = (other.imbalance / 2 for other in drifts.values() if other is not drift)
    by_level = min(max([2 * abs(drift.level), *elsewhere]), 0.15) * (len(lighting.lights_of(name)) > 1)
    if drift.tint > limits.lamp_colour + by_level:
        message = f"Its light differs in colour by {drift.tint:.0%} from the gray pass."
        remedy = then_retake("Put the filters back as they were in the gray pass")
        return Subject("filters", "color", (name,)).judged(drift.tint, limits.lamp_colour, message, remedy)
    level = float(np.expm1(abs(drift.level)))
    judgement = max(
        (
            level,
            limits.lamp_level,
            f"Unpainted areas changed by {np.expm1(drift.level):+.1%} since the gray pass.",
        ),
        (
            drift.imbalance,
            limits.lamp_level,
            f"The lamps changed by {drift.imbalance:.1%} against each other.",
        ),
        (
            drift.misfit,
            limits.misfit,
            f"Once corrected, unpainted areas are off by {drift.misfit:.1%}.",
        ),
        (
            drift.unevenness,
            limits.misfit,
            f"Its lamps changed unevenly by {drift.unevenness:.1%}, and no shot of one lamp is there to undo that.",
        ),
        key=lambda judgement: judgement[0] / judgement[1],
    )
    return Subject("lamp-drift", "color", (name,)).judged(*judgement, _RESTORE)

"""Checks that need one shot only: clipping, weak signal, frames that disagree, and light leaks."""

import numpy as np

from analysis.dataset.records import Pass
from analysis.options import TruthOptions
from analysis.quality.findings import Finding, Subject, then_retake
from analysis.views import View, strongest

_CLIPPING_WARNS = 0.1
_WEAKNESS_WARNS = 0.4
"""Both are shares of the limit."""


def check_shot(pass_: Pass, condition: str, view: View, options: TruthOptions) -> list[Finding]:
    record, limits = view.shot.record, options.limits

    def subject(check: str) -> Subject:
        return Subject(check, pass_, (condition,))

    fails = record.clipped_share > limits.clipped_share
    findings = [
        subject("clipping").judged(
            record.clipped_share,
            limits.clipped_share * (1 if fails or pass_ == "specular" else _CLIPPING_WARNS),
            f"{record.clipped_share:.2%} of the sensor is clipped, and masked.",
            then_retake("Check the lamp's dial and the polarizer"),
            level="fail" if fails else "warning",
        ),
        _weak_signal(subject("weak-signal"), view, options),
    ]
    if record.frames > 1:
        message = f"Its frames differ by up to {record.deviation:.1%}, beyond noise, flicker and shake."
        remedy = then_retake("Keep out of the tent and let the rig settle")
        findings.append(
            subject("outlier-frame").judged(record.deviation, limits.frame_deviation, message, remedy)
        )
    if record.dark_level is not None:
        light = max(float(view.image.mean()), 1e-6)
        leak = record.dark_level / max(light + record.dark_level * (not record.black_clipped), 1e-6)
        bias = 0.4 * record.noise.read**0.5 / light * record.black_clipped
        message = f"With every light off or blocked, {leak:.1%} of this shot's light remains."
        remedy = then_retake("Close the tent, cover the eyepiece and check that no lamp glows")
        findings.append(subject("light-leak").judged(leak, limits.light_leak + 2 * bias, message, remedy))
    return findings


def _weak_signal(subject: Subject, view: View, options: TruthOptions) -> Finding:
    """Judged on the strongest channel: an orange filter leaves blue weak at any exposure."""
    record, limit = view.shot.record, options.limits.weak_share
    floor = record.noise.signal_for(options.min_snr, record.frames)
    share = float(np.mean(strongest(view.image)[view.lit] < floor)) if view.lit.any() else 1.0
    return subject.judged(
        share,
        limit * (1 if share > limit else _WEAKNESS_WARNS),
        f"{share:.0%} of the lit area has a signal-to-noise ratio under {options.min_snr:g}.",
        then_retake("Check that the lamp is on and its filter clear, or ask for more frames"),
        level="fail" if share > limit else "warning",
    )

"""Checks that need one shot only: clipping, weak signal, outlier frames and light leaks."""

import numpy as np

from analysis.arrays import Array
from analysis.quality.findings import Finding, judged, retake
from analysis.quality.views import View
from analysis.shots import Shot

MAX_CLIPPED_SHARE = {"gray": 0.002, "color": 0.002, "specular": 0.01}
MAX_WEAK_SHARE = 0.25
MAX_FRAME_DEVIATION = 0.04
MAX_FRAME_SCATTER = 2.0
MAX_LEAK = 0.01
_NOISE_SIGMAS = 6


def check_shot(pass_: str, condition: str, view: View, min_snr: float) -> list[Finding]:
    where, again = f"{pass_} {condition}", retake(pass_, condition)
    record = view.shot.record
    findings = [
        judged(
            "clipping",
            where,
            record.clipped_share,
            MAX_CLIPPED_SHARE[pass_],
            f"{record.clipped_share:.2%} of the sensor is clipped.",
            f"Check the lamp's dial and the polarizer, then {again}.",
        ),
        _weak_signal(view, min_snr, where, again),
    ]
    if record.frames > 1:
        findings.append(_outlier_frames(view.shot, where, again))
    if record.dark_level is not None:
        leak = record.dark_level / max(
            float(view.image.mean()) + record.dark_level * (not record.black_clipped), 1e-6
        )
        bias = 0.4 * record.noise.read**0.5 / max(float(view.image.mean()), 1e-6) * record.black_clipped
        findings.append(
            judged(
                "light-leak",
                where,
                leak,
                MAX_LEAK + 2 * bias,
                f"With both lamps blocked, {leak:.1%} of this shot's light remains.",
                f"Close the tent, cover the eyepiece and check both opaque slots, then {retake(pass_)}.",
            )
        )
    return findings


def _weak_signal(view: View, min_snr: float, where: str, again: str) -> Finding:
    """Judged on the strongest channel: an orange filter leaves blue weak at any exposure."""
    record = view.shot.record
    strongest = view.image[view.lit].max(axis=1) if view.lit.any() else np.zeros(1)
    share = float(np.mean(strongest < record.noise.signal_for(min_snr, record.frames)))
    starved = view.bright_level < record.noise.signal_for(min_snr, record.frames)
    return judged(
        "weak-signal",
        where,
        share,
        MAX_WEAK_SHARE,
        f"{share:.0%} of the lit area has a signal-to-noise ratio under {min_snr:g}.",
        f"Check that the lamp is on and its filter clear, or take more frames: {again}.",
        level="fail" if starved or share > 0.6 else "warning",
    )


def frame_gains(shot: Shot) -> Array:
    """Each frame's brightness over the burst's median."""
    totals = shot.thumbnails().astype(np.float32).sum(axis=(1, 2, 3))
    return np.asarray(totals / max(float(np.median(totals)), 1e-9))


def _outlier_frames(shot: Shot, where: str, again: str) -> Finding:
    record, frames = shot.record, shot.thumbnails().astype(np.float32)
    usual = np.median(frames, axis=0)
    cells = (record.shape[0] // usual.shape[0] // 2) * (record.shape[1] // usual.shape[1] // 2)
    noise = _NOISE_SIGMAS * np.sqrt(record.noise.variance(usual) / max(cells, 1))
    beyond_noise = np.maximum(np.abs(frames - usual) - noise, 0)
    deviations = (beyond_noise / (np.maximum(usual, 0) + 0.1 * max(float(usual.max()), 1e-6))).max(
        axis=(1, 2, 3)
    )
    scatter = np.array(record.scatter) / max(float(np.median(record.scatter)), 0.3)
    remedy = f"Keep out of the tent and let the rig settle, then {again}."
    if deviations.max() <= MAX_FRAME_DEVIATION and scatter.max() > MAX_FRAME_SCATTER:
        message = f"Frame {scatter.argmax()} scatters {scatter.max():.1f} times as much as the others, as if shaken."
        return judged("outlier-frame", where, scatter.max(), MAX_FRAME_SCATTER, message, remedy)
    message = f"Frame {deviations.argmax()} differs from the others by up to {deviations.max():.1%}."
    return judged("outlier-frame", where, deviations.max(), MAX_FRAME_DEVIATION, message, remedy)

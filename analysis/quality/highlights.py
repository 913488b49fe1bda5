"""Highlights: none should be left with crossed polarizers, and the specular pass should add nothing else."""

import cv2
import numpy as np

from analysis.arrays import Array
from analysis.dataset.records import Pass
from analysis.images import preview
from analysis.lighting import Lighting
from analysis.options import Limits
from analysis.quality.findings import Finding, Subject, then_retake
from analysis.quality.pictures import Pictures
from analysis.remedies import Setting, Task, Text
from analysis.repair.sheen import Sheen
from analysis.views import View, Views, block_means, share_of

_WARNING_SHARE = 0.25
"""Of the limit. From about there, the objects' own highlights reach a percent of their diffuse light."""
_WHITE_OVER_GRAY = 4
_LEAST_HIGHLIGHT = 0.04
_BLOCK = 3


def check_glints(
    pass_: Pass, views: Views, unpainted: Views | None, lighting: Lighting, limits: Limits, pictures: Pictures
) -> Finding:
    """The chrome sphere shows a polarizer's error long before the objects do. `unpainted` goes with a color pass."""
    maps = {name: _glints(name, views, unpainted, lighting, limits) for name in lighting.covering(views)}
    worst = max(maps, key=lambda name: maps[name].max())
    view, glints = views[worst], maps[worst]
    value = max(float(glints.max()), 0.0)
    fails, cross = value > limits.glint, Text("Cross the polarizers with ", Task.CALIBRATE_POLARIZER)
    finding = Subject("leftover-highlight", pass_).judged(
        value,
        limits.glint * (1 if fails else _WARNING_SHARE),
        f"The strongest glint reaches {value:.0%} of the scene's bright level.",
        then_retake(cross) if fails else cross + ".",
        level="fail" if fails else "warning",
    )
    return pictures.illustrate(finding, lambda: _circled(view, glints))


def _glints(name: str, views: Views, unpainted: Views | None, lighting: Lighting, limits: Limits) -> Array:
    """Over the bright level. A small white mark on black looks the same, but is no brighter than other white things,
    and shows under every lamp."""
    view = views[name]
    ring = cv2.circle(np.zeros((7, 7), np.uint8), (3, 3), 3, 1)
    level = (unpainted or views)[name].bright_level
    glints: Array = (view.brightness - 2 * cv2.dilate(view.brightness, ring)) / level
    lamps = [views[light] for light in lighting.lights_of(name) if light in views]
    if unpainted:
        glints *= view.brightness > _WHITE_OVER_GRAY * unpainted[name].brightness
    elif len(lamps) > 1:
        by_lamp = np.sort([lamp.brightness / lamp.bright_level for lamp in lamps], axis=0)
        glints *= (by_lamp[-1] > 3 * by_lamp[-2]) | (glints > limits.glint)
    else:
        glints *= view.brightness > 1.2 * level
    return glints


def _circled(view: View, glints: Array) -> Array:
    picture = np.ascontiguousarray(preview.display(view.image))
    return np.asarray(cv2.circle(picture, cv2.minMaxLoc(glints)[3], 8, (255, 50, 50), 1))


def check_specular(
    condition: str, diffuse: View, uncrossed: View, sheen: Sheen, limits: Limits, *, turned: bool
) -> list[Finding]:
    """`diffuse` shows the diffuse light that the uncrossed shot is taken to hold."""
    subject = Subject("specular", "specular", (condition,))
    matte, seen = (block_means(view.image, _BLOCK) / diffuse.bright_level for view in (diffuse, uncrossed))
    lit = block_means(diffuse.lit & uncrossed.unclipped, _BLOCK) == 1
    # Diffuse light leaves a surface partly polarized, so a turned polarizer takes up to a fifth of it at a slant.
    lacking = (0.75 * matte - seen > _LEAST_HIGHLIGHT).any(axis=2)
    negative = share_of(lit & lacking, lit)
    strongest = float((seen - matte).mean(axis=2).max())
    gain = np.array(sheen.gain) / uncrossed.shot.gain_over(diffuse.shot)
    visible = matte[lit].sum(axis=0) >= 0.05 * matte[lit].sum(axis=0).max()
    tint = float(np.ptp(np.log(np.maximum(gain[visible], 1e-3))))
    findings = [
        subject.judged(
            -strongest,
            -_LEAST_HIGHLIGHT,
            f"The strongest highlight adds {strongest:.0%} of the bright diffuse level.",
            then_retake("Unless the scene is wholly matte, the polarizer was still crossed: uncross it"),
            level="warning",
        ),
        subject.judged(
            negative,
            limits.negative_share,
            f"The specular layer is clearly negative on {negative:.1%} of the lit area.",
            then_retake("The light or the objects differ from the color pass: restore them"),
        ),
        Subject("filters", "specular", (condition,)).judged(
            max(tint, sheen.imbalance * limits.lamp_colour / limits.lamp_level),
            limits.lamp_colour,
            f"Against the color pass, its light differs by {tint:.0%} in colour and {sheen.imbalance:.0%} in balance.",
            then_retake("Put the filters and lamps back as they were"),
        ),
    ]
    if turned:
        change = float(np.expm1(abs(np.log(gain[visible].mean()))))
        message = (
            f"Diffuse light changed by {change:.0%} with the polarizer turned; that gain is divided out."
        )
        remedy = Text(
            "If the polarizer was removed rather than turned, set ", Setting("specular.method", "remove"), "."
        )
        findings.append(subject.judged(change, limits.lamp_level, message, remedy, level="warning"))
    if not sheen.from_paint:
        message = "There is too little saturated paint to tell sheen from diffuse light, so faint gloss may be missed."
        findings.append(subject.found("note", message))
    return findings

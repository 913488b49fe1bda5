"""Highlights: none should be left with crossed polarizers, and the specular pass should add nothing else."""

import cv2
import numpy as np

from analysis import preview
from analysis.arrays import Array, Mask
from analysis.dataset.records import Polarizer
from analysis.lighting import PAIRS
from analysis.quality.alignment import reference_condition
from analysis.quality.findings import Finding, judged, retake
from analysis.quality.pictures import Pictures
from analysis.quality.views import View, Views, block_means

MAX_GLINT = 0.12
"""Of the bright level: about where the objects' own highlights reach 1% of their diffuse light."""
_ONE_LAMP_ALLOWANCE = 5
"""With one lamp, the tip of something may stand lit inside a shadow."""
LEAST_HIGHLIGHT = 0.04
MAX_NEGATIVE_SHARE = 0.02
MAX_ROTATED_GAIN_ERROR = 0.15
_MATTE_SHARE = 0.3
_BLOCK = 3
_WHITE_OVER_GRAY = 4


def check_glints(pass_: str, views: Views, area: Mask | None, pictures: Pictures) -> Finding:
    """The chrome sphere shows a polarizer's error long before the objects do."""
    condition = reference_condition(list(views))
    glints = _glints(views[condition]) * (1 if area is None else area)
    value = max(float(glints.max()), 0.0)
    finding = judged(
        "leftover-highlight",
        f"{pass_} {condition}",
        value,
        MAX_GLINT * (1 if condition in PAIRS else _ONE_LAMP_ALLOWANCE),
        f"The strongest glint reaches {value:.0%} of the scene's bright level.",
        f"Cross the polarizers with `station calibrate polarizer`, then {retake(pass_)}.",
    )
    return pictures.illustrate(finding, lambda: _circled(views[condition], glints))


def beyond_paint(gray: Views, color: Views) -> Mask:
    """Where the color pass is brighter than even white paint could make the gray one."""
    shared = [condition for condition in color if condition in gray]
    before = sum(gray[condition].brightness for condition in shared)
    after = sum(color[c].brightness * gray[c].shot.gain_over(color[c].shot) for c in shared)
    return np.asarray(after > _WHITE_OVER_GRAY * before)


def _glints(view: View) -> Array:
    """How far each pixel outshines the whole ring around it, as a glint on dark chrome does and an edge cannot."""
    ring = cv2.circle(np.zeros((7, 7), np.uint8), (3, 3), 3, 1)
    return np.asarray(
        (view.brightness - 2 * cv2.dilate(view.brightness, ring)) / max(view.bright_level, 1e-6)
    )


def _circled(view: View, glints: Array) -> Array:
    picture = np.ascontiguousarray(preview.display(view.image))
    return np.asarray(cv2.circle(picture, cv2.minMaxLoc(glints)[3], 8, (255, 50, 50), 1))


def diffuse_gain(crossed: View, uncrossed: View, witnesses: Mask) -> Array:
    """Per channel, how much brighter diffuse light is in the uncrossed shot, exposure included.

    Taken on the witness patches, or else on the least glossy part of the scene. Turning the polarizer
    should leave only the exposure, but shutter times are nominal; removing it passes 2.5 times as much.
    """
    usable = crossed.lit & uncrossed.unclipped
    matte = usable & witnesses
    if not matte.any() and usable.any():
        # Judged by each pixel's neighbours, so that its own noise does not choose it.
        around = np.ones((7, 7), np.float32)
        around[3, 3] = 0
        after, before = (
            cv2.filter2D(view.brightness * usable, -1, around)[usable] for view in (uncrossed, crossed)
        )
        ratio = np.divide(after, before, out=np.full_like(after, np.inf), where=before > 0)
        matte[usable] = ratio <= np.quantile(ratio, _MATTE_SHARE, method="lower")
    after, before = (view.image[matte].sum(axis=0, dtype=np.float64) for view in (uncrossed, crossed))
    nominal = np.full(3, uncrossed.shot.gain_over(crossed.shot))
    return np.asarray(np.divide(after, before, out=nominal, where=(before > 0) & (after > 0)))


def check_specular(
    condition: str, crossed: View, uncrossed: View, gain: Array, polarizer: Polarizer
) -> list[Finding]:
    where, again = f"specular {condition}", retake("specular", condition)
    diffuse = block_means(crossed.brightness, _BLOCK)
    specular = (block_means((uncrossed.image / gain).mean(axis=2), _BLOCK) - diffuse) / max(
        crossed.bright_level, 1e-6
    )
    usable = block_means(crossed.unclipped & uncrossed.unclipped, _BLOCK) == 1
    negative = float(np.mean(usable & (specular < -LEAST_HIGHLIGHT)))
    findings = [
        judged(
            "specular",
            where,
            -float(specular.max()),
            -LEAST_HIGHLIGHT,
            f"The strongest highlight adds {specular.max():.0%} of the bright diffuse level.",
            f"Unless the scene is wholly matte, the polarizer was still crossed: uncross it and {again}.",
            level="warning",
        ),
        judged(
            "specular",
            where,
            negative,
            MAX_NEGATIVE_SHARE,
            f"The specular layer is clearly negative on {negative:.1%} of the image.",
            f"The light or the objects differ from the color pass: restore them and {again}.",
        ),
    ]
    if polarizer == "parallel":
        error = float(np.abs(gain / uncrossed.shot.gain_over(crossed.shot) - 1).max())
        message = f"Diffuse light changed by {error:.0%} with the polarizer turned; that gain is divided out."
        remedy = 'If the polarizer was removed rather than turned, set [specular] method = "remove".'
        findings.append(
            judged("specular", where, error, MAX_ROTATED_GAIN_ERROR, message, remedy, level="warning")
        )
    return findings

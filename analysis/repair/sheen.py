"""How much diffuse light a specular shot holds, found in a way that sheen cannot fool.

Gloss has the colour of the lamps, and diffuse light on paint does not. So the part of a colour that no mixture of
the lamps could give is diffuse light alone, and its growth from the crossed shot is the gain.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Array, Mask
from analysis.repair.blends import blend_of, robust_fit
from analysis.repair.records import Blend, Rgb
from analysis.repair.sums import Sum
from analysis.views import View, Views, grown, spread_evenly

_POINTS = 4000
_LEAST_SATURATION = 0.12
_LEAST_PAINTED_SHARE = 0.003
_LEAST_TINT = 0.04
_LEAST_IMBALANCE = 0.06
"""Diffuse light leaves a surface partly polarized, by a few percent that differ from lamp to lamp."""
_MOST_OVER_EXPOSURE = 1.04
"""Turning the polarizer changes diffuse light by no more than this; a matte surface's further gain is sheen."""


@dataclass(frozen=True)
class Sheen:
    diffuse: Blend
    gain: Rgb
    from_paint: bool
    imbalance: float


def measure_sheen(
    name: str,
    gray: View,
    color: Views,
    total: Sum | None,
    uncrossed: View,
    unpainted: Mask,
    gray_paint: Array,
    *,
    turned: bool,
) -> Sheen:
    """The views share one geometry. `total` is the color shot as a sum of its lights, where those were shot."""
    crossed = color[name]
    usable = grown(crossed.unclipped & uncrossed.unclipped, -1) & gray.lit
    exposure = uncrossed.shot.gain_over(crossed.shot)
    if np.count_nonzero(usable) < 20:
        return Sheen(blend_of({name: np.array(exposure)}), (exposure, exposure, exposure), False, 0.0)
    places = spread_evenly(usable, 8 * _POINTS)

    def sampled(view: View) -> Array:
        return np.asarray(cv2.blur(view.image, (3, 3)).reshape(-1, 3)[places], np.float64)

    seen, own, light = sampled(uncrossed), sampled(crossed), sampled(gray) / gray_paint
    parts = own[None]
    if total:
        parts = np.stack([sampled(color[c]) * f for c, f in zip(total.lights, total.factors, strict=True)])
    tints = _tints(parts, seen, unpainted.ravel()[places])
    parts = parts * tints[:, None]
    levels = _levels_on_paint(parts, seen, light * parts.sum(axis=(0, 1)) / own.sum(axis=0))
    from_paint = levels is not None
    if levels is None:
        least = float(np.percentile(seen.sum(axis=1) / np.maximum(parts.sum(axis=(0, 2)), 1e-9), 10))
        levels = np.full(len(parts), min(least, _MOST_OVER_EXPOSURE * exposure) if turned else least)
    gains = tints * levels[:, None]
    matrices = {name: gains[-1]}
    if total and np.ptp(gains, axis=0).any():
        matrices |= dict(zip(total.lights, (gains[:-1] - gains[-1]) * total.factors[:-1], strict=False))
    shares = np.maximum(parts.sum(axis=1), 1e-12)
    red, green, blue = ((gains * shares).sum(axis=0) / shares.sum(axis=0)).tolist()
    return Sheen(blend_of(matrices), (red, green, blue), from_paint, float(np.ptp(levels) / levels.mean()))


def _tints(parts: Array, seen: Array, unpainted: Mask) -> Array:
    """(lights, 3): each light's change of colour, from gray surfaces, whose sheen has their own colour."""
    if np.count_nonzero(unpainted) < 20:
        return np.ones((len(parts), 3))
    design, target = parts[:, unpainted][:, ::8], seen[unpainted][::8]
    shares = np.maximum(design.sum(axis=1), 1e-12)
    sigma, level = 0.03 * target.mean(), np.full(len(parts), target.sum() / shares.sum())
    levels = robust_fit(design.sum(axis=2).T, target.sum(axis=1), 3 * sigma, level, 10 / level)
    # What gloss adds beyond the fit is scaled away first, so that the colour alone is compared.
    target = target * (design.sum(axis=2).T @ levels / np.maximum(target.sum(axis=1), 1e-9))[:, None]
    fits = [robust_fit(design[..., c].T, target[:, c], sigma, levels, 60 / level) for c in range(3)]
    tints = np.column_stack(fits) / levels[:, None]
    visible = np.abs(tints - 1) * (shares > 0.15 * shares.sum(axis=0))
    return np.where(visible.max(axis=1, keepdims=True) > _LEAST_TINT, tints, 1.0)


def _levels_on_paint(parts: Array, seen: Array, light: Array) -> Array | None:
    """Each light's diffuse gain; None without enough saturated paint."""
    balance = np.maximum(light.mean(axis=0), 0.15 * light.mean(axis=0).max())
    _, spans, axes = np.linalg.svd((light / balance)[::8], full_matrices=False)
    beside = (axes[1 + (spans[1] > 0.08 * spans[0]) :] / balance).T
    chroma, target = parts @ beside, seen @ beside
    strength, level = (
        np.linalg.norm(chroma.sum(axis=0), axis=1),
        np.linalg.norm(parts.sum(axis=0) / balance, axis=1),
    )
    saturated = (strength > _LEAST_SATURATION * level) & (level > 0.1 * np.percentile(level, 90))
    if saturated.mean() < _LEAST_PAINTED_SHARE or saturated.sum() < 10:
        return None
    direction = chroma.sum(axis=0)[saturated] / strength[saturated, None] ** 2
    design, ratios = (
        np.einsum("lpk,pk->pl", chroma[:, saturated], direction),
        (target[saturated] * direction).sum(axis=1),
    )
    usual = np.median(ratios, keepdims=True)
    if usual[0] <= 0:
        return None
    # Dim and pale paint has less say: much of its colour may be another paint's, mirrored in it.
    sigma = 0.05 * usual[0] * np.percentile(strength[saturated], 75) / strength[saturated]
    together = np.repeat(robust_fit(np.ones((len(ratios), 1)), ratios, sigma, usual, 1 / usual), len(parts))
    apart = robust_fit(design, ratios, sigma, together, 30 / together)
    return apart if np.ptp(apart) > _LEAST_IMBALANCE * together[0] else together

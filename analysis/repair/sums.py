"""Light adds up. Within one pass, how much of each single light every other shot holds."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from analysis.arrays import Array
from analysis.lighting import Lighting
from analysis.repair.blends import blend_of, robust_fit
from analysis.repair.records import Blend
from analysis.views import View, Views, block_means

_BLOCK = 4
_SHADOW_SHARE = 0.08
_LEAST_IMBALANCE = 0.02
_SHUTTER_ROUNDING = 0.085
"""A shutter's true times differ from their names by up to this much, which is no drift."""


@dataclass(frozen=True)
class Sum:
    """One shot as a sum of its single lights' shots."""

    lights: tuple[str, ...]
    exposures: Array
    """(lights,): its exposure over each light's."""
    scales: Array
    """(lights, 3): how much more of each light it holds than the exposures say."""
    shares: Array
    """(lights, 3): of all its light."""
    error: float
    """What is left beyond noise, as a relative RMS."""
    residual: Array
    """By block, over the bright level."""

    @property
    def factors(self) -> Array:
        return np.asarray(self.scales * self.exposures[:, None])


def measure_sums(views: Views, lighting: Lighting, disturbed: Collection[str] = ()) -> dict[str, Sum]:
    """Of every condition whose lights were also shot alone, unless the shots are all clipped or black.

    In the `disturbed` shots an object had moved. Its shadows cannot add up, and are masked, so they are left out here.
    """
    found = {
        name: _sum(
            views[name], lights, views, spared=_SHADOW_SHARE * any(n in disturbed for n in (name, *lights))
        )
        for name, lights in lighting.complete_sums(views).items()
    }
    return {name: total for name, total in found.items() if total}


def _sum(view: View, lights: tuple[str, ...], views: Views, spared: float) -> Sum | None:
    singles = [views[light] for light in lights]
    exposures = np.array([view.shot.gain_over(single.shot) for single in singles])
    usable = block_means(np.all([each.unclipped for each in (view, *singles)], axis=0), _BLOCK) == 1
    whole = block_means(view.image, _BLOCK)
    if not whole[usable].any():
        return None
    parts = np.stack(
        [block_means(s.image, _BLOCK) * gain for s, gain in zip(singles, exposures, strict=True)]
    )
    design, target = parts[:, usable].astype(np.float64), whole[usable].astype(np.float64)
    overall = _scales(design.reshape(len(lights), -1), target.ravel(), np.ones(len(lights)), 1e-6)
    # A channel in which a light is faint keeps that light's overall scale.
    scales = np.column_stack([_scales(design[..., c], target[:, c], overall, 2e-5) for c in range(3)])
    residual = whole - np.einsum("lyxc,lc->yxc", parts, scales)
    noise = view.variance(target).mean() + sum(
        single.variance(part / gain).mean() * gain**2
        for single, part, gain in zip(singles, design, exposures, strict=True)
    )
    squares = np.sort((residual[usable] ** 2).mean(axis=1))[: max(1, round((1 - spared) * len(target)))]
    error = np.sqrt(max(squares.mean() - noise / _BLOCK**2, 0) / np.mean(target**2))
    shares = np.maximum(design.sum(axis=1) * scales, 1e-12)
    return Sum(
        lights,
        exposures,
        scales,
        shares / shares.sum(),
        float(error),
        np.abs(residual).max(axis=2) / view.bright_level,
    )


def _scales(parts: Array, whole: Array, prior: Array, firmness: float) -> Array:
    normal = parts @ parts.T
    held = (firmness * np.trace(normal) + 1e-20) * np.eye(len(prior))
    return np.asarray(np.linalg.solve(normal + held, parts @ whole + held @ prior))


def steadied(conditions: list[str], sums: dict[str, Sum]) -> dict[str, tuple[Blend, float]]:
    """For each shot, the blend that gives it the lights of most of the pass, and the largest change that makes."""
    usual = _usual_scales(sums)
    gains = {
        name: np.array([usual[light] for light in total.lights]) / total.scales
        for name, total in sums.items()
    }
    shares = {name: total.shares for name, total in sums.items()}
    for light, scale in usual.items():
        own = [total.shares[total.lights.index(light)] for total in sums.values() if light in total.lights]
        gains[light], shares[light] = scale[None], own[0][None] / own[0].sum()
    levels = {name: float((gains[name] * shares[name]).sum()) for name in gains}
    found = {name: (blend_of({name: np.ones(3)}), 0.0) for name in conditions}
    for name, level in levels.items():
        drift = level / float(np.median(list(levels.values())))
        wanted = np.clip(gains[name] / level * (drift if abs(drift - 1) > _SHUTTER_ROUNDING else 1), 0.5, 2)
        change = float(np.abs(wanted - 1)[shares[name] > 0.05].max())
        if change > _LEAST_IMBALANCE:
            matrices = {name: wanted[-1]}
            if total := sums.get(name):
                matrices |= dict(
                    zip(total.lights, (wanted[:-1] - wanted[-1]) * total.factors[:-1], strict=False)
                )
            found[name] = blend_of(matrices), change
    return found


def _usual_scales(sums: dict[str, Sum]) -> dict[str, Array]:
    """Each light's scale, per channel, in most of its sums. A sum's own level is free, since shutters err."""
    lights = sorted({light for total in sums.values() for light in total.lights})
    if not lights:
        return {}
    rows, scales, sigmas = [], [], []
    for number, total in enumerate(sums.values()):
        for (place, channel), share in np.ndenumerate(total.shares):
            row = np.zeros(4 * len(lights) + len(sums))
            index = lights.index(total.lights[place])
            row[[index, len(lights) + 3 * index + channel, 4 * len(lights) + number]] = 1
            rows.append(row)
            scales.append(np.log(np.clip(total.scales[place, channel], 0.1, 10)))
            sigmas.append(0.002 / np.sqrt(share))
    # A light's colour is taken from its own shot unless several sums say otherwise.
    firmness = np.repeat([4.0, 30.0, 4.0], [len(lights), 3 * len(lights), len(sums)])
    fit = robust_fit(np.array(rows), np.array(scales), np.array(sigmas), np.zeros(len(firmness)), firmness)
    return dict(
        zip(
            lights,
            np.exp(fit[: len(lights), None] + fit[len(lights) :][: 3 * len(lights)].reshape(-1, 3)),
            strict=True,
        )
    )

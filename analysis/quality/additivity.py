"""Light adds up: per unit exposure, OB must equal ON + NB."""

import numpy as np

from analysis import preview
from analysis.arrays import Array, Mask
from analysis.lighting import PAIRS, single_lights
from analysis.quality.findings import Finding, judged, note, retake
from analysis.quality.pictures import Pictures
from analysis.quality.views import View, Views, block_means

MAX_RESIDUAL = 0.015
MAX_SCALE_ERROR = 0.12
"""Nominal shutter times are rounded by up to 5% each, and shutters err by a few percent more."""
BLOCK = 4


def complete_sums(views: Views) -> dict[str, tuple[str, ...]]:
    return {pair: single_lights(pair) for pair in PAIRS if {pair, *single_lights(pair)} <= views.keys()}


def check_additivity(pass_: str, views: Views, pictures: Pictures) -> list[Finding]:
    sums = complete_sums(views)
    if not sums:
        return [note("additivity", pass_, "Not checked: no pair of lamps was also shot one lamp at a time.")]
    return [_check_sum(pass_, pair, singles, views, pictures) for pair, singles in sums.items()]


def _check_sum(pass_: str, pair: str, singles: tuple[str, ...], views: Views, pictures: Pictures) -> Finding:
    trio = [views[name] for name in (pair, *singles)]
    gains = [trio[0].shot.gain_over(view.shot) for view in trio]
    both, left, right = (
        block_means(view.image, BLOCK) * gain for view, gain in zip(trio, gains, strict=True)
    )
    usable = block_means(trio[0].unclipped & trio[1].unclipped & trio[2].unclipped, BLOCK) == 1
    where, equation = f"{pass_} {pair}", f"{pair} = {singles[0]} + {singles[1]}"
    if not usable.any() or not both[usable].any():
        return note("additivity", where, f"{equation} was not checked: the shots are clipped or black.")
    scales = _scales(both[usable].ravel(), left[usable].ravel(), right[usable].ravel())
    residual = both - scales[0] * left - scales[1] * right
    noise = sum(
        float(view.variance(blocks[usable] / gain).mean()) * (gain / BLOCK) ** 2
        for view, blocks, gain in zip(trio, (both, left, right), gains, strict=True)
    )
    error = np.sqrt(max(np.mean(residual[usable] ** 2) - noise, 0) / np.mean(both[usable] ** 2))
    remedy = f"A lamp, a filter or an object changed during the pass: {retake(pass_, pair, *singles)}."
    scale_error = float(np.abs(scales - 1).max())
    if error <= MAX_RESIDUAL and scale_error > MAX_SCALE_ERROR:
        message = (
            f"{equation} holds only with the single lights scaled by {scales[0]:.2f} and {scales[1]:.2f}."
        )
        return judged("additivity", where, scale_error, MAX_SCALE_ERROR, message, remedy)
    finding = judged("additivity", where, error, MAX_RESIDUAL, f"{equation} is off by {error:.2%}.", remedy)
    relative = np.abs(residual).max(axis=2) / preview.white_point(both)
    return pictures.illustrate(finding, lambda: preview.heat_map(relative, 0, 5 * MAX_RESIDUAL))


def sum_factors(both: View, left: View, right: View, area: Mask | None = None) -> list[float]:
    """What each single light's shot must be multiplied by for the two to add up to the pair's."""
    gains = [both.shot.gain_over(view.shot) for view in (left, right)]
    usable = (
        block_means(
            both.unclipped & left.unclipped & right.unclipped & (True if area is None else area), BLOCK
        )
        == 1
    )
    blocks = [block_means(view.image, BLOCK)[usable].ravel() for view in (both, left, right)]
    return [
        float(factor) for factor in gains * _scales(blocks[0], blocks[1] * gains[0], blocks[2] * gains[1])
    ]


def _scales(both: Array, left: Array, right: Array) -> Array:
    """Least squares, held at 1 only where the two lights look too alike to be told apart."""
    design = np.column_stack([left, right]).astype(np.float64)
    normal = design.T @ design
    prior = 1e-4 * np.diag(np.diag(normal)) + 1e-12 * np.eye(2)
    return np.asarray(np.linalg.solve(normal + prior, design.T @ both + prior.sum(axis=1)))

"""How the lamps changed between the gray pass and the color pass, told from what painting left alone."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from analysis.arrays import Array, Image, Mask
from analysis.lighting import Lighting
from analysis.options import Patch
from analysis.repair.blends import blend_of, blended, robust_fit
from analysis.repair.records import Blend
from analysis.views import View, Views, brightness, grown, patch_mask, spread_evenly, strongest

_LARGEST_DRIFT = 0.4
_LARGEST_TINT = 0.3
"""In log units. A change beyond these is taken for paint."""
_SAME_SURFACE = 0.03
_LEAST_UNPAINTED_SHARE = 0.03
_LEAST_IMBALANCE = 0.004
_POINTS = 3000


@dataclass(frozen=True)
class Drift:
    """Of one condition."""

    blend: Blend
    """Of gray shots: the color shot without paint."""
    gain: float
    """Color over gray, exposure included."""
    level: float
    """The logarithm of that gain, less the exposure."""
    tint: float
    """The widest difference between two channels' gains, in log units."""
    imbalance: float
    """How far the lamps changed against each other, by its effect on the places that one lights best."""
    misfit: float
    """The median relative error that is left on the unpainted area, beyond noise."""
    unevenness: float = 0.0
    """Where no lamp of it was shot alone: how far a fifth of the gray surfaces stray from the gain."""

    @property
    def size(self) -> float:
        return max(abs(float(np.expm1(self.level))), self.tint, self.imbalance)


@dataclass(frozen=True)
class Lamps:
    drifts: dict[str, Drift]
    unpainted: Mask
    """Empty where too little is."""
    witnessed: Mask
    """The part of it that lies on witness patches."""
    level_error: float


def measure_lamps(gray: Views, color: Views, lighting: Lighting, witnesses: tuple[Patch, ...]) -> Lamps:
    """The views share one geometry. `color` holds only conditions that `gray` does."""
    reference = lighting.reference(lighting.whites(color))
    unpainted, witnessed = _find_unpainted(reference, gray, color[reference], lighting, witnesses)
    if not unpainted.any():
        drifts = _against_each_other(gray, color, lighting)
        # Where the lamps disagree, nothing tells which of them has changed.
        return Lamps(drifts, unpainted, witnessed, max(0.03, *(drift.size for drift in drifts.values())))
    drifts = {name: _drift(name, gray, view, lighting, unpainted, witnessed) for name, view in color.items()}
    for name, drift in drifts.items():
        if len(lighting.lights_of(name)) > 1 and not any(
            lighting.sources_of(other) < lighting.sources_of(name) for other in gray
        ):
            expected = gray[name].showing(blended(drift.blend, lambda light: gray[light].image))
            drifts[name] = replace(drift, unevenness=_unevenness(expected, color[name]))
    # Without witnesses or a plate, pale paint that covers most of an object looks just like drift.
    anchored = witnessed.any() or (unpainted & ~_framed(unpainted.shape)).any()
    error = 0.002 if witnessed.any() else 0.004 + (not anchored) * drifts[reference].size / 2
    return Lamps(drifts, unpainted, witnessed, max(error, drifts[reference].unevenness))


def log_change(before: Image, after: Image) -> Image:
    floor = np.float32(0.01 * np.percentile(before[::3, ::3], 99) + 1e-9)
    first, second = (np.maximum(cv2.blur(image, (3, 3)), 0) + floor for image in (before, after))
    return np.asarray(np.log(second / first))


def _unevenness(expected: View, color: View) -> float:
    """One lamp's drift would show as faint gray paint wherever the other lamp's share differs."""
    change = log_change(expected.image, color.image)[expected.brightness > 0.2 * expected.bright_level]
    neutral = change[(np.ptp(change, axis=1) < 0.05) & (np.abs(change[:, 1]) < _LARGEST_TINT)]
    return float(np.percentile(np.abs(neutral.mean(axis=1)), 80)) if len(neutral) else 0.0


def _framed(shape: tuple[int, ...]) -> Mask:
    return np.pad(np.ones((shape[0] - 8, shape[1] - 8), bool), 4)


def _find_unpainted(
    name: str, gray: Views, color: View, lighting: Lighting, witnesses: tuple[Patch, ...]
) -> tuple[Mask, Mask]:
    before = gray[name]
    exposure, lit = color.shot.gain_over(before.shot), before.lit & color.unclipped
    change = log_change(before.image * np.float32(exposure), color.image)
    patches = [patch for one in witnesses if (patch := patch_mask((one,), lit.shape) & lit).any()]
    levels = [np.median(change[patch], axis=0) for patch in patches]
    levels = [level for level in levels if _could_be_drift(level[None])[0]]
    seed = min(levels, key=lambda level: np.abs(level).max()) if levels else _commonest(change[lit])
    if seed is None:
        return np.zeros_like(lit), np.zeros_like(lit)
    signal = np.maximum(before.image, 0.01 * before.bright_level)
    noise = np.sqrt(before.variance(signal) + color.variance(signal * exposure) / exposure**2) / signal
    change -= seed
    for tolerance in (2, 1, 1):  # the area grows as the lamps' balance is found
        same = strongest(np.abs(change) - noise) < tolerance * _SAME_SURFACE  # 3 sigmas, after the 3x3 mean
        area = lit & ~grown(lit & ~same, 1)
        witnessed = area & patch_mask(witnesses, lit.shape)
        least = 20 if witnessed.any() or tolerance > 1 else _LEAST_UNPAINTED_SHARE * lit.sum()
        if area.sum() < least:
            return np.zeros_like(lit), np.zeros_like(lit)
        blend = _drift(name, gray, color, lighting, area, witnessed).blend
        change = log_change(blended(blend, lambda light: gray[light].image), color.image)
    return area, witnessed


def _could_be_drift(changes: Array) -> Mask:
    return np.asarray(
        (np.ptp(changes, axis=1) < _LARGEST_TINT) & (np.abs(changes.mean(axis=1)) < _LARGEST_DRIFT)
    )


def _commonest(changes: Array) -> Array | None:
    """The mode among the changes that drift could explain, preferring one near none: pale paint may cover more."""
    changes = changes[:: max(1, len(changes) // _POINTS)]
    changes = changes[_could_be_drift(changes)]
    if not len(changes):
        return None
    candidates = changes[:: max(1, len(changes) // 100)]
    near = strongest(np.abs(changes - candidates[:, None])) < _SAME_SURFACE
    votes = near.sum(axis=1) / (1 + (strongest(np.abs(candidates)) / 0.08) ** 2)
    return np.asarray(np.median(changes[near[votes.argmax()]], axis=0))


def _other_lamps(name: str, gray: Views, lighting: Lighting) -> list[tuple[str, int | None]]:
    """The shots, and which channel of them (None for the like one), that tell this condition's lamps apart."""
    lights = lighting.lights_of(name)
    if len(lights) == 1:
        return []
    if own := [light for light in lights if light in gray]:
        return [(light, None) for light in own[: len(lights) - 1]]
    of_its_lamps = {
        lighting.sources_of(other): other
        for other in gray
        if lighting.sources_of(other) < lighting.sources_of(name)
    }
    if of_its_lamps:
        return [(other, 1) for other in list(of_its_lamps.values())[: len(lights) - 1]]

    def colourfulness(other: str) -> float:
        values = gray[other].image[gray[other].lit][::7]
        return float(np.std(np.log(np.maximum(values[:, 0], 1e-6) / np.maximum(values[:, 2], 1e-6))))

    alike = [
        other
        for other in gray
        if lighting.sources_of(other) == lighting.sources_of(name) and not lighting.is_white(other)
    ]
    alike = [other for other in alike if gray[other].lit.any()]
    coloured = max(alike, key=colourfulness, default=None)
    return [(coloured, 0), (coloured, 2)] if coloured and colourfulness(coloured) > 0.15 else []


def _drift(
    name: str, gray: Views, color: View, lighting: Lighting, unpainted: Mask, witnessed: Mask
) -> Drift:
    before, exposure = gray[name], color.shot.gain_over(gray[name].shot)
    area = unpainted & before.lit & color.unclipped
    if np.count_nonzero(area) < 10:
        return Drift(blend_of({name: np.array(exposure)}), exposure, 0, 0, 0, 0)
    places, others = spread_evenly(area, _POINTS), _other_lamps(name, gray, lighting)

    def sampled(image: Image) -> Array:
        return np.asarray(cv2.blur(image, (3, 3)).reshape(-1, 3)[places])

    seen = sampled(color.image)
    values = {other: sampled(gray[other].image) for other in {name, *(other for other, _ in others)}}
    noise = np.sqrt(color.variance(seen) + exposure**2 * before.variance(values[name])) / 3
    # Bounced light changes with paint by about as much in shadows as in the light.
    sigma = noise + 0.004 * seen.mean(axis=0).clip(0)

    def fitted(extra: list[tuple[str, int | None]]) -> tuple[dict[str, Array], Array]:
        matrices = {other: np.zeros((3, 3)) for other in (name, *(other for other, _ in extra))}
        for channel in range(3):
            terms = [(name, channel)] + [(other, channel if c is None else c) for other, c in extra]
            design = np.column_stack([values[other][:, c] for other, c in terms])
            prior = np.array([exposure] + [0] * len(extra))
            firmness = (
                np.maximum(np.abs(design).mean(axis=0), 1e-9) / max(design[:, 0].mean(), 1e-9) / exposure
            )
            fit = robust_fit(
                design, seen[:, channel], sigma[:, channel], prior, firmness * ([1] + [40] * len(extra))
            )
            for (other, c), weight in zip(terms, fit, strict=True):
                matrices[other][channel, c] += weight
        return matrices, np.asarray(sum(values[other] @ matrix.T for other, matrix in matrices.items()))

    (matrices, expected), imbalance = fitted([]), 0.0
    if others:
        balanced, better = fitted(others)
        imbalance = float(
            np.percentile(np.abs(better - expected).sum(axis=1) / np.abs(expected).sum(axis=1), 95)
        )
        errors = [np.mean(np.minimum(np.abs(seen - guess) / sigma, 10)) for guess in (expected, better)]
        # Another filter's shot fits the lamp only roughly, so it must clearly help.
        helps = errors[1] < errors[0] * (1 if others[0][1] is None else 0.8)
        matrices, expected, imbalance = (
            (balanced, better, imbalance)
            if helps and imbalance > _LEAST_IMBALANCE
            else (matrices, expected, 0.0)
        )
    trim = _on_witnesses(blend_of(matrices), gray, color, witnessed & area)
    before_sum, after_sum = values[name].sum(axis=0), expected.sum(axis=0) * trim
    strong = before_sum > 0.05 * before_sum.max()
    gain = max(float(after_sum.sum() / before_sum.sum()), 1e-6)
    beyond_noise = np.maximum(np.abs(seen - expected) - noise, 0).sum(axis=1)
    return Drift(
        blend=blend_of({other: trim[:, None] * matrix for other, matrix in matrices.items()}),
        gain=gain,
        level=float(np.log(gain / exposure)),
        tint=float(np.ptp(np.log(np.maximum(after_sum[strong] / before_sum[strong], 1e-6)))),
        imbalance=2 * imbalance,
        misfit=float(np.median(beyond_noise / np.maximum(np.abs(expected).sum(axis=1), 1e-9))),
    )


def _on_witnesses(blend: Blend, gray: Views, color: View, witnessed: Mask) -> Array:
    """Per channel, what the blend lacks on the witnesses, which bounced light reaches least. A mote is left out."""
    if np.count_nonzero(witnessed) < 10:
        return np.ones(3)
    expected = blended(blend, lambda name: gray[name].image)
    ratios = (cv2.blur(color.brightness, (3, 3)) / np.maximum(cv2.blur(brightness(expected), (3, 3)), 1e-9))[
        witnessed
    ]
    distances = np.abs(ratios - np.median(ratios))
    usual = distances <= 3 * np.median(distances)
    after, before = (
        image[witnessed][usual].sum(axis=0, dtype=np.float64) for image in (color.image, expected)
    )
    variance = 2 * color.variance(after / usual.sum()) * usual.sum() / np.maximum(after, 1e-9) ** 2
    return np.asarray(1 + (after / np.maximum(before, 1e-9) - 1) * 0.005**2 / (0.005**2 + variance))


def _against_each_other(gray: Views, color: Views, lighting: Lighting) -> dict[str, Drift]:
    """With nothing unpainted the exposures must be trusted. White lights can still be levelled against the first of
    them, since they show the same paint."""
    white = lighting.whites(color)
    first = min(white, key=lambda name: len(lighting.lights_of(name)))
    exposure = np.float32(color[first].shot.gain_over(gray[first].shot))
    paint = color[first].image / np.maximum(gray[first].image * exposure, 1e-9)
    known = grown(gray[first].lit & color[first].lit & (paint > 0.1).all(axis=2), -1)
    nowhere = np.zeros_like(known)
    return {
        name: _drift(
            name,
            gray,
            view.showing(view.image / np.maximum(paint, 0.1)),
            lighting,
            known if lighting.is_white(name) and lighting.is_white(first) else nowhere,
            nowhere,
        )
        for name, view in color.items()
    }

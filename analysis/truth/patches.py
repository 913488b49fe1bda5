"""Patches of even paint, and the reflectance of each, told apart from the stray light on it.

Under lamp l a pixel shows C_l = R G_l + e_l, where G_l is the gray shot and e_l is stray light: the surroundings
mirrored in gloss, which paint does not tint, and bounced light, which paint elsewhere has changed. Stray light is a
percent or two of the bright level whatever the shading, and much the same under every lamp. So the ratio is most
nearly right where the light is strongest, and where one lamp's shadow shows how much of it there is.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Array, Image, Mask
from analysis.views import brightness, slope, strongest

MIRRORED = 0.016
BOUNCED = 0.006
"""Usual sizes under one lamp, as shares of its bright level."""
_SHARED_BY_LAMPS = 0.6
"""The correlation of two lamps' stray light."""
_FAINTEST_EDGE = 0.01
"""A change of reflectance per pixel, which a step of some 4% reaches."""
_DARKEST = 0.04
_LEAST_PIXELS = 12
_STRAY_SCALES = (0.1, 0.3, 1.0, 2.5)
_UNEVENNESSES = (0.01, 0.03, 0.1, 0.3)
"""Each patch takes the likeliest of these. Paint that is really uneven is thus left as it was measured."""
_BARE_UNEVENNESS = 0.002
_SAMPLES = 400


@dataclass(frozen=True)
class Patches:
    inside: Mask
    reflectance: Array
    """(pixels inside, 3)."""
    doubt: Array
    """Likewise: its standard deviation."""
    stray_scale: Array
    """(pixels inside,): how much stray light its patch has, over the usual."""
    bare: Mask
    """(pixels inside,)."""
    bounce: Image
    """Everywhere: the bounced light that bare surfaces nearby show, per lamp."""


def stray_size(reflectance: Array) -> Array:
    """Mirrored light cancels where paint is as light as the gray."""
    return np.asarray(np.sqrt((MIRRORED * (1 - reflectance)) ** 2 + (BOUNCED * reflectance) ** 2))


def fit_patches(gray: Array, color: Array, noise: Array) -> Patches:
    """`gray` and `color` are (lamps, rows, columns, 3), with each lamp's bright level at 1.

    `noise` is the standard deviation of their ratio.
    """
    light = np.maximum(gray.sum(axis=0), 1e-4)
    ratio = color.sum(axis=0) / light
    bounce = np.zeros_like(light)

    def fitted(labels: Array) -> tuple[Mask, _Fit]:
        inside = (labels > 0) & (np.bincount(labels.ravel())[labels] >= _LEAST_PIXELS)
        patch = (np.cumsum(np.bincount(labels[inside]) > 0) - 1)[labels[inside]]
        return inside, _Fit(gray[:, inside], color[:, inside], patch, bounce[inside])

    def stray(level: Array, where: Mask | slice) -> Array:
        return np.asarray(len(gray) * np.hypot(stray_size(level), 1.5 * level * bounce[where]) / light[where])

    # Bare surfaces show how much light paint bounces into each neighbourhood, which the second round allows for.
    inside, fit = fitted(_even_areas(light, ratio, noise, stray(np.clip(ratio, 0.05, 4), np.s_[:])))
    bare = np.zeros(inside.shape, np.float32)
    bare[inside] = fit.bare[fit.patch] & (strongest(np.abs(fit.ratio - 1) * light[inside]) < 0.08 * len(gray))
    bounce = (
        np.abs(widely(bare[..., None] * (ratio - 1) * light)) / (widely(bare) + 1e-3)[..., None] / len(gray)
    )
    labels = _even_areas(light, ratio, noise, stray(np.clip(ratio, 0.05, 4), np.s_[:]))
    inside, fit = fitted(labels)
    # A gap in an edge lets two paints run together, so what is unlike its patch gets one of its own.
    unlike = np.zeros_like(inside)
    limit = 4 * stray(fit.level, inside) + 0.05 * fit.level + 3 * noise[inside]
    unlike[inside] = strongest(np.abs(ratio[inside] - fit.level) - limit) > 0
    if np.count_nonzero(unlike) >= _LEAST_PIXELS:
        apart = cv2.connectedComponents(unlike.view(np.uint8))[1] + labels.max()
        inside, fit = fitted(np.where(unlike, apart, labels))
    return fit.patches(inside, bounce)


def widely(values: Array) -> Array:
    """Smoothed far enough to bridge an edge or a thin stroke."""
    return np.asarray(cv2.blur(cv2.blur(values, (13, 13)), (13, 13)))


def _even_areas(light: Image, ratio: Image, noise: Array, stray: Array) -> Array:
    """Labelled from 1. Stray light makes the ratio jump at a shadow's edge, which is no edge of paint."""
    by_stray = stray * (0.5 * slope(light) / light + 0.12)
    edges = strongest(slope(ratio) - _FAINTEST_EDGE * (np.clip(ratio, 0.05, 4) + 0.1) - noise - by_stray) > 0
    even = ~edges & (brightness(light) > _DARKEST)
    return np.asarray(cv2.connectedComponents(even.view(np.uint8), connectivity=4)[1])


class _Fit:
    """Generalised least squares over the lamps, patch by patch. Arrays are (pixels, 3) or (patches, 3)."""

    def __init__(self, gray: Array, color: Array, patch: Array, bounce: Array) -> None:
        self.gray, self.color, self.patch, self.count = gray, color, patch, int(patch.max(initial=-1)) + 1
        self.weighted = self._decorrelated(gray)
        self.information = np.maximum((self.weighted * gray).sum(axis=0), 1e-6)
        self.ratio = (self.weighted * color).sum(axis=0) / self.information
        levels = self._mean(self.ratio, self.information)
        offset = self.weighted.sum(axis=0) / self.information
        for _ in range(
            3
        ):  # mirrored light only ever adds gray, so the pixels with the least of it count most
            level = levels[patch]
            towards_gray, variance = 1 - level, stray_size(level) ** 2
            left = (color - level * gray).mean(axis=0)
            mirrored = (left * towards_gray / variance).sum(axis=1) / (
                (towards_gray**2 / variance).sum(axis=1) + MIRRORED**-2
            )
            weight = (1 + np.maximum(3 * mirrored / MIRRORED + 1, 0) ** 2) ** -2.0 + 1e-3
            levels = self._mean(self.ratio, weight[:, None] * self.information)
        # A patch's stray light does not average out, so its level is known as well as its best pixels' is.
        self.leverage = self._mean(self.information, self.information) ** -0.5
        self.bounce = np.hypot(BOUNCED, self._mean(bounce, np.ones_like(bounce)))
        self.bare = (np.abs(levels - 1) < 2 * self.bounce * self.leverage + 0.01).all(axis=1)
        self.offsets = self._mean(offset, self.information)
        self.levels = np.where(self.bare[:, None], 1, levels).astype(np.float32)
        self.level = self.levels[patch]

    def patches(self, inside: Mask, bounce: Array) -> Patches:
        scale, unevenness = self._likeliest()
        # What was mirrored even where there is least of it.
        levels = self.levels - (1 - self.levels) * (
            0.3 * MIRRORED * np.minimum(scale, 1)[:, None] * self.offsets
        )
        unevenness[self.bare & (unevenness == _UNEVENNESSES[0])] = _BARE_UNEVENNESS
        own, level = self.patch, levels[self.patch]
        variance = (
            (scale[own, None] * stray_size(level)) ** 2 + (level * bounce[inside]) ** 2
        ) / self.information
        change, left, _ = _unevenness(self.ratio - level, variance, level, unevenness[own, None])
        shared = np.hypot(
            0.6 * np.maximum(scale, 0.5)[:, None] * stray_size(levels), 0.5 * levels * self.bounce
        )
        shared *= ~self.bare[:, None] * self.leverage
        return Patches(
            inside, level + change, np.sqrt(left + shared[own] ** 2), scale[own], self.bare[own], bounce
        )

    def _likeliest(self) -> tuple[Array, Array]:
        sizes = np.bincount(self.patch, minlength=self.count)
        order = np.argsort(self.patch, kind="stable")
        some = order[np.arange(len(order)) % np.maximum(sizes[self.patch[order]] // _SAMPLES, 1) == 0]
        own, level, information = self.patch[some], self.level[some], self.information[some]
        apart = self.color[:, some] - self.ratio[some] * self.gray[:, some]
        disagreement = (self._decorrelated(apart) * apart).sum(axis=0)
        usual, others = stray_size(level) ** 2, len(self.gray) - 1
        choices = [(scale, unevenness) for scale in _STRAY_SCALES for unevenness in _UNEVENNESSES]
        costs = []
        for scale, unevenness in choices:
            variance = scale**2 * usual
            cost = _unevenness(self.ratio[some] - level, variance / information, level, unevenness)[2]
            cost += (disagreement / variance + others * np.log(variance)).sum(axis=1)
            mean = np.bincount(own, cost, self.count) / np.bincount(own, minlength=self.count)
            costs.append(mean + np.log(unevenness))
        best = np.array(choices, np.float32)[np.argmin(costs, axis=0)].reshape(-1, 2)
        return best[:, 0], best[:, 1]

    def _mean(self, values: Array, weights: Array) -> Array:
        columns = (*(values * weights).T, *weights.T)
        sums = [np.bincount(self.patch, column, self.count) for column in columns]
        return np.asarray(np.column_stack(sums[:3]) / np.column_stack(sums[3:]), np.float32)

    @staticmethod
    def _decorrelated(by_lamp: Array) -> Array:
        """Times the inverse of the lamps' correlation matrix."""
        common = _SHARED_BY_LAMPS / (1 + (len(by_lamp) - 1) * _SHARED_BY_LAMPS)
        return np.asarray((by_lamp - common * by_lamp.sum(axis=0)) / (1 - _SHARED_BY_LAMPS))


def _unevenness(
    excess: Array, variance: Array, level: Array, size: Array | float
) -> tuple[Array, Array, Array]:
    """How much of each pixel's excess over its patch is the paint's own, the variance of that, and the cost of the
    explanation (twice its negative log-likelihood). Paint varies mostly in lightness, and somewhat in each channel."""
    own = np.square(size) * 0.15 * (level**2 + (1 - level) ** 2)
    total, lightness = variance + own, level * size
    precision = 1 + (lightness**2 / total).sum(axis=1, keepdims=True)
    factor = (lightness * excess / total).sum(axis=1, keepdims=True) / precision
    share = own / total
    change = factor * lightness + share * (excess - factor * lightness)
    left = share * variance + ((1 - share) * lightness) ** 2 / precision
    cost = (excess**2 / total + np.log(total)).sum(axis=1) + (np.log(precision) - factor**2 * precision)[:, 0]
    return change, left, cost

"""Gehler, Rother, Kiefel, Zhang and Schölkopf (NIPS 2011): reflectance comes from a few colours."""

from collections.abc import Callable

import numpy as np
from scipy import optimize
from scipy.cluster import vq

from analysis.arrays import Array
from analysis.decompose.method import Decomposition, Inputs
from analysis.decompose.retinex import Edges, color_retinex_steps
from analysis.decompose.working import counted, layers, reduced

MAX_PIXELS = 200_000
"""Of those inside the mask."""

MAX_ROUNDS = 12
STEPS_PER_ROUND = 25


def gehler(
    inputs: Inputs,
    *,
    colors: int = 150,
    shading_weight: float = 0.001,
    retinex_weight: float = 0.01,
    threshold_gray: float = 1.0,
    threshold_color: float = 0.075,
) -> Decomposition:
    """Alternate between the brightness r of each pixel's reflectance r c, and its label among the colours.

    The unknown is log r, scaled so that r has a mean of 1, and the search starts from colour Retinex.
    """
    small = reduced(inputs, int(MAX_PIXELS / max(0.4, counted(inputs).mean())))
    edges = Edges.of(counted(small))
    pixels = np.maximum(small.image[edges.mask] / small.image[edges.mask].max(), 3 / 65535).astype(float)
    total = pixels.sum(axis=1)
    chroma = pixels / total[:, None]
    target = color_retinex_steps(small.image, edges, threshold_gray, threshold_color)
    plane = edges.integrate(target)
    log_r = plane[edges.mask].astype(float)
    labels = _first_labels(_unit_mean(log_r)[:, None] * chroma, int(colors))
    difference, transposed = edges.difference, edges.difference.T.tocsr()
    purity = np.einsum("ij,ij->i", chroma, chroma)

    def energy(log_r: Array) -> tuple[float, Array]:
        r = _unit_mean(log_r)
        shading = total / r
        shading_steps, misfit = difference @ shading, difference @ log_r - target
        sums, counts = _cluster_sums(r[:, None] * chroma, labels)
        centres = sums / np.maximum(counts, 1)[:, None]
        spread = purity @ r**2 - np.vdot(centres, sums)
        value = shading_weight * shading_steps @ shading_steps + retinex_weight * misfit @ misfit + spread / 3
        slope = r * (r * purity - np.einsum("ij,ij->i", chroma, centres.take(labels, axis=0))) / 3
        slope -= shading_weight * shading * (transposed @ shading_steps)
        return value, 2 * (slope - r * slope.mean() + retinex_weight * (transposed @ misfit))

    previous, rounds = np.inf, 0
    while rounds < MAX_ROUNDS:
        log_r, value = _descend(energy, log_r)
        rounds += 1
        if value >= 0.99 * previous:
            break
        previous = value
        reflectance = _unit_mean(log_r)[:, None] * chroma
        sums, counts = _cluster_sums(reflectance, labels)
        labels = vq.vq(reflectance, sums[counts > 0] / counts[counts > 0, None])[0]
    plane[edges.mask] = log_r
    return layers(inputs, plane, edges.mask, rounds=rounds)


def _unit_mean(log_r: Array) -> Array:
    r = np.exp(np.maximum(log_r - log_r.max(), -30))
    return np.asarray(r / r.mean())


def _cluster_sums(reflectance: Array, labels: Array) -> tuple[Array, Array]:
    return np.stack([np.bincount(labels, channel) for channel in reflectance.T], axis=1), np.bincount(labels)


def _first_labels(reflectance: Array, count: int) -> Array:
    generator = np.random.default_rng(0)
    sample = generator.choice(reflectance, 5000)
    centres, _ = vq.kmeans(sample, max(1, min(count, len(sample))), iter=1, thresh=1e-4, rng=generator)
    return np.asarray(vq.vq(reflectance, centres)[0])


def _descend(energy: Callable[[Array], tuple[float, Array]], start: Array) -> tuple[Array, float]:
    found = optimize.minimize(energy, start, jac=True, method="CG", options={"maxiter": STEPS_PER_ROUND})
    return found.x, found.fun

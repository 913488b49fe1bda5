"""What no one pixel determines, but many together do: a region's material, and the errors of the lights.

Each pixel's normal and reflectance are eliminated from its normal equations, and what is left is summed.
"""

from dataclasses import dataclass, replace

import numpy as np

from analysis.arrays import Array
from analysis.photometric import model
from analysis.photometric.geometry import Lights, tangents, unit
from analysis.photometric.pixels import Fit, Samples

LEVEL, TURNS, NEARNESS = 0, np.s_[1:3], 3
"""A light's unknowns: the logarithm of its power, two turns along `tangents`, and its nearness."""
_STEP = 1e-2
_LONGEST_STEP = 0.2
_MOST_SAMPLES = 150_000


@dataclass(frozen=True)
class Evidence:
    """Normal equations for a step from the present values. The right-hand side is the last column."""

    cells: Array
    material: Array
    """(cells, 3, 4): for gloss, the logarithm of roughness, and skin."""
    lights: Array
    """(4 lights, 4 lights + 1), as a mean over the cells."""
    depths: Array
    """(2, cells): the depth at which near lights would fit best, and the precision of its logarithm."""
    tints: Array
    """(lights, 3): the logarithm of what each light's colour lacks."""


def weigh(
    samples: Samples, fit: Fit, material: Array, lights: Lights, points: Array, cells: Array
) -> Evidence:
    """From these cells, or from as many of them as it takes."""
    count = len(samples.values)
    if len(cells) > _MOST_SAMPLES // count:
        cells = np.sort(np.random.default_rng(0).choice(cells, _MOST_SAMPLES // count, replace=False))
    samples, fit, material = samples[cells], fit[cells], material[:, cells]
    matte, lobe = samples.shading(fit.normals, material)
    body = matte[:, None] + samples.ambient
    shine = np.broadcast_to(lobe[:, None], body.shape)
    predicted = fit.reflectance * body + fit.gloss * shine
    roots = (np.sqrt(fit.weights / 3) / fit.scatter)[:, None]

    def slope(seen: Samples = samples, normals: Array = fit.normals, made_of: Array = material) -> Array:
        new_matte, new_lobe = seen.shading(normals, made_of)
        change = fit.reflectance * (new_matte - matte)[:, None] + fit.gloss * (new_lobe - lobe)[:, None]
        return np.asarray(change / _STEP)

    def columns(*slopes: Array) -> Array:
        """(cells, lights x 3, unknowns)."""
        return np.asarray((np.stack(slopes) * roots).reshape(len(slopes), 3 * count, -1).T, float, order="C")

    own = _orthonormal(
        columns(
            *(slope(normals=unit(fit.normals + _STEP * turn)) for turn in tangents(fit.normals)),
            *(body * channel[:, None] for channel in np.eye(3, dtype=np.float32)),
        )
    )
    rougher, thicker = material.copy(), material.copy()
    rougher[model.ROUGHNESS] *= 1 + _STEP
    thicker[model.SKIN] += _STEP
    off = samples.values - predicted
    off_shared = off + (fit.gloss - material[model.GLOSS]) * shine
    (_, strengths), (towards, weaker) = (lights.at(points[:, cells] * far) for far in (1, 1 + _STEP))
    deeper = (
        slope(replace(samples, directions=towards)) + predicted * (weaker / strengths - 1)[:, None] / _STEP
    )
    left = columns(shine, slope(made_of=rougher), slope(made_of=thicker), off_shared, off, deeper)
    left -= own @ (own.mT @ left)

    turns = tangents(lights.directions.T).transpose(0, 2, 1).astype(np.float32)
    turned = [
        slope(replace(samples, directions=unit(samples.directions + _STEP * t[..., None], 1))) for t in turns
    ]
    offsets = points[:, cells] - lights.origin[:, None]
    nearer = 2 * predicted * np.einsum("kcn,cn->kn", samples.directions, offsets)[:, None]
    nearer -= sum(change * (turn @ offsets)[:, None] for change, turn in zip(turned, turns, strict=True))
    equations, tints = _of_lights(columns(predicted, *turned, nearer), own, left[..., 4])
    precision = np.sum(left[..., 5] ** 2, axis=1) + 1e-9
    step = np.clip(np.sum(left[..., 5] * left[..., 4], axis=1) / precision, -_LONGEST_STEP, _LONGEST_STEP)
    depths = np.stack([-points[2, cells] * np.exp(step), precision])
    return Evidence(cells, left[..., :3].mT @ left[..., :4], equations, depths, tints)


def _orthonormal(columns: Array) -> Array:
    square = columns.mT @ columns
    square += (1e-6 * square + 1e-9) * np.eye(columns.shape[2])
    return np.asarray(columns @ np.linalg.inv(np.linalg.cholesky(square)).mT)


def _of_lights(slopes: Array, own: Array, left: Array) -> tuple[Array, Array]:
    """Each light's unknowns touch only its own three samples of a cell."""
    cells, count = len(slopes), slopes.shape[1] // 3
    slopes, own, left = (part.reshape(cells, count, 3, -1) for part in (slopes, own, left))
    absorbed = (slopes.mT @ own).transpose(1, 2, 0, 3).reshape(4 * count, -1)
    square = -absorbed @ absorbed.T
    for light, block in enumerate((slopes.mT @ slopes).sum(axis=0)):
        square[4 * light : 4 * light + 4, 4 * light : 4 * light + 4] += block
    pulls = np.sum(slopes * left, axis=0)
    energy = np.sum(slopes[..., LEVEL] ** 2, axis=0) + 1e-3 * cells
    tints = pulls[..., LEVEL] / energy
    return np.column_stack([square, pulls.sum(axis=1).ravel()]) / cells, tints - tints.mean(
        axis=1, keepdims=True
    )

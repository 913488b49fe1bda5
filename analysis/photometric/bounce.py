"""Light that reaches a point by other ways than straight from its lamp.

The photographs show how bright every visible surface is, so one gathering accounts for all bounces among them.
What comes from out of sight is taken as an even fill. Shadows show how much there is of each.
"""

import numpy as np
from scipy import optimize

from analysis.arrays import Array, Mask
from analysis.photometric import walks
from analysis.photometric.geometry import Lights
from analysis.photometric.grid import Grid
from analysis.photometric.pixels import Fit, Samples

_FEWEST_SHADOWS = 200
_MOST_SHADOWS = 20_000
_MOST_GAIN = 1.5
_UMBRA = 0.02
"""The share of lit cells around one that counts as deep in shadow."""


def gathered(grid: Grid, points: Array, lights: Lights, fit: Fit, body: Array) -> Array:
    """(lights, 3, cells) on the scale of `Samples.ambient`, from `Samples.body`, if white reflects 1."""
    strengths = lights.at(points)[1].astype(np.float32)[:, None]
    sources = grid.image(body * strengths * fit.determined)
    total = np.zeros_like(sources)
    walks.gather(grid.image(points), grid.image(fit.normals), sources, total)
    return np.asarray(grid.blurred(total.reshape(len(points[0]), -1).T.reshape(body.shape), 1) / strengths)


def ambient(grid: Grid, bounced: Array, samples: Samples, fit: Fit, states: Array, counted: Mask) -> Array:
    """The mix of fill and bounced light that explains the shadows on the counted cells."""
    shaded = grid.blurred((states < walks.SHADED).astype(np.float32), 0.8) < _UMBRA
    lights, cells = np.nonzero(shaded & counted & fit.determined)
    if len(cells) < _FEWEST_SHADOWS:
        return np.zeros_like(bounced)
    lights, cells = (index[:: len(index) // _MOST_SHADOWS + 1] for index in (lights, cells))
    colour = fit.reflectance[:, cells].T / (fit.reflectance[:, cells].sum(axis=0)[:, None] + 1e-12)
    seen = samples.values[lights, :, cells].sum(axis=1) / (fit.reflectance[:, cells].sum(axis=0) + 1e-12)
    basis = np.stack([np.ones(len(cells)), np.sum(bounced[lights, :, cells] * colour, axis=1)], axis=1)
    weights = np.ones(len(cells))
    for _ in range(8):
        mix, _ = optimize.nnls(basis * weights[:, None], seen * weights)
        weights = 1 / np.sqrt(np.abs(seen - basis @ mix) + 0.003)
    return np.asarray(np.float32(mix[0]) + np.float32(min(mix[1], _MOST_GAIN)) * bounced)

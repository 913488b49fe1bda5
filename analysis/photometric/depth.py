"""Depth from normals and shadows.

Normals give the slope within each surface, but not how far one stands before another. Shadows do: the far edge
of a shadow, the point that casts it and the light lie on one line. Both are links between two cells, in one robust
least-squares problem whose unknown is the logarithm of depth, scaled to cells.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from analysis.arrays import Array, Mask
from analysis.photometric import walks
from analysis.photometric.evidence import Evidence
from analysis.photometric.geometry import unit
from analysis.photometric.grid import Grid
from analysis.photometric.pixels import Fit, Samples
from analysis.sparse import solve_spd

_LOOSEST = 1e-4
"""The weight of a link across an edge, or between cells of which nothing is known."""
_TETHER = 1e-7
_SLOPE_TOLERANCE, _SHADOW_TOLERANCE, _ANCHOR_TOLERANCE = 0.3, 2.0, 3.0
"""In cells."""
_SHADOW_WEIGHT, _ANCHOR_WEIGHT = 0.05, 0.05
_PARALLAX_SAY, _PARALLAX_TOLERANCE = 0.1, 0.1
"""Neighbours share their errors, so each has a part of its say. The tolerance is a share of the depth."""


@dataclass(frozen=True)
class Links:
    ends: Array
    """(2, links) cells."""
    ratios: Array
    """The second's depth over the first's."""
    weights: Array
    tolerance: float


@dataclass(frozen=True)
class Anchors:
    cells: Array
    depths: Array
    weights: Array
    tolerance: float


def measured_anchors(depths: Array) -> Anchors:
    """`depths` is 0 where none is known."""
    held = np.flatnonzero(depths)
    return Anchors(held, depths[held], np.full(len(held), _ANCHOR_WEIGHT), _ANCHOR_TOLERANCE)


def parallax_anchors(grid: Grid, found: Evidence) -> Anchors:
    """Near lights fall differently at each depth. That is faint, but unlike a slope's error it does not add up."""
    depths, precision = found.depths
    focal = grid.camera.focal_px
    weights = np.minimum(_PARALLAX_SAY * precision / focal**2, _ANCHOR_WEIGHT)
    return Anchors(found.cells, depths, weights, _PARALLAX_TOLERANCE * focal)


def slope_links(grid: Grid, normals: Array, known: Mask, patterns: Array) -> Links:
    """Neighbours lie in the plane of their mean normal, unless the lights fall quite differently on them.

    `patterns` is (lights, cells): each cell's brightness under each light.
    """
    first, second = grid.neighbours
    mean = unit(normals[:, first] + normals[:, second])
    facing = np.maximum([-np.sum(mean * grid.rays[:, end], axis=0) for end in (first, second)], 0.05)
    patterns = unit(patterns)
    change = np.sum((patterns[:, first] - patterns[:, second]) ** 2, axis=0)
    both = known[first] & known[second]
    weights = both * facing.min(axis=0) ** 2 / (1 + (change / 0.02) ** 2)
    return Links(
        grid.neighbours, np.where(both, facing[0] / facing[1], 1), weights + _LOOSEST, _SLOPE_TOLERANCE
    )


def continuity(grid: Grid, slopes: Links, depth: Array, normals: Array) -> Array:
    """For each pair of neighbours, 1 on a smooth surface, and 0 across an outline or a crease."""
    first, second = slopes.ends
    step = grid.camera.focal_px * np.log(depth[second] / depth[first] / slopes.ratios)
    bend = np.sum((normals[:, first] - normals[:, second]) ** 2, axis=0)
    return np.asarray(
        (slopes.weights > 2 * _LOOSEST) * np.exp(-((step / _SLOPE_TOLERANCE) ** 2) - bend / 0.05)
    )


def light_states(samples: Samples, fit: Fit, matte: Array) -> Array:
    """(lights, cells) of the states in `walks`."""
    body = fit.reflectance.sum(axis=0) + 1e-12
    direct = (samples.values.sum(axis=1) - np.einsum("kcn,cn->kn", samples.ambient, fit.reflectance)) / body
    lit = (direct > np.maximum(0.5 * matte, 0.05)) | ~samples.usable
    states = np.where(lit, walks.LIT, np.where(matte > 0.25, walks.CAST, walks.SHADED))
    return np.where(fit.determined, states, walks.UNKNOWN).astype(np.uint8)


def shadow_links(grid: Grid, directions: Array, states: Array) -> Links:
    """`directions` is (lights, 3, cells)."""
    found = []
    for towards, state in zip(directions, states, strict=True):
        drift = (towards[:2] + grid.rays[:2] * towards[2]) * [[1], [-1]]
        casters = np.full(grid.shape, -1)
        walks.shadow_casters(state.reshape(grid.shape), unit(drift).reshape(2, *grid.shape), casters)
        edges = np.flatnonzero(casters >= 0)
        tops = casters.ravel()[edges]
        sideways = np.linalg.norm(drift[:, edges], axis=0)
        length = np.linalg.norm(grid.rays[:, tops] - grid.rays[:, edges], axis=0)
        ratios = sideways / np.maximum(sideways + length * towards[2, edges], 1e-9)
        found.append(np.stack([edges, tops, ratios, sideways**2])[:, (ratios > 0.5) & (ratios < 2)])
    edges, tops, ratios, weights = np.hstack(found)
    return Links(np.stack([edges, tops]).astype(int), ratios, _SHADOW_WEIGHT * weights, _SHADOW_TOLERANCE)


def integrate(
    grid: Grid, links: list[Links], anchors: list[Anchors], usual: float, start: Array | None
) -> Array:
    """Each cell's depth. What nothing holds lies at the `usual` depth."""
    focal, cells = grid.camera.focal_px, grid.values.shape[2]
    identity = sparse.eye_array(cells, format="csr")
    rows = [
        *(identity[k.ends[1]] - identity[k.ends[0]] for k in links),
        *(identity[k.cells] for k in anchors),
    ]
    matrix = sparse.vstack(rows).tocsr()
    kinds: list[Links | Anchors] = [*links, *anchors]
    targets = focal * np.log(
        np.concatenate([*(k.ratios for k in links), *(k.depths / usual for k in anchors)])
    )
    weights = np.concatenate([kind.weights for kind in kinds])
    tolerances = np.repeat([kind.tolerance for kind in kinds], [len(kind.weights) for kind in kinds])
    heights = np.zeros(cells) if start is None else focal * np.log(start / usual)
    for leniency in (1e9, 4, 2, 1) if start is None else (2, 1):
        misses = targets - matrix @ heights
        weighted = matrix.T * (weights / (1 + (misses / (leniency * tolerances)) ** 2) + 1e-2 * _LOOSEST)
        system = weighted @ matrix + _TETHER * identity
        heights += solve_spd(system, weighted @ misses - _TETHER * heights, tolerance=1e-3)
    return np.asarray(usual * np.exp(heights / focal))

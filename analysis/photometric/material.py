"""Each cell's material, pooled over the surface around it.

Few lights fall in any one pixel's gloss, but its neighbours face other ways and see the rest of the lobe.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from analysis.arrays import Array
from analysis.photometric.evidence import Evidence
from analysis.photometric.grid import Grid

Pool = Callable[[Array], Array]

MATTE = np.array([0.0, 0.2, 0.0], np.float32)
_LEAST, _MOST = np.array([[0, 0.04, -0.5], [np.inf, 0.45, 0.8]])
_SPREAD = np.array([0.05, 0.5, 0.3])
"""How much materials differ in gloss, in the logarithm of roughness, and in skin."""
_REACH = 0.03
"""Of the image's diagonal."""
_LOUDEST = 10
"""No cell has more say than one that is this many times as sure as `_SPREAD`."""
_SCENE_PRIOR, _REGION_PRIOR = 0.003, np.array([0.03, 0.03, 0.3])
"""Skin is held closer to the scene's, since a small error of the lights looks much like it."""
_LONGEST_STEP = 0.5


def pool_over(grid: Grid, joined: Array) -> Pool:
    """A blur of (any, cells) arrays that passes between neighbours as far as they are `joined`, 0 to 1."""
    cells, reach = math.prod(grid.shape), _REACH * math.hypot(*grid.shape)
    links = sparse.coo_array((joined * reach**2, grid.neighbours), (cells, cells))
    system = (csgraph.laplacian(links + links.T) + sparse.eye_array(cells)).tocsc()
    factors = linalg.splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return lambda values: np.asarray(factors.solve(values.T).T)


def improved(material: Array, evidence: Evidence, pool: Pool, white: float) -> Array:
    """A step towards what suits each cell's surroundings, or the whole scene where they say little.

    `white` is the reflectance of a white surface, against which gloss is measured.
    """
    now = _coordinates(material, white)
    scale = np.array([white, 1, 1])
    squares, pulls = evidence.material[..., :3] * scale * scale[:, None], evidence.material[..., 3] * scale
    aims = pulls + np.einsum("nij,jn->ni", squares, now[:, evidence.cells])
    votes = 1 / (1 + np.diagonal(squares, axis1=1, axis2=2) @ _SPREAD**2 / _LOUDEST)
    sums = np.zeros((13, now.shape[1]))
    sums[:, evidence.cells] = np.vstack(
        [squares.reshape(-1, 9).T * votes, aims.T * votes, np.ones(len(votes))]
    )
    whole = _solved(sums.sum(axis=1, keepdims=True) / len(votes), _coordinates(MATTE, white), _SCENE_PRIOR)
    near = pool(sums)
    gloss, roughness, skin = _solved(near / (near[12] + 0.05 * near[12].max()), whole, _REGION_PRIOR).T
    roughness = np.exp(np.clip(roughness, now[1] - _LONGEST_STEP, now[1] + _LONGEST_STEP))
    return np.asarray(np.clip([gloss * white, roughness, skin], _LEAST[:, None], _MOST[:, None]), np.float32)


def _coordinates(material: Array, white: float) -> Array:
    gloss, roughness, skin = material
    return np.array([gloss / white, np.log(roughness), skin])


def _solved(means: Array, prior: Array, firmness: float | Array) -> Array:
    stiffness = firmness / _SPREAD**2
    system = means[:9].T.reshape(-1, 3, 3) + np.diag(stiffness)
    return np.asarray(np.linalg.solve(system, (means[9:12].T + stiffness * prior)[..., None])[..., 0])

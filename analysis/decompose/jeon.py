"""Intrinsic images from colour and depth (Jeon, Cho, Tong and Lee, 2014)."""

import numpy as np

from analysis.decompose.energy import embedding, pairs
from analysis.decompose.energy.matting import matting_term
from analysis.decompose.energy.workspace import Workspace
from analysis.decompose.geometry import back_projected, filled_depth_m, surface_normals
from analysis.decompose.method import Decomposition, Inputs
from analysis.errors import InputError

CELL_PX = 12
CHROMA_SIGMA = 1e-4
NORMAL_SIGMA = 0.5


def jeon(
    inputs: Inputs,
    *,
    local_weight: float = 0.3,
    global_weight: float = 0.3,
    smoothness_weight: float = 0.025,
    reflectance_weight: float = 4.0,
) -> Decomposition:
    """Lambertian shading is linear in the normal, so weights that rebuild a normal rebuild its shading."""
    if inputs.depth is None:
        raise InputError("jeon needs depth.")
    workspace = Workspace.of(inputs)
    base = workspace.base
    points = back_projected(filled_depth_m(inputs.depth, base))
    normals = surface_normals(points)
    cells = embedding.grid_cells(normals, workspace.mask, CELL_PX, NORMAL_SIGMA)
    every, facing = np.arange(len(cells.rows)), cells.at(normals)
    energy = (
        local_weight * embedding.embedding_term(cells, every, np.hstack([facing, cells.at(points)]), facing)
        + global_weight * embedding.embedding_term(cells, every, facing, facing)
        + matting_term(base)
        + smoothness_weight * pairs.smoothness_term(pairs.affinity(normals, NORMAL_SIGMA))
        + reflectance_weight * pairs.reflectance_term(base, CHROMA_SIGMA)
        + 1e-6 * pairs.anchor_term(np.zeros(workspace.shape, np.float32))  # only fixes the scale
    )
    return workspace.decomposition(energy.minimiser())

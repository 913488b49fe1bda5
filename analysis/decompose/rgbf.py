"""Intrinsic images from a focal stack: RGBF-IID (Saini, Sakurikar and Narayanan, 2016, section 3.3)."""

import numpy as np

from analysis.arrays import Array, Image, Plane
from analysis.decompose import proposals
from analysis.decompose.default.method import default_method
from analysis.decompose.energy import embedding, pairs
from analysis.decompose.energy.matting import matting_term
from analysis.decompose.energy.quadratic import Energy
from analysis.decompose.energy.workspace import Workspace
from analysis.decompose.method import Decomposition, Inputs
from analysis.decompose.resample import channel_mean, display_encoded, resized
from analysis.errors import InputError
from analysis.images.holes import fill_from_nearest

CELL_PX = 11
DEPTH_FEATURES = 8
POSITION_WEIGHT = 0.3
SURFACE_SIGMA = 0.002
CHROMA_SIGMA = 5e-4


def rgbf(
    inputs: Inputs,
    *,
    local_weight: float = 3.0,
    global_weight: float = 10.0,
    smoothness_weight: float = 0.025,
    reflectance_weight: float = 4.0,
    anchor_weight: float = 0.3,
) -> Decomposition:
    """Minimise the weighted sum of the terms over gray log shading. The matting term has the weight 1."""
    if inputs.focus is None:
        raise InputError("rgbf needs a focal stack.")
    workspace = Workspace.of(inputs)
    weights = (local_weight, global_weight, smoothness_weight, reflectance_weight, anchor_weight)
    return workspace.decomposition(rgbf_energy(workspace, inputs.focus, *weights).minimiser())


def rgbf_energy(
    workspace: Workspace,
    probabilities: Array,
    local_weight: float,
    global_weight: float,
    smoothness_weight: float,
    reflectance_weight: float,
    anchor_weight: float,
) -> Energy:
    base = workspace.base
    depth = proxy_depth(probabilities, workspace.shape)
    cells = embedding.grid_cells(depth, workspace.mask, CELL_PX, sigma=0.5)
    return (
        local_weight * _local_term(cells, depth)
        + global_weight * _global_term(cells, workspace.encoded)
        + matting_term(base)
        + smoothness_weight * pairs.smoothness_term(pairs.affinity(depth, SURFACE_SIGMA))
        + reflectance_weight * pairs.reflectance_term(base, CHROMA_SIGMA)
        + anchor_weight * pairs.anchor_term(_likely_shading(workspace))
    )


def proxy_depth(probabilities: Array, shape: tuple[int, ...]) -> Array:
    """How likely each pixel is to be sharp by each eighth of the stack: (rows, columns, 8).

    The paper uses the probabilities themselves, by which the next slice is as far away as the last.
    """
    count = probabilities.shape[2]
    cumulative = np.cumsum(probabilities, axis=2, dtype=np.float32)
    slices = np.ceil(np.arange(1, DEPTH_FEATURES + 1) * count / DEPTH_FEATURES).astype(int) - 1
    return resized(cumulative.take(slices, axis=2), shape)


def _local_term(cells: embedding.Cells, depth: Array) -> Energy:
    """Cells near each other in depth and position have related shading."""
    position = np.column_stack([cells.rows, cells.columns]) / cells.shape
    features = np.hstack([cells.at(depth), POSITION_WEIGHT * position])
    return embedding.embedding_term(cells, np.arange(len(features)), features, features)


def _global_term(cells: embedding.Cells, encoded: Image) -> Energy:
    """Objects that look alike have related shading, wherever they are."""
    appearance = proposals.appearance(encoded, CELL_PX)
    variance = cells.at(embedding.local_variance(appearance))
    chosen = proposals.window_representatives(cells, variance, proposals.object_windows(encoded))
    features = cells.at(appearance)
    features = features[chosen] / (features.std(axis=0) + 1e-3)
    return embedding.embedding_term(cells, chosen, features, features)


def _likely_shading(workspace: Workspace) -> Plane:
    """The default method's, display-encoded. The paper's terms alone would give black paint to shading."""
    small = Inputs(resized(workspace.image, workspace.shape), workspace.mask)
    shading = channel_mean(default_method(small).shading if min(workspace.shape) > 1 else small.image)
    return fill_from_nearest(
        np.log(display_encoded(shading, float(np.quantile(shading[workspace.mask], 0.99)))), workspace.mask
    )

"""How bright each colour is: one table for the whole image."""

import cv2
import numpy as np

from analysis.arrays import Array, Mask, Plane
from analysis.decompose.chroma import blurred

NODES = 13
NODE_SPACING = 0.3
SPAN_PX = 2
LEAST_STRIDE_PX = 4
ENOUGH_SAMPLES = 10_000
SMOOTHNESS = 1e-4
RIDGE = 2e-4
OUTLIER = 0.2
COLOUR_WIDTH = 0.12
BINS = 64


def fitted_brightness(log_image: Plane, chroma: Array, weight: Plane) -> Plane:
    """The function of colour alone that best explains the steps in log brightness between nearby pixels.

    Shading seldom changes just where colour does, so a step that recurs between two colours is reflectance.
    """
    place = np.clip(chroma / np.float32(NODE_SPACING) + NODES // 2, 0, NODES - 1)
    stride = max(LEAST_STRIDE_PX, int((log_image.size / ENOUGH_SAMPLES) ** 0.5))
    near, far, every = np.s_[:-SPAN_PX:stride], np.s_[SPAN_PX::stride], np.s_[::stride]
    pairs = (((every, near), (every, far)), ((near, every), (far, every)))
    weights = np.concatenate([np.minimum(weight[p], weight[q]).ravel() ** 2 for p, q in pairs])
    steps = np.concatenate([(log_image[q] - log_image[p]).ravel() for p, q in pairs])
    design = np.concatenate([_node_weights(place[q]) - _node_weights(place[p]) for p, q in pairs])
    weights /= weights.sum() or 1

    chain = np.diff(np.eye(NODES), axis=0)
    bending = np.kron(chain.T @ chain, np.eye(NODES)) + np.kron(np.eye(NODES), chain.T @ chain)
    penalty = SMOOTHNESS * bending + RIDGE * np.eye(NODES**2)
    used = design.any(axis=0)
    design = design[:, used]
    robust = weights
    for _ in range(2):
        weighted = design.T * robust
        normal, rhs = penalty.copy(), np.zeros(NODES**2)
        normal[np.ix_(used, used)] += weighted @ design
        rhs[used] = weighted @ steps
        table = np.linalg.solve(normal, rhs).astype(np.float32)
        robust = weights / (1 + ((steps - design @ table[used]) / OUTLIER) ** 2)
    return _looked_up(table.reshape(NODES, NODES), place)


def mean_by_colour(values: Plane, chroma: Array, weight: Plane | Mask) -> Plane:
    """At each pixel, the weighted mean over all pixels whose chroma lies within about COLOUR_WIDTH of its own."""
    place = np.clip(chroma * np.float32(2 / COLOUR_WIDTH) + BINS // 2, 0, BINS - 1)
    nearest = np.rint(place).astype(np.int32)
    cells = (nearest[..., 1] * BINS + nearest[..., 0]).ravel()
    sums, counts = (
        blurred(np.bincount(cells, weights, BINS**2).astype(np.float32).reshape(BINS, BINS), 2)
        for weights in ((values * weight).ravel(), weight.ravel())
    )
    return _looked_up(sums / (counts + np.float32(1e-6)), place)


def _node_weights(place: Array) -> Array:
    """(pixels, nodes): each pixel's bilinear share of the table's nodes."""
    hats = np.maximum(1 - np.abs(place.reshape(-1, 2, 1) - np.arange(NODES, dtype=np.float32)), 0)
    return np.asarray((hats[:, 1, :, None] * hats[:, 0, None, :]).reshape(-1, NODES**2))


def _looked_up(table: Array, place: Array) -> Plane:
    return np.asarray(cv2.remap(table, place, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))

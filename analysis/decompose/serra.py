"""After Serra, Penacchio, Benavente and Vanrell (2012): regions of one colour name, joined along colour shades."""

import cv2
import numpy as np
from scipy import ndimage, special

from analysis.arrays import Array, Image, Mask
from analysis.decompose.chroma import AXES
from analysis.decompose.method import Decomposition, Inputs
from analysis.decompose.palette import mean_by_colour
from analysis.decompose.resample import channel_mean, masked_white
from analysis.decompose.retinex import Edges
from analysis.decompose.working import NEIGHBOURS, counted, layers, reduced
from analysis.images import srgb

NAMES = {
    "black": "000000",
    "gray": "808080",
    "white": "ffffff",
    "red": "ff0000",
    "orange": "ffa500",
    "yellow": "ffff00",
    "green": "008000",
    "blue": "0000ff",
    "purple": "800080",
    "pink": "ffc0cb",
    "brown": "8b4513",
}
"""The eleven basic terms, at their CSS coordinates. Brown is `saddlebrown`, since CSS's own is a red."""
_PAINT_SATURATION = 0.55
"""Of a screen's primaries."""
_MAX_PIXELS = 250_000
_BINS = 32
_LEAST_CREASE = 0.6
_ROUNDS = 8
_BLACK = 0.012


def serra(
    inputs: Inputs,
    *,
    vagueness: float = 20.0,
    coherence: float = 1.0,
    shade_width: float = 0.04,
    border_px: int = 3,
    harmony: float = 0.45,
) -> Decomposition:
    """Reflectance changes only at the borders of regions, and those of one colour are drawn towards one level."""
    small = reduced(inputs, _MAX_PIXELS)
    mask = counted(small)
    image = small.image / np.float32(masked_white(small.image, mask))
    logs = np.log(np.maximum(image, _BLACK))
    shades = colour_shades(image, mask)
    chroma = cv2.GaussianBlur(logs - channel_mean(logs)[..., None], (0, 0), 0.7)
    changes = [np.square((chroma[p] - chroma[q]) / shade_width).sum(axis=2) for p, q in NEIGHBOURS]
    ties = [
        coherence * (shades[p] == shades[q]) * np.exp(-change) * mask[p] * mask[q]
        for (p, q), change in zip(NEIGHBOURS, changes, strict=True)
    ]
    regions = shades * len(NAMES) + _labelled(name_scores(image, vagueness), ties)
    borders = np.zeros(mask.shape, np.uint8)
    for p, q in NEIGHBOURS:
        borders[p] |= (regions[p] != regions[q]) & mask[p] & mask[q]
    near = cv2.dilate(borders, np.ones((2 * border_px + 1,) * 2, np.uint8))
    crossing = [
        (near[p] * (1 - np.exp(-(change**2))))[mask[p] & mask[q]]
        for (p, q), change in zip(NEIGHBOURS, changes, strict=True)
    ]
    edges = Edges.of(mask)
    found = edges.integrate(
        edges.steps(np.log(np.maximum(channel_mean(image), _BLACK))) * np.concatenate(crossing)
    )
    return layers(inputs, found + harmony * (mean_by_colour(found, chroma @ AXES.T, mask) - found), mask)


def name_scores(image: Image, vagueness: float) -> Array:
    """(rows, columns, 11): each name's log membership, by distance in CIELAB. White is 1."""
    codes = np.array([[list(bytes.fromhex(code)) for code in NAMES.values()]], np.float32) / 255
    centres = cv2.cvtColor(codes, cv2.COLOR_RGB2Lab)[0] * np.array(
        [1, _PAINT_SATURATION, _PAINT_SATURATION], np.float32
    )
    lab = cv2.cvtColor(srgb.encode(np.clip(image, 0, 1)), cv2.COLOR_RGB2Lab)
    weights = np.array([0.5, 1, 1], np.float32) / vagueness
    centres, lab = centres * weights, lab * weights
    return np.asarray(special.log_softmax(lab @ centres.T - np.square(centres).sum(axis=1) / 2, axis=2))


def colour_shades(image: Image, mask: Mask) -> Array:
    """Each pixel's nearest ridge of the colour histogram. A ridge follows one material from shadow to highlight."""
    cells = tuple(np.moveaxis(np.sqrt(np.clip(image, 0, 1)) * (_BINS - 1) + 0.5, 2, 0).astype(np.intp))
    counts = np.bincount(np.ravel_multi_index(cells, (_BINS,) * 3)[mask], minlength=_BINS**3).reshape(
        (_BINS,) * 3
    )
    density = ndimage.gaussian_filter(counts / counts.sum(), 0.8)
    slopes = np.array(np.gradient(density))
    slopes /= np.linalg.norm(slopes, axis=0) + 1e-12
    crease = -sum(np.gradient(slopes[axis], axis=axis) for axis in range(3))
    ridges, _ = ndimage.label((crease > _LEAST_CREASE) & (density > 2e-5), np.ones((3, 3, 3)))
    nearest = ndimage.distance_transform_edt(ridges == 0, return_distances=False, return_indices=True)
    return np.asarray(ridges[tuple(nearest)][cells])


def _labelled(scores: Array, ties: list[Array]) -> Array:
    """A Potts field by mean-field rounds."""
    beliefs = np.exp(scores)
    for _ in range(_ROUNDS):
        total = scores.copy()
        for (p, q), tie in zip(NEIGHBOURS, ties, strict=True):
            total[p] += tie[..., None] * beliefs[q]
            total[q] += tie[..., None] * beliefs[p]
        beliefs = special.softmax(total, axis=2)
    return np.asarray(beliefs.argmax(axis=2))

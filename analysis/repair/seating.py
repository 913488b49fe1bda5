"""What each gray shot should look like if nothing moved during the pass."""

from itertools import combinations

import cv2
import numpy as np

from analysis.arrays import Array
from analysis.lighting import is_white, lamps_of
from analysis.views import Views

_NOISE_SHARE = 0.02


def predictions(gray: Views) -> dict[str, dict[str, float]]:
    """For each shot that a few others can predict, the factors of their green.

    Those few show every lamp apart. They are the ones that best predict the rest's edges, so if something moved in
    mid-pass, they belong to the larger part.
    """
    names = list(gray)
    greens = np.stack([view.image[..., 1] for view in gray.values()])
    edges = np.stack([(green - cv2.blur(green, (7, 7))).ravel() for green in greens]).astype(np.float64)
    gram = edges @ edges.T + 1e-20 * np.eye(len(names))
    lamps = sorted(frozenset().union(*map(lamps_of, names)))
    incidence = np.array([[lamp in lamps_of(name) for lamp in lamps] for name in names], float)

    def fits(base: tuple[int, ...]) -> tuple[Array, Array]:
        weights = np.linalg.lstsq(gram[np.ix_(base, base)], gram[list(base)], rcond=1e-9)[0]
        return weights, 1 - (weights * gram[list(base)]).sum(axis=0) / np.diag(gram)

    def cost(base: tuple[int, ...]) -> float:
        # Single lights show each lamp's shadows in full, and white ones are the least noisy.
        merit = sum(is_white(names[i]) / 2 + (incidence[i].sum() == 1) for i in base)
        return float(np.log(fits(base)[1].clip(0) + _NOISE_SHARE).sum() - merit)

    size = int(np.linalg.matrix_rank(incidence))
    spanning = (
        c for c in combinations(range(len(names)), size) if np.linalg.matrix_rank(incidence[list(c)]) == size
    )
    base = min(spanning, key=cost)
    # Two shots of the same lamps hold them in different proportions, which only further shots can make up.
    known = [i for i in range(len(names)) if i not in base and size >= min(len(lamps), incidence[i].sum())]
    weights = fits(base)[0]
    return {names[i]: {names[b]: float(w) for b, w in zip(base, weights[:, i], strict=True)} for i in known}

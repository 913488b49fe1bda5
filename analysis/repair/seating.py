"""What each gray shot should look like if nothing moved during the pass."""

from functools import cache

import cv2
import numpy as np

from analysis.arrays import Array
from analysis.lighting import Lighting
from analysis.views import Views

_NOISE_SHARE = 0.02
_STARTS = 8


def predictions(gray: Views, lighting: Lighting) -> dict[str, dict[str, float]]:
    """For each shot that a few others can predict, the factors of their green.

    Those few show every lamp apart. They are the ones that best predict the rest's edges, so if something moved in
    mid-pass, they belong to the larger part.
    """
    names = list(gray)
    sources = sorted(frozenset().union(*map(lighting.sources_of, names)))
    incidence = np.array(
        [[source in lighting.sources_of(name) for source in sources] for name in names], float
    )
    size = int(np.linalg.matrix_rank(incidence))
    if size == len(names):
        return {}
    greens = (view.image[..., 1] for view in gray.values())
    edges = np.stack([(green - cv2.blur(green, (7, 7))).ravel() for green in greens], dtype=np.float64)
    gram = edges @ edges.T + 1e-20 * np.eye(len(names))

    def independent(base: tuple[int, ...]) -> bool:
        return bool(np.linalg.matrix_rank(incidence[list(base)]) == len(base))

    def fits(base: tuple[int, ...]) -> tuple[Array, Array]:
        weights = np.linalg.lstsq(gram[np.ix_(base, base)], gram[list(base)], rcond=1e-9)[0]
        return weights, 1 - (weights * gram[list(base)]).sum(axis=0) / np.diag(gram)

    @cache
    def cost(base: tuple[int, ...]) -> float:
        # Single lights show each lamp's shadows in full, and white ones are the least noisy.
        merit = sum(lighting.is_white(names[i]) / 2 + (incidence[i].sum() == 1) for i in base)
        return float(np.log(fits(base)[1].clip(0) + _NOISE_SHARE).sum() - merit)

    def best_from(first: int) -> tuple[int, ...]:
        """Any shots that show the sources apart, improved by one exchange at a time."""
        base: tuple[int, ...] = ()
        for i in np.roll(range(len(names)), -first).tolist():
            base += (i,) * (len(base) < size and independent((*base, i)))
        for out in (*range(size), *range(size)):
            alike = np.flatnonzero(incidence @ incidence[base[out]]).tolist()
            base = min(filter(independent, ((*base[:out], i, *base[out + 1 :]) for i in alike)), key=cost)
        return tuple(sorted(base))

    base = min(map(best_from, range(0, len(names), -(-len(names) // _STARTS))), key=cost)
    # Two shots of the same lamps hold them in different proportions, which only further shots can make up.
    known = [i for i in range(len(names)) if i not in base and size >= incidence[i].sum()]
    weights = fits(base)[0]
    return {names[i]: {names[b]: float(w) for b, w in zip(base, weights[:, i], strict=True)} for i in known}

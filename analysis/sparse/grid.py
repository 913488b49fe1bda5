"""Symmetric matrices over the pixels of an image."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from analysis.arrays import Array, Plane
from analysis.sparse.general import Matrix
from analysis.sparse.stencil import OFFSETS


@dataclass(frozen=True)
class GridMatrix:
    """A = L + diag(mass) + (E M)^T (E M): short-range links, and a few long-range rows kept as factors."""

    links: Array
    """(12, rows, columns) weights of the graph Laplacian L, to the pixel at each of `OFFSETS`."""

    mass: Plane
    rows: Matrix
    """E, (constraints, samples)."""

    samples: Matrix
    """M, (samples, pixels). Each sample is a weighted mean of pixels."""

    def assembled(self) -> Matrix:
        """The short-range part, L + diag(mass), as a SciPy matrix."""
        index = np.arange(self.mass.size, dtype=np.int32).reshape(self.mass.shape)
        spans = [pair_slices(offset) for offset in OFFSETS]
        weights = np.concatenate([plane[p].ravel() for plane, (p, _) in zip(self.links, spans, strict=True)])
        ends = [np.concatenate([index[span[end]].ravel() for span in spans]) for end in (0, 1)]
        upper = sparse.csr_array((weights.astype(float), ends), shape=(index.size, index.size))
        both = upper + upper.T
        return sparse.diags_array(both.sum(axis=1) + self.mass.ravel()) - both


def pair_slices(offset: tuple[int, int]) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
    """Where the first and the second pixel of all pairs at this offset lie."""
    first, second = (
        tuple(slice(max(-sign * step, 0), min(-sign * step, 0) or None) for step in offset)
        for sign in (1, -1)
    )
    return (first[0], first[1]), (second[0], second[1])

"""Object proposals, and the colour and texture of the cells that stand for them (Saini et al., figure 4)."""

import cv2
import numpy as np

from analysis.arrays import Array, Image
from analysis.decompose.energy.embedding import Cells
from analysis.images import preview

SEARCH_PIXELS = 40_000


def object_windows(encoded: Image) -> Array:
    """(n, 4) left, top, right and bottom of windows likely to hold an object, by selective search."""
    rows, columns = encoded.shape[:2]
    small = preview.shrink(encoded, max(1, round((SEARCH_PIXELS * columns / rows) ** 0.5)))
    search = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()
    search.setBaseImage(cv2.convertScaleAbs(small[..., ::-1], alpha=255))
    search.switchToSingleStrategy(20, 0.8)
    windows = np.unique(np.reshape(search.process(), (-1, 4)), axis=0).astype(float)  # ranked at random
    windows[:, 2:] += windows[:, :2]
    return np.asarray(windows * columns / small.shape[1])


def appearance(encoded: Image, side: int) -> Array:
    """Per-pixel colour and texture after Hoiem's Geometric Context, averaged over `side` pixels.

    The components are RGB, chromaticity (for hue and saturation) and the strength of four oriented filters.
    """
    gray = encoded.mean(axis=2)
    across, down = (cv2.Sobel(gray, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    texture = [np.abs(response) for response in (across, down, (across + down) / 2, (across - down) / 2)]
    chromaticity = [plane / (3 * gray) for plane in cv2.split(encoded)]
    return np.dstack(
        [cv2.blur(plane, (side, side)) for plane in (*cv2.split(encoded), *chromaticity, *texture)]
    )


def window_representatives(cells: Cells, variance: Array, windows: Array) -> Array:
    """The cell of least `variance` in each window, without repeats."""
    order = np.argsort(variance, kind="stable")
    x, y = cells.columns[order], cells.rows[order]
    left, top, right, bottom = windows.T[..., None]
    inside = (x >= left) & (x < right) & (y >= top) & (y < bottom)
    return np.unique(order[inside.argmax(axis=1)[inside.any(axis=1)]])

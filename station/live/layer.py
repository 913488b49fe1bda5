"""A full-size linear image that is shown piece by piece, at any display exposure."""

import math

import cv2
import numpy as np

from analysis.arrays import Array
from analysis.images import preview
from station.live.picture import WHOLE, Box, Picture

OVERVIEW_COLUMNS = 1100
_DETAIL_COLUMNS = 1600
_LARGEST_HALF = float(np.finfo(np.float16).max)


class Layer:
    def __init__(
        self,
        values: Array,
        *,
        matrix: Array | None = None,
        white: float | None = None,
        unit: str = "",
        span: tuple[float, float] | None = None,
    ) -> None:
        """Three channels go through `matrix` to linear sRGB, with `white` at full scale. A plane is false colour,
        over `span` or else its own range."""
        self._overview = preview.shrink(values, OVERVIEW_COLUMNS)
        reduced = self._overview is not values
        self._values = np.minimum(values, _LARGEST_HALF).astype(np.float16) if reduced else values
        self._matrix = np.eye(3) if matrix is None else matrix
        self._unit, self._span = unit, span
        if values.ndim == 3:
            self._white = white or preview.white_point(cv2.transform(self._overview, self._matrix))

    def picture(self, box: Box = WHOLE, stops: float = 0.0) -> Picture:
        rows, columns = self._values.shape[:2]
        values = self._overview
        if box != WHOLE:
            left, top = min(int(box[0] * columns), columns - 1), min(int(box[1] * rows), rows - 1)
            right, bottom = max(math.ceil(box[2] * columns), left + 1), max(math.ceil(box[3] * rows), top + 1)
            values = preview.shrink(self._values[top:bottom, left:right].astype(np.float32), _DETAIL_COLUMNS)
            box = (left / columns, top / rows, right / columns, bottom / rows)
        return Picture(self._shown(values, stops), (columns, rows), values, self._unit, box)

    def _shown(self, values: Array, stops: float) -> Array:
        if values.ndim == 3:
            return preview.display(cv2.transform(values, self._matrix), self._white * 2**-stops)
        if self._span:
            return preview.heat_map(np.where(values > 0, values, np.float32("nan")), *self._span)
        return false_colour(values, self._overview)


def false_colour(plane: Array, like: Array) -> Array:
    """Over the range of `like`, with low values bright. Zeros are holes, and black."""
    known = like[::4, ::4][like[::4, ::4] > 0]
    low, high = np.percentile(known, (1, 99)) if known.size else (0, 1)
    return preview.heat_map(np.where(plane > 0, plane, np.float32("nan")), float(high), float(low))

"""A full-size linear image that is shown piece by piece, at any display exposure."""

import math
from copy import copy

import cv2
import numpy as np

from analysis.arrays import Array, Mask
from analysis.images import preview
from station.live.overlays import CLIPPING_COLOUR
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
        over `span` or else its own range with low values bright. Its zeros are holes, and black."""
        self._overview = preview.shrink(values, OVERVIEW_COLUMNS)
        reduced = self._overview is not values
        self._values = np.minimum(values, _LARGEST_HALF).astype(np.float16) if reduced else values
        self._matrix = np.eye(3) if matrix is None else matrix
        self._unit, self._span = unit, None if values.ndim == 3 else span or _far_to_near(self._overview)
        self._marks: Array | None = None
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
        pixels = self._shown(values, stops)
        if self._marks is not None:
            marks = self._marks[
                round(box[1] * rows) : round(box[3] * rows), round(box[0] * columns) : round(box[2] * columns)
            ]
            pixels[cv2.resize(marks, pixels.shape[1::-1], interpolation=cv2.INTER_AREA) > 0] = CLIPPING_COLOUR
        return Picture(pixels, (columns, rows), values, self._unit, box, self._span)

    def marking(self, marks: Mask) -> "Layer":
        """The same with these pixels in red, however far it is zoomed out."""
        marked = copy(self)
        marked._marks = marks.view(np.uint8) * np.uint8(255)
        return marked

    def _shown(self, values: Array, stops: float) -> Array:
        if self._span:
            return preview.heat_map(np.where(values > 0, values, np.float32("nan")), *self._span)
        return preview.display(cv2.transform(values, self._matrix), self._white * 2**-stops)


def _far_to_near(plane: Array) -> tuple[float, float]:
    known = plane[::4, ::4][plane[::4, ::4] > 0]
    far, near = np.percentile(known, (99, 1)) if known.size else (1, 0)
    return float(far), float(near)

"""Sparse stripes, patches and scribbles, as maps of palette indices seen from the front."""

import cv2
import numpy as np
from numpy.typing import NDArray

from drivers.sim.geometry import Doubles
from drivers.sim.solids import PAINT_SPAN_MM, PAINT_TEXELS_PER_MM, Body
from drivers.sim.state import GRAY_PAINT_RGB

Canvas = NDArray[np.uint8]

PAINTS_RGB = np.array(
    [
        GRAY_PAINT_RGB,
        (0.62, 0.10, 0.07),
        (0.78, 0.62, 0.12),
        (0.07, 0.19, 0.58),
        (0.11, 0.42, 0.14),
        (0.76, 0.29, 0.08),
        (0.09, 0.46, 0.52),
        (0.48, 0.12, 0.40),
        (0.76, 0.76, 0.72),
    ]
)
"""Albedo in camera RGB. Index 0 is the bare gray."""
PALETTE = PAINTS_RGB / GRAY_PAINT_RGB


def _texels(points_mm: Doubles) -> NDArray[np.int32]:
    return np.asarray(np.rint((points_mm + np.array([PAINT_SPAN_MM / 2, 0])) * PAINT_TEXELS_PER_MM), np.int32)


def _stroke(canvas: Canvas, x_mm: Doubles, y_mm: Doubles, width_mm: float, paint: int) -> None:
    points = _texels(np.column_stack([x_mm, y_mm]))
    cv2.polylines(canvas, [points], False, paint, round(width_mm * PAINT_TEXELS_PER_MM))


def _stripe(canvas: Canvas, height_mm: float, paint: int, rng: np.random.Generator) -> None:
    x_mm = np.linspace(-PAINT_SPAN_MM / 2, PAINT_SPAN_MM / 2, 40)
    wobble_mm = 0.7 * np.sin(x_mm / 17 + rng.uniform(0, 6))
    _stroke(canvas, x_mm, height_mm + wobble_mm, rng.uniform(11, 16), paint)


def _patches(canvas: Canvas, height_mm: float, paint: int, rng: np.random.Generator) -> None:
    angle = np.linspace(0, 2 * np.pi, 80)
    petals, radius_mm = rng.choice([0, 5, 6]), rng.uniform(12, 15)
    for x_mm in np.arange(-4, 5) * 42 + rng.uniform(-20, 20):
        outline = radius_mm * (0.85 + 0.2 * np.cos(petals * (angle + rng.uniform(0, 6))))
        points = np.column_stack([x_mm + outline * np.cos(angle), height_mm + outline * np.sin(angle)])
        cv2.fillPoly(canvas, [_texels(points)], paint)


def _scribble(canvas: Canvas, height_mm: float, paint: int, rng: np.random.Generator) -> None:
    phase = np.linspace(-36, 36, 500)
    loop_mm, swell = rng.choice([0, 9]), 1 + 0.2 * np.sin(phase / 2.7 + rng.uniform(0, 6))
    _stroke(canvas, 4.6 * phase + loop_mm * np.cos(phase), height_mm + 8 * swell * np.sin(phase), 4.5, paint)


def paint_map(body: Body, rng: np.random.Generator, *, all_over: bool) -> Canvas:
    """Rows run up from the plate, and the body's axis is the middle column."""
    size = round(PAINT_SPAN_MM * PAINT_TEXELS_PER_MM)
    top_mm = -body.bounds[0][1]
    paints, first_motif = rng.permutation(len(PALETTE) - 1) + 1, rng.integers(3)
    canvas = np.full((size, size), paints[-1] if all_over else 0, np.uint8)
    for row, height_mm in enumerate(np.arange(rng.uniform(28, 38), top_mm - 12, 41)):
        motif = (_stripe, _patches, _scribble)[(first_motif + row) % 3]
        motif(canvas, float(height_mm), int(paints[row]), rng)
    return canvas

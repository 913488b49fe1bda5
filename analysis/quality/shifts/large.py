"""Large shifts. Paint adds edges but takes few away, so edges that are gone belong to something that moved."""

import cv2
import numpy as np

from analysis import preview
from analysis.arrays import Array, Image
from analysis.noise import NoiseModel
from analysis.quality.shifts.tiles import Region
from analysis.quality.views import block_means

_COLUMNS = 720
_SEARCH_PX = 40
"""In the reduced image. What is not found again within it is reported as having moved that far."""
_FAINTEST_LOG_SLOPE = 0.025
_SLOPE_NOISE = 0.15
"""What smoothing and the derivative leave of one sample's noise."""


def large_shifts(before: Image, after: Image, noise: NoiseModel, white: float) -> list[Region]:
    small = [
        np.maximum(preview.shrink(image, _COLUMNS), 0) + np.float32(0.03 * white) for image in (before, after)
    ]
    old, new = ([cv2.Sobel(np.log(image), -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0)] for image in small)
    strength, new_strength = old[0] ** 2 + old[1] ** 2, new[0] ** 2 + new[1] ** 2
    along = np.abs(old[0] * new[0] + old[1] * new[1])
    level = small[0][..., 1]
    faintest = np.maximum(6 * _SLOPE_NOISE * np.sqrt(noise.variance(level)) / level, _FAINTEST_LOG_SLOPE)
    edges = strength[..., 1] > faintest**2
    gone = edges & (along < 0.25 * strength).all(axis=2)
    turned = gone | (edges & (along**2 < 0.8 * strength * new_strength).all(axis=2))

    side, scale = int(np.clip(level.shape[1] // 26, 8, 24)), before.shape[1] / level.shape[1]
    edge_share, gone_share, turned_share = (block_means(mask, side) for mask in (edges, gone, turned))
    old_green, new_green = (np.dstack([slope[..., 1] for slope in slopes]) for slopes in (old, new))
    padded = cv2.copyMakeBorder(new_green, *[_SEARCH_PX] * 4, cv2.BORDER_CONSTANT)
    # Paint turns a texture's slopes too, but by adding far stronger ones.
    no_stronger = block_means(new_strength[..., 1], side) < 2 * block_means(strength[..., 1], side)
    suspect = (gone_share > 0.6 * edge_share) | (no_stronger & (turned_share > 0.6 * edge_share))
    regions = []
    for row, column in np.argwhere((edge_share > 0.08) & suspect):
        top, left, span = row * side, column * side, side + 2 * _SEARCH_PX
        offset = _found_at(
            old_green[top : top + side, left : left + side], padded[top : top + span, left : left + span]
        )
        if offset is None and gone_share[row, column] > 0.6 * edge_share[row, column]:
            offset = (0, _SEARCH_PX)
        if offset is not None:
            regions.append(
                Region(
                    int(left * scale),
                    int(top * scale),
                    int(side * scale),
                    offset[1] * scale,
                    offset[0] * scale,
                )
            )
    return regions


def _found_at(tile: Array, surroundings: Array) -> tuple[int, int] | None:
    """The nearest (rows, columns) at which the tile is seen again almost unchanged, other than its own place."""
    misfit = cv2.matchTemplate(surroundings, tile, cv2.TM_SQDIFF) / (tile**2).sum()
    if misfit.min() > 0.25 or misfit[_SEARCH_PX, _SEARCH_PX] < 0.6:
        return None
    offsets = np.argwhere(misfit <= misfit.min() + 0.1) - _SEARCH_PX
    rows, columns = offsets[np.argmin(np.hypot(*offsets.T))]
    return int(rows), int(columns)

"""How far things moved, region by region, between a gray image and a later one that has paint on it."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis import preview
from analysis.arrays import Array, Image
from analysis.noise import NoiseModel
from analysis.quality.findings import Finding, judged
from analysis.quality.shifts.bare import bare_shifts, find_highlights, find_paint
from analysis.quality.shifts.large import large_shifts
from analysis.quality.shifts.painted import painted_shifts
from analysis.quality.shifts.tiles import SMOOTHING_PX, Region, edge_corners, tile_size

AGREEING_REGIONS = 3
"""Paint can mimic a shift in one region or two, but a moved object shows in many."""
_FOCUS_PER_SHIFT = 3
"""A blur of three times the allowed shift changes an edge about as much as that shift does."""
_NEIGHBOUR_TILES = 4.5
_LEAST_MEASURED_SHARE = 0.1


@dataclass(frozen=True)
class Displacement:
    regions: list[Region]
    """Those with enough edges to tell; a shift that noise could explain is given as 0."""
    blur_change_px: float
    """The standard deviation of the blur that would turn one image into the other."""
    breathing_px: float
    """How far a change of magnification, which comes with any change of focus, has moved the corners."""
    shift_px: float
    """The largest shift that several regions reach."""
    edge_tiles: int
    """How many regions could have been measured without paint."""

    def findings(self, where: str, max_shift_px: float, again: str) -> list[Finding]:
        moved = f"Part of the scene has moved by {self.shift_px:.2f} px."
        blurred = (
            f"The focus changed by a blur of {self.blur_change_px:.2f} px, "
            f"and the magnification by {self.breathing_px:.2f} px at the corners."
        )
        focus_px = max(self.blur_change_px, self.breathing_px)
        reseat = f"Reseat what the picture marks (or check the lamps, if it marks shadows), then {again}."
        refocus = f"Restore the focus and aperture, then {again}."
        if self.shift_px <= max_shift_px and len(self.regions) < _LEAST_MEASURED_SHARE * self.edge_tiles:
            message = (
                f"Only {len(self.regions)} of the {self.edge_tiles} regions with edges could be compared."
            )
            remedy = (
                "A small shift would go unseen: compare the passes by eye, and leave some outlines unpainted."
            )
            return [
                Finding(check="displacement", where=where, level="warning", message=message, remedy=remedy)
            ]
        return [
            judged("focus-change", where, focus_px, _FOCUS_PER_SHIFT * max_shift_px, blurred, refocus),
            judged("displacement", where, self.shift_px, max_shift_px, moved, reseat),
        ]

    def draw(self, image: Image, max_shift_px: float) -> Array:
        """The image with each measured region framed: green within tolerance, red beyond it."""
        picture = np.ascontiguousarray(preview.display(preview.shrink(image, 1000)))
        scale = picture.shape[1] / image.shape[1]
        for region in sorted(self.regions, key=lambda region: region.shift_px):
            colour = (255, 50, 50) if region.shift_px > max_shift_px else (40, 130, 70)
            x, y, size = (round(value * scale) for value in (region.x, region.y, region.size))
            cv2.rectangle(picture, (x + 1, y + 1), (x + size - 1, y + size - 1), colour, 1)
        return picture


def measure_displacement(
    before: Image, after: Image, before_noise: NoiseModel, after_noise: NoiseModel, *, glossy: bool = False
) -> Displacement:
    """Both images are linear and on one exposure scale, and the noise models are those of these very images.

    With `glossy`, the later one has highlights, whose flanks would pass for shifted shading.
    """
    before = cv2.GaussianBlur(before, (0, 0), SMOOTHING_PX)
    after = cv2.GaussianBlur(after, (0, 0), SMOOTHING_PX)
    white = preview.white_point(before)
    noise = NoiseModel(before_noise.shot + after_noise.shot, before_noise.read + after_noise.read)
    first, second = (cv2.transform(image, np.array([[0.25, 0.5, 0.25]])) for image in (before, after))
    bare = ~find_paint(before, after, noise, white)
    if glossy:
        bare &= ~find_highlights(first, second, white)
    # Weighted so that its noise is independent of the difference's, which would bias the fit.
    share = float(after_noise.variance(np.array(white / 3)) / noise.variance(np.array(white / 3)))
    size = tile_size(first.shape)
    corners = edge_corners(first, size, white)
    mean = cv2.addWeighted(first, share, second, 1 - share, 0)
    second -= first
    contrast = white * (2 if glossy else 1)  # beside sheen, only strong edges are to be trusted
    regions, blur_change_px, unmeasured = bare_shifts(mean, second, bare, corners, size, contrast)
    breathing_px = _breathing_px(regions, first.shape)
    if not glossy:
        regions += painted_shifts(before, after, unmeasured, size)
    agreeing = max(2 * AGREEING_REGIONS, len(regions) // 80) if glossy else AGREEING_REGIONS
    # Its offsets are rough, so the search for large shifts has a say only if the others saw little.
    if _reached_by(agreeing, regions) < 1:
        regions += large_shifts(before, after, noise, white)
    return Displacement(regions, blur_change_px, breathing_px, _reached_by(agreeing, regions), len(corners))


def _reached_by(count: int, regions: list[Region]) -> float:
    """The largest shift that this many regions reach. Noise strikes them singly, so each needs a neighbour."""
    moved = [region for region in regions if region.shift_px > 0]
    if len(moved) < count:
        return 0.0
    x, y, size, shift = np.array([(region.x, region.y, region.size, region.shift_px) for region in moved]).T
    near = (np.hypot(x - x[:, None], y - y[:, None]) < _NEIGHBOUR_TILES * size) & ~np.eye(
        len(moved), dtype=bool
    )
    return float(np.sort(np.minimum(shift, (near * shift).max(axis=1)))[-count])


def _breathing_px(regions: list[Region], shape: tuple[int, ...]) -> float:
    """From the median outward shift, which one moved object leaves at 0."""
    if len(regions) < 4 * AGREEING_REGIONS:
        return 0.0
    centre = np.array(shape[::-1]) / 2
    radii = (
        np.array([(region.x + region.size / 2, region.y + region.size / 2) for region in regions]) - centre
    )
    outward = (radii * [(region.dx, region.dy) for region in regions]).sum(axis=1) / (
        (radii**2).sum(axis=1) + 1
    )
    return float(abs(np.median(outward)) * np.hypot(*centre))

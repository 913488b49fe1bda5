"""Whether two shots that must show one geometry do, once the registration has done what it can."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Array, Mask
from analysis.dataset.records import Pass
from analysis.images import preview
from analysis.lighting import Lighting
from analysis.options import Limits
from analysis.quality.findings import Finding, Subject, then_retake
from analysis.quality.pictures import Pictures
from analysis.repair.matching import REACH_PX
from analysis.repair.motion import Movement, find_movement
from analysis.repair.tiles import Patches, Tiles, smoothed
from analysis.views import View, Views, brightness, grown, share_of, slope, strongest

_LEAST_TILES = 4
_CLEAR_EDGE = 0.07
"""The slope of a view's logarithm that counts as an edge; it is gone where the other shows under a third of it."""
_LEFT_OVER_VIEW_PX = 0.8
_RESEAT = then_retake("Reseat what the picture marks (or check the lamps, if it marks shadows)")


@dataclass(frozen=True)
class Region:
    """A square of the image, in pixels, and the shift of what it shows."""

    x: int
    y: int
    size: int
    dx: float
    dy: float

    @property
    def shift_px(self) -> float:
        return float(np.hypot(self.dx, self.dy))


@dataclass(frozen=True)
class Displacement:
    tiles: Array
    """One row for each region with enough edges to tell, as in `Region`."""
    shift_px: float
    """The largest shift of an object against the image, or of the image if that is beyond repair."""
    blur_px: float
    """The standard deviation of the blur that would turn one image into the other."""
    unmatched: Mask
    """On the view: the edges that are gone."""
    unmatched_share: float
    width_px: int

    @property
    def regions(self) -> list[Region]:
        return [Region(round(x), round(y), round(size), dx, dy) for x, y, size, dx, dy in self.tiles.tolist()]

    def findings(self, pass_: Pass, conditions: tuple[str, ...], limits: Limits) -> list[Finding]:
        subject = Subject("displacement", pass_, conditions)
        if self.shift_px <= limits.shift_px and self.unmatched_share > limits.mismatch_share:
            message = (
                f"{self.unmatched_share:.1%} of the lit area matches nothing: something is gone, or far off."
            )
            moved = subject.judged(self.unmatched_share, limits.mismatch_share, message, _RESEAT)
        elif len(self.tiles) < _LEAST_TILES:
            remedy = (
                "A small shift would go unseen: compare the passes by eye, and leave some outlines unpainted."
            )
            moved = subject.found("warning", "Too few edges could be compared to register it.", remedy)
        else:
            message = f"Part of the scene has moved by {self.shift_px:.2f} px."
            moved = subject.judged(self.shift_px, limits.shift_px, message, _RESEAT)
        message = f"The focus changed by a blur of {self.blur_px:.2f} px."
        refocus = then_retake("Restore the focus and aperture")
        focus = Subject("focus-change", pass_, conditions).judged(
            self.blur_px, limits.blur_px, message, refocus
        )
        return [focus, moved]

    def draw(self, view: View, limits: Limits) -> Array:
        """Each measured region is framed, green where it can be repaired and red beyond; lost edges are red."""
        picture = preview.display(view.image).copy()
        picture[self.unmatched] = (255, 50, 50)
        picture = cv2.resize(picture, None, fx=800 / picture.shape[1], fy=800 / picture.shape[1])
        scale = picture.shape[1] / self.width_px
        for region in sorted(self.regions, key=lambda region: region.shift_px):
            colour = (255, 50, 50) if region.shift_px > limits.shift_px else (40, 130, 70)
            x, y, size = (round(value * scale) for value in (region.x, region.y, region.size))
            cv2.rectangle(picture, (x + 1, y + 1), (x + size - 1, y + size - 1), colour, 1)
        return np.asarray(picture)


def measure_displacement(expected: View, seen: View, movement: Movement | None) -> Displacement:
    """`seen` has been moved back by what the registration found, which is `movement`. It may carry paint or gloss."""
    unmatched = _lost_edges(expected, seen)
    share = share_of(unmatched, expected.lit)
    regions, shift_px = _left_to_reseat(movement, 1) if movement else (np.zeros((0, 5)), 0.0)
    # The registration's reach is a few of the frames' pixels. What lies beyond it shows in the reduced images.
    if share > 0.002 or expected.scale < 0.2 or not movement or movement.matched_share < 0.7:
        coarse = _coarse_movement(expected, seen)
        far, far_px = _left_to_reseat(coarse, 1 / expected.scale)
        if far_px * expected.scale > _LEFT_OVER_VIEW_PX and far_px > shift_px:
            regions, shift_px = far, far_px
        regions = regions if len(regions) else far
    blur_px = float(np.sqrt(abs(np.mean(movement.blur_px2)))) if movement else 0.0
    return Displacement(regions, shift_px, blur_px, unmatched, share, expected.shot.record.shape[1])


def check_alignment(
    pass_: Pass, condition: str, displacement: Displacement, seen: View, limits: Limits, pictures: Pictures
) -> list[Finding]:
    return [
        pictures.illustrate(finding, lambda: displacement.draw(seen, limits))
        for finding in displacement.findings(pass_, (condition,), limits)
    ]


def check_shape(
    gray: Views, color: Views, lighting: Lighting, limits: Limits, pictures: Pictures
) -> list[Finding]:
    """Paint cancels from the ratio of two white lamps, so a change in it is a wrong object, or a lamp that moved.

    `gray` shows what the color shots would be without paint.
    """
    lamps = lighting.one_of_each_source(lighting.whites(color))
    if len(lamps) < 2:
        return []
    before, after = (
        np.stack([cv2.blur(views[name].image, (3, 3)) / gray[name].bright_level for name in lamps])
        for views in (gray, color)
    )
    light = np.maximum(before.sum(axis=0), 1e-3)
    paint = np.maximum(after.sum(axis=0) / light, 0)
    error = brightness(np.abs(after - paint * before).max(axis=0)) / np.maximum(brightness(paint), 0.5)
    light = brightness(light) * 2 / len(lamps)
    lit = (light > 0.15) & np.all([color[name].unclipped for name in lamps], axis=0)
    # Bounced light stays under the first of these, and a lamp's slight unevenness under the second.
    excess = error / (0.04 + 0.06 * light) * lit
    share = share_of(grown(excess > 1, -1), lit)
    message = f"The lamps fall differently on {share:.1%} of the scene than in the gray pass."
    remedy = then_retake("Put every object of this scene, and the lamps, in their places")
    finding = Subject("displacement", "color").judged(share, limits.mismatch_share, message, remedy)
    return [pictures.illustrate(finding, lambda: preview.heat_map(excess, 0, 2))]


def _lost_edges(expected: View, seen: View) -> Mask:
    """Paint adds edges and changes their contrast, but hardly ever hides one in all three channels."""

    def edges(view: View, floor: float) -> Array:
        return slope(np.log(np.maximum(smoothed(view.image), 0) + np.float32(floor * view.bright_level)))

    before = brightness(edges(expected, 0.1))
    after = cv2.dilate(strongest(edges(seen, 0.02)), np.ones((3, 3), np.uint8))
    lost = (before > _CLEAR_EDGE) & (after < before / 3) & ~grown(~seen.unclipped, 2)
    lost[:3] = lost[-3:] = lost[:, :3] = lost[:, -3:] = False
    return grown(lost, 1)


def _coarse_movement(expected: View, seen: View) -> Movement:
    rows, columns = expected.image.shape[:2]
    tiles = Tiles.on_edges(expected.brightness, (rows, columns))

    def patches(view: View) -> Patches:
        read = float(view.variance(np.zeros(1))[0])
        plane = smoothed(tiles.gather(np.ascontiguousarray(view.image[..., 1])))
        return Patches(plane, (float(view.variance(np.ones(1))[0]) - read, read))

    return find_movement(tiles.measure(patches(expected), patches(seen)), (rows, columns), _LEFT_OVER_VIEW_PX)


def _left_to_reseat(movement: Movement, scale: float) -> tuple[Array, float]:
    """The regions, and the largest shift. That of the image as a whole costs nothing while it is within reach."""
    whole_px = movement.usual_px(0)
    repaired = scale == 1 and whole_px < REACH_PX + 0.5
    size, rows = movement.shifts.spacing, []
    for layer, members in enumerate(movement.members):
        centres = movement.shifts.centres[members]
        shifts = movement.at(centres, layer) - repaired * movement.at(centres)
        rows.append(np.column_stack([centres - size / 2, np.full(len(centres), size), shifts]))
    # An object's long shadow may move further than it does, but holds fewer tiles.
    objects = [layer for layer in range(1, len(rows)) if 2 * len(rows[layer]) >= max(map(len, rows[1:]))]
    shifts_px = [movement.usual_px(layer, against_whole=True) for layer in objects]
    return np.vstack(rows) * scale, scale * max([whole_px * (not repaired), *shifts_px])

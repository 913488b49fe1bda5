"""Finding the 24-patch ColorChecker, turned by any angle."""

from collections.abc import Iterator

import cv2
import numpy as np

from analysis.arrays import Array, Image, Mask
from analysis.calibration.colorimetry import linear_from_lab
from analysis.images import preview

PATCHES_LAB = {  # X-Rite's values under D50, for charts made before November 2014
    "dark skin": (37.986, 13.555, 14.059),
    "light skin": (65.711, 18.130, 17.810),
    "blue sky": (49.927, -4.880, -21.925),
    "foliage": (43.139, -13.095, 21.905),
    "blue flower": (55.112, 8.844, -25.399),
    "bluish green": (70.719, -33.397, -0.199),
    "orange": (62.661, 36.067, 57.096),
    "purplish blue": (40.020, 10.410, -45.964),
    "moderate red": (51.124, 48.239, 16.248),
    "purple": (30.325, 22.976, -21.587),
    "yellow green": (72.532, -23.709, 57.255),
    "orange yellow": (71.941, 19.363, 67.857),
    "blue": (28.778, 14.179, -50.297),
    "green": (55.261, -38.342, 31.370),
    "red": (42.101, 53.378, 28.190),
    "yellow": (81.733, 4.039, 79.819),
    "magenta": (51.935, 49.986, -14.574),
    "cyan": (51.038, -28.631, -28.638),
    "white": (96.539, -0.425, 1.186),
    "neutral 8": (81.257, -0.638, -0.335),
    "neutral 6.5": (66.766, -0.734, -0.504),
    "neutral 5": (50.867, -0.153, -0.270),
    "neutral 3.5": (35.656, -0.421, -1.231),
    "black": (20.461, -0.079, -0.973),
}
REFERENCE_LAB = np.array(list(PATCHES_LAB.values()))
REFERENCE_RGB = linear_from_lab(REFERENCE_LAB)
MID_GRAY = list(PATCHES_LAB).index("neutral 5")
SEARCH_WIDTHS = (1000, 2000)
INNER_SHARE = 0.25
"""From a patch's centre to the edge of the part that is measured, in patch spacings."""
WORST_MISFIT = 0.4
LEAST_IN_VIEW = 12
_GRID = np.stack(np.meshgrid(np.arange(6.0), np.arange(4.0)), axis=-1)
_PLACES = (_GRID.reshape(-1, 2) - (2.5, 1.5)) / 2.5
LIGHT_TERMS = np.column_stack([_PLACES, _PLACES**2])
"""For each patch, x, y and their squares: what the logarithm of a smooth light is made of."""


def find_chart(image: Image, *, thorough: bool = True) -> Array | None:
    """The middle of each patch as a quadrilateral, (24, 4, 2) in (x, y), in the order of `PATCHES_LAB`.

    Some may lie outside the image. Our lattices are the more exact, and find smaller charts. OpenCV's
    detector bears more noise and slant, but takes any grid of colours for the chart. So the colours decide.
    It is slow to find nothing, and is asked only by a `thorough` search.
    """
    widths = dict.fromkeys(min(width, image.shape[1]) for width in SEARCH_WIDTHS)
    searches = [(_lattices, width) for width in widths] + [(_detected, SEARCH_WIDTHS[0])] * thorough
    for search, width in searches:
        small = preview.shrink(image, width)
        found = (
            (_misfit(small, patches), patches)
            for lattice in search(small)
            for patches in (
                _quadrilaterals(lattice[::down, ::across]) for down in (1, -1) for across in (1, -1)
            )
        )
        misfit, patches = min(found, key=lambda pair: pair[0], default=(np.inf, _GRID))
        if misfit < WORST_MISFIT:
            return np.asarray((patches + 0.5) * np.divide(image.shape[1::-1], small.shape[1::-1]) - 0.5)
    return None


def in_view(image: Array, patches: Array) -> Mask:
    """Which patches have their centre inside the image."""
    centres = patches.mean(axis=1)
    return np.asarray(((centres >= 0) & (centres <= np.subtract(image.shape[1::-1], 1))).all(axis=1))


def pixels_in(image: Array, quadrilateral: Array) -> Array:
    """The values of the pixels inside, (n, ...)."""
    last = np.subtract(image.shape[1::-1], 1)
    outline = np.clip(np.rint(quadrilateral), 0, last).astype(np.int32)
    left, top, width, height = cv2.boundingRect(outline)
    inside = cv2.fillConvexPoly(np.zeros((height, width), np.uint8), outline - outline.min(axis=0), 1)
    return np.asarray(image[top : top + height, left : left + width][inside > 0])


def _misfit(image: Image, patches: Array) -> float:
    """The share of these patches' contrast that the chart's colours leave unexplained, under any smooth light."""
    shown = in_view(image, patches)
    if shown.sum() < LEAST_IN_VIEW:
        return np.inf
    seen = np.maximum([pixels_in(image, patch).mean(axis=0, dtype=float) for patch in patches[shown]], 0)
    log = np.log(seen + 0.1 * seen.mean(axis=0) + 1e-20)
    light = np.column_stack([np.ones(24), LIGHT_TERMS])[shown]
    colours = np.log(np.maximum(REFERENCE_RGB, 0) + 0.05)[shown]

    def left_by(terms: Array) -> float:
        return float(
            np.sum((log - terms @ np.linalg.lstsq(terms, log)[0]) ** 2) / (len(log) - terms.shape[1])
        )

    return float(np.sqrt((left_by(np.hstack([light, colours])) + 1e-4) / (left_by(light) + 1e-4)))


def _detected(image: Image) -> Iterator[Array]:
    """OpenCV's candidate for the patches' centres, (4, 6, 2)."""
    if min(image.shape[:2]) < 32:
        return
    shown = preview.display(image / np.maximum(image.mean(axis=(0, 1)), 1e-9))
    detector = cv2.mcc.CCheckerDetector.create()
    detector.setColorChartType(cv2.mcc.MCC24)
    if detector.process(cv2.cvtColor(shown, cv2.COLOR_RGB2BGR)):  # asking for a chart that it missed crashes
        yield np.reshape(detector.getBestColorChecker().getColorCharts(), (4, 6, 4, 2)).mean(
            axis=2, dtype=float
        )


def _quadrilaterals(centres: Array) -> Array:
    homography = cv2.findHomography(_GRID.reshape(-1, 2), centres.reshape(-1, 2))[0]
    corners = _GRID.reshape(-1, 1, 2) + INNER_SHARE * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    return np.asarray(cv2.perspectiveTransform(corners, homography))


def _lattices(image: Image) -> Iterator[Array]:
    """Candidates for the patches' centres, (4, 6, 2): windows on a lattice of plain, four-sided areas."""
    brightness = cv2.GaussianBlur(image.sum(axis=2), (0, 0), 0.7)
    log = np.log(np.maximum(brightness, 0) + np.float32(0.005 * preview.white_point(brightness)))
    contrast = cv2.morphologyEx(log, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    for limit in (0.06, 0.12, 0.25):
        centres, sides = _plain_quadrilaterals(contrast < limit)
        unvisited = set(range(len(centres)))
        while unvisited:
            cells = _grow(unvisited.pop(), centres, sides)
            if len(cells) >= 12:
                unvisited -= cells.keys()
                yield from _windows(np.array(list(cells.values()), float), centres[list(cells)])


def _plain_quadrilaterals(plain: Array) -> tuple[Array, Array]:
    """Their centres (n, 2), and two neighbouring sides of each as rows, (n, 2, 2)."""
    centres, sides = [], []
    outlines, nesting = cv2.findContours(plain.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for outline, (*_, parent) in zip(outlines, nesting[0] if outlines else (), strict=True):
        area = cv2.contourArea(outline)
        if parent >= 0 or area < 16:
            continue
        corners = (
            cv2.approxPolyN(np.float32(hull), 4).reshape(4, 2)
            if len(hull := cv2.convexHull(outline)) >= 4
            else None
        )
        if corners is not None and area > 0.8 * cv2.contourArea(corners):
            a, b, c, d = corners
            centres.append(corners.mean(axis=0))
            sides.append([(b - a + c - d) / 2, (d - a + c - b) / 2])
    return np.reshape(centres, (-1, 2)), np.reshape(sides, (-1, 2, 2))


def _grow(seed: int, centres: Array, sides: Array) -> dict[int, Array]:
    """The lattice place of each quadrilateral that is reached from `seed` by steps along its sides."""
    areas = np.abs(np.linalg.det(sides))
    to_sides = np.linalg.pinv(sides[seed])
    cells, frontier = {seed: np.zeros(2)}, [seed]
    while frontier:
        here = frontier.pop()
        steps = (centres - centres[here]) @ to_sides
        along, aside = np.abs(steps).max(axis=1), np.abs(steps).min(axis=1)
        alike = (areas > 0.5 * areas[here]) & (areas < 2 * areas[here])
        for other in np.flatnonzero(alike & (along > 0.8) & (along < 2) & (aside < 0.25 * along)).tolist():
            if other not in cells:
                cells[other] = cells[here] + np.rint(steps[other] / along[other])
                frontier.append(other)
    return cells


def _windows(places: Array, centres: Array) -> Iterator[Array]:
    """Each 6x4 window that holds most of the lattice. Dark patches often merge with the frame."""
    homography = cv2.findHomography(places, centres, cv2.LMEDS)[0]
    if homography is None:
        return
    low, high = places.min(axis=0).astype(int), places.max(axis=0).astype(int)
    for grid in (_GRID, _GRID[..., ::-1]):
        size = grid[-1, -1].astype(int)
        for shift in np.ndindex(*np.clip(high - low - size + 3, 0, 5)):
            window = grid + low - 1 + shift
            held = ((places >= window[0, 0]) & (places <= window[-1, -1])).all(axis=1).sum()
            if held >= 0.8 * min(len(places), 24):
                yield cv2.perspectiveTransform(window, homography)

"""A thin lens: blur that grows away from the plane of focus, breathing, and the flaws of real glass."""

from dataclasses import dataclass

import cv2
import numpy as np

from drivers.sim.geometry import Floats
from drivers.sim.state import FOCAL_LENGTH_MM, FOCUS_RANGE_STEPS, SENSOR_WIDTH_MM, WORKING_FOCUS_STEPS

NEAR_STOP_MM = 400.0
SOFTNESS_PX = 0.65
"""The standard deviation of the blur in perfect focus, from the lens and the sensor's low-pass filter."""
_LAYER_STEP_PX = 0.3
_MOST_LAYERS = 9
_GLARE_HALVINGS = 5
_GLARE_FINEST_COLUMNS = 160
_GLARE_SIGMA_CELLS = 2.0


@dataclass(frozen=True)
class Flaws:
    blur: float = 0.0
    """A standard deviation, as a fraction of the image's width."""
    glare: float = 0.0
    vignetting: float = 0.0

    def applied(self, image: Floats) -> Floats:
        rows, columns = image.shape[:2]
        if self.blur:
            image = cv2.GaussianBlur(image, (0, 0), self.blur * columns)
        if self.vignetting:
            down, across = np.ogrid[(1 - rows) / 2 : rows / 2, (1 - columns) / 2 : columns / 2]
            lost = self.vignetting * 4 * (down**2 + across**2) / (rows**2 + columns**2)
            image = image * (1 - lost[..., None]).astype(np.float32)
        if self.glare:
            image = cv2.addWeighted(image, 1 - self.glare, _veil(image), self.glare, 0)
        return image


def _veil(image: Floats) -> Floats:
    """Equal shares blurred over 1/80 to 1/5 of the width, octave by octave. What leaves the frame is lost."""
    rows, columns = image.shape[:2]
    widths = [_GLARE_FINEST_COLUMNS >> halvings for halvings in range(_GLARE_HALVINGS)]
    sizes = [(width, round(width * rows / columns) or 1) for width in widths]
    finest = cv2.resize(image, sizes[0], interpolation=cv2.INTER_AREA)
    veil = np.zeros_like(finest)
    for size in sizes:
        cells = cv2.resize(finest, size, interpolation=cv2.INTER_AREA)
        cells = cv2.GaussianBlur(cells, (0, 0), _GLARE_SIGMA_CELLS, borderType=cv2.BORDER_CONSTANT)
        veil += cv2.resize(cells, sizes[0]) / len(sizes)
    return np.asarray(cv2.resize(veil, (columns, rows)))


def _nearness(focus_steps: int) -> float:
    """One over the distance in focus, per millimetre."""
    return (1 - focus_steps / FOCUS_RANGE_STEPS) / NEAR_STOP_MM


def magnification(focus_steps: int) -> float:
    """Relative to the working focus."""
    return (1 - FOCAL_LENGTH_MM * _nearness(WORKING_FOCUS_STEPS)) / (
        1 - FOCAL_LENGTH_MM * _nearness(focus_steps)
    )


def _blur(image: Floats, extra_px: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), SOFTNESS_PX + abs(extra_px)))


def defocus(image: Floats, depth_mm: Floats, focus_steps: int, f_number: float) -> Floats:
    """Blur slices of the depth range one by one and stack them from the back. Linear in `image`."""
    circle_scale_px = FOCAL_LENGTH_MM**2 / f_number * image.shape[1] / SENSOR_WIDTH_MM
    sigma_px = circle_scale_px / 4 * (1 / depth_mm - _nearness(focus_steps))
    extra_px = np.copysign(np.sqrt(SOFTNESS_PX**2 + sigma_px**2) - SOFTNESS_PX, sigma_px)
    if np.abs(extra_px).max() < _LAYER_STEP_PX / 4:
        return _blur(image, float(np.abs(extra_px).mean()))
    step_px = max(_LAYER_STEP_PX, float(np.ptp(extra_px)) / _MOST_LAYERS)
    # An antialiased outline belongs to the nearer surface, whose light it mostly holds.
    level = cv2.dilate(extra_px / step_px, np.ones((3, 3), np.uint8))
    stacked = np.zeros_like(image)
    for index in range(int(np.floor(level.min())), int(np.ceil(level.max())) + 1):
        weight = np.maximum(1 - np.abs(level - index), 0)
        # Dividing by the cover of this slice and those behind it continues them behind nearer ones.
        cover = np.maximum(_blur(np.clip(index + 1 - level, 0, 1), index * step_px), 1e-12)
        opacity = _blur(weight, index * step_px) / cover
        light = _blur(image * cv2.merge([weight] * 3), index * step_px)
        stacked = stacked * cv2.merge([1 - opacity] * 3) + light / cv2.merge([cover] * 3)
    return stacked


def project(image: Floats, focus_steps: int, width: int, height: int) -> Floats:
    """Magnify about the centre as the focus demands, and resample to the sensor."""
    if focus_steps != WORKING_FOCUS_STEPS:
        rows, columns = image.shape[:2]
        zoom = cv2.getRotationMatrix2D(((columns - 1) / 2, (rows - 1) / 2), 0, magnification(focus_steps))
        image = cv2.warpAffine(
            image, zoom, (columns, rows), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )
        image = np.maximum(image, 0)
    if image.shape[:2] != (height, width):
        image = cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)
    return image

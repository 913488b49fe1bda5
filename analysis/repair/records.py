"""What is measured once and applied whenever a layer is made. Reading it needs no image library."""

from typing import Literal

from analysis.dataset.records import Pass, Record

Move = tuple[float, float, float, float, float, float]
"""An affine displacement in pixels: dx and dy at the image's centre, each followed by its change per half image
width to the right and downwards."""
STILL: Move = (0, 0, 0, 0, 0, 0)
Rgb = tuple[float, float, float]
Blend = dict[str, tuple[Rgb, Rgb, Rgb]]
"""A sum of shots: for each condition, the 3x3 matrix that takes its shot to its share."""


class Motion(Record):
    """From one shot to another: what the first shows at x, the second shows at x plus its layer's move."""

    moves: tuple[Move, ...] = (STILL,)
    """That of the image as a whole, then one for each object that moved on its own."""
    layers: str = ""
    """A base64 PNG, of any size, that gives each pixel's move. Empty with only one move."""
    apart_px: float = 0.0
    """The furthest that an object moved against the whole."""
    blur_px2: tuple[float, float] = (0.0, 0.0)
    """The variance, across and down, of the blur that the second shot has in addition."""


class Gloss(Record):
    """How a condition's specular shot lies against its color shot."""

    motion: Motion
    diffuse: Blend
    """Of color shots: the diffuse light in the specular shot."""
    gain: Rgb
    """The specular shot's diffuse light over the color shot's, exposure included."""


class ConditionRepairs(Record):
    shading: Blend
    """Of gray shots: the gray scene under the lamps as they were for most of the gray pass."""
    motion: Motion
    """From the scene's geometry to the color shot."""
    unpainted: Blend
    """Of gray shots: what the color shot would be without paint."""
    color_gain: float
    """The color shot over the shading on unpainted surfaces, exposure included."""
    gloss: Gloss | None = None
    spread: float
    """The median relative difference, on paint, between its reflectance and that under white light."""


class Corrections(Record):
    """Everything that takes a scene's shots to its layers."""

    conditions: dict[str, ConditionRepairs]
    seatings: dict[str, Motion]
    """From the scene's geometry to those gray shots that differ from it."""
    glare: float
    """The share of the light that the lens spreads over the image."""
    fringes: tuple[Move, Move]
    """Lateral chromatic aberration: from green to red, and from green to blue."""
    level_error: float
    """How far the gray paint's reflectance may be from 1, as a relative standard deviation."""


RepairKind = Literal[
    "frame", "shift", "object", "focus", "drift", "glare", "fringes", "specular-gain", "stray-light"
]
Unit = Literal["frames", "px", "%"]


class Repair(Record):
    """One line of the report."""

    kind: RepairKind
    pass_: Pass | None
    """None, with no conditions, for the scene as a whole."""
    conditions: tuple[str, ...]
    size: float
    """The largest among those conditions."""
    unit: Unit
    text: str

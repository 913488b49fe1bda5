"""What the simulated rig is built from, how it stands now, and what is wrong with it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from drivers.errors import DeviceSetupError
from drivers.sim.presets import TWO_WHEELS, Lamp, Wheel

Rgb = tuple[float, float, float]
Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""

DEVICE = "Simulated rig"
SMALLEST_SIZE = (96, 64)
LARGEST_SIZE = (4288, 2848)
FOCAL_LENGTH_MM = 30.0
SENSOR_WIDTH_MM = 23.6
GRAY_PAINT_RGB = (0.270, 0.287, 0.283)
GRAY_CARD_REFLECTANCE = 0.18
"""In green. It has the gray paint's tint."""

FOCUS_RANGE_STEPS = 2500
"""From the near stop, at 0.4 m, to infinity. Every step is the same change in dioptres."""
WORKING_FOCUS_STEPS = 1170
BRACKET_NEAR_STEPS = 890
BRACKET_FAR_STEPS = 1450

WITNESS_TANGENTS: tuple[Box, ...] = ((-0.34, 0.158, -0.28, 0.202), (0.28, 0.158, 0.34, 0.202))
"""The middle of each witness card, in tangents of the angle from the camera's axis."""
SPHERE_TANGENTS: tuple[Box, ...] = ((-0.217, 0.1554, -0.1468, 0.2255), (0.1468, 0.1554, 0.217, 0.2255))
CARD_TANGENTS: tuple[Box, ...] = ((-0.0506, 0.2022, 0.0506, 0.2391),)
"""Likewise for a rig without wheels: around each chrome sphere, and within the gray card."""
SPHERE_DIAMETER_MM = 44


@dataclass(frozen=True)
class RigSpec:
    width: int = 640
    height: int = 426
    sensor: Literal["modern", "d300"] = "modern"
    seed: int = 0
    sources: tuple[Wheel | Lamp, ...] = TWO_WHEELS

    def __post_init__(self) -> None:
        limits = zip((self.width, self.height), SMALLEST_SIZE, LARGEST_SIZE, strict=True)
        if any(size % 2 or not least <= size <= most for size, least, most in limits):
            remedy = "Use even sizes from {}x{} to {}x{}.".format(*SMALLEST_SIZE, *LARGEST_SIZE)
            raise DeviceSetupError(DEVICE, f"no sensor is {self.width}x{self.height}.", remedy)
        if self.sensor not in ("modern", "d300"):
            raise DeviceSetupError(DEVICE, f"no sensor is called {self.sensor!r}.", "Use modern or d300.")
        if self.seed < 0:
            raise DeviceSetupError(DEVICE, f"the seed {self.seed} is negative.", "Use 0 or more.")

    def source(self, name: str) -> Wheel | Lamp:
        for source in self.sources:
            if source.name == name:
                return source
        remedy = f"Use {', '.join(source.name for source in self.sources)}."
        raise DeviceSetupError(DEVICE, f"it has no wheel or lamp {name!r}.", remedy)

    @property
    def wheels(self) -> tuple[Wheel, ...]:
        return tuple(source for source in self.sources if isinstance(source, Wheel))

    def refuse_foreign(self, state: "SimState") -> None:
        """A fault of a source that the rig lacks would do nothing, in silence."""
        faults = state.faults
        by_source: list[Mapping[str, object]] = [faults.gains, faults.tints, faults.stuck]
        by_source += [faults.warm_up.excess if faults.warm_up else {}]
        by_source += [wrong.positions for wrong in faults.wrong_light]
        for name in set().union(*by_source):
            self.source(name)
        pair = set(faults.swapped_filters or ())
        if pair and not any(pair <= {held.name for held in wheel.filters} for wheel in self.wheels):
            problem = f"the filters {faults.swapped_filters} are not on one wheel."
            raise DeviceSetupError(DEVICE, problem, "Swap two filters of the same wheel.")

    @property
    def focal_px(self) -> float:
        """At the working focus."""
        return FOCAL_LENGTH_MM / SENSOR_WIDTH_MM * self.width


@dataclass(frozen=True)
class Framing:
    """How the whole image has moved. It turns clockwise and grows about its centre."""

    right_px: float = 0.0
    down_px: float = 0.0
    turn_deg: float = 0.0
    magnification: float = 1.0


@dataclass(frozen=True)
class Move:
    """An object is out of place. It slides over the plate until its middle is this far off in the image."""

    index: int = 0
    """Among the scene's objects. A scene without that object ignores the move."""
    right_px: float = 0.0
    down_px: float = 0.0
    turn_deg: float = 0.0
    """About its upright axis."""
    lean_deg: float = 0.0
    """To the right, about the middle of its foot."""


@dataclass(frozen=True)
class Mote:
    """Dust on the sensor. Its place is in fractions of the image, and its radius a fraction of the width."""

    across: float
    down: float
    radius: float = 0.012
    depth: float = 0.08
    """The share of the light that it takes in its middle."""


@dataclass(frozen=True)
class WarmUp:
    """By source, its relative excess in R, G and B at one shutter count. From there it dies away."""

    excess: dict[str, Rgb] = field(default_factory=dict)
    shutter_count: int = 0
    frames: float = 50.0
    """The time constant. One as long as a pass gives a steady drift."""

    def __post_init__(self) -> None:
        if not self.frames > 0:
            raise DeviceSetupError(DEVICE, f"a warm-up lasts {self.frames} frames.", "Use more than 0.")


@dataclass(frozen=True)
class WrongLight:
    """One photograph is lit as if these sources stood so, whatever they report."""

    shutter_count: int
    positions: dict[str, float]


@dataclass(frozen=True)
class Faults:
    object_shift_px: float = 0.0
    """The scene's first object stands this many image pixels to the right."""
    gains: dict[str, float] = field(default_factory=dict)
    """By source. 0 is a dead lamp."""
    tints: dict[str, Rgb] = field(default_factory=dict)
    stuck: dict[str, float] = field(default_factory=dict)
    """By source, the slot or the level that it keeps, whatever it reports."""
    swapped_filters: tuple[str, str] | None = None
    """Two filters of one wheel sit in each other's slots."""
    light_leak: float = 0.0
    """Ambient light as a fraction of one white lamp, in darks too."""
    opaque_leak: float = 0.0
    """What N transmits."""
    flicker: float = 0.0
    """Relative standard deviation from frame to frame, common to all lamps."""
    shutter_error: float = 0.0
    """Relative standard deviation of a fixed error per shutter speed."""
    outlier_every: int = 0
    """A sleeve shades part of each frame whose shutter count is a multiple of this."""
    defocus_steps: int = 0
    """The lens was nudged, unknown to its drive."""
    interreflection: float = 0.0
    """The share of a surface's light that takes the colour of the paint around it."""
    stuck_focus: bool = False
    """The drive accepts every move and makes none."""
    shake_px: float = 0.0
    """Standard deviation of the image's place from frame to frame, on each axis."""
    framing: Framing = Framing()
    moves: tuple[Move, ...] = ()
    blur_px: float = 0.0
    """Standard deviation of a blur on top of the lens's own."""
    glare: float = 0.0
    """The share of the light that the lens spreads into a wide tail."""
    vignetting: float = 0.0
    """The share of the light lost in the corners, on top of the lens's own fall-off."""
    motes: tuple[Mote, ...] = ()
    warm_up: WarmUp | None = None
    lamp_flicker: float = 0.0
    """Relative standard deviation from frame to frame, of each lamp by itself."""
    shutter_jitter_s: float = 0.0
    """Standard deviation of the exposure time from frame to frame."""
    wheel_seating: float = 0.0
    """Relative standard deviation of a lamp's level, and of its slopes over the image, with each turn of its wheel."""
    wrong_light: tuple[WrongLight, ...] = ()
    witness_gloss: float = 0.0
    """The witness cards' sheen. The objects' gloss is 1."""
    polarized_diffuse: float = 0.0
    """The share by which diffuse light gains through parallel polarizers. It doubles towards a grazing view."""
    mirroring: float = 0.0
    """The brightness of the surroundings that gloss reflects. 1 is the gray paint facing the lamp."""
    painted_all_over: tuple[int, ...] = ()
    """These objects get a coat of one colour under their strokes."""

    def __post_init__(self) -> None:
        for name in ("shake_px", "blur_px", "lamp_flicker", "shutter_jitter_s", "wheel_seating", "mirroring"):
            if not getattr(self, name) >= 0:
                raise DeviceSetupError(DEVICE, f"{name} is {getattr(self, name)}.", "Use 0 or more.")
        for name in ("glare", "vignetting"):
            if not 0 <= getattr(self, name) <= 1:
                raise DeviceSetupError(
                    DEVICE, f"{name} is {getattr(self, name)}.", "Use a share from 0 to 1."
                )


@dataclass(frozen=True)
class SimState:
    scene: str = "vase"
    """What stands on the plate. Any name will do."""
    painted: frozenset[str] = frozenset()
    """The scenes painted so far."""
    polarizer: Literal["crossed", "parallel", "removed"] = "crossed"
    lens_polarizer_error_deg: float = 0.0
    """Leaves highlights from all lamps."""
    polarizer_errors_deg: dict[str, float] = field(default_factory=dict)
    """By source, what its own polarizer adds to the lens's error."""
    focus_steps: int = WORKING_FOCUS_STEPS
    focus_slack_steps: int = 0
    """How far the motor has turned back without moving the lens."""
    positions: dict[str, float] = field(default_factory=dict)
    """Of the sources that have been moved: a wheel's slot, or a lamp's level from 0 to 1."""
    turns: dict[str, int] = field(default_factory=dict)
    """How often each wheel has changed slot."""
    shutter_count: int = 0
    target: Literal["checkerboard", "colorchecker"] | None = None
    """A calibration target held in view instead of the scene."""
    target_pose: int = 0
    faults: Faults = field(default_factory=Faults)

    def position(self, source: Wheel | Lamp) -> float:
        return self.positions.get(source.name, source.resting)


def witness_patches(spec: RigSpec) -> tuple[Box, ...]:
    """Unpainted matte patches as fractions of the image. Images wider than about 2:1 crop them away."""
    return _in_image(spec, WITNESS_TANGENTS)


def dome_marks(spec: RigSpec) -> tuple[tuple[Box, ...], tuple[Box, ...]]:
    """The boxes of the chrome spheres and of the gray card. A rig with wheels has neither."""
    return ((), ()) if spec.wheels else (_in_image(spec, SPHERE_TANGENTS), _in_image(spec, CARD_TANGENTS))


def _in_image(spec: RigSpec, boxes: tuple[Box, ...]) -> tuple[Box, ...]:
    across, down = spec.focal_px / spec.width, spec.focal_px / spec.height
    patches = (
        (0.5 + left * across, 0.5 + top * down, 0.5 + right * across, min(0.5 + bottom * down, 1.0))
        for left, top, right, bottom in boxes
    )
    return tuple((round(a, 4), round(b, 4), round(c, 4), round(d, 4)) for a, b, c, d in patches if b < d)

"""What the engine asks of a camera, a filter wheel or lamp, and a depth camera.

Every call returns or raises `DeviceError` within a deadline. A driver tries once: the engine recovers
with `close()`, `open()` and the same request again. `close()` never raises and may be repeated.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Ask = Callable[[str], None]
"""Show an instruction and return once the operator has carried it out, or raise `OperatorNeeded`."""


@dataclass(frozen=True)
class Exposure:
    exposure_s: float
    f_number: float
    iso: int


@dataclass(frozen=True)
class Caution:
    """Something that a working camera leaves to its operator."""

    problem: str
    remedy: str
    seen: bool = False
    """Whether the camera is known to be set wrongly now, rather than unable to tell."""


@dataclass(frozen=True)
class CameraInfo:
    model: str
    serial: str
    shutter_choices_s: tuple[float, ...]
    """Ascending."""
    frame_bytes: int
    """An upper estimate of one RAW file's size."""
    frame_s: float
    """Typical time from release to fetched file, without the exposure itself."""
    cautions: tuple[Caution, ...] = ()


@dataclass(frozen=True)
class Power:
    battery_percent: int | None
    on_mains: bool | None


@dataclass(frozen=True)
class RawFile:
    data: bytes
    suffix: str
    """Such as `.nef`."""
    shutter_count: int | None


class Camera(Protocol):
    def open(self) -> CameraInfo:
        """Connect, force the manual RAW settings and discard frames left from before."""

    def close(self) -> None: ...

    def apply(self, exposure: Exposure) -> Exposure:
        """Set a listed shutter time, the aperture and ISO; return them as read back. Cheap if unchanged."""

    def capture(self) -> RawFile:
        """Release once and return the file of that very release. The shutter has closed on return."""

    def preview(self) -> bytes:
        """One live-view frame as JPEG."""

    def end_preview(self) -> None:
        """Leave live view, which warms the sensor."""

    def home_focus(self) -> None:
        """Drive the lens into its near stop."""

    def move_focus(self, steps: int) -> None:
        """Move the lens by a relative amount; positive is towards infinity."""

    def power(self) -> Power: ...


@dataclass(frozen=True)
class PositionerInfo:
    model: str
    positions: range
    """A wheel's slots, as the device numbers them. Or a lamp's levels: 0 is off, the last is fully on."""
    travel_s: float = 0.0
    """A wheel's typical time from one slot to the next. A lamp has none: every level is equally near."""
    settle_s: float = 0.0
    """The time that any change takes, however large, until a lamp's light is steady."""


class Positioner(Protocol):
    """A filter wheel or a lamp. A move has two halves so that all of them can move at once."""

    def open(self) -> PositionerInfo: ...

    def close(self) -> None:
        """Disconnect. A lamp is switched off first."""

    def start_move(self, position: int) -> None: ...

    def finish_move(self) -> int:
        """Wait out the travel and the settling, and return the position reached."""

    def position(self) -> int | None:
        """The position read from the device now, or None where the device cannot tell."""


@dataclass(frozen=True)
class Intrinsics:
    """OpenCV's convention, for the un-mirrored image. `distortion` is (k1, k2, p1, p2, k3)."""

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, float, float, float, float]


@dataclass(frozen=True)
class DepthInfo:
    model: str
    serial: str


@dataclass(frozen=True)
class DepthFrame:
    """Un-mirrored arrays of one size, which own their memory. Depth is along the optical axis; 0 is a hole."""

    depth_mm: "NDArray[np.float32]"
    infrared: "NDArray[np.float32]"


class DepthCamera(Protocol):
    def open(self) -> DepthInfo:
        """Connect, with the emitter off."""

    def close(self) -> None: ...

    def start(self) -> Intrinsics:
        """Switch the emitter on and stream. Returns the factory intrinsics."""

    def grab(self) -> DepthFrame:
        """A frame exposed after this call began."""

    def stop(self) -> None:
        """Stop streaming, which switches the emitter off."""

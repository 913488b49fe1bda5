"""The devices of a rig, and the hands that do what no device can."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from analysis.dataset.records import Polarizer
from drivers.clock import Clock
from drivers.protocols import Camera, DepthCamera, Positioner
from station.operator import Operator

Target = Literal["checkerboard", "colorchecker"]
Turner = Callable[[float, float, bool], bool]
"""Hears a highlight's share, the degrees that this stands for and whether it was accepted. True ends the turning."""


class Hands:
    """The operator's. Those of the simulated rig do by themselves whatever is asked or confirmed."""

    def __init__(self, operator: Operator) -> None:
        self.operator = operator

    def staged(self, scene: str, *, painted: bool = False, polarizer: Polarizer = "crossed") -> None:
        """The operator has confirmed that this scene stands in view."""

    def focused(self) -> None:
        """The operator has been told to focus on the objects."""

    def hold(self, instruction: str, target: Target, pose: int = 0, *, by_default: bool = False) -> None:
        """Have a calibration target put in view. `by_default` lets an unattended run take it as done."""
        (self.operator.confirm if by_default else self.operator.ask)(instruction)

    def set_polarizer(self, instruction: str, polarizer: Polarizer) -> None:
        self.operator.ask(instruction)

    def turner(self, source: str | None) -> Turner:
        """Whoever turns this source's polarizer, or with None the lens's, by the readings."""
        return lambda share, degrees, accepted: accepted

    def tidy(self) -> None:
        """A calibration is over."""

    def shift_object(self, shift_px: float | None = None) -> float:
        """Stand the first object this far to the right of its place, if that can be done. Returns where it stands."""
        return 0.0


Given = Mapping[str, Camera | Positioner | DepthCamera]
"""Unopened drivers to use in place of the settings', by section: "camera", "wheels.key", "lamps.top", "depth"."""


@dataclass(frozen=True)
class Devices:
    """Drivers that have not been opened yet."""

    camera: Camera
    sources: dict[str, Positioner]
    """The wheels and the lamps, by name."""
    depth: DepthCamera | None
    clock: Clock
    hands: Hands

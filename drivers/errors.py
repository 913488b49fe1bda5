"""Expected device failures. Each names the device, what happened and the remedy."""

from dataclasses import dataclass
from enum import Enum


@dataclass(frozen=True)
class DeviceSetting:
    """In a remedy, after "Set" or "Correct its": "slots" of the device itself, or a dotted "camera.focus"."""

    key: str
    value: str | None = None

    def __str__(self) -> str:
        return f"`{self.key}`" + ("" if self.value is None else f" to {self.value!r}")


class Aid(Enum):
    """In a remedy, as a noun: something of the station's that helps."""

    DOCTOR = "`Station.doctor()`"
    IMPORT = "`Station.import_pass()`"

    def __str__(self) -> str:
        return self.value


RemedyParts = tuple[str | DeviceSetting | Aid, ...]
Remedy = str | RemedyParts
"""A sentence, or its parts, so that the command line and the window can each word what it refers to."""


class DeviceError(Exception):
    """A device failed. Closing and opening it again may cure that, so the engine retries."""

    section = ""
    """The device's section of the settings, such as "camera" or "lamps.top". Whoever uses the driver sets it."""

    def __init__(self, device: str, problem: str, remedy: Remedy) -> None:
        super().__init__(device, problem, remedy)
        self.device = device
        self.problem = problem
        self.remedy_parts = (remedy,) if isinstance(remedy, str) else remedy
        self.remedy = "".join(map(str, self.remedy_parts))

    @property
    def cause(self) -> str:
        return f"{self.device}: {self.problem}"

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}"


class DeviceSetupError(DeviceError):
    """A device is set up wrongly or cannot do what was asked. Retrying cannot cure that."""


class OperatorNeeded(Exception):
    """Something must be done by hand, and nobody confirmed doing it."""

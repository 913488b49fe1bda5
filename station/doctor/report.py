"""What the doctor finds, as data."""

from dataclasses import asdict, dataclass
from typing import Any

from station.doctor.found import FoundDevice


@dataclass(frozen=True)
class Problem:
    subject: str
    problem: str
    remedy: str
    blocking: bool = True
    """False for a warning: a sweep can run, but may be interrupted."""
    section: str = ""
    """The device's section of the settings, such as "wheels.key"; empty for the computer."""


@dataclass(frozen=True)
class Working:
    subject: str
    description: str
    section: str = ""


@dataclass(frozen=True)
class Diagnosis:
    problems: tuple[Problem, ...]
    warnings: tuple[Problem, ...]
    working: tuple[Working, ...]
    found: tuple[FoundDevice, ...]
    settings: str
    """The found devices, as sections to paste into `station.toml`."""

    @property
    def ok(self) -> bool:
        return not self.problems

    def as_json(self) -> dict[str, Any]:
        return {"ok": self.ok, **asdict(self)}

"""One method's result on one case, and where it is kept."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from analysis import files


@dataclass(frozen=True)
class Outcome:
    scores: dict[str, float] = field(default_factory=dict)
    """By `layer/metric`; empty after a failure."""

    error: str | None = None
    seconds: float | None = None
    resolution: str | None = None
    parameters: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Slot:
    record: Path
    key: str
    """Stands for the data, the method and the settings. A record with another key is out of date."""

    @property
    def picture(self) -> Path:
        return self.record.with_suffix(".jpg")

    @property
    def truth_picture(self) -> Path:
        return self.record.parent.with_name("truth.jpg")

    def save(self, outcome: Outcome) -> None:
        files.write_text(self.record, json.dumps({"key": self.key, **asdict(outcome)}, default=str))

    def load(self) -> Outcome | None:
        try:
            stored = json.loads(self.record.read_bytes(), parse_constant=str)  # NaN is not JSON
            return Outcome(**stored) if stored.pop("key") == self.key else None
        except (OSError, ValueError, KeyError, TypeError):
            return None

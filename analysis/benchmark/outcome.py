"""One method's result on one case, and where it is kept."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from analysis.cache import Entry
from analysis.dataset.records import Record


class Outcome(Record):
    scores: dict[str, float] = {}
    """By `layer/metric`; empty after a failure."""

    error: str | None = None
    seconds: float | None = None
    resolution: str | None = None
    parameters: dict[str, Any] = {}


@dataclass(frozen=True)
class Slot:
    record: Path
    key: str
    """Stands for the data, the method and the settings. A record with another key is out of date."""

    data_key: str

    @property
    def picture(self) -> Path:
        return self.record.with_suffix(".jpg")

    @property
    def truth_picture(self) -> Path:
        return self.record.parent.with_name("truth.jpg")

    @property
    def truth_entry(self) -> Entry[Record]:
        """Of that picture, which the case's slots share."""
        return Entry(self.truth_picture.parent, "truth.json", Record, self.data_key)

    def save(self, outcome: Outcome, jpeg: bytes | None = None) -> None:
        self._entry.store(outcome, {self.picture.name: jpeg} if jpeg else {})

    def load(self) -> Outcome | None:
        return self._entry.load()

    @property
    def _entry(self) -> Entry[Outcome]:
        return Entry(self.record.parent, self.record.name, Outcome, self.key)

"""One method's result on one case, and where it is kept."""

import importlib.metadata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from analysis import images
from analysis.arrays import Array, Mask
from analysis.benchmark.entrants import Entrant
from analysis.benchmark.suite import Suite
from analysis.cache import Entry, recipes
from analysis.cache.entry import Kind
from analysis.dataset.records import Record, fingerprint

VERSIONS = {
    name: importlib.metadata.version(name)
    for name in ("intrinsic-station", "numpy", "scipy", "opencv-contrib-python-headless")
}
_LONGEST_NAME = 150


class Outcome(Record):
    scores: dict[str, float] = {}
    """By `layer/metric`; empty after a failure."""

    error: str | None = None
    seconds: float | None = None
    resolution: str | None = None
    parameters: dict[str, Any] = {}
    given: list[str] = []
    """The image, and what else the method had."""

    notes: list[str] = []


@dataclass(frozen=True)
class Slot:
    record: Path
    key: str
    """Stands for the data, the method and the settings. A record with another key is out of date."""

    data_key: str
    kept_layers: tuple[str, ...]
    """Those that are stored whole, beside the picture."""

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

    def save(self, outcome: Outcome, picture: Array | None = None, layers: Mapping[str, Array] = {}) -> None:
        self._entry.put(partial(self._write, outcome, self.picture.name, picture, layers))

    def save_truth(self, picture: Array, layers: Mapping[str, Array], mask: Mask | None) -> None:
        kept = {name: layers[name] * (1 if mask is None else mask[..., None]) for name in self.kept_layers}
        self.truth_entry.put(partial(self._write, Record(), self.truth_picture.name, picture, kept))

    def load(self) -> Outcome | None:
        return self._entry.load()

    def layer_files(self, picture: Path) -> dict[str, Path]:
        return {name: picture.with_suffix(f".{name}.tif") for name in self.kept_layers}

    def _write(
        self, record: Kind, name: str, picture: Array | None, layers: Mapping[str, Array], out: Path
    ) -> Kind:
        if picture is not None:
            images.write_image(out / name, picture)
            for layer, file in self.layer_files(out / name).items():
                images.write_image(file, layers[layer])
        return record

    @property
    def _entry(self) -> Entry[Outcome]:
        return Entry(self.record.parent, self.record.name, Outcome, self.key)


Slots = dict[tuple[str, str], Slot]
"""By the names of the case and the method."""


def slots_in(
    folder: Path, suite: Suite, entrants: list[Entrant], side_px: int, kept_layers: tuple[str, ...] = ()
) -> Slots:
    slots = {}
    for case in suite.cases:
        data_key = fingerprint(recipes.SCORES, case.stamp, side_px)
        for entrant in entrants:
            name = quote(entrant.name, safe="")
            name = name if len(name) <= _LONGEST_NAME else fingerprint(name)
            key = fingerprint(data_key, entrant.stamp, suite.measures, VERSIONS)
            record = folder.absolute() / case.name / "methods" / f"{name}.json"
            slots[case.name, entrant.name] = Slot(record, key, data_key, kept_layers)
    return slots

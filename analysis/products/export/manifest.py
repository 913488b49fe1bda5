"""`manifest.json`: what an export holds, with a checksum for each file."""

from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict

from analysis import files
from analysis.dataset.records import Record
from analysis.workers.parallel import threaded_map

MANIFEST_NAME = "manifest.json"


Split = Literal["train", "test"]


class Form(Record):
    """How a scene was asked for."""

    srgb: bool = False
    size: int | None = None
    """The longest side of its images."""
    exact: bool = False


class ExportedScene(Record):
    """Beside these fields stand the others of the truth's record, such as its takes and settings."""

    model_config = ConfigDict(extra="allow")

    key: str
    """Changes whenever any of its files would."""
    fitted_jointly: bool
    gray_paint_rgb: tuple[float, float, float]
    objects_mask: str
    objects_approved: bool = False
    object_names: tuple[str, ...] = ()
    """Of the values 1, 2 and so on in `labels.png`."""
    split: Split | None = None
    form: Form = Form()
    depth: dict[str, Any] | None
    estimated: bool = False
    many_lights: dict[str, Any] | None = None
    camera_to_srgb: list[list[float]] | None
    failed_checks: list[str]
    override: str | None
    conditions: dict[str, dict[str, Any]]
    sha256: dict[str, str]
    """By path from the export's folder."""

    def damaged(self, out: Path) -> list[str]:
        """Its files that are missing or differ from their checksums."""

        def differs(name: str) -> bool:
            try:
                return files.file_checksum(out / name) != self.sha256[name]
            except (OSError, ValueError):
                return True

        return [
            name for name, bad in zip(self.sha256, threaded_map(differs, self.sha256), strict=True) if bad
        ]


class Manifest(Record):
    format_version: int
    dataset_id: str
    simulated: bool
    scenes: dict[str, ExportedScene] = {}
    """Each is whole."""
    unfinished: list[str] = []
    """Files that are being written or removed. They are no part of the export, and the next one settles them."""
    readme_as_written: str | None = None
    """A checksum. The publisher may add to README.md, which is then theirs."""
    covers_as_written: dict[str, str] = {}
    """Likewise of the other files that describe the whole export."""

    def names(self) -> set[str]:
        """Every file that an export may have put in the folder."""
        return {*self.unfinished, *(name for scene in self.scenes.values() for name in scene.sha256)}

"""`manifest.json`: what an export holds, with a checksum for each file."""

from typing import Any

from analysis.dataset.records import CameraState, Record

MANIFEST_NAME = "manifest.json"


class ExportedCondition(Record):
    camera: CameraState
    """The gray shot's settings, whose scale all of the condition's images share."""
    gray_frames: int
    color_frames: int
    color_gain: float
    specular_gain: tuple[float, float, float] | None
    reflectance_spread: float


class ExportedScene(Record):
    key: str
    setup: str
    fitted_jointly: bool
    gray_paint_rgb: tuple[float, float, float]
    objects_mask: str
    depth: dict[str, Any] | None
    camera_to_srgb: list[list[float]] | None
    failed_checks: list[str]
    override: str | None
    conditions: dict[str, ExportedCondition]
    sha256: dict[str, str]
    """By path from the export's folder."""


class Manifest(Record):
    format_version: int
    dataset_id: str
    simulated: bool
    scenes: dict[str, ExportedScene] = {}

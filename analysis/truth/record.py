"""What `derived/<scene>/truth.json` says: the inputs and parameters of a scene's ground truth."""

from pathlib import Path

from analysis.dataset import Scene
from analysis.dataset.records import TRUTH_PASSES, Record, fingerprint
from analysis.files import file_checksum
from analysis.options import TruthOptions
from analysis.quality.verdict import verdict_key

_RECIPE = 1
"""Raised when a change makes stored ground truth wrong."""


class ConditionRecord(Record):
    gray: str
    """Like `color` and `specular`, a file in `shots/`."""
    color: str
    color_gain: float
    specular: str | None = None
    specular_gain: tuple[float, float, float] | None = None
    reflectance_spread: float = 0.0
    """The median relative difference between this condition's reflectance and the scene's."""


class TruthRecord(Record):
    key: str
    setup: str
    takes: dict[str, list[str]]
    options: TruthOptions
    joint: bool
    """Whether the shots are fitted across conditions rather than plain means."""
    own_objects_mask: bool
    failures: list[str]
    override: str | None
    conditions: dict[str, ConditionRecord]


def truth_path(scene: Scene) -> Path:
    return scene.derived / "truth.json"


def truth_key(scene: Scene, options: TruthOptions, joint: bool) -> str:
    mask = file_checksum(scene.own_objects_mask) if scene.own_objects_mask.exists() else None
    return fingerprint(_RECIPE, verdict_key(scene, options, TRUTH_PASSES), options, joint, mask)


def current_truth(scene: Scene, options: TruthOptions) -> TruthRecord | None:
    """The stored record, unless frames, settings or the mask have changed since."""
    record = TruthRecord.load_derived(truth_path(scene))
    return record if record and record.key == truth_key(scene, options, record.joint) else None

"""What `derived/<scene>/truth.json` says: the inputs and parameters of a scene's ground truth."""

from pathlib import Path

from analysis.cache import Entry, recipes
from analysis.dataset import Scene
from analysis.dataset.records import TRUTH_PASSES, Record, fingerprint
from analysis.files import file_checksum
from analysis.lighting import Lighting
from analysis.options import TruthOptions
from analysis.quality.verdict import verdict_key
from analysis.repair.records import Corrections, Repair

OBJECTS_NAME = "objects.png"


class ConditionRecord(Record):
    gray: str
    """Like `color` and `specular`, a file in `shots/`."""
    color: str
    color_gain: float
    specular: str | None = None
    specular_gain: tuple[float, float, float] | None = None
    reflectance_spread: float = 0.0
    """The median relative difference between this condition's reflectance and the scene's."""


class Choices(Record):
    """How the truth was last asked for. A rebuild that nobody asked for follows it."""

    joint: bool = False
    """Whether the shots are fitted across conditions rather than plain means."""
    failures: list[str] = []
    override: str | None = None
    """The reason for going ahead despite those failures."""


class TruthRecord(Choices):
    key: str
    setup: str
    takes: dict[str, list[str]]
    options: TruthOptions
    lighting: Lighting
    estimated: bool
    """Whether the reflectance comes from many lights, and not from a gray pass."""
    own_objects_mask: bool
    conditions: dict[str, ConditionRecord]
    gray_shots: dict[str, str]
    """Of every condition of the gray pass: one without a color shot may still help to undo a lamp's drift."""
    corrections: Corrections
    repairs: list[Repair] = []
    """What the corrections amount to, for people."""
    median_uncertainty: float | None = None
    """Of the objects' valid pixels, measured on the reduced images."""

    def shot_names(self) -> set[str]:
        painted = (name for c in self.conditions.values() for name in (c.color, c.specular) if name)
        return {*self.gray_shots.values(), *painted}


def truth_path(scene: Scene) -> Path:
    return scene.derived / "truth.json"


def report_path(scene: Scene) -> Path:
    return scene.derived / "report.html"


def truth_entry(scene: Scene, key: str | None) -> Entry[TruthRecord]:
    return Entry(scene.derived, truth_path(scene).name, TruthRecord, key)


def last_choices(scene: Scene) -> Choices:
    """They are stored twice, so that they outlive damage to the truth that they are needed to rebuild."""
    return truth_entry(scene, None).peek() or choices_entry(scene).peek() or Choices()


def choices_entry(scene: Scene) -> Entry[Choices]:
    return Entry(scene.derived, "choices.json", Choices, "choices")


def truth_key(scene: Scene, options: TruthOptions, joint: bool) -> str:
    mask = file_checksum(scene.own_objects_mask) if scene.own_objects_mask.exists() else None
    verdict = verdict_key(scene, options, TRUTH_PASSES)
    return fingerprint(recipes.TRUTH, verdict, options.max_uncertainty, joint, mask, _lenses(scene))


def _lenses(scene: Scene) -> list[str]:
    """An estimate follows the cameras' calibration. Their files stand for it, since judging one reads frames."""
    paths = sorted(scene.dataset.folder.glob("setups/*/cameras.json")) if scene.never_painted else ()
    return list(map(file_checksum, paths))


def current_truth(scene: Scene, options: TruthOptions) -> TruthRecord | None:
    """The stored record, unless frames, settings or the mask have changed since."""
    record = truth_entry(scene, None).peek()
    return record if record and record.key == truth_key(scene, options, record.joint) else None

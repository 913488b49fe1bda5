"""Which truth a scene is meant to have, known without building it."""

from analysis.dataset import Scene
from analysis.options import TruthOptions
from analysis.truth.record import choices_entry, last_choices, truth_key, truth_path


def was_built(scene: Scene) -> bool:
    """Whether it has had a truth, even if that is now stale, damaged or missing."""
    return truth_path(scene).exists() or choices_entry(scene).peek() is not None


def wanted_key(scene: Scene, options: TruthOptions) -> str:
    """Of the truth that `load_truth` would give now."""
    return truth_key(scene, options, last_choices(scene).joint)

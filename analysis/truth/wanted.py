"""Which truth a scene is meant to have, known without building it."""

from analysis.dataset import Scene
from analysis.options import TruthOptions
from analysis.truth.record import Choices, choices_entry, last_choices, truth_entry, truth_key, truth_path


def was_built(scene: Scene) -> bool:
    """Whether it has had a truth, even if that is now stale, damaged or missing."""
    return truth_path(scene).exists() or choices_entry(scene).peek() is not None


def recall_joint(scene: Scene) -> None:
    """An export shows that the scene was fitted jointly. That stands where `derived/` no longer knows."""
    if not (truth_entry(scene, None).peek() or choices_entry(scene).peek()):
        choices_entry(scene).store(Choices(joint=True), {})


def wanted_key(scene: Scene, options: TruthOptions) -> str:
    """Of the truth that `load_truth` would give now."""
    return truth_key(scene, options, last_choices(scene).joint)

"""Witness patches belong to the scenes that were shot with them, whatever is marked for later ones."""

from analysis.dataset import Dataset, Scene
from analysis.dataset.records import Pass
from analysis.options import Patch

Patches = tuple[Patch, ...]


def record_witnesses(scene: Scene, pass_: Pass, marked: Patches) -> None:
    """Call before a take is accepted. Once a scene has a color pass, only the operator changes its patches."""
    if pass_ in ("gray", "color"):
        finished = scene.conditions("gray") and scene.conditions("color")
        scene.mark_witnesses(scene.witnesses(marked) if finished else marked)


def pin_witnesses(dataset: Dataset, marked: Patches) -> None:
    """Before the settings' patches change: scenes that have recorded none keep those they were judged by."""
    for scene in dataset.scenes():
        if scene.record.accepted:
            scene.mark_witnesses(scene.witnesses(marked))

"""What a report shows beside the layers: dense depth, and the results of the focus pass."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.cache import prune
from analysis.dataset import Scene
from analysis.progress import Progress
from analysis.truth.depth import DenseDepth, dense_depth
from analysis.truth.scene import Truth

if TYPE_CHECKING:
    from analysis.products.focus import FocusRecord


@dataclass(frozen=True)
class Extras:
    depth: DenseDepth
    focus: "list[FocusRecord]"
    focus_pictures: dict[str, Path]
    """By caption."""
    estimate_notes: list[str]

    @property
    def notes(self) -> list[str]:
        return [
            *self.estimate_notes,
            *self.depth.notes,
            *(record.note for record in self.focus if record.note),
        ]


def build_extras(scene: Scene, truth: Truth | None, progress: Progress) -> Extras:
    depth = dense_depth(truth, progress) if truth else DenseDepth()
    said = truth.estimate_notes if truth else []
    if not scene.brackets():
        prune(scene.derived / "focus")
        return Extras(depth, [], {}, said)
    from analysis.products.focus import build_scene_focus

    records = build_scene_focus(scene, progress)
    pictures = sorted((scene.derived / "focus" / "previews").glob("*.jpg"))
    return Extras(depth, records, {path.stem.replace("-", " "): path for path in pictures}, said)

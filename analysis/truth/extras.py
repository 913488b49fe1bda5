"""What is built beside the layers: dense depth, and the results of the focus pass.

Neither is ground truth, so what stands in its way becomes a note and holds up nothing else.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from analysis import recipes
from analysis.arrays import Array
from analysis.cache import Entry, prune
from analysis.calibration.records import CameraCalibration
from analysis.dataset import Scene, Take
from analysis.dataset.records import fingerprint
from analysis.depth.scene import FILES, PREVIEWS, SceneDepth, build_scene_depth
from analysis.errors import InputError
from analysis.lighting import reference_condition
from analysis.progress import Progress, silent
from analysis.truth.calibrations import cameras_for, color_for
from analysis.truth.scene import Truth

if TYPE_CHECKING:
    from analysis.focus.scene import FocusRecord


@dataclass(frozen=True)
class DenseDepth:
    """Empty but for its notes where the scene has none."""

    notes: tuple[str, ...] = ()
    record: SceneDepth | None = None
    key: str | None = None
    files: dict[str, Path] = field(default_factory=dict)
    """By name."""
    pictures: dict[str, Path] = field(default_factory=dict)
    """By caption."""


@dataclass(frozen=True)
class Extras:
    depth: DenseDepth
    focus: "list[FocusRecord]"
    focus_pictures: dict[str, Path]
    """By caption."""

    @property
    def notes(self) -> list[str]:
        return [*self.depth.notes, *(record.note for record in self.focus if record.note)]


def build_extras(scene: Scene, truth: Truth | None, progress: Progress) -> Extras:
    depth = dense_depth(truth, progress) if truth else DenseDepth()
    if not scene.brackets():
        prune(scene.derived / "focus")
        return Extras(depth, [], {})
    from analysis.focus.scene import build_scene_focus

    records = build_scene_focus(scene, progress)
    pictures = sorted((scene.derived / "focus" / "previews").glob("*.jpg"))
    return Extras(depth, records, {path.stem.replace("-", " "): path for path in pictures})


def dense_depth(truth: Truth, progress: Progress = silent) -> DenseDepth:
    """As the scene and its calibration are now: built first if it is absent, stale or damaged."""
    folder = truth.scene.derived / "depth"
    try:
        depth = _dense_depth(truth, folder, progress)
    except InputError as error:
        depth = DenseDepth((f"There is no dense depth. {error}",))
    if depth.record is None:
        prune(folder)
    return depth


def products_key(scene: Scene, truth_key: str) -> str:
    """Stands for that truth with the dense depth and colours that it would get now, without building them."""
    depth = None
    with suppress(InputError):
        depth = _depth_key(*found) if (found := _depth_inputs(scene)) else None
    colors = None
    with suppress(InputError):
        colors = color_for(scene).matrix
    return fingerprint(truth_key, depth, colors)


def _depth_inputs(scene: Scene) -> tuple[Take, CameraCalibration] | None:
    take = scene.depth_take()
    return (take, cameras_for(scene)) if take else None


def _depth_key(take: Take, calibration: CameraCalibration) -> str:
    frame = take.depth_frame()
    return fingerprint(recipes.DEPTH, frame and frame.sidecar.sha256, calibration.model_dump())


def _dense_depth(truth: Truth, folder: Path, progress: Progress) -> DenseDepth:
    found = _depth_inputs(truth.scene)
    if found is None:
        return DenseDepth()
    take, calibration = found
    guide = truth[reference_condition(list(truth.conditions))]

    def build(out: Path) -> SceneDepth:
        measured = take.depth()
        assert measured is not None
        return build_scene_depth(measured, calibration, guide.shading, out, progress)

    key = fingerprint(_depth_key(take, calibration), guide.record.gray)
    record = Entry(folder, "depth.json", SceneDepth, key).get(build)
    pictures = {caption: folder / "previews" / name for name, caption in PREVIEWS.items()}
    return DenseDepth(record.notes, record, key, {name: folder / name for name in FILES}, pictures)


def color_matrix(truth: Truth) -> Array | None:
    """Calibrated, from camera RGB to linear sRGB."""
    with suppress(InputError):
        return np.array(color_for(truth.scene).matrix)
    return None

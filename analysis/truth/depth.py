"""A scene's dense depth. It is no ground truth, so what stands in its way becomes a note and holds up nothing else."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from analysis.cache import Entry, prune, recipes
from analysis.calibration.records import CameraCalibration
from analysis.dataset import Scene, Take
from analysis.dataset.records import fingerprint
from analysis.dataset.settings import truth_options
from analysis.depth.register import RECALIBRATE
from analysis.errors import InputError
from analysis.progress import Progress, silent
from analysis.truth.calibrations import cameras_for, color_for
from analysis.truth.depth_maps import FILES, PREVIEWS, SceneDepth, build_scene_depth
from analysis.truth.estimated import estimate_key
from analysis.truth.scene import Truth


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


def dense_depth(truth: Truth, progress: Progress = silent) -> DenseDepth:
    """As the scene and its calibration are now: built first if it is absent, stale or damaged."""
    folder = truth.scene.derived / "depth"
    try:
        depth = _dense_depth(truth, folder, progress)
    except InputError as error:
        depth = DenseDepth(("There is no dense depth. " + str(error),))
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
    return fingerprint(truth_key, depth, colors, estimate_key(scene, truth_options(scene.dataset)))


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
    guides = truth.lighting.covering(truth.conditions)

    def build(out: Path) -> SceneDepth:
        measured = take.depth()
        assert measured is not None
        guide = np.asarray(sum(truth[name].shading for name in guides))
        return build_scene_depth(measured, calibration, guide, out, progress)

    key = fingerprint(_depth_key(take, calibration), [truth[name].record.gray for name in guides])
    record = Entry(folder, "depth.json", SceneDepth, key).get(build)
    pictures = {caption: folder / "previews" / name for name, caption in PREVIEWS.items()}
    notes = (*record.notes, *[RECALIBRATE] * calibration.needs_recheck)
    return DenseDepth(notes, record, key, {name: folder / name for name in FILES}, pictures)

"""What is built beside the layers: dense depth, and the results of the focus pass."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np

from analysis import files
from analysis.arrays import Array
from analysis.calibration import store
from analysis.dataset import Scene
from analysis.dataset.records import fingerprint
from analysis.depth.scene import FILES, PREVIEWS, RECORD_NAME, SceneDepth, build_scene_depth
from analysis.errors import InputError
from analysis.progress import Progress
from analysis.quality.alignment import reference_condition
from analysis.truth.layers import Truth


def build_extras(scene: Scene, truth: Truth | None, progress: Progress) -> list[str]:
    """Returns what the operator should know. Neither is ground truth, so neither can hold it up."""
    notes: list[str] = []
    try:
        notes += _build_depth(truth, progress) if truth else []
    except InputError as error:
        shutil.rmtree(_depth_folder(scene), ignore_errors=True)
        notes.append(f"There is no dense depth. {error}")
    if scene.brackets():
        from analysis.focus.scene import build_scene_focus

        notes += [record.note for record in build_scene_focus(scene, progress) if record.note]
    return notes


def _build_depth(truth: Truth, progress: Progress) -> list[str]:
    scene, folder = truth.scene, _depth_folder(truth.scene)
    take = scene.depth_take()
    measured = take.depth() if take else None
    if take is None or measured is None:
        shutil.rmtree(folder, ignore_errors=True)
        return []
    calibration = store.load_cameras(scene.dataset, truth.record.setup)
    if calibration is None:
        raise InputError(
            store.why_no_cameras(scene.dataset, truth.record.setup), "Run `station calibrate cameras`."
        )
    guide = truth[reference_condition(list(truth.conditions))]
    key, stamp = (
        fingerprint(take.plan.created_utc, calibration.model_dump(), guide.record.gray),
        folder / "key.txt",
    )
    record = SceneDepth.load_derived(folder / RECORD_NAME)
    if not (record and stamp.exists() and stamp.read_text() == key and len(depth_files(scene)) == len(FILES)):
        stamp.unlink(missing_ok=True)
        record = build_scene_depth(measured, calibration, guide.shading, folder, progress)
        files.write_text(stamp, key)
    return list(record.notes)


def _depth_folder(scene: Scene) -> Path:
    return scene.derived / "depth"


def depth_files(scene: Scene) -> list[Path]:
    return [path for name in FILES if (path := _depth_folder(scene) / name).exists()]


def depth_pictures(scene: Scene) -> dict[str, Path]:
    """By caption."""
    folder = _depth_folder(scene) / "previews"
    return {caption: folder / name for name, caption in PREVIEWS.items() if (folder / name).exists()}


def depth_record(scene: Scene) -> dict[str, Any] | None:
    record = SceneDepth.load_derived(_depth_folder(scene) / RECORD_NAME)
    return None if record is None else record.model_dump(mode="json") | {"files": FILES}


def focus_pictures(scene: Scene) -> dict[str, Path]:
    """By caption."""
    return {
        path.stem.replace("-", " "): path
        for path in sorted((scene.derived / "focus" / "previews").glob("*.jpg"))
    }


def focus_scores(scene: Scene) -> dict[str, dict[str, dict[str, float]]]:
    """By condition, then by method, then by layer and metric."""
    paths = sorted((scene.derived / "focus").glob("*/record.json"))
    if not paths:
        return {}
    from analysis.focus.scene import FocusRecord

    return {record.condition: record.scores for record in map(FocusRecord.load, paths) if record.scores}


def color_matrix(truth: Truth) -> Array | None:
    """Calibrated, from camera RGB to linear sRGB."""
    calibration = store.load_color(truth.scene.dataset, truth.record.setup)
    return None if calibration is None else np.array(calibration.matrix)

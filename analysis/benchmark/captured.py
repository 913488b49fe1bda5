"""A station dataset or its export, in the six groups of Beigpour et al."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from analysis import images, preview
from analysis.arrays import Array
from analysis.benchmark.suite import (
    ILLUMINATION,
    LAYERS,
    SAINI_TABLE,
    Case,
    Column,
    Sample,
    Suite,
    file_stamp,
)
from analysis.dataset import Dataset
from analysis.decompose.method import Inputs
from analysis.errors import InputError
from analysis.export.manifest import MANIFEST_NAME, Manifest
from analysis.truth.extras import dense_depth
from analysis.truth.layers import Truth, load_truth
from analysis.truth.record import truth_path

DIFFUSE_GROUPS = {
    "White": ("W1W2", "W1N", "NW2"),
    "MonoColor": ("ON", "YN", "NB", "NG"),
    "ColorWhite": ("W1B", "W1G", "OW2", "YW2"),
    "MultiColor": ("OB", "OG", "YB", "YG"),
}
SPECULAR_GROUPS = {"SpecWhite": ("W1W2",), "SpecMultiColor": ("OB",)}
TABLES = {
    f"Beigpour et al., table 1: {title}": [
        Column(group, layer, metric, group) for group in (*DIFFUSE_GROUPS, *SPECULAR_GROUPS)
    ]
    for title, layer, metric in (
        ("reflectance (grosse-lmse-rgb)", "reflectance", "grosse-lmse-rgb"),
        ("reflectance in gray (grosse-lmse)", "reflectance", "grosse-lmse"),
        ("shading in gray (grosse-lmse)", "shading", "grosse-lmse"),
        ("illumination (angular, degrees)", ILLUMINATION, "angular"),
    )
} | SAINI_TABLE

Reader = Callable[[str, str], Array]
"""A condition's layer, its `mask` or the scene's `objects`, by name."""


@dataclass(frozen=True)
class _Scene:
    name: str
    read: Reader
    has_highlights: dict[str, bool]
    """By condition."""

    depth: Path | None
    stamp: str
    failed_checks: list[str]


def dataset(folder: Path) -> Suite:
    data = Dataset(folder)
    scenes = [scene for scene in data.scenes() if not scene.record.abandoned_utc]
    unbuilt = [scene.name for scene in scenes if not truth_path(scene).exists()]
    if len(unbuilt) == len(scenes):
        raise InputError(f"{folder} has no ground truth yet.", "Build it with `station truth`.")
    notes = [f"Left out for lack of ground truth: {', '.join(unbuilt)}."] if unbuilt else []
    built = [_stored_scene(load_truth(scene)) for scene in scenes if scene.name not in unbuilt]
    return _suite("Station dataset", built, data.simulated, notes)


def export(folder: Path) -> Suite:
    manifest = Manifest.load(folder / MANIFEST_NAME)
    scenes = [
        _Scene(
            name,
            partial(_read_exported, folder / name),
            {condition: entry.specular_gain is not None for condition, entry in scene.conditions.items()},
            folder / name / "depth.tif" if f"{name}/depth.tif" in scene.sha256 else None,
            file_stamp(folder / path for path in sorted(scene.sha256)),
            scene.failed_checks,
        )
        for name, scene in manifest.scenes.items()
    ]
    return _suite("Station export", scenes, manifest.simulated, [])


def _stored_scene(truth: Truth) -> _Scene:
    depth = [path for name, path in dense_depth(truth).files.items() if name == "depth.tif"]
    return _Scene(
        truth.scene.name,
        _StoredReader(truth),
        {condition: record.specular is not None for condition, record in truth.record.conditions.items()},
        depth[0] if depth else None,
        truth.record.key + file_stamp(depth),
        truth.record.failures,
    )


class _StoredReader:
    """Keeps the last condition, whose layers are computed from one another."""

    def __init__(self, truth: Truth) -> None:
        self._truth = truth
        self._last: dict[str, Any] = {}

    def __call__(self, condition: str, layer: str) -> Array:
        if layer == "objects":
            return self._truth.objects
        if condition not in self._last:
            self._last = {condition: self._truth[condition]}
        return np.asarray(getattr(self._last[condition], layer))


def _read_exported(folder: Path, condition: str, layer: str) -> Array:
    if layer == "objects":
        return images.read_mask(folder / "objects.png")
    if layer == "mask":
        return images.read_mask(folder / condition / "mask.png")
    return images.read_image(folder / condition / f"{layer}.tif")


def _suite(layout: str, scenes: list[_Scene], simulated: bool, notes: list[str]) -> Suite:
    notes += [f"{scene.name} failed its quality checks." for scene in scenes if scene.failed_checks]
    return Suite(
        layout,
        [case for scene in scenes for case in _cases(scene)],
        TABLES,
        "the objects, where the condition is valid in every channel",
        "linear camera RGB without white balance",
        simulated,
        tuple(notes),
    )


def _cases(scene: _Scene) -> Iterator[Case]:
    whites = [condition for condition in DIFFUSE_GROUPS["White"] if condition in scene.has_highlights]
    lightings = tuple(partial(scene.read, condition, "diffuse") for condition in whites if len(whites) > 1)
    for groups, source, suffix in (
        (DIFFUSE_GROUPS, "diffuse", ""),
        (SPECULAR_GROUPS, "original", "-specular"),
    ):
        for group, conditions in groups.items():
            for condition in conditions:
                if condition in scene.has_highlights and (not suffix or scene.has_highlights[condition]):
                    yield Case(
                        f"{scene.name}/{condition}{suffix}",
                        scene.name,
                        partial(_sample, scene.read, condition, source),
                        scene.stamp,
                        group,
                        partial(images.read_depth, scene.depth) if scene.depth else None,
                        lightings,
                    )


def _sample(read: Reader, condition: str, source: str) -> Sample:
    """Image, reflectance and shading are each exposed so that 1 is white, as the sRGB metrics assume."""
    # Color over gray is reflectance only on what was painted gray: it would make the black tent gray too.
    mask = read(condition, "mask") & read(condition, "objects")

    def exposed(layer: str) -> Array:
        values = np.maximum(read(condition, layer), 0)
        valid = values[::3, ::3][mask[::3, ::3]]
        values /= preview.white_point(valid[None]) if valid.size else 1
        return np.asarray(values)

    truth = {layer: exposed(layer) for layer in LAYERS} | {ILLUMINATION: read(condition, ILLUMINATION)}
    return Sample(Inputs(exposed(source), mask), truth)

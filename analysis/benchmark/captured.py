"""A station dataset or its export, with its conditions grouped as by Beigpour et al."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from analysis import images
from analysis.arrays import Array
from analysis.benchmark.suite import (
    SAINI_TABLE,
    Case,
    Column,
    Sample,
    Suite,
    chosen_scenes,
)
from analysis.dataset import Dataset
from analysis.dataset.records import fingerprint
from analysis.decompose.method import Inputs
from analysis.decompose.scores import ILLUMINATION, LAYERS, exposed
from analysis.errors import FileError, InputError, QualityError
from analysis.lighting import Lighting
from analysis.presets import TWO_WHEELS
from analysis.products.export.manifest import MANIFEST_NAME, Manifest
from analysis.products.report.figures import display_matrix
from analysis.progress import Progress, silent
from analysis.remedies import Argument, Task, Text
from analysis.truth import Truth, load_truth
from analysis.truth.binned import BinnedLayers
from analysis.truth.build import has_truth_passes
from analysis.truth.depth import dense_depth
from analysis.truth.sources import require_sound_records
from analysis.truth.wanted import was_built

GROUPS = ("White", "MonoColor", "ColorWhite", "MultiColor", "OtherColor")
SPECULAR = "Spec"
_KINDS_OF_TRUTH = {False: "painted (color pass over gray pass)", True: "ESTIMATED from many lights"}
_TABLE_1 = (
    ("reflectance (grosse-lmse-rgb)", "reflectance", "grosse-lmse-rgb"),
    ("reflectance in gray (grosse-lmse)", "reflectance", "grosse-lmse"),
    ("shading in gray (grosse-lmse)", "shading", "grosse-lmse"),
    ("illumination (angular, degrees)", ILLUMINATION, "angular"),
)

Reader = Callable[[str, str, int], Array]
"""A condition's layer, its `mask` or the scene's `objects`, by name, and no smaller than needed for a longer side."""


@dataclass(frozen=True)
class _Scene:
    name: str
    read: Reader
    has_highlights: dict[str, bool]
    """By condition."""

    depth: Path | None
    stamp: str
    failed_checks: list[str]
    lighting: Lighting
    to_srgb: Array | None
    """Only where methods are to be handed sRGB."""

    is_estimated: bool


def group_of(lighting: Lighting, condition: str) -> str:
    """By the colours of its lights."""
    colours = set(lighting.colours_of(condition))
    if "unknown" in colours:
        return "OtherColor"
    if "white" in colours:
        return "White" if len(colours) == 1 else "ColorWhite"
    return "MonoColor" if len(colours) == 1 else "MultiColor"


def dataset(
    folder: Path, names: Sequence[str] = (), progress: Progress = silent, srgb: bool = False
) -> Suite:
    """The present truth of these scenes, or of all that have had one. What is stale or damaged is built again."""
    data = Dataset(folder)
    scenes = {scene.name: scene for scene in data.scenes() if not scene.record.abandoned_utc}
    built, notes, refusals = [], [], []
    for name in chosen_scenes(scenes, names):
        if not names and not (was_built(scenes[name]) and has_truth_passes(scenes[name])):
            notes.append(f"{name} is left out: it has no ground truth yet.")
            continue
        require_sound_records(scenes[name])
        try:
            built.append(_stored_scene(load_truth(scenes[name], progress=progress), progress, srgb))
        except QualityError as error:
            remedy = Text("See ", Task.CHECK, ". To score it all the same, use ", Task.TRUTH, " with ")
            refusals.append(QualityError(error.cause, Text(remedy, Argument("override"), ".")))
            notes.append(f"{name} is left out: it failed its checks, and they were not overridden.")
    if refusals and (names or not built):
        raise refusals[0]
    if not built:
        raise InputError(f"{folder} has no ground truth yet.", Text("Build it with ", Task.TRUTH, "."))
    return _suite("Station dataset", built, data.simulated, notes)


def export(folder: Path, names: Sequence[str] = (), progress: Progress = silent, srgb: bool = False) -> Suite:
    """These scenes, or all, whose every file must match its checksum."""
    again = Text("Run ", Task.EXPORT, " again, or copy the export again.")
    manifest = Manifest.load_derived(folder / MANIFEST_NAME)
    if manifest is None:
        raise FileError(f"{folder / MANIFEST_NAME} is damaged, or is not the manifest of an export.", again)
    if manifest.unfinished:
        raise FileError(f"The export in {folder} was interrupted, or is still being written.", again)
    scenes, chosen = [], chosen_scenes(manifest.scenes, names)
    for done, name in enumerate(chosen):
        progress("Checking the export", done, len(chosen))
        scene = manifest.scenes[name]
        if damaged := scene.damaged(folder):
            more = f" So do {len(damaged) - 1} more files." if len(damaged) > 1 else ""
            raise FileError(f"{folder / damaged[0]} is missing or fails its checksum.{more}", again)
        if srgb and scene.camera_to_srgb is None:
            raise InputError(
                f"{name} cannot be given in sRGB: it was exported without a colour calibration.",
                Text("Use ", Task.CALIBRATE_COLOR, " and export it again, or benchmark the dataset itself."),
            )
        scenes.append(
            _Scene(
                name,
                partial(_read_exported, folder / name),
                {
                    condition: f"{name}/{condition}/original.tif" in scene.sha256
                    for condition in scene.conditions
                },
                folder / name / "depth.tif" if f"{name}/depth.tif" in scene.sha256 else None,
                fingerprint(scene.sha256),
                scene.failed_checks,
                Lighting.model_validate(
                    getattr(scene, "lighting", TWO_WHEELS)
                ),  # the first exports name none
                np.array(scene.camera_to_srgb) if srgb else None,
                scene.estimated,
            )
        )
    return _suite("Station export", scenes, manifest.simulated, [])


def _stored_scene(truth: Truth, progress: Progress, srgb: bool) -> _Scene:
    depth = dense_depth(truth, progress)
    return _Scene(
        truth.scene.name,
        _StoredReader(truth),
        {condition: record.specular is not None for condition, record in truth.record.conditions.items()},
        depth.files.get("depth.tif"),
        fingerprint(truth.record.key, depth.key),
        truth.record.failures,
        truth.lighting,
        display_matrix(truth) if srgb else None,
        truth.record.estimated,
    )


class _StoredReader:
    """Keeps the last condition, whose layers are computed from one another."""

    def __init__(self, truth: Truth) -> None:
        self._truth = truth
        self._last: dict[tuple[str, int], Any] = {}

    def __call__(self, condition: str, layer: str, side_px: int) -> Array:
        truth, key = self._truth, (condition, side_px)
        if key not in self._last:
            step = max(truth.shape) // side_px // 2 * 2
            self._last = {key: BinnedLayers(truth[condition], step) if step > 2 else truth[condition]}
        layers = self._last[key]
        if layer == "objects":
            return layers.wholly(truth.objects) if isinstance(layers, BinnedLayers) else truth.objects
        return np.asarray(getattr(layers, layer))


def _read_exported(folder: Path, condition: str, layer: str, side_px: int) -> Array:
    if layer == "objects":
        return images.read_mask(folder / "objects.png")
    if layer == "mask":
        return images.read_mask(folder / condition / "mask.png")
    return images.read_image(folder / condition / f"{layer}.tif")


def _suite(layout: str, scenes: list[_Scene], simulated: bool, notes: list[str]) -> Suite:
    notes += [f"{scene.name} failed its quality checks." for scene in scenes if scene.failed_checks]
    if len({scene.is_estimated for scene in scenes}) > 1:
        notes += [f"The truth of {scene.name} is estimated." for scene in scenes if scene.is_estimated]
    cases = [case for scene in scenes for case in _cases(scene)]
    present = {case.group for case in cases}
    groups = [prefix + group for prefix in ("", SPECULAR) for group in GROUPS if prefix + group in present]
    tables = {
        f"Beigpour et al., table 1: {title}": [Column(group, layer, metric, group) for group in groups]
        for title, layer, metric in _TABLE_1
    }
    balanced = any(scene.to_srgb is not None for scene in scenes)
    return Suite(
        layout,
        cases,
        tables | SAINI_TABLE,
        "the objects, where the condition is valid in every channel",
        "white-balanced linear sRGB for the methods; " * balanced + "linear camera RGB without white balance",
        simulated,
        tuple(notes),
        " and ".join(dict.fromkeys(_KINDS_OF_TRUTH[scene.is_estimated] for scene in scenes)),
    )


def _cases(scene: _Scene) -> Iterator[Case]:
    whites = list(filter(scene.lighting.is_white, scene.has_highlights))
    lightings = tuple(partial(scene.read, condition, "diffuse") for condition in whites if len(whites) > 1)
    for prefix, source, suffix in (("", "diffuse", ""), (SPECULAR, "original", "-specular")):
        for condition, has_highlights in scene.has_highlights.items():
            if has_highlights or not suffix:
                yield Case(
                    f"{scene.name}/{condition}{suffix}",
                    scene.name,
                    partial(_sample, scene.read, condition, source),
                    scene.stamp
                    if scene.to_srgb is None
                    else fingerprint(scene.stamp, scene.to_srgb.tolist()),
                    prefix + group_of(scene.lighting, condition),
                    partial(images.read_depth, scene.depth) if scene.depth else None,
                    lightings,
                    scene.to_srgb,
                    reads_reduced=True,
                )


def _sample(reader: Reader, condition: str, source: str, side_px: int) -> Sample:
    """Image, reflectance and shading are each exposed so that 1 is white, as the sRGB metrics assume."""

    def read(condition: str, layer: str) -> Array:
        return reader(condition, layer, side_px)

    # Color over gray is reflectance only on what was painted gray: it would make the black tent gray too.
    mask = read(condition, "mask") & read(condition, "objects")
    truth = {layer: exposed(read(condition, layer), mask) for layer in LAYERS}
    truth[ILLUMINATION] = read(condition, ILLUMINATION)
    return Sample(Inputs(exposed(read(condition, source), mask), mask), truth)

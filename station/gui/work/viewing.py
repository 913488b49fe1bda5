"""The pictures of the Results screen. The last few layers stay in memory, so that zooming is quick."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from analysis import images
from analysis.arrays import Array
from analysis.dataset import Dataset, Scene
from analysis.errors import InputError, QualityError
from analysis.images import preview
from analysis.products.report.figures import UNCERTAINTY_SHOWN, display_matrix
from analysis.shots import develop_shots
from analysis.truth import Truth, load_truth
from analysis.truth.depth import dense_depth
from analysis.truth.layers import all_channels
from analysis.truth.record import truth_path
from station.gui.words import described
from station.live import OVERVIEW_COLUMNS, WHOLE, Box, Layer, Picture

LAYERS = (
    "Diffuse",
    "Reflectance",
    "Shading",
    "Original",
    "Specular",
    "Illumination",
    "Depth",
    "Normals",
    "Mask",
    "Uncertainty",
)
_RATIOS = ("Reflectance", "Illumination")
_DARK_SHARE = 0.03
"""Of the brightest shading. The tent is darker, and the shadows of one lamp are not."""
_HEADROOM = 1.6
"""Over the gray paint's brightest shading, for paint that is brighter."""


@dataclass(frozen=True)
class LayerSource:
    load: Callable[..., Layer]
    arguments: tuple[Hashable, ...]
    stamp: Hashable = None
    """Changes when what it loads does."""


@dataclass(frozen=True)
class Bracket:
    slices: list[LayerSource]
    results: dict[str, LayerSource]
    note: str
    """Why it was not fused, if it was tried."""


@dataclass(frozen=True)
class SceneResults:
    layers: dict[str, dict[str, LayerSource]]
    """By condition, the most telling first, and then by layer."""
    brackets: dict[str, Bracket]
    report: Path | None
    obstacle: str = ""
    """Why a truth that was built can no longer be shown."""
    lights: dict[str, str] = field(default_factory=dict)
    """Each condition in words."""
    estimated: frozenset[str] = frozenset()
    """The layers that are estimates."""


def render(source: LayerSource, box: Box, stops: float) -> tuple[Picture, Picture | None]:
    """The whole layer, and its visible part if that has more to show."""
    layer = _loaded(source)
    whole = layer.picture(WHOLE, stops)
    return whole, layer.picture(box, stops) if box != WHOLE and whole.size[0] > OVERVIEW_COLUMNS else None


@lru_cache(maxsize=len(LAYERS))
def _loaded(source: LayerSource) -> Layer:
    return source.load(*source.arguments)


def contents(dataset: Dataset, name: str, masked: bool) -> SceneResults:
    """With `masked`, the layers that are ratios are black where it is dark, or where a channel is not valid."""
    scene, layers, obstacle = dataset.scene(name), {}, ""
    try:
        truth = load_truth(scene) if truth_path(scene).exists() else None
    except (QualityError, InputError) as error:
        truth, obstacle = None, str(error)
    if truth:
        depth = _depth_source(truth)
        for condition in dict.fromkeys((truth.lighting.reference(truth.conditions), *truth.conditions)):
            layers[condition] = _layer_sources(truth, condition, masked, depth)
    brackets = {condition: _bracket(scene, condition) for condition in scene.brackets()}
    estimated = frozenset(
        {"Depth", "Normals", *_RATIOS, "Shading"} if scene.never_painted else {"Depth", "Normals"}
    )
    report = scene.derived / "report.html"
    lights = {condition: described(scene.lighting, condition) for condition in (*layers, *brackets)}
    return SceneResults(
        layers, brackets, report if report.exists() and not obstacle else None, obstacle, lights, estimated
    )


def file_source(path: Path, matrix: Array | None = None, unit: str = "") -> LayerSource:
    rows = None if matrix is None else tuple(map(tuple, matrix.tolist()))
    return LayerSource(_file_layer, (path, rows, unit), path.stat().st_mtime_ns)


def display_matrices(truth: Truth) -> tuple[Array, Array]:
    """From camera RGB to linear sRGB: for light, and for a ratio, in which equal channels are neutral."""
    matrix = display_matrix(truth)
    return matrix, _keeping_neutral(matrix)


def _keeping_neutral(matrix: Array) -> Array:
    return np.asarray(matrix * np.linalg.solve(matrix, np.ones(3)))


def _layer_sources(
    truth: Truth, condition: str, masked: bool, depth: LayerSource | None
) -> dict[str, LayerSource]:
    scene = truth.scene
    absent = {"Depth", *["Normals"] * (truth.estimate is None)} | (
        set() if truth.record.conditions[condition].specular else {"Original", "Specular"}
    )
    stamp = (truth.record.key, display_matrices(truth)[0].tobytes())
    sources = {
        name: LayerSource(
            _truth_layer,
            (scene.dataset.folder, scene.name, condition, name.lower(), masked and name in _RATIOS),
            stamp,
        )
        for name in LAYERS
        if name not in absent
    }
    return sources | ({"Depth": depth} if depth else {})


def _depth_source(truth: Truth) -> LayerSource | None:
    if path := dense_depth(truth).files.get("depth.tif"):
        return file_source(path, unit="mm")
    estimate = truth.estimate
    return file_source(estimate.folder / "depth.tif", unit=estimate.record.unit) if estimate else None


def _truth_layer(folder: Path, scene: str, condition: str, name: str, masked: bool) -> Layer:
    truth = load_truth(Dataset(folder).scene(scene))
    if name == "uncertainty":  # the scene's, whatever the condition
        return Layer(
            100 * truth.uncertainty * all_channels(truth.reflectance_valid),
            unit="%",
            span=(0, 100 * UNCERTAINTY_SHOWN),
        )
    if name == "normals" and (normals := truth.normals) is not None:
        return Layer(images.srgb.decode((normals + 1) / 2 * normals.any(axis=2, keepdims=True)), white=1)
    layers, (for_light, for_ratio) = truth[condition], display_matrices(truth)
    values = getattr(layers, name)
    if masked:
        brightness = cv2.blur(layers.shading[..., 1], (3, 3))
        lit = brightness > _DARK_SHARE * preview.white_point(brightness)
        values *= (all_channels(layers.shading_valid) & lit)[..., None]
    if name == "mask":
        shades = values * np.where(truth.objects, np.float32(1), np.float32(0.1))
        return Layer(cv2.cvtColor(shades, cv2.COLOR_GRAY2RGB), white=1.5)
    if name == "reflectance":
        return Layer(values, matrix=for_ratio, white=1 / float(np.mean(layers.options.gray_paint_rgb)))
    if name == "illumination":
        return Layer(values, matrix=for_light, white=float(np.linalg.norm(for_light, axis=1).max()))
    shading = cv2.transform(layers.shot(layers.record.gray).binned(256), for_light)
    return Layer(values, matrix=for_light, white=_HEADROOM * preview.white_point(shading.max(axis=2)))


def _bracket(scene: Scene, condition: str) -> Bracket:
    bursts, folder = scene.brackets()[condition], scene.derived / "focus" / condition
    place = (scene.dataset.folder, scene.name, condition)
    slices = [LayerSource(_slice_layer, (*place, index), burst.key) for index, burst in enumerate(bursts)]
    results, note = {}, ""
    if (folder / "record.json").exists():
        from analysis.products.focus import build_scene_focus

        note = next(record.note for record in build_scene_focus(scene) if record.condition == condition)
    if (folder / "fused.tif").exists():
        matrix = np.array(develop_shots(scene, bursts[:1])[0].record.to_srgb)
        results["All in focus"] = file_source(folder / "fused.tif", matrix)
        results["Where it is sharp"] = file_source(folder / "depth.tif", unit="slices from the near end")
    return Bracket(slices, results, note)


def _slice_layer(folder: Path, name: str, condition: str, index: int) -> Layer:
    """Every slice is shown at the middle one's exposure."""
    scene = Dataset(folder).scene(name)
    bursts = scene.brackets()[condition]
    shots = develop_shots(scene, bursts)
    matrix = np.array(shots[index].record.to_srgb)
    white = preview.white_point(cv2.transform(shots[len(shots) // 2].binned(256), matrix))
    return Layer(shots[index].image(), matrix=matrix, white=white)


def _file_layer(path: Path, matrix: tuple[tuple[float, ...], ...] | None, unit: str) -> Layer:
    if unit:
        return Layer(images.read_depth(path), unit=unit)
    return Layer(images.read_image(path), matrix=None if matrix is None else np.array(matrix))

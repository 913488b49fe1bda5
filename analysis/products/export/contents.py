"""What an export holds of one scene."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from analysis import files, images
from analysis.arrays import Array
from analysis.cache import recipes
from analysis.dataset import Burst, Scene
from analysis.dataset.records import fingerprint
from analysis.dataset.settings import truth_options
from analysis.errors import InputError
from analysis.products.export.camera import camera_of
from analysis.products.export.manifest import ExportedScene, Form
from analysis.products.export.pictures import Canvas, ExportedLayers
from analysis.products.report.previews import previews
from analysis.progress import Progress
from analysis.quality.check import check_scene
from analysis.shots import develop_shots
from analysis.truth.calibrations import color_for
from analysis.truth.depth import dense_depth, products_key
from analysis.truth.depth_maps import FILES
from analysis.truth.labels import objects_of
from analysis.truth.layers import all_channels
from analysis.truth.scene import Truth

_BYTES_PER_PIXEL = {True: 12, False: 6}
"""Of an exact layer, and of a rounded one."""
_FITTED: dict[str, Callable[[Canvas, Array], Array]] = {
    "normals.tif": Canvas.directions,
    "depth_measured.tif": Canvas.scattered,
    **dict.fromkeys(("depth.tif", "from_lights.tif", "normals.png", "depth_confidence.png"), Canvas.sampled),
}
"""How the files that are otherwise copied are reduced, if they share the scene's pixels."""

Source = Callable[[], Array | bytes] | Path
"""Computes an image or a text, or is a file to copy."""


@dataclass(frozen=True)
class Contents:
    truth: Truth
    entry: ExportedScene
    """Without checksums."""
    copies: dict[str, Path]

    @classmethod
    def of(cls, truth: Truth, *, form: Form, override: str | None, progress: Progress) -> "Contents":
        """`override` is recorded if the scene failed its checks."""
        scene, record = truth.scene, truth.record
        key = export_key(scene, record.key, form)  # first, so that a change from here on outdates it
        try:
            matrix = [list(row) for row in color_for(scene).matrix]
        except InputError as error:
            if form.srgb:
                raise InputError(
                    f"{scene.name} cannot be given in sRGB. " + error.cause, error.remedy
                ) from error
            matrix = None
        depth, objects = dense_depth(truth, progress), objects_of(truth)
        renamed = {"key", "joint", "own_objects_mask", "failures", "override", "conditions"}
        internal = {"gray_shots", "corrections"}
        entry = ExportedScene(
            key=key,
            fitted_jointly=record.joint,
            gray_paint_rgb=record.options.gray_paint_rgb,
            objects_mask="supplied" if record.own_objects_mask else "automatic",
            objects_approved=objects.approved,
            object_names=objects.names,
            form=form,
            depth=depth.record.model_dump(mode="json") | {"files": FILES} if depth.record else None,
            many_lights=truth.estimate and truth.estimate.record.model_dump(mode="json"),
            camera_to_srgb=matrix,
            failed_checks=record.failures,
            override=override if record.failures else None,
            conditions={name: _condition(truth, name) for name in truth.conditions},
            sha256={},
            **record.model_dump(mode="json", exclude=renamed | internal),
        )
        copies = {f"previews/{scene.name}/{path.name}": path for path in previews(truth).paths()}
        for name, path in depth.files.items():
            copies[f"{scene.name}/{'' if name == 'depth.tif' else 'depth/'}{name}"] = path
        if estimate := truth.estimate:
            copies[f"{scene.name}/normals.tif"] = estimate.folder / "normals.tif"
            copies[f"{scene.name}/depth/from_lights.tif"] = estimate.folder / "depth.tif"
            if estimate.record.unit == "mm":
                copies.setdefault(f"{scene.name}/depth.tif", estimate.folder / "depth.tif")
        return cls(truth, entry, copies)

    @property
    def canvas(self) -> Canvas:
        return Canvas(self.truth.shape, self.entry.form)

    def sources(self) -> Iterator[tuple[str, Source]]:
        """By path in the export. Taken in this order, they hold one condition's arrays at a time."""
        truth = Truth(self.truth.scene, self.truth.record)  # whose arrays go when the scene is written
        scene, canvas = truth.scene.name, self.canvas
        layers = lru_cache(maxsize=1)(lambda condition: ExportedLayers(truth[condition], canvas))

        def layer(condition: str, name: str) -> Array:
            return np.asarray(getattr(layers(condition), name))

        def in_srgb(condition: str, name: str) -> Array:
            return np.asarray(layers(condition).in_srgb(name, np.array(self.entry.camera_to_srgb)))

        for condition, record in truth.record.conditions.items():
            highlights = ("original", "specular") if record.specular else ()
            for name in ("shading", "diffuse", "reflectance", "illumination", *highlights):
                yield f"{scene}/{condition}/{name}.tif", partial(layer, condition, name)
            yield f"{scene}/{condition}/mask.png", partial(layer, condition, "mask")
            for name in ("diffuse", "shading") if canvas.form.srgb else ():
                yield f"{scene}/{condition}/{name}_srgb.tif", partial(in_srgb, condition, name)
        layers.cache_clear()
        for name, source in _of_the_scene(truth, canvas):
            yield f"{scene}/{name}", source
        for name, path in self.copies.items():
            fit = _FITTED.get(Path(name).name) if canvas.is_reduced else None
            yield name, partial(_fitted, fit, canvas, path) if fit else path

    def sizes(self) -> dict[str, int]:
        """The bytes that each file will take, at most."""
        pixels, per_pixel = math.prod(self.canvas.shape), _BYTES_PER_PIXEL[self.entry.form.exact]
        return {
            name: source.stat().st_size
            if isinstance(source, Path)
            else pixels * (per_pixel if name.endswith(".tif") else 1)
            for name, source in self.sources()
        }


def _of_the_scene(truth: Truth, canvas: Canvas) -> Iterator[tuple[str, Source]]:
    def pooled(values: Array) -> Array:
        reference = truth[truth.lighting.reference(truth.conditions)]
        return canvas.rounded(values, canvas.noise_of(reference.shot(reference.record.gray)), finely=True)

    def slice_of(burst: Burst) -> Array:
        return canvas.slice(develop_shots(truth.scene, [burst])[0])

    yield "reflectance.tif", lambda: pooled(canvas.averaged(truth.reflectance).copy())
    yield "uncertainty.tif", lambda: pooled(canvas.averaged(truth.uncertainty).copy())
    yield "mask.png", lambda: canvas.wholly(all_channels(truth.reflectance_valid))
    yield "objects.png", lambda: canvas.sampled(truth.objects.view(np.uint8)).view(bool)
    yield "labels.png", lambda: canvas.sampled(objects_of(truth).labels)
    yield "camera.json", lambda: json.dumps(camera_of(truth, canvas), indent=1).encode()
    for condition, bracket in _sound_brackets(truth.scene).items():
        for number, burst in enumerate(bracket):
            yield f"focus/{condition}/slice_{number:02d}.tif", partial(slice_of, burst)


def _sound_brackets(scene: Scene) -> dict[str, list[Burst]]:
    """One that failed its checks may show another scene."""
    if not (brackets := scene.brackets()):
        return {}
    failures = check_scene(scene, truth_options(scene.dataset)).failures_of("focus")
    return {
        name: bracket
        for name, bracket in brackets.items()
        if not any(name in each.conditions or not each.conditions for each in failures)
    }


def _fitted(fit: Callable[[Canvas, Array], Array], canvas: Canvas, path: Path) -> Array:
    return fit(canvas, images.read_stored(path))


def export_key(scene: Scene, truth_key: str, form: Form) -> str:
    """Known without building anything."""
    brackets = [burst.key for bracket in scene.brackets().values() for burst in bracket]
    lenses = [
        files.file_checksum(path) for path in sorted(scene.dataset.folder.glob("setups/*/cameras.json"))
    ]
    outlining = scene.outlining and (scene.outlining.names, scene.outlining.approved)
    return fingerprint(
        recipes.EXPORT, products_key(scene, truth_key), form.model_dump(), brackets, lenses, outlining
    )


def form_of(entry: ExportedScene) -> Form:
    """The first exports tell only by their files."""
    return entry.form.model_copy(update={"srgb": any(name.endswith("_srgb.tif") for name in entry.sha256)})


def _condition(truth: Truth, name: str) -> dict[str, Any]:
    """The camera's settings are the gray shot's, whose scale all of the condition's images share."""
    layers = truth[name]
    gray, color = (layers.shot(shot).record for shot in (layers.record.gray, layers.record.color))
    shots = {
        "lights": truth.lighting.states[name],
        "camera": gray.camera.model_dump(mode="json"),
        "gray_frames": gray.frames,
        "color_frames": color.frames,
    }
    return shots | layers.record.model_dump(mode="json", exclude={"gray", "color", "specular"})

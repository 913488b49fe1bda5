"""What an export holds of one scene."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from analysis.arrays import Array
from analysis.cache import recipes
from analysis.dataset import Scene
from analysis.dataset.records import fingerprint
from analysis.errors import InputError
from analysis.products.export.manifest import ExportedScene
from analysis.products.report.previews import previews
from analysis.progress import Progress
from analysis.truth.calibrations import color_for
from analysis.truth.depth import dense_depth, products_key
from analysis.truth.depth_maps import FILES
from analysis.truth.layers import all_channels
from analysis.truth.scene import Truth

_BYTES_PER_PIXEL = 12

Source = Callable[[], Array] | Path
"""Computes an image, or is a file to copy."""


@dataclass(frozen=True)
class Contents:
    truth: Truth
    entry: ExportedScene
    """Without checksums."""
    srgb: bool
    copies: dict[str, Path]

    @classmethod
    def of(cls, truth: Truth, *, srgb: bool, override: str | None, progress: Progress) -> "Contents":
        """`override` is recorded if the scene failed its checks."""
        scene, record = truth.scene, truth.record
        key = export_key(scene, record.key, srgb)  # first, so that a change from here on outdates it
        try:
            matrix = [list(row) for row in color_for(scene).matrix]
        except InputError as error:
            if srgb:
                raise InputError(
                    f"{scene.name} cannot be given in sRGB. " + error.cause, error.remedy
                ) from error
            matrix = None
        depth = dense_depth(truth, progress)
        renamed = {"key", "joint", "own_objects_mask", "failures", "override", "conditions"}
        internal = {"gray_shots", "corrections"}
        entry = ExportedScene(
            key=key,
            fitted_jointly=record.joint,
            gray_paint_rgb=record.options.gray_paint_rgb,
            objects_mask="supplied" if record.own_objects_mask else "automatic",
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
        return cls(truth, entry, srgb, copies)

    def sources(self) -> Iterator[tuple[str, Source]]:
        """By path in the export. Taken in this order, they hold one condition's arrays at a time."""
        truth = Truth(self.truth.scene, self.truth.record)  # whose arrays go when the scene is written
        scene, layers = truth.scene.name, lru_cache(maxsize=1)(truth.__getitem__)

        def layer(condition: str, name: str, matrix: Any = None) -> Array:
            image: Array = getattr(layers(condition), name)
            return image if matrix is None else cv2.transform(image, np.array(matrix))

        for condition, record in truth.record.conditions.items():
            highlights = ("original", "specular") if record.specular else ()
            for name in ("shading", "diffuse", "reflectance", "illumination", *highlights):
                yield f"{scene}/{condition}/{name}.tif", partial(layer, condition, name)
            yield f"{scene}/{condition}/mask.png", partial(layer, condition, "mask")
            for name in ("diffuse", "shading") if self.srgb else ():
                yield (
                    f"{scene}/{condition}/{name}_srgb.tif",
                    partial(layer, condition, name, self.entry.camera_to_srgb),
                )
        layers.cache_clear()
        yield f"{scene}/reflectance.tif", lambda: truth.reflectance
        yield f"{scene}/uncertainty.tif", lambda: truth.uncertainty
        yield f"{scene}/mask.png", lambda: all_channels(truth.reflectance_valid)
        yield f"{scene}/objects.png", lambda: truth.objects
        yield from self.copies.items()

    def sizes(self) -> dict[str, int]:
        """The bytes that each file will take, at most."""
        pixels = math.prod(self.truth.shape)
        return {
            name: source.stat().st_size
            if isinstance(source, Path)
            else pixels * (_BYTES_PER_PIXEL if name.endswith(".tif") else 1)
            for name, source in self.sources()
        }


def export_key(scene: Scene, truth_key: str, srgb: bool) -> str:
    """Known without building anything."""
    return fingerprint(recipes.EXPORT, products_key(scene, truth_key), srgb)


def has_srgb(entry: ExportedScene) -> bool:
    return any(name.endswith("_srgb.tif") for name in entry.sha256)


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

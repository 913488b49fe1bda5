"""Writing an export. Running it again brings the same folder up to date."""

import math
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import cv2

from analysis import files, images
from analysis.arrays import Array
from analysis.dataset import Dataset
from analysis.dataset.records import FORMAT_VERSION, fingerprint
from analysis.depth.scene import FILES
from analysis.errors import FileError, InputError
from analysis.export.manifest import MANIFEST_NAME, ExportedCondition, ExportedScene, Manifest
from analysis.parallel import threaded_map
from analysis.progress import Progress, silent
from analysis.report.previews import previews
from analysis.truth.extras import color_matrix, dense_depth
from analysis.truth.layers import Truth, all_channels

_LAYERS = ("shading", "diffuse", "reflectance", "illumination", "original", "specular")
_BYTES_PER_PIXEL = 12


def export(
    dataset: Dataset,
    truths: Sequence[Truth],
    out: Path,
    *,
    withdrawn: Sequence[str] = (),
    srgb: bool = False,
    override: str | None = None,
    progress: Progress = silent,
) -> Manifest:
    """`withdrawn` scenes leave an earlier export. `override` is recorded with the scenes that failed their checks."""
    manifest = _existing_manifest(dataset, out)
    wanted = [(truth, _describe(truth, srgb, override)) for truth in truths]
    due = [
        (truth, entry)
        for truth, entry in wanted
        if not _is_current(out, manifest.scenes.get(truth.scene.name), entry)
    ]
    _require_room(out, [truth for truth, _ in due if truth.scene.name not in manifest.scenes], srgb)
    outdated = [
        manifest.scenes.pop(name, None) for name in (*withdrawn, *(truth.scene.name for truth, _ in due))
    ]
    manifest.save(out / MANIFEST_NAME)  # first, so that it never lists a half-replaced scene
    for entry in filter(None, outdated):
        _remove(out, entry)
    if not (out / "README.md").exists():  # the publisher adds a licence and credits to it
        origin = "**All of this data is simulated.**" if dataset.simulated else ""
        files.write_text(
            out / "README.md", Path(__file__).with_name("readme.md").read_text().format(origin=origin)
        )
    try:
        for truth, entry in due:
            written = dict(threaded_map(lambda item: _write(out, *item), _contents(truth, srgb, progress)))
            manifest.scenes[truth.scene.name] = entry.model_copy(update={"sha256": written})
    finally:
        manifest.save(out / MANIFEST_NAME)
    return manifest


def _remove(out: Path, entry: ExportedScene) -> None:
    """Only the files that an export wrote, and the folders that this leaves empty."""
    for path in (out / name for name in entry.sha256):
        if path.resolve().is_relative_to(out.resolve()):
            path.unlink(missing_ok=True)
            with suppress(OSError):
                os.removedirs(path.parent)


def _existing_manifest(dataset: Dataset, out: Path) -> Manifest:
    manifest = Manifest.load_derived(out / MANIFEST_NAME)
    if manifest and manifest.dataset_id == dataset.record.id:
        return manifest
    if any(not path.name.startswith(".") for path in out.glob("*")):
        raise InputError(
            f"{out} holds files that are not an export of this dataset.", "Name a new or empty folder."
        )
    return Manifest(format_version=FORMAT_VERSION, dataset_id=dataset.record.id, simulated=dataset.simulated)


def _describe(truth: Truth, srgb: bool, override: str | None) -> ExportedScene:
    record, matrix, depth = truth.record, color_matrix(truth), dense_depth(truth).record
    if srgb and matrix is None:
        raise InputError(
            f"{truth.scene.name} has no colour calibration.", "Run `station calibrate color` first."
        )
    conditions = {}
    for name, condition in record.conditions.items():
        gray, color = (truth[name].shot(shot).record for shot in (condition.gray, condition.color))
        conditions[name] = ExportedCondition(
            camera=gray.camera,
            gray_frames=gray.frames,
            color_frames=color.frames,
            **condition.model_dump(include={"color_gain", "specular_gain", "reflectance_spread"}),
        )
    return ExportedScene(
        key=fingerprint(record.key, srgb, matrix, depth),
        setup=record.setup,
        fitted_jointly=record.joint,
        gray_paint_rgb=record.options.gray_paint_rgb,
        objects_mask="supplied" if record.own_objects_mask else "automatic",
        depth=depth and depth.model_dump(mode="json") | {"files": FILES},
        camera_to_srgb=None if matrix is None else matrix.tolist(),
        failed_checks=record.failures,
        override=override if record.failures else None,
        conditions=conditions,
        sha256={},
    )


def _is_current(out: Path, exported: ExportedScene | None, wanted: ExportedScene) -> bool:
    def intact(name: str) -> bool:
        return (
            exported is not None
            and (out / name).is_file()
            and files.file_checksum(out / name) == exported.sha256[name]
        )

    return exported is not None and exported.key == wanted.key and all(threaded_map(intact, exported.sha256))


def _require_room(out: Path, truths: list[Truth], srgb: bool) -> None:
    needed = 0
    for truth in truths:
        layers = sum(4 + 2 * srgb + 2 * bool(record.specular) for record in truth.record.conditions.values())
        needed += (layers + 3) * math.prod(truth.shape) * _BYTES_PER_PIXEL
    free = shutil.disk_usage(
        next(path for path in (out.absolute(), *out.absolute().parents) if path.exists())
    ).free
    if needed > free:
        raise FileError(
            f"The export needs {needed / 1e9:.1f} GB, but {free / 1e9:.1f} GB are free.", "Make room first."
        )


def _contents(truth: Truth, srgb: bool, progress: Progress) -> Iterator[tuple[str, Array | Path]]:
    scene = truth.scene.name
    for done, condition in enumerate(truth.conditions):
        progress(f"Exporting {scene}", done, len(truth.conditions))
        layers = truth[condition]
        for name in _LAYERS:
            if (image := getattr(layers, name)) is not None:
                yield f"{scene}/{condition}/{name}.tif", image
        yield f"{scene}/{condition}/mask.png", layers.mask
        for name in ("diffuse", "shading") if srgb else ():
            yield (
                f"{scene}/{condition}/{name}_srgb.tif",
                cv2.transform(getattr(layers, name), color_matrix(truth)),
            )
        del layers, image
    fresh = Truth(truth.scene, truth.record)  # holds its arrays only until the scene is written
    yield f"{scene}/reflectance.tif", fresh.reflectance
    yield f"{scene}/mask.png", all_channels(fresh.reflectance_valid)
    yield f"{scene}/objects.png", fresh.objects
    for path in dense_depth(truth).files.values():
        yield f"{scene}/{'' if path.name == 'depth.tif' else 'depth/'}{path.name}", path
    for path in previews(truth).paths():
        yield f"previews/{scene}/{path.name}", path


def _write(out: Path, name: str, content: Array | Path) -> tuple[str, str]:
    path = out / name
    if isinstance(content, Path):
        with files.replacing(path) as partial:
            shutil.copyfile(content, partial)
    elif content.dtype == bool:
        images.write_mask(path, content)
    else:
        images.write_image(path, content)
    return name, files.file_checksum(path)

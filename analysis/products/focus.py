"""A dataset's focus pass: fused, registered to the color pass, decomposed and scored."""

from functools import partial
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from analysis import images
from analysis.arrays import Array, Mask
from analysis.cache import Entry, prune, recipes
from analysis.dataset import Burst, Scene
from analysis.dataset.records import Record, fingerprint
from analysis.dataset.settings import truth_options
from analysis.decompose.files import PREVIEW_WIDTH, shown, side_by_side
from analysis.decompose.method import Decomposition, Inputs
from analysis.decompose.resample import resized
from analysis.decompose.run import decompose
from analysis.decompose.scores import LAYERS, exposed, scores
from analysis.decompose.working import reduced
from analysis.errors import InputError, QualityError
from analysis.focus import align
from analysis.focus.fusion import Fusion, fuse_stack
from analysis.focus.stack import Stack
from analysis.images import preview, srgb
from analysis.progress import Progress, silent
from analysis.shots import Shot, develop_shots, scene_flip, shot_of
from analysis.truth.scene import Truth, stored_truth

MIN_AGREEMENT = 0.9
SCORED_METHODS = ("rgbf", "square-root", "constant-reflectance")
SCORED_METRICS = ("grosse-lmse", "si-mse")


class FocusRecord(Record):
    """What `derived/<scene>/focus/<condition>/record.json` says."""

    condition: str
    take: str
    shots: list[str]
    """The slices, near to far: files in `shots/`."""
    note: str = ""
    """Why the bracket was not fused, registered or scored."""
    parameters: dict[str, int | float] = {}
    motion: list[list[float]] | None = None
    """From (x, y, 1) in the color pass to the middle slice. Without it, results are in that slice's frame."""
    agreement: float | None = None
    """The correlation of the registered image with the color pass."""
    scores: dict[str, dict[str, float]] = {}
    """By method, then by "<layer> <metric>"; on the objects, at the working size."""


def build_scene_focus(scene: Scene, progress: Progress = silent) -> list[FocusRecord]:
    """Build whatever is out of date. A bracket that cannot be fused gets a `note` and stops nothing else."""
    truth = stored_truth(scene, truth_options(scene.dataset))
    folder, flip, entries, records = scene.derived / "focus", scene_flip(scene), [], []
    for condition, bracket in scene.brackets().items():
        color = scene.bursts("color").get(condition)
        names = [shot_of(scene, burst, flip).path.name for burst in (*bracket, color) if burst]
        key = fingerprint(recipes.FOCUS, names, truth and truth.record.key)
        entries.append(Entry(folder, f"{condition}/record.json", FocusRecord, key))
        records.append(entries[-1].get(partial(_record, scene, bracket, color, truth, progress)))
    prune(folder, entries)
    return records


def _record(
    scene: Scene,
    bracket: list[Burst],
    color: Burst | None,
    truth: Truth | None,
    progress: Progress,
    out: Path,
) -> FocusRecord:
    condition, shots = bracket[0].condition, develop_shots(scene, bracket, progress)
    record = FocusRecord(
        condition=condition, take=bracket[0].take.name, shots=[shot.path.name for shot in shots]
    )
    return record.model_copy(update=_build(out, scene, condition, shots, color, truth, progress))


def _results(out: Path, condition: str) -> list[Path]:
    layers = [out / condition / f"{name}.tif" for name in ("fused", "reflectance", "shading", "depth")]
    return layers + [out / "previews" / f"{condition}-{name}.jpg" for name in ("layers", "depth")]


def _build(
    out: Path,
    scene: Scene,
    condition: str,
    shots: list[Shot],
    color: Burst | None,
    truth: Truth | None,
    progress: Progress,
) -> dict[str, object]:
    """Write one bracket's results, and return what its record should add."""
    names = [f"slice {index} under {condition}" for index in range(len(shots))]
    try:
        fusion = fuse_stack(Stack(names, lambda k: shots[k].image(), linear=True), progress=progress)
    except (InputError, QualityError) as error:
        return {"note": f"The bracket under {condition} was not fused. {error}"}
    progress(f"Decomposing the bracket under {condition}", 0, 1)
    motion, found = _registration(fusion, develop_shots(scene, [color])[0] if color else None, condition)
    image = align.warp(fusion.pixels, motion, interpolation=cv2.INTER_CUBIC)
    focus = np.dstack(
        [
            align.warp(p, align.on_blocks(motion, fusion.block))
            for p in np.moveaxis(fusion.probabilities, 2, 0)
        ]
    )
    small = reduced(Inputs(image)).image
    shape = small.shape[:2]
    truth = truth if truth and "motion" in found and condition in truth.conditions else None
    seen = align.warp(np.ones(image.shape[:2], np.float32), motion, cv2.BORDER_CONSTANT) > 0.99
    mask = _shrunk(seen & truth.objects if truth else seen, shape)
    inputs = Inputs(small, mask, focus=focus)
    try:
        results = {name: decompose(inputs, name) for name in (SCORED_METHODS if truth else ["rgbf"])}
        scored = _scores(results, truth, condition, seen) if truth else {}
    except InputError as error:
        return {"note": f"The bracket under {condition} was not decomposed. {error}"}

    result, depth = results["rgbf"], resized(align.warp(fusion.relative_depth(), motion), shape)
    colours = preview.CameraColours(np.array(shots[0].record.to_srgb), shots[0].record.saturation)
    fused = shown(colours.corrected(small), None, PREVIEW_WIDTH)
    layers = side_by_side([colours.unclipped(result.reflectance), result.shading], mask)
    contents = (
        images.quantize(srgb.encode(image), np.uint16),
        result.reflectance,
        result.shading,
        depth,
        np.hstack([fused, layers]),
        preview.heat_map(np.where(mask, depth, np.nan), 0, len(shots) - 1),
    )
    for path, pixels in zip(_results(out, condition), contents, strict=True):
        images.write_image(path, pixels)
    return found | {"parameters": result.parameters, "scores": scored}


def _registration(fusion: Fusion, color: Shot | None, condition: str) -> tuple[Array, dict[str, object]]:
    """The motion from the color pass to the fused image, and what to record of it."""
    if color is None or color.record.shape != fusion.pixels.shape[:2]:
        return np.eye(3), {"note": f"There is no color pass under {condition} to register the bracket to."}
    fixed, moving = (
        np.sqrt(np.maximum(cv2.pyrDown(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)), 0))
        for image in (color.image(), fusion.pixels)
    )
    motion = align.estimate_motion(fixed, moving)
    motion = motion @ align.estimate_motion(fixed, align.warp(moving, motion))  # patches now match in scale
    pair = [preview.shrink(luma, 512).ravel() for luma in (fixed, align.warp(moving, motion))]
    agreement = float(np.corrcoef(pair)[0, 1])
    if not agreement >= MIN_AGREEMENT:
        note = (
            f"The bracket under {condition} does not match the color pass (correlation {agreement:.2f}, "
            f"below {MIN_AGREEMENT}), so it is not scored. Did the objects move, or was it shot before painting?"
        )
        return np.eye(3), {"note": note}
    motion = align.scaled(motion, 2)
    return motion, {"motion": motion.tolist(), "agreement": agreement}


def _scores(
    results: dict[str, Decomposition], truth: Truth, condition: str, seen: Mask
) -> dict[str, dict[str, float]]:
    layers, shape = truth[condition], results["rgbf"].shading.shape[:2]
    mask = _shrunk(seen & layers.mask & truth.objects, shape)
    true = {name: exposed(resized(getattr(layers, name), shape), mask) for name in LAYERS}
    measures = list(product(LAYERS, SCORED_METRICS))
    found = {method: scores(result, true, mask, measures) for method, result in results.items()}
    return {method: {" ".join(m): own["/".join(m)] for m in measures} for method, own in found.items()}


def _shrunk(mask: Mask, shape: tuple[int, ...]) -> Mask:
    return resized(mask.astype(np.float32), shape) > 0.999

"""What many lights tell of a scene: its normals, and a reflectance and a depth that need no paint."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import cv2
import numpy as np

from analysis import images, notes
from analysis.arrays import Array, Image, Mask, Plane
from analysis.cache import Entry, recipes
from analysis.dataset import Scene
from analysis.dataset.records import TRUTH_PASSES, Record, fingerprint
from analysis.depth.register import register, sparse_map
from analysis.errors import InputError
from analysis.options import Patch, TruthOptions
from analysis.progress import Progress
from analysis.quality.verdict import options_of, verdict_key
from analysis.remedies import Setting, Task, Text
from analysis.repair.apply import Repaired
from analysis.shots import Shot
from analysis.truth.calibrations import cameras_for
from analysis.truth.layers import all_channels
from analysis.views import patch_mask

if TYPE_CHECKING:
    from analysis.photometric import Camera, Stack, Surface

_CALIBRATED_ERROR, _UNCALIBRATED_ERROR, _EDGE_ERROR = 0.03, 0.05, 1.0
_LEAST_SEEN = 0.8
"""The share of the lamps on which the spheres must agree."""
_WHITEST = 0.85
"""Without a card, the scene's whitest surface is taken to reflect this much."""


class EstimateRecord(Record):
    lights: dict[str, dict[str, Any]]
    """By condition: its direction from the spheres, and its position if they show that."""
    camera_matrix: list[list[float]]
    unit: Literal["mm", "sphere radii"]
    """Of the depth and of the lights' positions."""
    has_true_scale: bool
    """Whether a card fixes the reflectance's scale and colour."""
    notes: list[str]


@dataclass(frozen=True)
class Estimate:
    """In the scene's geometry. Every array is 0 on the spheres."""

    folder: Path
    record: EstimateRecord
    key: str

    @property
    def normals(self) -> Image:
        """Unit vectors: x right, y up, z towards the camera."""
        return self._stored("normals")

    @cached_property
    def reflectance(self) -> Image:
        """Relative to the gray paint, as a painted scene's is."""
        return self._stored("reflectance")

    @property
    def depth(self) -> Plane:
        return self._stored("depth")

    @property
    def uncertainty(self) -> Plane:
        return self._stored("uncertainty")

    @cached_property
    def valid(self) -> Mask:
        return images.read_mask(self.folder / "valid.png")

    def _stored(self, name: str) -> Array:
        return images.read_stored(self.folder / f"{name}.tif")


def estimate_key(scene: Scene, options: TruthOptions) -> str | None:
    """None for a scene with too few lamps."""
    if not scene.lighting.revealing(scene.conditions("color")):
        return None
    calibration = None
    with suppress(InputError):
        calibration = cameras_for(scene).model_dump()
    return fingerprint(recipes.SURFACE, verdict_key(scene, options, TRUTH_PASSES), calibration)


def estimate_of(
    scene: Scene, options: TruthOptions, repaired: Repaired, progress: Progress
) -> Estimate | None:
    """Built first if it is absent, stale or damaged. Raises `InputError` where the lights cannot be found."""
    if (key := estimate_key(scene, options)) is None:
        return None
    folder = scene.derived / "estimate"
    entry = Entry(folder, "estimate.json", EstimateRecord, key)
    record = entry.get(lambda out: _build(out, scene, options_of(scene, options), repaired, progress))
    return Estimate(folder, record, key)


def _build(
    out: Path, scene: Scene, options: TruthOptions, repaired: Repaired, progress: Progress
) -> EstimateRecord:
    if not options.spheres:
        remedy = Text("Mark them with ", Task.LIVE, ", or set ", Setting("truth.spheres"), ".")
        raise InputError(f"No chrome sphere is marked, so the lights of {scene.name} are unknown.", remedy)
    names, said = scene.lighting.revealing(repaired.color), list[str]()
    camera, measured = _calibrated(scene, repaired.shape)
    with notes.reported(said.append):
        surface = _solved(names, repaired, options, camera, measured, progress)
    if (
        len(surface.spheres) < len(options.spheres)
        or surface.used.mean() < _LEAST_SEEN
        or surface.disputed > 1 - _LEAST_SEEN
    ):
        raise InputError(
            f"The spheres of {scene.name} do not show where its lamps are.", _marks_remedy(names, repaired)
        )
    radius_mm = 1.0 if measured is not None else options.sphere_diameter_mm / 2
    reflectance, lights = surface.reflectance, surface.lights.scaled(radius_mm or 1)
    reflectance *= _lens_gain(surface.camera, repaired.shape, options.cards)[..., None]
    if not options.cards and surface.valid.any():
        reflectance *= _WHITEST / np.quantile(reflectance[::4, ::4][surface.valid[::4, ::4]], 0.98, axis=0)
        said.append("No gray card is marked, so the reflectance's overall scale and colour are a guess.")
    reflectance /= np.array(options.gray_paint_rgb, np.float32)
    surface.depth[...] *= radius_mm or 1
    _widen(surface.uncertainty, reflectance, _CALIBRATED_ERROR if camera else _UNCALIBRATED_ERROR)
    surface.uncertainty[~surface.valid] = 1
    for name in ("normals", "reflectance", "depth", "uncertainty"):
        images.write_image(out / f"{name}.tif", getattr(surface, name))
    images.write_mask(out / "valid.png", surface.valid)
    used = [name for name, kept in zip(names, surface.used, strict=True) if kept]
    places = zip(used, lights.directions.tolist(), lights.positions(), strict=True)
    return EstimateRecord(
        lights={name: {"direction": direction, "position": position} for name, direction, position in places},
        camera_matrix=surface.camera.matrix.tolist(),
        unit="mm" if radius_mm else "sphere radii",
        has_true_scale=bool(options.cards),
        notes=said,
    )


def _lens_gain(camera: "Camera", shape: tuple[int, int], cards: tuple[Patch, ...]) -> Plane:
    """Undoes a fall-off with the square of the cosine, about the least that a lens has. It is 1 on the card."""
    y, x = (
        (np.arange(side, dtype=np.float32) - at) / camera.focal_px
        for side, at in zip(shape, camera.centre[::-1], strict=True)
    )
    gain = 1 + x**2 + y[:, None] ** 2
    return np.asarray(gain / gain[patch_mask(cards, shape)].mean() if cards else gain, np.float32)


def _widen(bound: Plane, reflectance: Image, of_the_rig: float) -> None:
    """For the lens and the card, and for colours that the sensor's pattern cannot resolve."""
    rough = np.zeros_like(bound)
    for channel in cv2.split(reflectance):
        rough += cv2.absdiff(channel, around := cv2.blur(channel, (3, 3))) / (
            np.abs(around) + np.float32(0.02)
        )
    rough = cv2.dilate(rough, np.ones((3, 3), np.uint8)) * np.float32(_EDGE_ERROR / 3)
    np.minimum(np.sqrt(bound**2 + np.minimum(rough, 1) ** 2 + np.float32(of_the_rig**2)), 1, out=bound)


def _solved(
    names: list[str],
    repaired: Repaired,
    options: TruthOptions,
    camera: "Camera | None",
    depth: Plane | None,
    progress: Progress,
) -> "Surface":
    from analysis.photometric import solve

    stack = _stack(names, repaired, progress)
    polished = all(name in repaired.specular for name in names)
    try:
        return solve(
            stack,
            spheres=_ellipses(options.spheres, repaired.shape),
            glinting=_ShotCrops({name: repaired.specular[name] for name in names}) if polished else None,
            camera=camera,
            card=patch_mask(options.cards, repaired.shape) if options.cards else None,
            card_reflectance=np.array(options.card_rgb),
            depth=depth,
            progress=progress,
        )
    except InputError as error:
        raise InputError(error.cause, _marks_remedy(names, repaired)) from error


def _marks_remedy(names: list[str], repaired: Repaired) -> Text:
    sweep = " Behind crossed polarizers, sweep the specular pass under every lamp."
    return Text("Check the marks with ", Task.LIVE, ".", sweep * (not repaired.specular.keys() >= set(names)))


def _stack(names: list[str], repaired: Repaired, progress: Progress) -> "Stack":
    """On one exposure scale."""
    from analysis.photometric import Photograph, Stack

    photographs = []
    for done, name in enumerate(names):
        progress("Reading the lights", done, len(names))
        image = repaired.painted(name, sharp=True)
        image /= repaired.gray[name].gain_over(repaired.gray[names[0]])
        photographs.append(Photograph.of(image, ~all_channels(~repaired.untrusted_paint(name)), name))
    return Stack(photographs)


def _ellipses(boxes: tuple[Patch, ...], shape: tuple[int, int]) -> Mask:
    y, x = ((np.arange(side, dtype=np.float32) + 0.5) / side for side in shape)
    mask = np.zeros(shape, bool)
    for left, top, right, bottom in boxes:
        across, down = (2 * x - left - right) / (right - left), (2 * y - top - bottom) / (bottom - top)
        mask |= across**2 <= 1 - down[:, None] ** 2
    return mask


def _calibrated(scene: Scene, shape: tuple[int, int]) -> "tuple[Camera | None, Plane | None]":
    """The colour camera's lens, and the depth that was measured, as far as either is known."""
    from analysis.photometric import Camera

    camera = depth = None
    with suppress(InputError):
        calibration = cameras_for(scene)
        lens = calibration.color
        if (lens.height, lens.width) == shape:
            camera = Camera((lens.fx + lens.fy) / 2, (lens.cx, lens.cy))
        if (take := scene.depth_take()) and (measured := take.depth()):
            sensor_mm = np.where(measured.valid, measured.depth_mm, 0).astype(np.float32)
            depth = sparse_map(register(sensor_mm, calibration, shape).samples)
    return camera, depth


@dataclass(frozen=True)
class _ShotCrops:
    shots: Mapping[str, Shot]

    def __len__(self) -> int:
        return len(self.shots)

    @property
    def shape(self) -> tuple[int, int]:
        return next(iter(self.shots.values())).record.shape

    @property
    def names(self) -> list[str]:
        return list(self.shots)

    def values(self, rows: slice, columns: slice) -> Array:
        return np.array(
            [np.moveaxis(shot.image()[rows, columns], 2, 0).copy() for shot in self.shots.values()]
        )

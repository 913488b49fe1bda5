"""One scene's ground truth: its conditions' layers, and what it has once for all of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from analysis import images
from analysis.arrays import Image, Mask, Plane
from analysis.dataset import Scene
from analysis.errors import InputError
from analysis.images import preview
from analysis.lighting import Lighting
from analysis.options import TruthOptions
from analysis.progress import Progress, silent
from analysis.repair.apply import Repaired
from analysis.shots import Shot, shots_folder
from analysis.truth.estimated import Estimate, estimate_of
from analysis.truth.layers import Layers
from analysis.truth.objects import find_objects
from analysis.truth.pooling import Overview, Pooling, SceneReflectance
from analysis.truth.record import OBJECTS_NAME, TruthRecord, current_truth, truth_entry
from analysis.truth.unpainted import Unpainted
from analysis.views import VIEW_COLUMNS

_LAST_POOLING: dict[object, Pooling] = {}


@dataclass(frozen=True)
class Truth:
    """One scene's ground truth. `truth[name]` gives a condition's layers."""

    scene: Scene
    record: TruthRecord
    progress: Progress = field(default=silent, compare=False)

    @property
    def conditions(self) -> tuple[str, ...]:
        return tuple(self.record.conditions)

    @property
    def lighting(self) -> Lighting:
        """What the conditions' names stand for."""
        return self.record.lighting

    @property
    def shape(self) -> tuple[int, int]:
        return self._shots.shape

    def __getitem__(self, condition: str) -> Layers:
        name = self.lighting.spelled(condition) or ""
        if name not in self.record.conditions:
            raise InputError(
                f"{self.scene.name} has no truth under {condition}.", f"It has {', '.join(self.conditions)}."
            )
        return Layers(name, self._repaired, self.record.conditions[name], self.record.options)

    @property
    def reflectance(self) -> Image:
        """The best estimate for the scene, from its white conditions: under coloured light it differs."""
        return self._whole.reflectance

    @property
    def reflectance_valid(self) -> Mask:
        """(rows, columns, 3)."""
        return self._whole.valid

    @property
    def uncertainty(self) -> Plane:
        """(rows, columns): a 95% bound on the relative error of `reflectance`, averaged over the channels."""
        return self._whole.uncertainty

    @property
    def reduced(self) -> Overview:
        """The three above at the size of a picture, which is far quicker for a large scene."""
        return self._pooling.overview

    def find_objects(self) -> Mask:
        """A first mask: by their paint, or where there is none, by their height."""
        if isinstance(self._repaired, Unpainted):
            return self._repaired.objects()
        best = self.reduced
        shading, diffuse = (preview.shrink(image, VIEW_COLUMNS) for image in (best.shading, best.diffuse))
        return find_objects(shading, diffuse, self.record.options.witnesses, self.shape)

    @cached_property
    def objects(self) -> Mask:
        return images.read_mask(truth_entry(self.scene, self.record.key).path(OBJECTS_NAME))

    @cached_property
    def depth_mm(self) -> Plane | None:
        """Dense estimated depth along the colour camera's axis: the depth camera's, or else that of many lights."""
        from analysis.truth.depth import dense_depth

        path = dense_depth(self).files.get("depth.tif")
        if path is None and self.estimate and self.estimate.record.unit == "mm":
            return self.estimate.depth
        return images.read_depth(path) if path else None

    @property
    def normals(self) -> Image | None:
        """Estimated unit vectors: x right, y up, z towards the camera. None without many lights."""
        return self.estimate.normals if self.estimate else None

    @property
    def estimate(self) -> Estimate | None:
        """What the lights alone tell. A painted scene can do without, so there an obstacle gives None."""
        return self._estimated[0]

    @property
    def estimate_notes(self) -> list[str]:
        return self.estimate.record.notes if self.estimate else self._estimated[1]

    @cached_property
    def _estimated(self) -> tuple[Estimate | None, list[str]]:
        try:
            return estimate_of(self.scene, self.record.options, self._shots, self.progress), []
        except InputError as error:
            if self.record.estimated:
                raise
            return None, ["There are no normals. " + str(error)]

    @cached_property
    def _whole(self) -> SceneReflectance:
        return self._pooling.whole()

    @property
    def _pooling(self) -> Pooling | Unpainted:
        """The last one is kept, since building, drawing and exporting a scene each begin with its reduced images."""
        if isinstance(self._repaired, Unpainted):
            return self._repaired
        key = (self.scene.derived, self.record.key)
        pooling = _LAST_POOLING.get(key)
        if pooling is None:
            layers = Truth(
                self.scene, self.record
            ).__getitem__  # not this one's, whose arrays it would keep alive
            pooling = Pooling(
                self.conditions, layers, self.lighting, self.record.options, self.record.corrections
            )
            _LAST_POOLING.clear()
            _LAST_POOLING[key] = pooling
        return pooling

    @cached_property
    def _repaired(self) -> Repaired:
        if self.record.estimated and self.estimate:
            return Unpainted(**vars(self._shots), estimate=self.estimate, options=self.record.options)
        return self._shots

    @cached_property
    def _shots(self) -> Repaired:
        def shots(names: Mapping[str, str | None]) -> dict[str, Shot]:
            return {
                condition: Shot(shots_folder(self.scene) / name) for condition, name in names.items() if name
            }

        conditions = self.record.conditions.items()
        return Repaired(
            self.record.corrections,
            shots(self.record.gray_shots),
            shots({name: record.color for name, record in conditions}),
            shots({name: record.specular for name, record in conditions}),
        )


def stored_truth(scene: Scene, options: TruthOptions) -> Truth | None:
    """None unless it is current and whole, with every shot that it stands on."""
    record = current_truth(scene, options)
    if record is None or truth_entry(scene, record.key).load() is None:
        return None
    whole = all(Shot(shots_folder(scene) / name).exists() for name in record.shot_names())
    return Truth(scene, record) if whole else None

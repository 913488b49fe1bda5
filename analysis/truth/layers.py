"""The layers of the ground truth (Beigpour et al., equations 3 and 4), computed from the stored shots."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from analysis import bayer, images
from analysis.arrays import Array, Image, Mask, Plane
from analysis.dataset import Scene
from analysis.errors import InputError
from analysis.lighting import spelled_condition
from analysis.options import TruthOptions
from analysis.progress import Progress, silent
from analysis.quality.unpainted import white_conditions
from analysis.shots import Shot, shots_folder
from analysis.truth.record import OBJECTS_NAME, ConditionRecord, TruthRecord, current_truth, truth_entry
from analysis.truth.settings import truth_options

LEAST_DIFFUSE_SNR = 3.0
"""Dark paint is rightly dark, so the numerator need only be told from zero."""


def ratio(numerator: Image, denominator: Image, usable: Mask) -> Image:
    """0 where the denominator is not usable: there is no epsilon."""
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=usable)


def all_channels(valid: Mask) -> Mask:
    return valid[..., 0] & valid[..., 1] & valid[..., 2]


@dataclass(frozen=True)
class Layers:
    """One condition, in linear camera RGB on its gray shot's exposure scale. Each array is made on first use."""

    scene: Scene
    record: ConditionRecord
    options: TruthOptions

    def shot(self, name: str) -> Shot:
        return Shot(shots_folder(self.scene) / name)

    @cached_property
    def shading(self) -> Image:
        return self.shot(self.record.gray).image()

    @cached_property
    def diffuse(self) -> Image:
        """Shading times reflectance."""
        return self._scaled(self.record.color, self.record.color_gain)

    @cached_property
    def reflectance(self) -> Image:
        """Relative to the gray paint: 1 where unpainted, and 0 where the shading is not valid."""
        return ratio(self.diffuse, self.shading, self.shading_valid)

    @cached_property
    def illumination(self) -> Image:
        """The light's colour as a unit vector, without the gray paint's tint; 0 where no channel is valid."""
        light = np.maximum(self.shading, 0)
        light = cv2.transform(light, np.diag(1 / np.array(self.options.gray_paint_rgb)))
        length = cv2.sqrt(cv2.transform(cv2.multiply(light, light), np.ones((1, 3))))
        valid = self.shading_valid
        seen = valid[..., 0] | valid[..., 1] | valid[..., 2]
        light *= np.divide(1, length, out=np.zeros_like(length), where=seen)[..., None]
        return np.asarray(light)

    @cached_property
    def original(self) -> Image | None:
        """Diffuse plus specular; None where the condition has no specular pass."""
        if self.record.specular is None or self.record.specular_gain is None:
            return None
        return self._scaled(
            self.record.specular, self.record.color_gain * np.array(self.record.specular_gain)
        )

    @cached_property
    def specular(self) -> Image | None:
        """Noise is left to fall below 0, since cutting it off would bias the mean."""
        return None if self.original is None else self.original - self.diffuse

    @cached_property
    def shading_valid(self) -> Mask:
        """(rows, columns, 3)."""
        return self.shot(self.record.gray).trusted(self.shading, self.options.min_snr)

    @cached_property
    def valid(self) -> Mask:
        """(rows, columns, 3): the channels in which reflectance can be trusted."""
        color = self.shot(self.record.color)
        return self.shading_valid & color.trusted(self.diffuse, LEAST_DIFFUSE_SNR, self.record.color_gain)

    @cached_property
    def mask(self) -> Mask:
        """(rows, columns): where every layer can be trusted in every channel."""
        mask = all_channels(self.valid)
        if self.record.specular:
            clipped = self.shot(self.record.specular).untrusted_samples().view(np.uint8)
            mask &= ~cv2.dilate(clipped, np.ones((3, 3), np.uint8)).view(bool)
        return mask

    def _scaled(self, name: str, gain: float | Array) -> Image:
        shot = self.shot(name)
        mosaic = shot.mosaic()
        for site, channel in zip(bayer.SITES, shot.record.pattern, strict=True):
            mosaic[site] /= np.float32(np.broadcast_to(gain, 3)[channel])
        return bayer.demosaic(mosaic, shot.record.pattern)


@dataclass(frozen=True)
class Truth:
    """One scene's ground truth. `truth["OB"]` gives a condition's layers."""

    scene: Scene
    record: TruthRecord

    @property
    def conditions(self) -> tuple[str, ...]:
        return tuple(self.record.conditions)

    @property
    def shape(self) -> tuple[int, int]:
        layers = self[self.conditions[0]]
        return layers.shot(layers.record.gray).record.shape

    def __getitem__(self, condition: str) -> Layers:
        record = self.record.conditions.get(spelled_condition(condition) or "")
        if record is None:
            raise InputError(
                f"{self.scene.name} has no truth under {condition}.", f"It has {', '.join(self.conditions)}."
            )
        return Layers(self.scene, record, self.record.options)

    @property
    def reflectance(self) -> Image:
        """One reflectance for the scene, pooled over the white conditions: under coloured light it differs."""
        return self._pooled[0]

    @property
    def reflectance_valid(self) -> Mask:
        """(rows, columns, 3)."""
        return self._pooled[1]

    @cached_property
    def objects(self) -> Mask:
        return images.read_mask(truth_entry(self.scene, self.record.key).path(OBJECTS_NAME))

    @cached_property
    def depth_mm(self) -> Plane | None:
        """Dense estimated depth along the colour camera's axis; None without depth or a camera calibration."""
        from analysis.truth.extras import dense_depth

        path = dense_depth(self).files.get("depth.tif")
        return images.read_depth(path) if path else None

    @cached_property
    def _pooled(self) -> tuple[Image, Mask]:
        """The ratio of the sums, over the conditions in which a channel is valid."""
        sums: list[Array] = []
        for condition in white_conditions(list(self.conditions)):
            layers = self[condition]
            sums = sums or [np.zeros_like(layers.shading) for _ in range(2)]
            for total, image in zip(sums, (layers.diffuse, layers.shading), strict=True):
                np.add(total, image, out=total, where=layers.valid)
        valid = sums[1] > 0
        return ratio(sums[0], sums[1], valid), valid


def stored_truth(scene: Scene, options: TruthOptions) -> Truth | None:
    """None unless it is current and whole, with every shot that it stands on."""
    record = current_truth(scene, options)
    if record is None or truth_entry(scene, record.key).load() is None:
        return None
    whole = all(Shot(shots_folder(scene) / name).exists() for name in record.shot_names())
    return Truth(scene, record) if whole else None


def load_truth(scene: Scene, *, override: str | None = None, progress: Progress = silent) -> Truth:
    """The scene's truth as its frames, mask and settings are now, built first if it is absent, stale or damaged.

    Failed checks raise `QualityError`, unless those very failures were overridden before, or are by `override`.
    """
    options = truth_options(scene.dataset)
    if truth := stored_truth(scene, options):
        return truth
    from analysis.truth.build import rebuild_truth

    return rebuild_truth(scene, options, override, progress)

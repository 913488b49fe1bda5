"""Shots: averaged, dark-corrected bursts, kept in `derived/` so that each RAW file is decoded once.

A shot is stored as a 16-bit mosaic, no larger than one uncompressed frame. Its steps are a quarter of a
14-bit sensor's, far below the noise. Layers are demosaiced from it when asked for.
"""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from analysis.arrays import Array, Image, Mask, Plane
from analysis.cache import Entry, recipes
from analysis.dataset import Burst, Scene
from analysis.dataset.records import TRUTH_PASSES, CameraState, Pass, Record, fingerprint
from analysis.errors import FileError, InputError
from analysis.progress import Progress, silent
from analysis.raw import Average, average, bayer
from analysis.raw.burst import RunningMean
from analysis.raw.darks import Dark
from analysis.raw.noise import NoiseModel
from analysis.workers.parallel import threaded_map

CODES_PER_UNIT = 61_000
BLACK_CODE = 3_000
"""Leaves room for noise below black."""
BIASED_SIGMAS = 3
"""Below this many sigmas of one frame, a sensor that clips at black has a biased mean."""


class ShotRecord(Record):
    shape: tuple[int, int]
    pattern: bayer.Pattern
    camera: CameraState
    frames: int
    noise: NoiseModel
    saturation: float
    black_clipped: bool
    clipped_share: float
    dark_level: float | None
    """The mean of its darks; None without them."""
    left_out: tuple[int, ...]
    """The frames that differed from the others, and are not among `frames`."""
    deviation: float
    """How far the frames of the mean stray from each other, beyond flicker, shake and noise."""
    to_srgb: list[list[float]]

    def weakest(self, snr: float) -> float:
        """The least signal that reaches this signal-to-noise ratio, and is not biased by a clipped black."""
        biased = BIASED_SIGMAS * self.noise.read**0.5 * self.black_clipped
        return float(max(self.noise.signal_for(snr, self.frames), biased))


class Mean(NamedTuple):
    """A shot in memory."""

    record: ShotRecord
    codes: Array
    untrusted: Mask

    @classmethod
    def of(cls, mean: Average, camera: CameraState, frames: int, left_out: tuple[int, ...] = ()) -> "Mean":
        record = ShotRecord(
            shape=(mean.mosaic.shape[0], mean.mosaic.shape[1]),
            pattern=mean.pattern,
            camera=camera,
            frames=frames,
            noise=mean.noise,
            saturation=mean.saturation,
            black_clipped=mean.black_clipped,
            clipped_share=np.count_nonzero(mean.clipped) / mean.clipped.size,
            dark_level=None,
            left_out=left_out,
            deviation=mean.agreement.deviation,
            to_srgb=mean.to_srgb.tolist(),
        )
        return cls(record, _encoded(mean.mosaic), mean.clipped)

    def without(self, dark: Dark) -> "Mean":
        mosaic, untrusted = decoded(self.codes), self.untrusted.copy()
        dark.correct(mosaic, untrusted, black_clipped=self.record.black_clipped)
        record = self.record.model_copy(update={"dark_level": float(dark.glow.mean())})
        return Mean(record, _encoded(mosaic), untrusted)

    def turned(self, flip: int) -> "Mean":
        codes, record = bayer.turned(self.codes, flip), self.record
        turned = {"shape": codes.shape, "pattern": bayer.turned_pattern(record.pattern, record.shape, flip)}
        return Mean(record.model_copy(update=turned), codes, bayer.turned(self.untrusted, flip))


@dataclass(frozen=True)
class Shot:
    path: Path
    """Of its arrays. The stem is its key."""

    @property
    def entry(self) -> Entry[ShotRecord]:
        return Entry(self.path.parent, f"{self.path.stem}.json", ShotRecord, self.path.stem)

    @cached_property
    def record(self) -> ShotRecord:
        record = self.entry.peek()
        if record is None:
            raise self._damaged()
        return record

    def exists(self) -> bool:
        """And is whole."""
        return self.entry.load() is not None

    def gain_over(self, other: "Shot") -> float:
        """How many times brighter its exposure settings are than the other shot's."""
        return self.record.camera.gain_over(other.record.camera)

    def codes(self) -> Array:
        return self._array("codes")

    def mosaic(self) -> Plane:
        return decoded(self.codes())

    def image(self) -> Image:
        return bayer.demosaic(self.mosaic(), self.record.pattern)

    def binned(self, width: int) -> Image:
        return decoded(bayer.binned(self.codes(), self.record.pattern, width))

    def untrusted_samples(self) -> Mask:
        """(rows, columns): saturated in any frame, or hot."""
        bits = np.unpackbits(self._array("untrusted"), axis=1, count=self.record.shape[1])
        return np.asarray(bits.view(bool))

    def load(self) -> "Mean":
        return Mean(self.record, self.codes(), self.untrusted_samples())

    def save(self, record: ShotRecord, codes: Array, untrusted: Mask) -> None:
        def write(out: Path) -> ShotRecord:
            np.savez(
                out / self.path.name,
                allow_pickle=False,
                codes=codes,
                untrusted=np.packbits(untrusted, axis=1),
            )
            return record

        self.entry.put(write)

    def _array(self, name: str) -> Array:
        try:
            with np.load(self.path) as arrays:  # which checks the array's own CRC
                return np.asarray(arrays[name])
        except (OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile) as error:
            self.entry.discard()
            raise self._damaged() from error

    def _damaged(self) -> FileError:
        return FileError(f"{self.path} was removed or damaged while in use.", "Try again, which rebuilds it.")


def shots_folder(scene: Scene) -> Path:
    return scene.derived / "shots"


def shot_of(scene: Scene, burst: Burst, flip: int) -> Shot:
    """Named by its inputs, so that a stored shot is never stale."""
    return _shot(scene, burst, burst.darks(), flip)


def _shot(scene: Scene, burst: Burst, darks: Burst | None, flip: int) -> Shot:
    return Shot(
        shots_folder(scene) / f"{fingerprint(recipes.SHOT, burst.key, darks and darks.key, flip)}.npz"
    )


def scene_flip(scene: Scene) -> int:
    """One orientation for the whole scene: a camera that looks down tags its frames at random."""
    for name in TRUTH_PASSES:
        for burst in scene.bursts(name).values():
            return burst.frames[0].sidecar.flip
    return next((slices[0].frames[0].sidecar.flip for slices in scene.brackets().values()), 0)


def develop_shots(scene: Scene, bursts: Sequence[Burst], progress: Progress = silent) -> list[Shot]:
    """The shot of each burst, developing those that are not stored yet."""
    flip = scene_flip(scene)
    shots = [shot_of(scene, burst, flip) for burst in bursts]
    by_darks: dict[object, list[Burst]] = {}
    for burst, shot in zip(bursts, shots, strict=True):
        if not shot.exists():
            darks = burst.darks()
            by_darks.setdefault(darks.key if darks else shot, []).append(burst)
    done, total = 0, sum(map(len, by_darks.values()))
    for count in threaded_map(lambda group: develop_with_darks(scene, group, flip), by_darks.values()):
        done += count
        progress(f"Developing {scene.name}", done, total)
    return shots


def develop_pass(scene: Scene, pass_: Pass, progress: Progress = silent) -> dict[str, Shot]:
    """By condition."""
    bursts = scene.bursts(pass_)
    return dict(zip(bursts, develop_shots(scene, list(bursts.values()), progress), strict=True))


def keep_undarkened(scene: Scene, burst: Burst, running: RunningMean | None) -> Shot:
    """The burst's mean as the sensor lies, stored until its darks are shot. `running` holds all of its frames."""
    shot = _shot(scene, burst, None, 0)
    shot.save(*_mean(burst, running))
    return shot


def develop_with_darks(
    scene: Scene, bursts: Sequence[Burst], flip: int, running_dark: RunningMean | None = None
) -> int:
    """Develop bursts that share their darks, and count them."""
    darks, dark, shape = bursts[0].darks(), None, None
    if darks:
        black = _average(darks, running_dark)[0]
        dark, shape = Dark.measure(black), black.mosaic.shape
        del black

    def develop(burst: Burst) -> None:
        kept, shot = _shot(scene, burst, None, 0), shot_of(scene, burst, flip)
        mean = kept.load() if kept.exists() else _mean(burst)
        if dark and shape != mean.codes.shape:
            raise InputError(
                f"The darks in {burst.take.folder} differ in size from its {burst.condition} frames."
            )
        shot.save(*(mean.without(dark) if dark else mean).turned(flip))
        if kept != shot:
            kept.entry.discard()

    return len(list((threaded_map if running_dark else map)(develop, bursts)))


def _mean(burst: Burst, running: RunningMean | None = None) -> Mean:
    mean, left_out = _average(burst, running)
    return Mean.of(mean, burst.camera, len(burst.steps) - len(left_out), left_out)


def _average(burst: Burst, running: RunningMean | None) -> tuple[Average, tuple[int, ...]]:
    """As the sensor lies, the mean of the frames that agree; and the numbers of the others."""
    mean = running.finish(0) if running else average((frame.mosaic() for frame in burst.frames), 0)
    if odd := mean.agreement.odd:
        mean = average((frame.mosaic() for place, frame in enumerate(burst.frames) if place not in odd), 0)
    return mean, tuple(burst.steps[place].index for place in odd)


def _encoded(values: Plane) -> Array:
    return np.asarray(cv2.addWeighted(values, CODES_PER_UNIT, values, 0, BLACK_CODE, dtype=cv2.CV_16U))


def decoded(codes: Array) -> Array:
    """A stored shot's codes as values, with the white level at 1."""
    values = np.subtract(codes, BLACK_CODE, dtype=np.float32)
    values /= CODES_PER_UNIT
    return values

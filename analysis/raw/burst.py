"""Developing a burst of RAW frames: average the mosaics, then demosaic linearly, once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from analysis.arrays import Array, Image, Mask, Plane
from analysis.errors import InputError
from analysis.raw import bayer, developed
from analysis.raw.mosaic import Mosaic, read_mosaic
from analysis.raw.noise import NoiseModel, spatial_noise, temporal_noise
from analysis.raw.odd_frames import Agreement, agreement, without_shake
from analysis.raw.saturation import saturation_dn, site_maxima
from analysis.workers.parallel import threaded_map

_NOISE_SAMPLES = 12_000
_THUMBNAIL_COLUMNS = 48


@dataclass(frozen=True)
class Average:
    """The upright mean of a burst, with black at 0 and the white level at 1."""

    mosaic: Plane
    pattern: bayer.Pattern
    clipped: Mask
    """The samples that saturated in any one frame."""
    saturation: float
    black_clipped: bool
    """The camera cuts off noise below black, which biases dark means upwards."""
    noise: NoiseModel
    agreement: Agreement
    to_srgb: Array

    def image(self) -> Image:
        return bayer.demosaic(self.mosaic, self.pattern)


def develop(paths: Sequence[Path]) -> Image:
    """The upright mean of the frames as linear camera RGB, 1 at the white level."""
    return developed.image(*mean_mosaic(paths))


def mean_mosaic(paths: Sequence[Path]) -> tuple[Plane, Mosaic]:
    """As the sensor lies, with black at 0 and the white level at 1; and the first frame, for its tags."""
    total = _sum_of(threaded_map(read_mosaic, paths), _Sum)
    return total.take_mean(), total.first


def average(mosaics: Iterable[Mosaic], flip: int | None = None) -> Average:
    """The mean with its clipping and noise. `flip` overrides the orientation tags, which a tilt sensor sets."""
    burst = _sum_of(mosaics, RunningMean)
    return burst.finish(burst.first.flip if flip is None else flip)


def normalised(samples: Array, like: Mosaic) -> Plane:
    """Sensor values with black at 0 and the white level at 1."""
    values = np.array(samples, np.float32)
    for site, black in zip(bayer.SITES, like.black, strict=True):
        values[site] -= black
    values /= _range(like)
    return values


def binned_rgb(mosaic: Mosaic, width: int) -> Image:
    """A quick upright reduction of one frame, 1 at the white level."""
    return bayer.turned(_binned(mosaic, width), mosaic.flip)


def _binned(mosaic: Mosaic, width: int) -> Image:
    black = bayer.binned(np.array(mosaic.black, np.float32).reshape(2, 2), mosaic.pattern, 1)
    return (bayer.binned(mosaic.samples, mosaic.pattern, width) - black) / _range(mosaic)


def _range(mosaic: Mosaic) -> np.float32:
    return np.float32(mosaic.white - np.mean(mosaic.black))


class _Sum:
    def __init__(self, first: Mosaic) -> None:
        self.first = first
        self._total = np.zeros(first.samples.shape, np.float32)
        self._blacks: list[tuple[float, ...]] = []  # some cameras measure it anew for each frame

    def add(self, mosaic: Mosaic) -> None:
        _refuse_mismatch(self.first, mosaic)
        cv2.accumulate(mosaic.samples, self._total)
        self._blacks.append(mosaic.black)

    def take_mean(self) -> Plane:
        """In place, so it ends the sum."""
        for site, black in zip(bayer.SITES, np.sum(self._blacks, axis=0), strict=True):
            self._total[site] -= np.float32(black)
        self._total /= len(self._blacks) * _range(self.first)
        return self._total


Summed = TypeVar("Summed", bound=_Sum)


def _sum_of(mosaics: Iterable[Mosaic], kind: type[Summed]) -> Summed:
    total: Summed | None = None
    for mosaic in mosaics:
        total = total or kind(mosaic)
        total.add(mosaic)
    if total is None:
        raise InputError("There are no RAW frames to develop.")
    return total


class RunningMean(_Sum):
    """A sum that also keeps what the checks need to know of each frame."""

    def __init__(self, first: Mosaic) -> None:
        super().__init__(first)
        self._peak = np.zeros_like(first.samples)
        self._stride = int(np.sqrt(first.samples.size / _NOISE_SAMPLES)) | 1  # odd, to visit every colour
        self._sparse: list[Plane] = []
        self._thumbnails: list[Image] = []
        self._maxima: list[list[int]] = []

    def add(self, mosaic: Mosaic) -> None:
        super().add(mosaic)
        np.maximum(self._peak, mosaic.samples, out=self._peak)
        self._sparse.append(normalised(mosaic.samples[:: self._stride, :: self._stride], mosaic))
        self._thumbnails.append(_binned(mosaic, _THUMBNAIL_COLUMNS))
        self._maxima.append(site_maxima(mosaic.samples))

    def finish(self, flip: int) -> Average:
        first, frames = self.first, len(self._sparse)
        mean, black = self.take_mean(), float(np.mean(self._blacks))
        sparse = np.stack(self._sparse).reshape(frames, -1)
        black_clipped = black == 0 or bool(sparse.min() == 0)
        if frames > 1:
            noisy = np.mean(np.ptp(sparse, axis=0) > 0) > 0.05
        else:
            noisy = self._noise(sparse, mean, black_clipped).variance(sparse.mean()) * _range(first) ** 2 > 1
        limit = saturation_dn(first, self._peak, np.array(self._maxima), noisy=bool(noisy))
        clipped = self._peak >= int(limit)
        usable = ~clipped[:: self._stride, :: self._stride].ravel()
        usable |= not usable.any()
        slopes = self._slopes(mean)[:, usable]
        samples, shake_px = without_shake(sparse[:, usable], slopes)
        block_px = mean.shape[1] // self._thumbnails[0].shape[1]
        noise = self._noise(samples, mean, black_clipped)
        return Average(
            mosaic=bayer.turned(mean, flip),
            pattern=bayer.turned_pattern(first.pattern, mean.shape, flip),
            clipped=bayer.turned(clipped, flip),
            saturation=float((limit - black) / _range(first)),
            black_clipped=black_clipped,
            noise=noise,
            agreement=agreement(np.stack(self._thumbnails), block_px, samples, slopes, shake_px, noise),
            to_srgb=first.to_srgb,
        )

    def _slopes(self, mean: Plane) -> Array:
        """(2, pixels): down and across at the sparse samples, from the neighbours of their own colour."""
        rows, columns = (np.arange(0, length, self._stride) for length in mean.shape)

        def at(down: int, across: int) -> Array:
            return np.ravel(mean[np.ix_((rows + down) % mean.shape[0], (columns + across) % mean.shape[1])])

        return np.stack([(at(2, 0) - at(-2, 0)) / 4, (at(0, 2) - at(0, -2)) / 4])

    def _noise(self, samples: Array, mean: Plane, black_clipped: bool) -> NoiseModel:
        if len(samples) > 1:
            return temporal_noise(samples, black_clipped=black_clipped)
        return spatial_noise(mean[bayer.SITES[self.first.pattern.index(1)]], black_clipped=black_clipped)


def _refuse_mismatch(first: Mosaic, other: Mosaic) -> None:
    remedy = "Frames that are averaged must come from one camera at one setting."
    if first.layout != other.layout:
        raise InputError(
            f"Mixed sizes or sensors: {other.name} is {other.layout}, but {first.name} is {first.layout}.",
            remedy,
        )
    if not first.tags.matches(other.tags):
        raise InputError(
            f"Mixed exposures: {other.name} was shot at {other.tags}, but {first.name} at {first.tags}.",
            remedy,
        )

"""A frame reduced to the pattern of its light, by which one lamp is told from another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from analysis.arrays import Array, Mask
from analysis.raw import bayer
from analysis.raw.burst import normalised
from analysis.raw.exposure import CameraState
from analysis.raw.mosaic import Mosaic
from analysis.raw.saturation import TRUSTED_RANGE

_COLUMNS = 24
_LEAST_CELL = 4
"""In samples of one colour."""
_SAMPLES = 500_000
_UNIT = CameraState(exposure_s=1, f_number=16, iso=200)
_LARGEST_GAIN = 1.25
"""Lamps flicker and warm up, and shutter times are not quite what they are called."""
_GAIN_WEIGHT = 0.25
"""So a change of strength is weaker evidence than one of pattern."""
_DECISIVE = 0.5
_SHADOW = 0.15
"""Of the mean light. Below it, a cell shows bounced light rather than its own paint."""
_TINY = 1e-30


@dataclass(frozen=True)
class Look:
    cells: Array
    """(4, rows, columns): block means of each Bayer site, as they would be at one fixed exposure."""
    trusted: Mask
    """False where a cell is clipped or unknown."""
    noise: float
    """Of one sample, on the scale of `cells`. It means something only in a dark frame."""

    @classmethod
    def of(cls, mosaic: Mosaic) -> "Look":
        stride = int(np.sqrt(mosaic.samples.size / _SAMPLES)) | 1
        values = normalised(mosaic.samples[::stride, ::stride], mosaic)
        side = max(values.shape[1] // (2 * _COLUMNS), _LEAST_CELL)
        rows, columns = (max(length // (2 * side), 1) for length in values.shape)

        def means(image: Array) -> Array:
            planes = (image[site][: rows * side, : columns * side] for site in bayer.SITES)
            return np.stack(
                [cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_AREA) for plane in planes]
            )

        gain = mosaic.tags.gain_over(_UNIT)
        noise = float(np.abs(values[:, 2:] - values[:, :-2]).mean())
        return cls(
            means(values) / gain, means((values >= TRUSTED_RANGE).astype(np.float32)) == 0, noise / gain
        )

    @property
    def level(self) -> float:
        return float(self.cells.mean())

    def outshines(self, dark: "Look") -> bool:
        return self.level - dark.level > (max(dark.level, 0) + dark.noise) / 4

    def resembles(self, other: "Look", tolerance: float) -> bool:
        """Whether it is about as strong, and differs in pattern by no more than this share."""
        (pattern,), (strength,) = _differences(self, other.cells[None], other.trusted[None])
        return bool(pattern <= tolerance and strength <= np.log(_LARGEST_GAIN))


def is_better_explained(look: Look, own: Look, others: Sequence[Look]) -> bool:
    """Whether something fits `look` decisively better than `own`: another light in its place, on top of it as a lamp
    that stayed on, or taken from it as a lamp that failed."""
    if not others:
        return False
    cells, trusted = _stacked(others, own)
    alone = _distances(look, np.broadcast_to(own.cells, cells.shape), trusted)
    rivals = (cells, own.cells + cells, own.cells - cells)
    return any((_distances(look, rival, trusted) < _DECISIVE * alone).any() for rival in rivals)


def mistaken_for(look: Look, own: Look, others: Mapping[str, Look]) -> str | None:
    """The other light whose pattern, whatever its strength, fits `look` decisively better than that of `own`."""
    if not others:
        return None
    cells, trusted = _stacked(list(others.values()), own)
    alone, rival = (
        _differences(look, np.broadcast_to(each, cells.shape), trusted)[0] for each in (own.cells, cells)
    )
    shares = rival / (alone + _TINY)
    return list(others)[shares.argmin()] if shares.min() < _DECISIVE else None


def repainted(before: Mapping[str, Look], after: Mapping[str, Look]) -> dict[str, Look]:
    """How each light of `before` should look now, judging the paint by those that `after` shows too."""
    shared = [
        name for name in before if name in after and after[name].cells.shape == before[name].cells.shape
    ]
    if not shared:
        return dict(before)
    usable = [before[name].trusted & after[name].trusted for name in shared]
    scales = [1 / max(before[name].level, _TINY) for name in shared]
    was, now = (
        np.sum(
            [
                looks[name].cells * mask * scale
                for name, mask, scale in zip(shared, usable, scales, strict=True)
            ],
            0,
        )
        for looks in (before, after)
    )
    known = was > _SHADOW
    paint = np.divide(now, was, out=np.ones_like(was), where=known)
    return {
        name: replace(look, cells=look.cells * paint, trusted=look.trusted & known)
        for name, look in before.items()
    }


def _stacked(looks: Sequence[Look], own: Look) -> tuple[Array, Mask]:
    return np.stack([look.cells for look in looks]), np.stack([look.trusted for look in looks]) & own.trusted


def _distances(look: Look, cells: Array, trusted: Mask) -> Array:
    pattern, strength = _differences(look, cells, trusted)
    return np.asarray(np.hypot(pattern, _GAIN_WEIGHT * strength))


def _differences(look: Look, cells: Array, trusted: Mask) -> tuple[Array, Array]:
    """From each of (n, 4, rows, columns): the share of `look` that no gain explains, and that gain's |log|."""
    weights = (trusted & look.trusted).reshape(len(cells), -1)
    ours, theirs = (
        look.cells.ravel() * weights.astype(float),
        cells.reshape(len(cells), -1) * weights.astype(float),
    )
    own, shared, other = (
        (a * b).sum(axis=1) + _TINY for a, b in ((ours, ours), (ours, theirs), (theirs, theirs))
    )
    pattern = np.sqrt(np.maximum(1 - shared**2 / (own * other), 0))
    return np.where(weights.any(axis=1), pattern, 1), np.abs(np.log(np.maximum(shared / other, _TINY)))

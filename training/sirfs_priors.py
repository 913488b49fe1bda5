"""Fit the priors of `sirfs` on made-up objects, or on MIT's: `python -m training.sirfs_priors FILE [MIT]`.

MIT's data is for research only, so the priors that ship are those of the made-up objects.
"""

import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import count, islice, permutations
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage, special

from analysis import images
from analysis.arrays import Array, Image, Mask
from analysis.decompose.resample import resized
from analysis.decompose.sirfs import geometry, priors
from training import paints, pictures, scenes

OBJECTS, LIGHTS_EACH = 60, 8
_SCALES = 40
_NOISE = 0.012
"""Of log reflectance. A photograph's has noise, and shading too fine for the shape."""
_MIRRORED = np.array([1, -1, 1, 1, -1, -1, 1, 1, 1])


@dataclass(frozen=True)
class Example:
    mask: Mask
    reflectance: Image
    normals: Image
    shadings: list[Image]


def made_up() -> Iterator[Example]:
    for number in count():
        rng = np.random.default_rng([2012, number])
        if not (scene := scenes.scene(rng)).alone or (mask := scene.parts > 0).sum() < geometry.OBJECT_PIXELS:
            continue
        reflectance = pictures.albedo(
            rng, scene, mask.view(np.uint8), np.unique(scene.parts), lambda r=rng: paints.texture(r)
        )
        normals = scene.normals.astype(np.float32)
        direct = np.dstack([np.maximum(normals @ scene.lamps.T, 0), np.ones(mask.shape)]) * scene.reach
        yield Example(
            mask,
            reflectance,
            normals,
            [np.float32(direct @ pictures.lights(rng, True)) for _ in range(LIGHTS_EACH)],
        )


def from_mit(folder: Path) -> Iterator[Example]:
    """Each object's folder must hold `depth.npz` too, as in Barron and Malik's copy."""
    for path in sorted(folder.glob("*/depth.npz")):
        mask, (depth,) = images.read_mask(path.with_name("mask.png")), np.load(path).values()
        reflectance = np.maximum(images.read_image(path.with_name("reflectance.png"), linear=True), 0.01)
        normals = np.moveaxis(geometry.Slopes(mask.shape).normals(-np.nan_to_num(np.float32(depth))), 0, 2)
        photographs = (
            images.read_image(each, linear=True) for each in sorted(path.parent.glob("light*.png"))
        )
        yield Example(
            cv2.erode(mask.view(np.uint8), None) > 0,
            reflectance,
            normals,
            [each / reflectance for each in photographs],
        )


def _measured(example: Example, rng: np.random.Generator) -> tuple[Array, ...]:
    """Samples of reflectance's steps, curvature's steps, log colours and lights."""
    box, shape = geometry.framing(example.mask)
    mask = resized(np.float32(example.mask[box]), shape) > 0.99
    logs = np.log(resized(example.reflectance[box], shape)[mask])
    logs += rng.normal(0, _NOISE, (len(logs), 1)) + rng.normal(0, _NOISE / 2, logs.shape)
    normals = np.moveaxis(resized(example.normals[box], shape), 2, 0)
    bends = geometry.Slopes(shape).curvature(normals)[mask, None]
    first, second = rng.choice(geometry.neighbours(mask), 4000, axis=1)
    basis, lights = geometry.harmonics(normals[:, mask]).T, []
    for shading in (resized(each[box], shape)[mask] for each in example.shadings):
        wanted = np.log(shading / shading.mean() + 0.05)
        lights.append(np.linalg.solve(basis.T @ basis + 1e-3 * len(basis) * np.eye(9), basis.T @ wanted).T)
    return logs[first] - logs[second], bends[first] - bends[second], rng.choice(logs, 4000), np.array(lights)


def _whitening(samples: Array) -> Array:
    variances, axes = np.linalg.eigh(samples.T @ samples / len(samples))
    return np.asarray(axes / np.sqrt(variances))


def _mixture_costs(whitened: Array) -> Array:
    """Expectation-maximisation of the shares of fixed scales."""
    variances, dimensions = np.geomspace(0.02, 8, _SCALES) ** 2, whitened.shape[1]

    def log_densities(squares: Array) -> Array:
        return np.asarray(-squares[:, None] / (2 * variances) - dimensions / 2 * np.log(variances))

    likelihoods, shares = (
        special.softmax(log_densities(np.square(whitened[::4]).sum(axis=1)), axis=1),
        np.ones(_SCALES),
    )
    for _ in range(100):
        shares *= (likelihoods / (likelihoods @ shares)[:, None]).mean(axis=0)
    table = log_densities((np.arange(priors.STEPS) * priors.REACH / priors.STEPS) ** 4)
    return np.asarray(-special.logsumexp(table, axis=1, b=shares + 1e-6))


def fitted(examples: Iterator[Example]) -> priors.Priors:
    rng = np.random.default_rng(0)
    steps, bends, colours, lights = map(
        np.concatenate, zip(*(_measured(each, rng) for each in examples), strict=True)
    )
    lights = np.concatenate(
        [lights[:, order] * sign for order in permutations(range(3)) for sign in (1, _MIRRORED)]
    )
    variances, axes = np.linalg.eigh(np.cov(lights.reshape(-1, 27).T))
    mean, whitening = colours.mean(axis=0), _whitening(colours - colours.mean(axis=0))
    counts = priors.histogram((colours - mean) @ whitening * priors.BINS_PER_UNIT + priors.BINS / 2)
    density = 0.7 * ndimage.gaussian_filter(counts, 2.5) + 0.3 * ndimage.gaussian_filter(counts, 7)
    return priors.Priors(
        step_whitening=_whitening(steps),
        step_costs=_mixture_costs(steps @ _whitening(steps)),
        bend_scale=_whitening(bends)[0, 0],
        bend_costs=_mixture_costs(bends @ _whitening(bends)),
        colour_mean=mean,
        colour_whitening=whitening,
        colour_costs=-np.log(density + 1e-9),
        light_mean=lights.mean(axis=0),
        light_root=axes * np.sqrt(np.maximum(variances, 0)),
    )


if __name__ == "__main__":
    found = fitted(from_mit(Path(sys.argv[2])) if sys.argv[2:] else islice(made_up(), OBJECTS))
    np.savez_compressed(sys.argv[1], **{name: np.float32(value) for name, value in asdict(found).items()})

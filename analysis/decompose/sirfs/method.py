"""The shape and the light that leave the likeliest reflectance, and are likely themselves."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from scipy import optimize

from analysis.arrays import Array, Image, Mask
from analysis.decompose.method import Decomposition, Inputs
from analysis.decompose.resample import resized, size_record
from analysis.decompose.sirfs import geometry
from analysis.decompose.sirfs.priors import SHIPPED, Priors, entropy, looked_up, smoothness
from analysis.decompose.working import counted
from analysis.errors import InputError
from analysis.images import preview
from analysis.images.holes import fill_from_nearest
from analysis.notes import note

_BLACK = 0.02
"""Of the object's mean."""
_COARSEST_PX = 3
_LEVEL_GAIN = 1.4


@dataclass(frozen=True)
class _Weights:
    smooth_paint: float
    few_paints: float
    usual_paint: float
    smooth_shape: float
    facing: float
    silhouette: float
    usual_light: float


def sirfs(
    inputs: Inputs,
    *,
    smooth_paint: float = 13.45,
    few_paints: float = 3.36,
    usual_paint: float = 0.2,
    smooth_shape: float = 1.0,
    facing: float = 1.0,
    silhouette: float = 30.0,
    usual_light: float = 0.6,
    iterations: int = 150,
    priors: str = "",
) -> Decomposition:
    """Further outputs are `shape`, the height towards the camera in pixels; `normals`; and `light`, on a sphere."""
    if inputs.mask is None:
        note("sirfs is made for one object with its mask. Without a silhouette it has little to go on.")
    box, shape = geometry.framing(full := counted(inputs))
    cover = resized(full[box].astype(np.float32), shape)
    if (mask := cover > 0.99).sum() < 9 or iterations < 1:
        raise InputError("sirfs needs a mask some pixels wide, and at least one iteration.")
    weights = _Weights(smooth_paint, few_paints, usual_paint, smooth_shape, facing, silhouette, usual_light)
    cost = _Cost(resized(inputs.image[box], shape), mask, Priors.load(Path(priors or SHIPPED)), weights)
    found = optimize.minimize(
        cost, np.zeros(cost.size), jac=True, method="L-BFGS-B", options={"maxiter": iterations, "ftol": 0}
    )
    height, light = cost.unpacked(found.x.astype(np.float32))
    normals = np.ascontiguousarray(np.moveaxis(cost.slopes.normals(height), 0, 2))

    def placed(values: Array) -> Array:
        """At the image's size, and carried on beyond the mask."""
        inside = resized(fill_from_nearest(values, mask), full[box].shape)
        margins = [(span.start, max(side - span.stop, 0)) for span, side in zip(box, full.shape, strict=True)]
        return np.pad(inside, margins + [(0, 0)] * (values.ndim - 2), "edge")

    result = _layers(inputs, placed(_shaded(normals, light)))
    normals = placed(normals)
    normals *= full[..., None] / np.linalg.norm(normals, axis=2, keepdims=True)
    extras = {
        "shape": placed(height * (len(full[box]) / shape[0])) * full,
        "normals": normals,
        "light": _on_a_sphere(light),
    }
    return replace(result, extras=extras, parameters={"log_light": light.tolist()} | size_record(shape))


def _layers(inputs: Inputs, shading: Image) -> Decomposition:
    reflectance = inputs.image / shading
    white = np.float32(
        preview.white_point(reflectance if inputs.mask is None else reflectance[inputs.mask][None])
    )
    return Decomposition(reflectance / white, shading * white)


def _shaded(normals: Image, light: Array) -> Image:
    return np.asarray(
        np.exp(np.tensordot(geometry.harmonics(np.moveaxis(normals, 2, 0)), light, (0, 1))), np.float32
    )


def _on_a_sphere(light: Array, side_px: int = 128) -> Image:
    x, y = np.meshgrid(np.linspace(-1, 1, side_px), np.linspace(1, -1, side_px))
    z = np.sqrt(np.maximum(1 - x * x - y * y, 0))
    shading = _shaded(np.dstack([x, y, z]), light) * (z > 0)[..., None]
    return np.asarray(shading / shading.max())


class _Cost:
    """The unknowns are the whitened light, then a pyramid of heights in which coarser levels weigh more."""

    def __init__(self, image: Image, mask: Mask, priors: Priors, weights: _Weights) -> None:
        self.mask, self.priors, self.weights = mask, priors, weights
        self.slopes, self.pairs = geometry.Slopes(mask.shape), geometry.neighbours(mask)
        logs = np.log(image[mask] / image[mask].mean() + np.float32(_BLACK))
        usual = priors.colour_mean + priors.light_mean @ geometry.harmonics(
            np.array([0, 0.5, 0.87], np.float32)
        )
        self.log_image = logs + (usual.mean() - logs.mean())
        self.levels = _pyramid(mask.shape)
        self.size = 27 + sum(down.shape[1] * across.shape[1] for down, across in self.levels)
        blurred = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 1.5, borderType=cv2.BORDER_REPLICATE)
        outward = -np.stack([self.slopes.right(blurred), self.slopes.up(blurred)])[:, mask]
        self.rim = np.flatnonzero(cv2.erode(mask.view(np.uint8), np.ones((3, 3), np.uint8))[mask] == 0)
        self.outward = outward[:, self.rim] / (np.hypot(*outward[:, self.rim]) + np.float32(1e-6))

    def unpacked(self, unknowns: Array) -> tuple[Array, Array]:
        height, start = np.zeros(self.mask.shape, np.float32), 27
        for down, across in self.levels:
            stop = start + down.shape[1] * across.shape[1]
            height += down @ unknowns[start:stop].reshape(down.shape[1], -1) @ across.T
            start = stop
        return height, self.priors.light_mean + (self.priors.light_root @ unknowns[:27]).reshape(3, 9)

    def __call__(self, unknowns: Array) -> tuple[float, Array]:
        white = unknowns[:27]
        height, light = self.unpacked(unknowns.astype(np.float32))
        normals = self.slopes.normals(height)
        basis = geometry.harmonics(seen := normals[:, self.mask])
        of_paint, by_paint = self._of_paint(self.log_image - basis.T @ light.T)
        of_shape, by_normals = self._of_shape(normals, seen)
        by_normals[:, self.mask] -= geometry.pull_on_normals(seen, light.T @ by_paint.T)
        by_tilt = (by_normals - normals * (by_normals * normals).sum(axis=0)) * normals[2]
        by_height = -self.slopes.right(by_tilt[0], transposed=True) - self.slopes.up(
            by_tilt[1], transposed=True
        )
        by_light = (
            self.weights.usual_light * white - self.priors.light_root.T @ (by_paint.T @ basis.T).ravel()
        )
        total = of_paint + of_shape + self.weights.usual_light * (white @ white) / 2
        return total, np.concatenate(
            [by_light, *((down.T @ by_height @ across).ravel() for down, across in self.levels)]
        )

    def _of_paint(self, logs: Array) -> tuple[float, Array]:
        priors, weights, places = self.priors, self.weights, self.priors.places(logs)
        rough, by_steps = smoothness(logs @ priors.step_whitening, self.pairs, priors.step_costs)
        varied, by_variety = entropy(places)
        odd, by_oddity = looked_up(priors.colour_costs, places)
        slopes = weights.smooth_paint * by_steps @ priors.step_whitening.T
        slopes += (weights.few_paints * by_variety + weights.usual_paint * by_oddity) @ priors.to_bins.T
        return weights.smooth_paint * rough + weights.few_paints * varied + weights.usual_paint * odd, slopes

    def _of_shape(self, normals: Array, seen: Array) -> tuple[float, Array]:
        weights, scale, count = self.weights, self.priors.bend_scale, seen.shape[1]
        bends = self.slopes.curvature(normals)[self.mask, None] * scale
        rough, by_bends = smoothness(bends, self.pairs, self.priors.bend_costs)
        spread = np.zeros(self.mask.shape, np.float32)
        spread[self.mask] = weights.smooth_shape * scale / 2 * by_bends[:, 0]
        slopes = np.stack(
            [self.slopes.right(spread, transposed=True), self.slopes.up(spread, transposed=True), 0 * spread]
        )
        inward = np.maximum(1 - (seen[:2, self.rim] * self.outward).sum(axis=0), 1e-3)
        own = np.zeros_like(seen)
        own[2] = -weights.facing / count / seen[2]
        own[:2, self.rim] = -weights.silhouette / count * 0.75 * inward**-0.25 * self.outward
        slopes[:, self.mask] += own
        outline, slant = (inward**0.75).sum(dtype=float) / count, -np.log(seen[2]).mean(dtype=float)
        return weights.smooth_shape * rough + weights.silhouette * outline + weights.facing * slant, slopes


def _pyramid(shape: tuple[int, ...]) -> list[tuple[Array, Array]]:
    """For each level, the matrices that enlarge it downwards and across."""
    levels = [(np.eye(shape[0], dtype=np.float32), np.eye(shape[1], dtype=np.float32))]
    while max(matrix.shape[1] for matrix in levels[-1]) > _COARSEST_PX:
        down, across = (_LEVEL_GAIN * matrix @ _doubling(matrix.shape[1]) for matrix in levels[-1])
        levels.append((down, across))
    return levels


def _doubling(side: int) -> Array:
    weights = np.exp(-((np.arange(side)[:, None] - 2 * np.arange(side // 2 + 1)) ** 2) / 2.2)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)

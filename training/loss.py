"""The error of the network's answer, after the same integration that it gets in use."""

from functools import cache

import numpy as np
import torch
from scipy.fft import dct
from torch import Tensor
from torch.nn import functional

from analysis.decompose.chroma import AXES
from analysis.decompose.default.features import BLACK, MASK, features, steps
from training.pictures import Photograph

SCREEN = 0.006
WINDOW = 16


def example(photograph: Photograph, exposure: float) -> list[np.ndarray]:
    """Features, steps of log brightness, true log reflectance, each pixel's weight, and the light's chroma."""
    mask = photograph.mask
    planes = features(photograph.image * (exposure / (float(photograph.image[mask].mean()) + 1e-6)), mask)
    log_reflectance = np.log(photograph.reflectance)
    shading = np.maximum(np.exp(planes[0]) - BLACK, 1e-6) / photograph.reflectance
    weight = mask * (shading / (shading + 0.06 * shading[mask].mean()))  # nobody can tell paint in the dark
    side = len(mask) // 4
    light = (photograph.light * mask[..., None]).reshape(side, 4, -1).sum(1).reshape(side, side, 4, 3).sum(2)
    chroma = np.log(light + 0.02 * light.mean(2, keepdims=True) + 1e-9) @ AXES.T
    return [planes, steps(planes[0], mask), log_reflectance[None], weight[None], np.moveaxis(chroma, 2, 0)]


def errors(outputs: tuple[Tensor, ...], batch: list[Tensor]) -> Tensor:
    """Of edges, of small regions, of Grosse's kind, of the whole picture, of the coarse guess, and of colour."""
    shading_steps, guess, light, _ = outputs
    planes, _, log_reflectance, weight, chroma = batch
    log_image, mask = planes[:, :1].contiguous(), planes[:, MASK : MASK + 1].contiguous()
    guess = functional.interpolate(guess, scale_factor=4.0, mode="bilinear")
    shading, truth = _integrated(shading_steps, guess), log_image - log_reflectance
    error = _centred(shading - truth, weight)
    pooled = [_pooled(error, weight, size) for size in (4, 16)]
    small_weight = functional.avg_pool2d(weight, 4)
    colour = ((light - chroma).square().sum(1, keepdim=True) + 0.01).sqrt()
    ratio = error.clamp(-3, 3).exp()
    layers = ((truth.exp() * mask, ratio), (log_reflectance.exp() * mask, 1 / ratio))
    return torch.stack(
        [
            4 * _roughness(error, weight),
            sum(_roughness(*each) for each in pooled),
            sum(_windowed(*each) for each in layers),
            _mean(functional.smooth_l1_loss(error, 0 * error.detach(), reduction="none", beta=0.3), weight),
            0.2 * _mean(_centred(guess - truth, weight).abs(), weight),
            _mean(colour, small_weight),
        ]
    )


@cache
def _basis(side: int) -> tuple[Tensor, Tensor]:
    eigenvalues = 4 * torch.sin(torch.arange(side) * (torch.pi / 2 / side)) ** 2
    cosines = torch.from_numpy(dct(np.eye(side, dtype=np.float32), axis=0, norm="ortho"))
    return cosines, eigenvalues[:, None] + eigenvalues + SCREEN


def _integrated(wanted: Tensor, guess: Tensor) -> Tensor:
    across, down = (
        functional.pad(wanted[:, :1, :, :-1], (1, 1)),
        functional.pad(wanted[:, 1:, :-1], (0, 0, 1, 1)),
    )
    rhs = SCREEN * guess - across.diff(dim=3) - down.diff(dim=2)
    cosines, eigenvalues = _basis(guess.shape[-1])
    return cosines.T @ (cosines @ rhs @ cosines.T / eigenvalues) @ cosines


def _mean(values: Tensor, weight: Tensor) -> Tensor:
    return ((values * weight).sum((1, 2, 3)) / (weight.sum((1, 2, 3)) + 1e-3)).mean()


def _centred(error: Tensor, weight: Tensor) -> Tensor:
    return error - (error * weight).sum((2, 3), keepdim=True) / (weight.sum((2, 3), keepdim=True) + 1e-3)


def _pooled(error: Tensor, weight: Tensor, size: int) -> tuple[Tensor, Tensor]:
    total = functional.avg_pool2d(weight, size)
    return functional.avg_pool2d(error * weight, size) / (total + 1e-4), total


def _roughness(error: Tensor, weight: Tensor) -> Tensor:
    across = _mean(error.diff(dim=3).abs(), torch.minimum(weight[..., 1:], weight[..., :-1]))
    return (across + _mean(error.diff(dim=2).abs(), torch.minimum(weight[:, :, 1:], weight[:, :, :-1]))) / 2


def _windowed(truth: Tensor, ratio: Tensor) -> Tensor:
    """The root of the linear error that is left once each window has its own scale. Highlights are capped."""
    truth = (truth / (truth.mean((2, 3), keepdim=True) + 1e-6)).clamp(max=8)
    energy = truth.square()
    own, cross, other = (functional.avg_pool2d(energy * each, WINDOW) for each in (1, ratio, ratio.square()))
    left = (own - cross.square() / (other + 1e-6)).sum((1, 2, 3)) / (own.sum((1, 2, 3)) + 1e-6)
    return (left.clamp(min=0) + 0.003).sqrt().mean()

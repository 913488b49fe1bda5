"""A six-level U-Net. analysis/decompose/default/network.py says what its outputs mean."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from analysis.decompose.default.features import MASK

WIDTHS = (16, 32, 48, 64, 96, 112)
FEATURES = 10


class Convolution(nn.Module):
    """Its weights are one matrix, which is what the Muon optimiser works on."""

    def __init__(self, inputs: int, outputs: int, size: int = 3, stride: int = 1, gain: float = 1.0) -> None:
        super().__init__()
        self.size, self.stride = size, stride
        self.weight = nn.Parameter(torch.randn(outputs, size * size * inputs) * gain / (size * inputs**0.5))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def kernel(self) -> Tensor:
        return self.weight.view(len(self.weight), self.size, self.size, -1).permute(0, 3, 1, 2)

    def forward(self, x: Tensor) -> Tensor:
        return functional.conv2d(x, self.kernel(), self.bias, self.stride, self.size // 2)


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = Convolution(width, width, gain=1.4), Convolution(width, width, gain=0.3)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(self.first(x).relu_())


def _plain(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(Convolution(inputs, outputs, size, stride, 1.2), nn.ReLU(inplace=True))


def _mean(planes: Tensor) -> Tensor:
    return functional.adaptive_avg_pool2d(planes, 1)


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        pairs = list(pairwise(WIDTHS))
        self.stem = _plain(FEATURES, WIDTHS[0])
        self.down = nn.ModuleList(
            nn.Sequential(
                _plain(fine, coarse, stride=2), Residual(coarse) if level else _plain(coarse, coarse)
            )
            for level, (fine, coarse) in enumerate(pairs)
        )
        self.summary = _plain(WIDTHS[3], 96, 1)
        self.context = nn.Sequential(_plain(96, 96, 1), Convolution(96, WIDTHS[4], 1, gain=0.3), nn.Tanh())
        self.narrow = nn.ModuleList(Convolution(coarse, fine, 1, gain=0.7) for fine, coarse in pairs)
        self.up = nn.ModuleList(
            Residual(width) if level > 1 else _plain(width, width) for level, width in enumerate(WIDTHS[:-1])
        )
        self.fine_head = Convolution(WIDTHS[0], 4, 1, gain=0.1)
        self.coarse_head = Convolution(WIDTHS[2], 7, 1, gain=0.1)

    def forward(self, features: Tensor, steps: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Mostly shares of what the image shows, which are learnt far sooner than values. Sides are multiples of 32."""
        fine, coarse = self._planes(features)
        small = functional.avg_pool2d(features[:, : MASK + 1], 4)
        brightness, chroma, mask = small.split([1, 2, 1], 1)
        share, offset, vote, belief, local, tint = coarse.split([1, 1, 1, 1, 1, 2], 1)
        votes = (4 * (vote / 2).tanh()).exp() * brightness.sigmoid() * mask + 1e-6
        cast, trust = (_mean(each * votes) / _mean(votes) for each in (chroma, (2 * belief).sigmoid()))
        return (
            fine[:, :2].sigmoid() * steps + 0.1 * fine[:, 2:],
            share.sigmoid() * brightness + offset,
            trust * cast + (local - 2).sigmoid() * (chroma - cast) + 0.1 * tint,
            trust,
        )

    def _planes(self, features: Tensor) -> tuple[Tensor, ...]:
        """Training runs the U-Net in half precision, which is twice as fast."""
        if not self.training:
            return self._u_net(features)
        with torch.autocast("cpu", torch.bfloat16):
            planes = self._u_net(features.to(torch.bfloat16, memory_format=torch.channels_last))
        return tuple(each.to(torch.float32, memory_format=torch.contiguous_format) for each in planes)

    def _u_net(self, features: Tensor) -> tuple[Tensor, Tensor]:
        levels = [self.stem(features)]
        for down in self.down:
            levels.append(down(levels[-1]))
        levels[4] = levels[4] + self.context(_mean(self.summary(levels[3])))
        for level in reversed(range(len(self.up))):
            coarser = self.narrow[level](levels[level + 1])
            enlarged = functional.interpolate(coarser, scale_factor=2.0, mode="nearest")
            levels[level] = self.up[level](levels[level] + enlarged)
        return self.fine_head(levels[0]), self.coarse_head(levels[2])

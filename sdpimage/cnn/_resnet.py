"""ResNet18 with its published layer names, since importing timm takes seconds."""

from collections import OrderedDict
from itertools import pairwise, product
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, linear, pad


class ResidualBlock(nn.Module):
    """Two 3 × 3 convolutions, added to their input."""

    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__()
        stride = n_out // n_in
        self.conv1 = nn.Conv2d(n_in, n_out, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(n_out)
        self.conv2 = nn.Conv2d(n_out, n_out, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(n_out)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(n_in, n_out, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(n_out))
        # From random weights, a block that starts as the identity learns faster.
        nn.init.zeros_(self.bn2.weight)

    def forward(self, x: Tensor) -> Tensor:
        """Return the activated sum."""
        branch = self.bn1(_convolve(self.conv1, x)).relu_()
        branch = self.bn2(_convolve(self.conv2, branch))
        if self.downsample:
            conv, norm = self.downsample
            x = norm(_convolve(cast(nn.Conv2d, conv), x))
        return branch.add_(x).relu_()


def _convolve(conv: nn.Conv2d, x: Tensor) -> Tensor:
    """Convolve, avoiding narrow maps in a CPU's bfloat16.

    oneDNN learns slowly on those, and gives wrong gradients if it halves a width of 1.
    """
    if not (x.is_cpu and torch.is_autocast_enabled("cpu")):
        return conv(x)
    if conv.kernel_size == (1, 1):
        cells = x.permute(0, 2, 3, 1)[:, ::2, ::2]
        return linear(cells, conv.weight.flatten(1), conv.bias).permute(0, 3, 1, 2)
    if conv.stride[0] == 1:
        return _interleaved(conv, x) if x.shape[3] <= 7 else conv(x)
    return _halve_as_product(conv, x) if x.shape[3] <= 4 else conv(x)


def _interleaved(conv: nn.Conv2d, x: Tensor) -> Tensor:
    """Convolve the batch as one wide map, in which its columns take turns."""
    count, _, height, width = x.shape
    wide = x.permute(2, 3, 0, 1).reshape(1, height, width * count, -1)
    layer, gaps = (conv.weight, conv.bias), (1, count)
    wide = conv2d(wide.permute(0, 3, 1, 2), *layer, padding=gaps, dilation=gaps)
    maps = wide.permute(0, 2, 3, 1).reshape(height, width, count, -1)
    return maps.permute(2, 0, 1, 3).contiguous().permute(0, 3, 1, 2)


def _halve_as_product(conv: nn.Conv2d, x: Tensor) -> Tensor:
    height, width = x.shape[2:]
    padded = pad(x.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1))
    taps = [
        padded[:, row : row + height : 2, column : column + width : 2]
        for row, column in product(range(3), repeat=2)
    ]
    rows = conv.weight.permute(0, 2, 3, 1).flatten(1)
    return linear(torch.cat(taps, dim=3), rows, conv.bias).permute(0, 3, 1, 2)


def resnet18() -> nn.Sequential:
    """Return the layers before the classifier, with random weights."""
    layers: OrderedDict[str, nn.Module] = OrderedDict(
        conv1=nn.Conv2d(3, 64, 7, 2, 3, bias=False),
        bn1=nn.BatchNorm2d(64),
        act1=nn.ReLU(inplace=True),
        maxpool=nn.MaxPool2d(3, 2, 1),
    )
    for number, (n_in, n_out) in enumerate(pairwise([64, 64, 128, 256, 512]), start=1):
        blocks = ResidualBlock(n_in, n_out), ResidualBlock(n_out, n_out)
        layers[f"layer{number}"] = nn.Sequential(*blocks)
    network = nn.Sequential(layers)
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight, mode="fan_out", nonlinearity="relu")
    return network

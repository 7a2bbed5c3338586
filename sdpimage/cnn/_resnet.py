"""ResNet18 with its published layer names, since importing timm takes seconds."""

from collections import OrderedDict
from itertools import pairwise, product

import torch
from torch import Tensor, nn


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
        return branch.add_(self.downsample(x)).relu_()


def _convolve(conv: nn.Conv2d, x: Tensor) -> Tensor:
    """Onto 2 × 2 cells, a matrix product learns twice as fast in a CPU's bfloat16."""
    is_mixed = x.is_cpu and x.requires_grad and torch.is_autocast_enabled("cpu")
    (height, width), step = x.shape[2:], conv.stride[0]
    if not is_mixed or max(height, width) > 2 * step:
        return conv(x)
    padded = nn.functional.pad(x.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1))
    taps = [
        padded[:, row : row + height : step, column : column + width : step]
        for row, column in product(range(3), repeat=2)
    ]
    weight = conv.weight.permute(0, 2, 3, 1).flatten(1)
    return nn.functional.linear(torch.cat(taps, dim=3), weight).permute(0, 3, 1, 2)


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

"""Layers that stand in for several of a network that no longer learns."""

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from ._onednn import FrozenConv
from ._resnet import ResidualBlock


class GreyToPair(nn.Module):
    """Turn a grey plane into two channels: itself about mid-grey, and ones.

    Each colour is a sum of these two, also in the padding. So a first convolution
    needs two channels, which is what bfloat16's instructions take at once.
    """

    def forward(self, grey: Tensor) -> Tensor:
        """Return both, stored channels-last."""
        pair = grey.new_ones((len(grey), *grey.shape[2:], 2))
        torch.sub(grey[:, 0], 0.5, out=pair[..., 0])
        return pair.permute(0, 3, 1, 2)


class FrozenBlock(nn.Module):
    """A residual block whose activations and sum are part of its convolutions."""

    def __init__(self, block: ResidualBlock) -> None:
        super().__init__()
        self.first = FrozenConv(fuse_conv_bn_eval(block.conv1, block.bn1), nn.ReLU())
        self.second = FrozenConv(fuse_conv_bn_eval(block.conv2, block.bn2), nn.ReLU())
        self.downsample = block.downsample

    def forward(self, x: Tensor) -> Tensor:
        """Return the activated sum."""
        return self.second(self.first(x), self.downsample(x))


class PoolAndReLU(nn.Module):
    """ReLU and max-pooling, since torch's own spends most of its time on indices."""

    def __init__(self, *, overlaps: bool) -> None:
        super().__init__()
        self.overlaps = overlaps

    def forward(self, maps: Tensor) -> Tensor:
        """Halve the maps, by padded 3 × 3 windows if they overlap, else by 2 × 2."""
        # Positive floats are ordered as their bits are, and integers compare faster.
        bits = maps.view(torch.int16 if maps.itemsize == 2 else torch.int32)
        for _ in range(2):
            even, odd = bits[:, :, ::2], bits[:, :, 1::2]
            n_odd = odd.shape[2]
            pooled = (even if self.overlaps else even[:, :, :n_odd]).clamp(min=0)
            pooled[:, :, :n_odd].clamp_(min=odd)
            if self.overlaps:
                pooled[:, :, 1:].clamp_(min=odd[:, :, : pooled.shape[2] - 1])
            bits = pooled.transpose(2, 3)
        return bits.view(maps.dtype)

"""The torch module: a backbone over each plane, and a convolutional head over all."""

from typing import Self

import torch
from torch import Tensor, nn

from ._devices import training_precision
from ._inputs import to_grey


class Head(nn.Module):
    """A zero-padded convolution to the classes, followed by global average pooling.

    Both are linear, so `pool` can come first: it averages what each tap of the kernel
    would see. That leaves a vector for each image, which can be computed once.
    """

    mean: Tensor
    scale: Tensor

    def __init__(self, n_channels: int, priors: Tensor, kernel_size: int) -> None:
        super().__init__()
        self.kernel_size = kernel_size
        n_features = n_channels * kernel_size**2
        self.weight = nn.Parameter(torch.zeros(len(priors), n_features))
        # A bias learns too slowly to find the classes' odds in a short run.
        self.bias = nn.Parameter(priors.clamp(min=1e-6).log().float())
        self.register_buffer("mean", torch.zeros(n_features))
        self.register_buffer("scale", torch.ones(n_features))

    def pool(self, maps: Tensor) -> Tensor:
        """Reduce ``(n, channels, height, width)`` to ``(n, channels, taps...)``."""
        if self.kernel_size == 1:
            return maps.mean(dim=(2, 3))
        rows, columns = (self._seen_by_taps(size).to(maps) for size in maps.shape[2:])
        return torch.einsum("ih,nchw,jw->ncij", rows, maps, columns)

    def _seen_by_taps(self, size: int) -> Tensor:
        offsets = torch.arange(self.kernel_size)[:, None] - self.kernel_size // 2
        output = torch.arange(size) - offsets
        return ((output >= 0) & (output < size)) / size

    def standardise(self, features: Tensor, *, adaptive: bool) -> None:
        """Centre and scale features, so that one learning rate suits every backbone."""
        variance, mean = torch.var_mean(features, dim=0, correction=0)
        # The floor keeps a feature that is all but dead from being blown up.
        spread = (variance + 0.1 * variance.mean()).sqrt()
        spread = spread.clamp(min=1e-4 * float(mean.abs().mean()))
        # Any number of features then moves the logits as fast as ResNet18's 512.
        # An adaptive optimiser's step ignores the scale, so it acts once, not twice.
        width = (512 / features.shape[1]) ** (1 if adaptive else 0.5)
        self.mean.copy_(mean)
        self.scale.copy_(torch.where(spread > 0, width / spread, 1))

    def forward(self, features: Tensor) -> Tensor:
        """Return the logits."""
        standard = (features - self.mean) * self.scale
        return nn.functional.linear(standard, self.weight, self.bias)


class PlaneNet(nn.Module):
    """Classify images by the features of their planes, side by side.

    The way is images, `frozen` stages, maps, `tuned` stages, features, `head`. Training
    may join it at the maps or the features, where those never change.
    """

    def __init__(
        self,
        stages: nn.Sequential,
        head: Head,
        *,
        n_frozen: int,
        learn_statistics: bool,
    ) -> None:
        super().__init__()
        self.learn_statistics = learn_statistics
        self.frozen = stages[:n_frozen]
        self.tuned = stages[n_frozen:].requires_grad_()
        for layer in self.tuned.modules():
            if n_frozen and isinstance(layer, nn.BatchNorm2d):
                layer.requires_grad_(False)
        self.head = head.float()
        super().train(False)

    def train(self, mode: bool = True) -> Self:
        """Set the mode, but keep BatchNorm's statistics unless they are to learn."""
        # skorch calls this in each step, and visiting every layer outlasts a head's.
        if mode != self.training:
            self.training = mode
            self.tuned.train(mode and self.learn_statistics)
        return self

    def to_maps(self, images: Tensor) -> Tensor:
        """Return ``(n_images, n_planes, channels, height, width)``."""
        return self.frozen(to_grey(images)).unflatten(0, images.shape[:2])

    def to_features(self, maps: Tensor) -> Tensor:
        """Return ``(n_images, n_features)``."""
        with training_precision(self.tuned, maps.device):
            planes = self.tuned(maps.flatten(0, 1).float())
        return self.head.pool(planes.float()).reshape(len(maps), -1)

    def embed(self, images: Tensor) -> Tensor:
        """Return the features of images."""
        return self.to_features(self.to_maps(images))

    def forward(
        self,
        images: Tensor | None = None,
        maps: Tensor | None = None,
        features: Tensor | None = None,
    ) -> Tensor:
        """Return the logits, from whichever of the three is given."""
        if images is not None:
            maps = self.to_maps(images)
        if maps is not None:
            features = self.to_features(maps)
        return self.head(features)

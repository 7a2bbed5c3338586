"""The torch module: a backbone over each plane, and a convolutional head over all."""

from typing import Self

import torch
from torch import Tensor, nn

from ._checks import Arrays
from ._devices import computing_in
from ._inputs import to_grey


class Head(nn.Module):
    """A zero-padded convolution to the outputs, followed by global average pooling.

    Both are linear, so `pool` can come first: it averages what each tap of the kernel
    would see. That leaves a vector for each image, which can be computed once.
    """

    mean: Tensor
    scale: Tensor

    def __init__(self, n_features: int, bias: Tensor, kernel_size: int) -> None:
        super().__init__()
        self.kernel_size = kernel_size
        self.weight = nn.Parameter(torch.zeros(len(bias), n_features))
        self.bias = nn.Parameter(bias.float())
        self.register_buffer("mean", torch.zeros(n_features))
        self.register_buffer("scale", torch.ones(n_features))

    @property
    def needs_only_means(self) -> bool:
        """Whether `pool` takes nothing of a map but its mean."""
        return self.kernel_size == 1

    def pool(self, maps: Tensor, n_images: int) -> Tensor:
        """Reduce the maps of all planes to a float32 row for each image."""
        maps = maps.float()
        if self.needs_only_means:
            return maps.mean(dim=(2, 3)).reshape(n_images, -1)
        rows, columns = (self._seen_by_taps(size).to(maps) for size in maps.shape[2:])
        return torch.einsum("ih,nchw,jw->ncij", rows, maps, columns).reshape(
            n_images, -1
        )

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
        # Any number of features then moves the outputs as fast as ResNet18's 512.
        # An adaptive optimiser's step ignores the scale, so it acts once, not twice.
        width = (512 / features.shape[1]) ** (1 if adaptive else 0.5)
        self.mean.copy_(mean)
        self.scale.copy_(torch.where(spread > 0, width / spread, 1))

    def forward(self, features: Tensor) -> Tensor:
        """Return the logits, or the standardised estimate."""
        standard = (features - self.mean) * self.scale
        return nn.functional.linear(standard, self.weight, self.bias)


class PlaneNet(nn.Module):
    """Judge images by the features of their planes, side by side.

    The way is images, `frozen` stages, maps, `tuned` stages, features, `head`. Training
    may join it at the maps or the features, where those never change.
    """

    def __init__(
        self,
        stages: nn.Sequential,
        head: Head,
        *,
        n_frozen: int,
        learn_statistics: bool = False,
        learning_dtype: torch.dtype = torch.float32,
    ) -> None:
        super().__init__()
        self.learn_statistics, self.learning_dtype = learn_statistics, learning_dtype
        self.frozen, self.tuned = stages[:n_frozen], stages[n_frozen:]
        self.head = head.float()
        super().train(False)

    @property
    def stages(self) -> nn.Sequential:
        """The whole backbone."""
        return nn.Sequential(*self.frozen, *self.tuned)

    def train(self, mode: bool = True) -> Self:
        """Set the mode, but keep BatchNorm's statistics unless they are to learn."""
        # skorch calls this in each step, and visiting every layer outlasts a head's.
        if mode != self.training:
            self.training = mode
            self.tuned.train(mode)
            for norm in batch_norms(self.tuned):
                norm.train(mode and self.learn_statistics)
        return self

    def to_features(self, maps: Tensor) -> Tensor:
        """Reduce ``(n_images, n_planes, channels, height, width)`` to one row each."""
        dtype = self.learning_dtype if self.training else torch.float32
        with computing_in(dtype, maps.device):
            planes = self.tuned(maps.flatten(0, 1).float())
        return self.head.pool(planes, len(maps))

    def forward(
        self,
        images: Tensor | None = None,
        maps: Tensor | None = None,
        features: Tensor | None = None,
    ) -> Tensor:
        """Return the outputs, from whichever of the three is given."""
        if images is not None:
            maps = self.frozen(to_grey(images)).unflatten(0, images.shape[:2])
        if maps is not None:
            features = self.to_features(maps)
        return self.head(features)


def restore_head(arrays: Arrays, kernel_size: int) -> Head:
    """Return a head from the arrays of its state dict."""
    state = {name: torch.tensor(array) for name, array in arrays.items()}
    head = Head(len(state["mean"]), state["bias"], kernel_size)
    head.load_state_dict(state)
    return head


def batch_norms(module: nn.Module) -> list[nn.BatchNorm1d | nn.BatchNorm2d]:
    """Return the layers that keep statistics of their batches."""
    kinds = nn.BatchNorm1d, nn.BatchNorm2d
    return [layer for layer in module.modules() if isinstance(layer, kinds)]

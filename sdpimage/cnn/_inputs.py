"""Passing images through a network, a few at a time."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import wrap_torch_function

from .._memory import check_fits
from .._numeric import slices
from .._progress import progress
from ._checks import IMAGENET_MEAN, IMAGENET_STD, Images
from ._devices import own_precision

# Pixels in one pass without gradients: on a CPU, few enough to stay in the cache.
_CHUNK_PIXELS = {"cpu": 6 * 224**2, "accelerator": 128 * 224**2}


def to_tensor(images: Images) -> Tensor:
    """Return images as a tensor. uint8 stays so, a quarter as much to move to a GPU."""
    dtype = np.uint8 if images.dtype == np.uint8 else np.float32
    pixels = np.require(images.ravel(), dtype, ["C", "W", "E"])
    return torch.from_numpy(pixels).view(images.shape)


def to_grey(images: Tensor) -> Tensor:
    """Return each plane as a grey image in [0, 1]."""
    planes = images.reshape(-1, 1, *images.shape[2:])
    return planes / 255 if planes.dtype == torch.uint8 else planes


def chunk_pixels(device: torch.device) -> int:
    """Return how many pixels torch's layers best take at once."""
    return _CHUNK_PIXELS.get(device.type, _CHUNK_PIXELS["accelerator"])


def chunks(images: Images, n_pixels: int) -> list[slice]:
    """Return the rows of each pass through a network."""
    size = max(1, n_pixels // math.prod(images.shape[1:]))
    return slices(len(images), size)


def map_images(
    function: Callable[[Tensor], Tensor],
    images: Images,
    device: torch.device,
    n_pixels: int,
    *,
    verbose: int = 0,
) -> Tensor:
    """Return the result of `function` for each image, given `n_pixels` at a time."""
    parts = chunks(images, n_pixels)
    results = torch.empty(0)
    with torch.no_grad(), own_precision(device):
        for rows in progress(parts, "backbone", verbose=verbose):
            result = function(to_tensor(images[rows]).to(device))
            if len(parts) == 1:
                return result
            if rows.start == 0:
                shape = (len(images), *result.shape[1:])
                check_fits(shape, 4, "Features", "Pass fewer images at a time.")
                results = result.new_empty(shape)
            results[rows] = result
    return results


class GreyToColour(nn.Module):
    """Turn ``(n, 1, height, width)`` in [0, 1] into the colours a network expects."""

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        mean: Sequence[float] = IMAGENET_MEAN,
        std: Sequence[float] = IMAGENET_STD,
    ) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean, dtype=torch.float32))
        self.register_buffer("std", torch.tensor(std, dtype=torch.float32))

    def forward(self, grey: Tensor) -> Tensor:
        """Return the normalised channels."""
        return to_colour(grey, self.mean, self.std)


@wrap_torch_function(lambda *tensors: tensors)
def to_colour(grey: Tensor, mean: Tensor, std: Tensor) -> Tensor:
    """Return normalised channels, stored channels-last. Tracing sees it as one step."""
    return ((grey.permute(0, 2, 3, 1) - mean) / std).permute(0, 3, 1, 2)

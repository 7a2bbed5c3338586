"""Grad-CAM: where in an image a network found what raises a score."""

from copy import deepcopy

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import interpolate

from ._backbones import stage_maps
from ._base import Pool
from ._checks import Images
from ._devices import own_precision
from ._inputs import chunks, to_grey, to_tensor

# A map of fewer cells says little about where. This is ResNet18's last at 224 px.
_LEAST_CELLS = 7 * 7


@torch.inference_mode(False)
def grad_cam(
    images: Images,
    stages: nn.Sequential,
    pool: Pool,
    gradients: NDArray[np.number],
    device: torch.device,
    deepest: int | None,
) -> NDArray[np.float32]:
    """Return maps for a score that has these gradients at what `pool` gives.

    They come from the last stage that is fine enough, up to stage `deepest`. Each cell
    is weighed by its own gradient, which at a last stage is Grad-CAM's mean gradient.
    """
    stages = deepcopy(stages).eval().requires_grad_(False).to(device)
    inner: list[Tensor] = []
    for conv in (layer for layer in stages.modules() if isinstance(layer, nn.Conv2d)):
        conv.register_forward_hook(lambda _, __, maps: inner.append(maps))
    result = np.empty(images.shape, np.float32)
    with torch.enable_grad(), own_precision(device):
        for rows in chunks(images, device):
            inner.clear()
            batch = to_tensor(images[rows]).to(device)
            maps = stage_maps(stages, to_grey(batch).clone().requires_grad_())
            slopes = torch.tensor(gradients[rows].copy(), dtype=torch.float32).to(
                device
            )
            score = (pool(maps, len(batch)) * slopes).sum()
            # A module that pools by itself has maps only inside.
            is_pooled = len(maps) == 1 and maps[0].shape[3] == 1 and inner
            heat = _heat(score, inner if is_pooled else maps[:deepest])
            heat = interpolate(heat, images.shape[2:], mode="bilinear")
            result[rows] = heat.view(batch.shape).numpy(force=True)
    return result


def _heat(score: Tensor, layers: list[Tensor]) -> Tensor:
    gradients = torch.autograd.grad(score, layers, allow_unused=True)
    used = [
        (maps, g) for maps, g in zip(layers, gradients, strict=True) if g is not None
    ]
    maps, gradient = max(
        reversed(used), key=lambda pair: min(pair[0][0, 0].numel(), _LEAST_CELLS)
    )
    evidence = (maps.detach() * gradient).sum(dim=1, keepdim=True)
    return evidence.relu()

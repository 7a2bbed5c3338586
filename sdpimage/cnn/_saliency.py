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
from ._devices import own_precision, without_tf32
from ._inputs import chunk_pixels, chunks, to_grey, to_tensor

# A map of fewer cells says little about where. This is ResNet18's last at 224 px.
_LEAST_CELLS = 7 * 7


@torch.inference_mode(False)
def grad_cam(
    images: Images,
    stages: nn.Sequential,
    pool: Pool,
    gradients: NDArray[np.number],
    baseline: NDArray[np.number] | None,
    device: torch.device,
    chosen: tuple[int, ...],
) -> NDArray[np.float32]:
    """Return maps for a score that has these gradients at what `pool` gives.

    They come from the last stage that is fine enough, up to the first `chosen` one.
    Each cell is weighed by its own gradient, which at a last stage is Grad-CAM's mean
    gradient. With a `baseline`, the mean of a plane's map is what it adds to that one's
    score.
    """
    stages = deepcopy(stages).eval().requires_grad_(False).to(device)
    inner: list[Tensor] = []
    for conv in (layer for layer in stages.modules() if isinstance(layer, nn.Conv2d)):
        conv.register_forward_hook(lambda _, __, maps: inner.append(maps))
    result = np.empty(images.shape, np.float32)
    with torch.enable_grad(), own_precision(device), without_tf32(device):
        for rows in chunks(images, chunk_pixels(device)):
            inner.clear()
            batch = to_tensor(images[rows]).to(device)
            maps = stage_maps(stages, to_grey(batch).clone().requires_grad_())
            slopes = _tensor(gradients[rows], device)
            features = pool([maps[stage] for stage in chosen], len(batch))
            # A module that pools by itself has maps only inside.
            is_pooled = len(maps) == 1 and maps[0].shape[3] == 1 and inner
            layers = inner if is_pooled else maps[: min(chosen) % len(maps) + 1]
            heat = _evidence((features * slopes).sum(), layers)
            if baseline is not None:
                excess = (features.detach() - _tensor(baseline[rows], device)) * slopes
                heat = _share_out(excess.view(len(heat), -1).sum(dim=1), heat)
            heat = interpolate(heat.relu(), images.shape[2:], mode="bilinear")
            result[rows] = heat.view(batch.shape).numpy(force=True)
    return result


def _evidence(score: Tensor, layers: list[Tensor]) -> Tensor:
    gradients = torch.autograd.grad(score, layers, allow_unused=True)
    used = [
        (maps, g) for maps, g in zip(layers, gradients, strict=True) if g is not None
    ]
    maps, gradient = max(
        reversed(used), key=lambda pair: min(pair[0][0, 0].numel(), _LEAST_CELLS)
    )
    return (maps.detach() * gradient).sum(dim=1, keepdim=True)


def _share_out(shares: Tensor, evidence: Tensor) -> Tensor:
    """Spread each plane's share over its cells that have more evidence than average.

    The evidence holds a large constant for each plane, which the baseline cancels.
    """
    above = (evidence - evidence.mean(dim=(2, 3), keepdim=True)).relu()
    mean = above.mean(dim=(2, 3), keepdim=True)
    return shares.view_as(mean) * torch.where(mean > 0, above / mean, 1)


def _tensor(values: NDArray[np.number], device: torch.device) -> Tensor:
    return torch.from_numpy(values.astype(np.float32, order="C")).to(device)

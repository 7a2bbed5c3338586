"""Faster copies of backbones that no longer learn.

A fitted model keeps the published layers, by whose names its weights are saved. What
runs is a copy: compiled where that can be done, and else with BatchNorm folded in.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from functools import partial
from itertools import pairwise
from types import FunctionType
from typing import TypeVar
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval
from xxhash import xxh3_64_intdigest

from ._backbones import stage_maps
from ._base import Wanted
from ._compiled._network import Network, Node
from ._compiled._tracing import trace
from ._compiled._weightless import average
from ._devices import computing_in, own_precision, without_tf32
from ._inputs import chunk_pixels, to_grey

Copy = TypeVar("Copy", Network, nn.Sequential)

# A copy's maps move by rounding alone, far less than this share of them.
_AGREEMENT = 1e-3

# Kept outside the estimators, whose pickles would else hold the weights several times.
_COPIES: WeakKeyDictionary[nn.Module, tuple[object, "FrozenStages"]] = (
    WeakKeyDictionary()
)


class FrozenStages:
    """The fastest copy of some stages that is seen to give their result."""

    def __init__(
        self,
        stages: nn.Sequential,
        size: tuple[int, ...],
        device: torch.device,
        dtype: torch.dtype,
        wanted: Wanted,
    ) -> None:
        self.dtype, self.wanted = dtype, wanted
        self.chunk_pixels = chunk_pixels(device)
        with torch.no_grad(), own_precision(device):
            plain = deepcopy(stages).cpu().eval().requires_grad_(False)
            copy: Network | nn.Sequential | None = None
            if (device.type, dtype) == ("cpu", torch.float32):
                copy = self._try(self._compile, plain, size)
            self.copy = copy or (self._try(_fold, plain, size) or plain).to(device)
        if isinstance(self.copy, Network):
            n_planes = self.copy.batch_size(torch.get_num_threads())
            self.chunk_pixels = n_planes * math.prod(size)

    def __call__(self, images: Tensor) -> list[Tensor]:
        """Return the wanted maps of all the images' planes."""
        with computing_in(self.dtype, images.device), without_tf32(images.device):
            return self._maps(self.copy, images)

    def _maps(self, copy: Network | nn.Sequential, images: Tensor) -> list[Tensor]:
        if isinstance(copy, Network):
            outputs = copy(images.flatten(0, 1).numpy(), torch.get_num_threads())
            return [torch.from_numpy(output).permute(0, 3, 1, 2) for output in outputs]
        every = stage_maps(copy, to_grey(images))
        chosen = [every[stage] for stage in self.wanted.stages]
        if self.wanted.as_means:
            return [maps.float().mean(dim=(2, 3), keepdim=True) for maps in chosen]
        return chosen

    def _compile(self, plain: nn.Sequential, size: tuple[int, ...]) -> Network:
        black = torch.zeros(1, 1, *size, dtype=torch.float32)
        every = trace(partial(stage_maps, plain), black)
        chosen = [every[stage] for stage in self.wanted.stages]
        if self.wanted.as_means:
            chosen = [Node(average, (node,)) for node in chosen]
        return Network(chosen, size)

    def _try(
        self,
        make: Callable[[nn.Sequential, tuple[int, ...]], Copy],
        plain: nn.Sequential,
        size: tuple[int, ...],
    ) -> Copy | None:
        """Return a copy if it can be made, and agrees on a trial image."""
        generator = torch.Generator().manual_seed(0)
        grey = torch.rand(1, 1, *size, generator=generator, dtype=torch.float32)
        with suppress(Exception):  # A module may use its layers in any way at all.
            copy = make(plain, size)
            pairs = zip(self._maps(copy, grey), self._maps(plain, grey), strict=True)
            if all(
                a.shape == b.shape and a.dist(b) <= _AGREEMENT * b.norm()
                for a, b in pairs
            ):
                return copy
        return None


def frozen_copy(
    owner: nn.Module,
    stages: nn.Sequential,
    size: tuple[int, ...],
    device: torch.device,
    dtype: torch.dtype,
    wanted: Wanted,
) -> FrozenStages:
    """Return `FrozenStages`, kept as long as `owner` lives and no layer is edited."""
    options = size, device, dtype, wanted
    key, known = (options, _fingerprint(stages)), _COPIES.get(owner)
    if known is None or known[0] != key:
        known = _COPIES[owner] = key, FrozenStages(stages, *options)
    return known[1]


def _fingerprint(stages: nn.Sequential) -> list[object]:
    """Return what differs after any edit. torch counts none made through ``.data``."""
    parts: list[object] = []
    for layer in stages.modules():
        parts.append(type(layer))
        for name, value in vars(layer).items():
            if isinstance(value, int | float | str | tuple | FunctionType):
                parts.append(value)
            elif name in ("_parameters", "_buffers"):
                parts += [_digest(t) for t in value.values() if t is not None]
            elif value is not None and name.startswith("_forward"):
                parts += value
    return parts


def _digest(tensor: Tensor) -> int:
    return xxh3_64_intdigest(tensor.numpy(force=True).ravel("K").data)


def _fold(plain: nn.Sequential, size: tuple[int, ...]) -> nn.Sequential:
    """Return a copy in which each convolution holds the BatchNorm declared after it."""
    folded = deepcopy(plain)
    for parent in list(folded.modules()):
        for (name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
            if type(conv) is nn.Conv2d and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, name, fuse_conv_bn_eval(conv, norm))
                # timm keeps the activation inside its BatchNorm.
                setattr(parent, norm_name, getattr(norm, "act", nn.Identity()))
    return folded

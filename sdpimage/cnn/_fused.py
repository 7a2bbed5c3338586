"""Faster copies of backbones that no longer learn.

A fitted model keeps the published layers, by whose names its weights are saved. What
runs is a copy, with BatchNorm folded in and a first convolution that takes one plane.
"""

from contextlib import suppress
from copy import deepcopy
from itertools import pairwise
from types import FunctionType
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval
from xxhash import xxh3_64_intdigest

from ._backbones import stage_maps
from ._devices import computing_in, own_precision, without_tf32
from ._fused_layers import FrozenBlock, GreyToPair, PoolAndReLU
from ._inputs import GreyToColour
from ._onednn import ENDINGS, FrozenConv
from ._resnet import ResidualBlock
from ._uncut import Uncut

# Folding BatchNorm moves maps by rounding alone, far less than this share of them.
_AGREEMENT = 1e-3

# Kept outside the estimators, since packed weights can be neither pickled nor copied.
_COPIES: WeakKeyDictionary[nn.Module, tuple[object, "FrozenStages"]] = (
    WeakKeyDictionary()
)


class FrozenStages:
    """A copy of some stages on a device, fused if that is seen to change nothing."""

    def __init__(
        self,
        stages: nn.Sequential,
        size: tuple[int, ...],
        device: torch.device,
        dtype: torch.dtype,
    ) -> None:
        with torch.no_grad(), own_precision(device):
            plain = deepcopy(stages).cpu().eval().requires_grad_(False)
            fused = _fuse_if_equal(plain, size, device)
        self.stages = (plain if fused is None else fused).to(device)
        is_cast = fused is not None and not isinstance(fused[0], Uncut)
        self.autocast = torch.float32 if is_cast else dtype
        for layer in self.stages.modules():
            if isinstance(layer, FrozenConv):
                layer.cast(dtype)

    def __call__(self, grey: Tensor) -> list[Tensor]:
        """Return the output of each stage."""
        with computing_in(self.autocast, grey.device), without_tf32(grey.device):
            return stage_maps(self.stages, grey)


def fused_copy(
    owner: nn.Module,
    stages: nn.Sequential,
    size: tuple[int, ...],
    device: torch.device,
    dtype: torch.dtype,
) -> FrozenStages:
    """Return `FrozenStages`, kept as long as `owner` lives and no layer is edited."""
    key = (size, device, dtype, _fingerprint(stages))
    known = _COPIES.get(owner)
    if known is None or known[0] != key:
        known = _COPIES[owner] = key, FrozenStages(stages, size, device, dtype)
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


def _fuse_if_equal(
    plain: nn.Sequential, size: tuple[int, ...], device: torch.device
) -> nn.Sequential | None:
    """Fusing takes layers to run as they are declared, which only a trial can show."""
    generator = torch.Generator().manual_seed(0)
    grey = torch.rand(1, 1, *size, generator=generator, dtype=torch.float32)
    expected = stage_maps(plain, grey)
    with suppress(Exception):  # A module may use its layers in any way at all.
        fused = deepcopy(plain)
        _fuse_children(fused)
        _take_one_plane(fused[0])
        for stage in fused if device.type == "cpu" else ():
            _speed_pooling(stage)
        pairs = zip(stage_maps(fused, grey), expected, strict=True)
        if all(a.dist(b) <= _AGREEMENT * b.norm() for a, b in pairs):
            return fused
    return None


def _fuse_children(parent: nn.Module) -> None:
    """Fold into each convolution the BatchNorm and activation declared after it."""
    for name, child in list(parent.named_children()):
        if type(child) is ResidualBlock:
            setattr(parent, name, FrozenBlock(child))
            _fuse_children(child.downsample)
        elif type(child) is not nn.Conv2d:
            _fuse_children(child)
    children = list(parent.named_children())
    for place, (name, conv) in enumerate(children):
        if type(conv) is not nn.Conv2d:
            continue
        later = iter([*children[place + 1 :], *[("", nn.Module())] * 2])
        next_name, layer = next(later)
        activation: nn.Module = nn.Identity()
        if isinstance(layer, nn.BatchNorm2d):
            # timm keeps the activation inside its BatchNorm.
            activation = getattr(layer, "act", activation)
            conv = fuse_conv_bn_eval(conv, layer)
            setattr(parent, next_name, nn.Identity())
            next_name, layer = next(later)
        is_next = type(parent) is nn.Sequential and type(activation) is nn.Identity
        if is_next and type(layer) in ENDINGS:
            activation = layer
            setattr(parent, next_name, nn.Identity())
        setattr(parent, name, FrozenConv(conv, activation))


def _take_one_plane(stage: nn.Module) -> None:
    first = next((m.conv for m in stage.modules() if isinstance(m, FrozenConv)), None)
    colours = getattr(stage, "colours", None)
    if first is not None and isinstance(colours, GreyToColour):
        mixture = torch.stack([1 / colours.std, (0.5 - colours.mean) / colours.std])
        weight = torch.einsum("ochw,pc->ophw", first.weight, mixture)
        first.weight = nn.Parameter(weight, requires_grad=False)
        stage.colours = GreyToPair()


def _speed_pooling(stage: nn.Module) -> None:
    for (name, pool), (next_name, layer) in pairwise(list(stage.named_children())):
        if type(pool) is nn.MaxPool2d and type(layer) is nn.ReLU and not pool.ceil_mode:
            setattr(stage, name, PoolAndReLU(overlaps=pool.kernel_size == 3))
            setattr(stage, next_name, nn.Identity())

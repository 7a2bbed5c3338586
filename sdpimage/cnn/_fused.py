"""Faster copies of networks that no longer learn.

A fitted model keeps the published layers, by whose names its weights are saved. What
runs is a copy, with BatchNorm folded in and a first convolution that takes one plane.
"""

from copy import deepcopy
from itertools import pairwise
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from ._backbones import GreyToInput
from ._devices import frozen_dtype

Module = TypeVar("Module", bound=nn.Module)

#: oneDNN's name and arguments for the activations that a convolution can end in.
_ENDINGS: dict[type[nn.Module], tuple[str, list[float]]] = {
    nn.Identity: ("none", []),
    nn.ReLU: ("relu", []),
    nn.ReLU6: ("hardtanh", [0.0, 6.0]),
    nn.SiLU: ("swish", []),
}
_HAS_ONEDNN = torch.backends.mkldnn.is_available() and (
    torch.backends.cpu.get_cpu_capability().startswith("AVX")
)

# Kept outside the estimators, since packed weights can be neither pickled nor copied.
_COPIES: WeakKeyDictionary[nn.Module, Any] = WeakKeyDictionary()


class FrozenConv(nn.Module):
    """A convolution and its activation, in one pass where oneDNN can do that."""

    def __init__(self, conv: nn.Conv2d, activation: nn.Module) -> None:
        super().__init__()
        self.conv, self.activation = conv, activation
        self.geometry = (conv.padding, conv.stride, conv.dilation, conv.groups)
        self.packed: Tensor | None = None

    def forward(self, x: Tensor) -> Tensor:
        """Return the activated maps."""
        ending = _ENDINGS.get(type(self.activation))
        if not (_HAS_ONEDNN and x.is_cpu and ending):
            return self.activation(self.conv(x.to(self.conv.weight.dtype)))
        # Plain convolutions lay their weights out again in every call. These two
        # operators are the ones that torch.compile emits, which needs a C++ compiler.
        if self.packed is None:
            self.packed = torch.ops.mkldnn._reorder_convolution_weight(
                self.conv.weight, *self.geometry, x.shape
            )
        return torch.ops.mkldnn._convolution_pointwise(
            x, self.packed, self.conv.bias, *self.geometry, *ending, ""
        )


class GreyStem(nn.Module):
    """The first convolution on one grey plane, in place of three normalised copies.

    It is affine, so it is its response to black plus a convolution of the plane. The
    padding makes that response differ at the border, so it is a map, not a bias.
    """

    def __init__(self, colours: GreyToInput, first: FrozenConv) -> None:
        super().__init__()
        self.colours, self.conv, self.activation = colours, first.conv, first.activation
        self.weight = (self.conv.weight / colours.std[:, None, None]).sum(1, True)
        self.black = torch.empty(0)
        self.size: tuple[int, ...] = ()

    def forward(self, grey: Tensor) -> Tensor:
        """Return the activated maps, channels-last."""
        if self.size != grey.shape[2:]:
            self.black = self.conv(self.colours(torch.zeros_like(grey[:1])))
            self.size = grey.shape[2:]
        plane = grey[:, 0, :, :, None].permute(0, 3, 1, 2)
        geometry: Any = (self.conv.stride, self.conv.padding)
        maps = torch.conv2d(plane, self.weight, None, *geometry).add_(self.black)
        return self.activation(maps.contiguous(memory_format=torch.channels_last))


def fuse(module: Module, device: torch.device) -> Module:
    """Return a copy on the device that computes the same, and cannot learn."""
    copy = deepcopy(module).eval().requires_grad_(False).to(device)
    for parent in list(copy.modules()):
        _fuse_children(parent)
    if device.type == "cpu":
        _take_one_plane(copy)
    for layer in copy.modules():
        if isinstance(layer, FrozenConv):
            layer.to(dtype=frozen_dtype(device), memory_format=torch.channels_last)  # type: ignore[call-overload]
    return copy


def fused_copy(module: Module, device: torch.device) -> Module:
    """Return `fuse` of a fitted module, made again only if that has trained on."""
    firsts = [p.data.as_strided((1,), (1,)) for p in module.parameters()]
    key = (device, torch.cat(firsts).tolist())
    known_key, copy = _COPIES.get(module, (None, None))
    if known_key != key:
        copy = fuse(module, device)
        _COPIES[module] = key, copy
    return copy


def _fuse_children(parent: nn.Module) -> None:
    """Fold into each convolution the BatchNorm that is declared right after it."""
    children = [*parent.named_children(), ("", nn.Identity())]
    for (name, conv), (next_name, norm) in pairwise(children):
        if type(conv) is not nn.Conv2d:
            continue
        activation: nn.Module = nn.Identity()
        if isinstance(norm, nn.BatchNorm2d):
            # timm keeps the activation inside its BatchNorm.
            conv, activation = (
                fuse_conv_bn_eval(conv, norm),
                getattr(norm, "act", activation),
            )
            setattr(parent, next_name, nn.Identity())
        setattr(parent, name, FrozenConv(conv, activation))


def _take_one_plane(module: nn.Module) -> None:
    places = [
        (path, layer)
        for path, layer in module.named_modules()
        if isinstance(layer, GreyToInput | FrozenConv)
    ]
    for (colours_path, colours), (first_path, first) in pairwise(places):
        if isinstance(colours, GreyToInput) and isinstance(first, FrozenConv):
            module.set_submodule(colours_path, nn.Identity())
            module.set_submodule(first_path, GreyStem(colours, first))

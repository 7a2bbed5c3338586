"""The pretrained networks, each as four stages that take grey images."""

import os
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import timm
import torch
import torchvision
from huggingface_hub.constants import HF_HUB_CACHE
from torch import Tensor, nn

from .._validation import check_option

Weights = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Backbone:
    """Where a network comes from, and how to cut it into stages."""

    library: str
    name: str
    #: The last layer of each stage.
    stage_ends: tuple[str, ...]
    #: The least height and width that its pooling layers take.
    min_size: int = 1


_RESNET = ("layer1", "layer2", "layer3", "layer4")
_VGG = ("features.9", "features.16", "features.23", "features.30")
_DENSE = (*(f"features.denseblock{i}" for i in (1, 2, 3)), "features.norm5")
_MOBILE = ("blocks.1", "blocks.2", "blocks.4", "bn2")
_SQUEEZE = ("features.4", "features.7", "features.10", "features.12")
_SHUFFLE = ("maxpool", "stage2", "stage3", "conv5")

BACKBONES = {
    "resnet18": Backbone("timm", "resnet18.tv_in1k", _RESNET),
    "vgg16": Backbone("timm", "vgg16.tv_in1k", _VGG, min_size=32),
    "densenet201": Backbone("timm", "densenet201.tv_in1k", _DENSE, min_size=29),
    "mobilenet_v2": Backbone("timm", "mobilenetv2_100.ra_in1k", _MOBILE),
    "efficientnet_b0": Backbone("timm", "efficientnet_b0.ra_in1k", _MOBILE),
    "squeezenet": Backbone("torchvision", "squeezenet1_1", _SQUEEZE, min_size=17),
    "shufflenet": Backbone("torchvision", "shufflenet_v2_x1_0", _SHUFFLE),
}

# Building a network draws from torch's one global generator.
_GENERATOR_LOCK = Lock()


class WeightsUnavailableError(OSError):
    """The pretrained weights could be neither found in the cache nor downloaded."""


class GreyToInput(nn.Module):
    """Turn ``(n, 1, height, width)`` in [0, 1] into the colours a network expects."""

    mean: Tensor
    std: Tensor

    def __init__(self, mean: Any, std: Any) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean))
        self.register_buffer("std", torch.tensor(std))

    def forward(self, grey: Tensor) -> Tensor:
        """Return three normalised channels, stored channels-last."""
        return ((grey.permute(0, 2, 3, 1) - self.mean) / self.std).permute(0, 3, 1, 2)


def check_backbone(name: str, image_shape: tuple[int, ...]) -> Backbone:
    """Return the row of the table, if that network takes images of this shape."""
    check_option(name, "backbone", BACKBONES)
    backbone = BACKBONES[name]
    if min(image_shape[-2:]) < backbone.min_size:
        raise ValueError(
            f"backbone={name!r} needs images of at least {backbone.min_size} pixels a "
            f"side; got {image_shape[-2:]}. Raise the encoder's image_size."
        )
    return backbone


def load_stages(
    backbone: Backbone, weights: Weights, seed: int, *, n_stages: int | None = None
) -> nn.Sequential:
    """Return a new copy of the network's first stages, in evaluation mode."""
    if not (weights is None or isinstance(weights, str | os.PathLike)):
        raise TypeError(
            f"weights must be 'imagenet', None or a file; got {type(weights).__name__}."
        )
    if weights == "imagenet":
        return deepcopy(_imagenet_stages(backbone)[:n_stages])
    if weights is not None and not Path(weights).is_file():
        raise ValueError(
            f"weights must be 'imagenet', None or a file; there is no file '{weights}'."
        )
    network = _build(backbone, pretrained=False, seed=seed)
    if weights is not None:
        _load_file(network, backbone, Path(weights))
    return _split(network, backbone)[:n_stages]


def export_weights(module: nn.Module) -> dict[str, Any]:
    """Return a module's tensors as arrays."""
    return {name: tensor.numpy() for name, tensor in module.state_dict().items()}


def import_weights(module: nn.Module, weights: Mapping[str, Any]) -> None:
    """Set every tensor of a module."""
    module.load_state_dict(
        {name: torch.tensor(array) for name, array in weights.items()}
    )


@cache
def _imagenet_stages(backbone: Backbone) -> nn.Sequential:
    try:
        network = _build(backbone, pretrained=True, seed=0)
    except Exception as error:  # Each HTTP client and file format has its own.
        raise WeightsUnavailableError(
            f"The ImageNet weights of {backbone.name} could not be loaded ({error}). "
            f"If a download broke off, delete {_cache_path(backbone)} and try again. "
            f"Or fetch {_source(backbone)['url']} on a machine that can, and pass that "
            "file as weights=."
        ) from error
    return _split(network, backbone)


def _source(backbone: Backbone) -> dict[str, Any]:
    """Return the weights' address and the normalisation they were trained with."""
    if backbone.library == "timm":
        config: Any = timm.models.get_pretrained_cfg(backbone.name)
        url = f"https://huggingface.co/timm/{backbone.name}/resolve/main/model.safetensors"
    else:
        weights = torchvision.models.get_model_weights(backbone.name).IMAGENET1K_V1
        config, url = weights.transforms(), weights.url
    return {"url": url, "mean": config.mean, "std": config.std}


def _cache_path(backbone: Backbone) -> Path:
    if backbone.library == "timm":
        return Path(HF_HUB_CACHE, f"models--timm--{backbone.name}")
    return Path(torch.hub.get_dir(), "checkpoints", Path(_source(backbone)["url"]).name)


def _build(backbone: Backbone, *, pretrained: bool, seed: int) -> nn.Module:
    with _GENERATOR_LOCK, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        if backbone.library == "timm":
            return timm.create_model(backbone.name, pretrained=pretrained)
        weights = "IMAGENET1K_V1" if pretrained else None
        return torchvision.models.get_model(backbone.name, weights=weights)


def _load_file(network: nn.Module, backbone: Backbone, path: Path) -> None:
    """Load every tensor of the stages; the file's own classifier is of no use."""
    used = tuple(f"{name}." for name, _ in _layers(network, backbone))
    try:
        state: Mapping[str, Tensor] = timm.models.load_state_dict(
            str(path), weights_only=True
        )
        state = {key: value for key, value in state.items() if key.startswith(used)}
        found = network.load_state_dict(state, strict=False)
    except Exception as error:  # Each file format has its own.
        raise ValueError(
            f"weights='{path}' is not a whole state dict of {backbone.name}: {error}"
        ) from error
    missing = [key for key in found.missing_keys if key.startswith(used)]
    if wrong := missing + found.unexpected_keys:
        raise ValueError(
            f"weights='{path}' is not a state dict of {backbone.name}: {len(wrong)} "
            f"tensors are missing or unknown, such as {wrong[0]!r}."
        )


def _layers(network: nn.Module, backbone: Backbone) -> Iterator[tuple[str, nn.Module]]:
    """Yield the layers in the order they run, up to the end of the last stage."""
    for name, child in network.named_children():
        is_opened = any(end.startswith(f"{name}.") for end in backbone.stage_ends)
        inner = [(f"{name}.{key}", layer) for key, layer in child.named_children()]
        for path, layer in inner if is_opened else [(name, child)]:
            yield path, layer
            if path == backbone.stage_ends[-1]:
                return


def _split(network: nn.Module, backbone: Backbone) -> nn.Sequential:
    source = _source(backbone)
    stages, stage = (
        nn.Sequential(),
        nn.Sequential(GreyToInput(source["mean"], source["std"])),
    )
    for name, layer in _layers(network, backbone):
        if isinstance(layer, nn.MaxPool2d) and stage and type(stage[-1]) is nn.ReLU:
            # The two commute, and pooling first leaves a quarter as much to activate.
            stage.insert(len(stage) - 1, layer)
        else:
            stage.append(layer)
        if name in backbone.stage_ends:
            stages.append(stage)
            stage = nn.Sequential()
    # Channels-last is the layout of the CPU's and the GPU's fastest convolutions.
    stages.float().to(memory_format=torch.channels_last)
    return stages.eval().requires_grad_(False)

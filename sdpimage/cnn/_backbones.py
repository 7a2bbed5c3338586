"""Backbones as sequences of stages that take grey images."""

from collections import OrderedDict
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ._checks import Arrays, Weights
from ._devices import seeded
from ._inputs import GreyToColour
from ._resnet import resnet18
from ._uncut import Uncut, is_timm, load_timm, wrap_module
from ._weights import (
    check_names,
    explaining_download,
    explaining_file,
    explaining_hub,
    find_on_hub,
    read_state,
)


@dataclass(frozen=True)
class Backbone:
    """Where a network comes from, and how to cut it into four stages."""

    library: str
    name: str
    #: The last layer of each stage.
    stage_ends: tuple[str, ...]
    #: The least height and width that its pooling layers take.
    min_size: int = 1
    #: Whether it was measured to keep its verdicts and its accuracy in 16 bits.
    suits_16_bits: bool = False


_RESNET = ("layer1", "layer2", "layer3", "layer4")
_VGG = ("features.9", "features.16", "features.23", "features.30")
_DENSE = (*(f"features.denseblock{i}" for i in (1, 2, 3)), "features.norm5")
_MOBILE = ("blocks.1", "blocks.2", "blocks.4", "bn2")
_SQUEEZE = ("features.4", "features.7", "features.10", "features.12")
_SHUFFLE = ("maxpool", "stage2", "stage3", "conv5")

BACKBONES = {
    "resnet18": Backbone("timm", "resnet18.tv_in1k", _RESNET, suits_16_bits=True),
    "vgg16": Backbone("timm", "vgg16.tv_in1k", _VGG, min_size=32, suits_16_bits=True),
    "densenet201": Backbone("timm", "densenet201.tv_in1k", _DENSE, min_size=29),
    "mobilenet_v2": Backbone("timm", "mobilenetv2_100.ra_in1k", _MOBILE),
    "efficientnet_b0": Backbone("timm", "efficientnet_b0.ra_in1k", _MOBILE),
    "squeezenet": Backbone("torchvision", "squeezenet1_1", _SQUEEZE, min_size=17),
    "shufflenet": Backbone("torchvision", "shufflenet_v2_x1_0", _SHUFFLE),
}


def load_stages(
    backbone: str | nn.Module,
    weights: Weights,
    size: tuple[int, ...],
    *,
    seed: int = 0,
    n_stages: int | None = None,
) -> nn.Sequential:
    """Return a new copy of a network for planes of this size, frozen, on the CPU.

    The backbones in the table are cut, so that the sequence has a part for each of
    their first `n_stages`. Any other is the sequence's one part.
    """
    _check_backbone(backbone, weights, size)
    with seeded(seed):
        if not isinstance(backbone, str):
            stages = nn.Sequential(wrap_module(backbone))
        elif backbone not in BACKBONES:
            stages = nn.Sequential(load_timm(backbone, weights, size, n_stages))
        elif weights == "imagenet":
            stages = deepcopy(_imagenet_stages(BACKBONES[backbone])[:n_stages])
        else:
            path = None if weights is None else Path(weights)
            stages = _stages_from_file(BACKBONES[backbone], path)[:n_stages]
    stages.float().cpu().eval().requires_grad_(False)
    if isinstance(stages[0], Uncut):
        _try_out(stages, size)
        return stages
    # Channels-last is the layout of the CPU's and the GPU's fastest convolutions.
    return stages.to(memory_format=torch.channels_last)


def suits_16_bits(backbone: str | nn.Module) -> bool:
    """Return whether ``precision="auto"`` may leave float32 for this backbone."""
    row = BACKBONES.get(backbone) if isinstance(backbone, str) else None
    return row is not None and row.suits_16_bits


def stage_maps(stages: nn.Sequential, grey: Tensor) -> list[Tensor]:
    """Return the output of each stage."""
    if isinstance(stages[0], Uncut):
        return stages[0].stage_maps(grey)
    return list(accumulate(stages, lambda maps, stage: stage(maps), initial=grey))[1:]


def black_maps(stages: nn.Sequential, size: tuple[int, ...]) -> list[Tensor]:
    """Return `stage_maps` of one black plane, which shows their shapes."""
    return stage_maps(stages, torch.zeros(1, 1, *size, dtype=torch.float32))


def export_weights(stages: nn.Sequential) -> Arrays:
    """Return the tensors as arrays, by the names under which they were published."""
    return {name: tensor.numpy() for name, tensor in _published(stages).items()}


def restore_stages(
    backbone: str,
    weights: Arrays,
    size: tuple[int, ...],
    n_stages: int | None = None,
) -> nn.Sequential:
    """Return the stages that `export_weights` was given."""
    stages = load_stages(backbone, None, size, n_stages=n_stages)
    _import_weights(stages, weights)
    return stages


def _import_weights(stages: nn.Sequential, weights: Mapping[str, Any]) -> None:
    """Set every tensor of the stages, from arrays or tensors by published name."""
    tensors = _published(stages)
    check_names(weights, tensors)
    for name in tensors.keys() & weights.keys():
        if tensors[name].shape != weights[name].shape:
            raise ValueError(f"{name!r} has the shape {tuple(weights[name].shape)}.")
        tensors[name].copy_(torch.asarray(weights[name], copy=True))


def _published(stages: nn.Sequential) -> dict[str, Tensor]:
    return {
        name.removeprefix("network.").replace("/", "."): tensor
        for stage in stages
        for name, tensor in stage.state_dict().items()
    }


def _check_backbone(backbone: object, weights: Weights, size: tuple[int, ...]) -> None:
    if isinstance(backbone, nn.Module):
        if weights not in ("imagenet", None):
            raise ValueError(
                "A module brings its own weights. Load the file into it, and leave "
                "weights= out."
            )
    elif not (
        isinstance(backbone, str) and (backbone in BACKBONES or is_timm(backbone))
    ):
        raise ValueError(
            f"backbone must be one of {', '.join(map(repr, BACKBONES))}, a name from "
            f"timm.list_models() or a torch module; got {backbone!r}."
        )
    elif backbone in BACKBONES and min(size) < BACKBONES[backbone].min_size:
        raise ValueError(
            f"backbone={backbone!r} needs images of at least "
            f"{BACKBONES[backbone].min_size} pixels a side; got {size}. Raise the "
            "encoder's image_size."
        )


def _try_out(stages: nn.Sequential, size: tuple[int, ...]) -> None:
    try:
        black_maps(stages, size)
    except (AssertionError, RuntimeError) as error:
        raise ValueError(
            f"The backbone cannot take images of {size} pixels ({error}). Change the "
            "encoder's image_size."
        ) from error


@cache
def _imagenet_stages(backbone: Backbone) -> nn.Sequential:
    if backbone.library == "timm":
        stages, repository = _cut(backbone), f"timm/{backbone.name}"
        with explaining_hub(repository):
            return _load(stages, read_state(find_on_hub(repository)))
    from torchvision.models import get_model_weights

    weights = get_model_weights(backbone.name).IMAGENET1K_V1
    cached = Path(torch.hub.get_dir(), "checkpoints", Path(weights.url).name)
    with explaining_download(weights.url, cached):
        return _load(_cut(backbone), weights.get_state_dict(check_hash=True))


def _stages_from_file(backbone: Backbone, path: Path | None) -> nn.Sequential:
    stages = _cut(backbone)
    if path is None:
        return stages
    with explaining_file(path, backbone.name):
        return _load(stages, read_state(path))


def _load(stages: nn.Sequential, state: Mapping[str, Tensor]) -> nn.Sequential:
    """Load a whole network's tensors; its own classifier is of no use."""
    layers = (name for stage in stages for name, _ in stage.named_children())
    used = tuple(f"{name.replace('/', '.')}." for name in layers)
    colours = {k: v for k, v in _published(stages).items() if k.startswith("colours.")}
    _import_weights(
        stages, colours | {k: state[k] for k in state if k.startswith(used)}
    )
    return stages


def _build(backbone: Backbone) -> nn.Module:
    if backbone == BACKBONES["resnet18"]:
        return resnet18()
    if backbone.library == "timm":
        import timm

        return timm.create_model(backbone.name, num_classes=0)
    import torchvision

    return torchvision.models.get_model(backbone.name)


def _layers(backbone: Backbone) -> Iterator[tuple[str, nn.Module]]:
    """Yield new layers in the order they run, up to the end of the last stage."""
    for name, child in _build(backbone).named_children():
        is_opened = any(end.startswith(f"{name}.") for end in backbone.stage_ends)
        inner = [(f"{name}.{key}", layer) for key, layer in child.named_children()]
        for path, layer in inner if is_opened else [(name, child)]:
            yield path, layer
            if path == backbone.stage_ends[-1]:
                return


def _cut(backbone: Backbone) -> nn.Sequential:
    """Return stages with random weights, whose layers keep their published names."""
    stages = nn.Sequential()
    stage: list[tuple[str, nn.Module]] = [("colours", GreyToColour())]
    for name, layer in _layers(backbone):
        # The name of a child cannot hold a dot.
        stage.append((name.replace(".", "/"), layer))
        if [type(layer) for _, layer in stage[-2:]] == [nn.ReLU, nn.MaxPool2d]:
            # The two commute, and pooling first leaves a quarter as much to activate.
            stage[-2:] = stage[-1], stage[-2]
        if name in backbone.stage_ends:
            stages.append(nn.Sequential(OrderedDict(stage)))
            stage = []
    return stages

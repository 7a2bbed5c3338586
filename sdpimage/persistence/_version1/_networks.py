"""Version 1 files: the networks, whose tensors were named by stage and position."""

from collections.abc import Callable
from itertools import pairwise

from .._steps import Step


def _numbered(prefix: str, start: int, stop: int) -> list[str]:
    return [f"{prefix}.{number}" for number in range(start, stop)]


def _dense(*names: str) -> list[str]:
    return [f"features.{name}" for name in names]


_MOBILE = [
    ["conv_stem", "bn1", "blocks.0", "blocks.1"],
    ["blocks.2"],
    ["blocks.3", "blocks.4"],
    ["blocks.5", "blocks.6", "conv_head", "bn2"],
]
#: The published name of each layer of each stage.
_LAYERS = {
    "resnet18": [
        ["conv1", "bn1", "maxpool", "act1", "layer1"],
        ["layer2"],
        ["layer3"],
        ["layer4"],
    ],
    "vgg16": [_numbered("features", *ends) for ends in pairwise([0, 10, 17, 24, 31])],
    "densenet201": [
        _dense("conv0", "norm0", "pool0", "denseblock1"),
        _dense("transition1", "denseblock2"),
        _dense("transition2", "denseblock3"),
        _dense("transition3", "denseblock4", "norm5"),
    ],
    "mobilenet_v2": _MOBILE,
    "efficientnet_b0": _MOBILE,
    "squeezenet": [
        _numbered("features", *ends) for ends in pairwise([0, 5, 8, 11, 13])
    ],
    "shufflenet": [["conv1", "maxpool"], ["stage2"], ["stage3"], ["stage4", "conv5"]],
}
_N_CHANNELS = {
    "resnet18": (64, 128, 256, 512),
    "vgg16": (128, 256, 512, 512),
    "densenet201": (256, 512, 1792, 1920),
    "mobilenet_v2": (24, 32, 96, 1280),
    "efficientnet_b0": (24, 40, 112, 1280),
    "squeezenet": (128, 256, 384, 512),
    "shufflenet": (24, 116, 232, 1024),
}


def _rename(name: str, backbone: str) -> str:
    first, *later = _LAYERS[backbone]
    stage, position, tensor = name.split(".", 2)
    return f"{[['colours', *first], *later][int(stage)][int(position)]}.{tensor}"


def _network(step: Step) -> Step:
    step.params["precision"] = "float32"
    if step.network is not None:
        backbone, weights = step.params["backbone"], step.network["weights"]
        step.network["weights"] = {_rename(k, backbone): weights[k] for k in weights}
    return step


def _classifier(step: Step) -> Step:
    step.params["warm_start"] = False
    if step.state:
        architecture = step.params["backbone"], step.params["head_kernel_size"]
        step.state["architecture_"] = architecture
    return _network(step)


def _embedder(step: Step) -> Step:
    if step.state:
        widths = _N_CHANNELS[step.params["backbone"]]
        step.state["n_channels_"] = tuple(widths[s - 1] for s in step.state["stages_"])
    return _network(step)


MIGRATIONS: dict[str, Callable[[Step], Step]] = {
    "CNNClassifier": _classifier,
    "CNNEmbedder": _embedder,
}

"""ResNet18's first two stages, straight from their weights.

The default recipes need no more than this, and importing torch would take longer than
all the rest of judging a recording.
"""

import math
from functools import cache

import numpy as np
from safetensors import safe_open
from threadpoolctl import ThreadpoolController

from ..._memory import check_fits
from ..._numeric import slices
from ..._progress import progress
from ..._threads import count_threads
from .._checks import IMAGENET_MEAN, IMAGENET_STD, Arrays, Images
from .._weights import explaining_hub, find_on_hub
from ._conv import Conv
from ._endings import NONE, RELU
from ._maps import Maps, Shape
from ._network import GREY, Network, Node
from ._weightless import MaxPool, average, join

N_CHANNELS = (64, 128)
_LAYERS = ("conv1.", "bn1.", "layer1.", "layer2.")
_REPOSITORY = "timm/resnet18.tv_in1k"
_BATCH_NORM_EPS = 1e-5


class ArrayResNet:
    """One or two stages, from weights under their published names."""

    def __init__(self, weights: Arrays) -> None:
        self.weights = weights
        self._networks: dict[tuple[Shape, Shape], Network] = {}

    def __reduce__(self) -> tuple[type, tuple[Arrays]]:
        return type(self), (self.weights,)

    def embed(self, images: Images, stages: tuple[int, ...], verbose: int) -> Maps:
        """Return the mean of these stages' maps, plane by plane."""
        n_images, n_planes, *size = images.shape
        key = stages, tuple(size)
        if key not in self._networks:
            self._networks[key] = Network([self._means(stages)], tuple(size))
        network, n_threads = self._networks[key], _allowed_threads()
        shape = n_images, n_planes * math.prod(network.shapes[0])
        check_fits(shape, 4, "Features", "Pass fewer images at a time.")
        features = np.empty(shape, np.float32)
        step = max(1, network.batch_size(n_threads) // n_planes)
        for rows in progress(slices(n_images, step), "backbone", verbose=verbose):
            (means,) = network(images[rows].reshape(-1, *size), n_threads)
            features[rows] = means.reshape(-1, shape[1])
        return features

    def _means(self, stages: tuple[int, ...]) -> Node:
        mean, std = self.weights["colours.mean"], self.weights["colours.std"]
        stem = self._conv("conv1", "bn1", stride=2).on_grey(mean, std)
        maps = Node(MaxPool(3, 2, 1, activation=RELU), (Node(stem, (GREY,)),))
        means = {}
        for stage in range(1, max(stages) + 1):
            maps = self._block(f"layer{stage}.0", maps, stride=min(stage, 2))
            maps = self._block(f"layer{stage}.1", maps, stride=1)
            means[stage] = Node(average, (maps,))
        return Node(join, tuple(means[stage] for stage in stages))

    def _block(self, name: str, maps: Node, stride: int) -> Node:
        first = self._conv(f"{name}.conv1", f"{name}.bn1", stride, RELU)
        second = self._conv(f"{name}.conv2", f"{name}.bn2", 1, RELU)
        shortcut = maps
        if stride > 1:
            halve = self._conv(f"{name}.downsample.0", f"{name}.downsample.1", stride)
            shortcut = Node(halve, (maps,))
        return Node(second, (Node(first, (maps,)), shortcut))

    def _conv(self, name: str, norm: str, stride: int, activation: int = NONE) -> Conv:
        weight = self.weights[f"{name}.weight"]
        conv = Conv(
            weight, np.zeros(len(weight)), stride, weight.shape[-1] // 2, activation
        )
        parts = "weight", "bias", "running_mean", "running_var"
        gain, bias, mean, variance = (self.weights[f"{norm}.{part}"] for part in parts)
        return conv.normalised(gain, bias, mean, variance, _BATCH_NORM_EPS)


@cache
def imagenet_resnet(n_stages: int) -> ArrayResNet:
    """Return the first stages with their published weights."""
    used = _LAYERS[: n_stages + 2]
    with explaining_hub(_REPOSITORY), safe_open(find_on_hub(_REPOSITORY), "np") as file:
        names = [name for name in file.keys() if name.startswith(used)]  # noqa: SIM118
        weights = {name: file.get_tensor(name) for name in names}
    mean, std = np.array([IMAGENET_MEAN, IMAGENET_STD], np.float32)
    return ArrayResNet({"colours.mean": mean, "colours.std": std, **weights})


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _allowed_threads() -> int:
    """Return the cores, or fewer if joblib or OMP_NUM_THREADS allows BLAS fewer."""
    limits = (library["num_threads"] for library in _blas().info())
    return min([count_threads(-1), *limits])

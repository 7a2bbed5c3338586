"""ResNet18's first two stages on small planes, in NumPy.

The default recipes need no more than this, and importing torch would take longer than
all the rest of judging a recording.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, cached_property
from threading import Lock

import numpy as np
from safetensors import safe_open
from threadpoolctl import ThreadpoolController

from .._memory import check_fits
from .._progress import progress
from ._array_layers import HalvingConv, Maps, WinogradConv, max_pool
from ._checks import IMAGENET_MEAN, IMAGENET_STD, Arrays, Images
from ._weights import explaining_hub, find_on_hub

N_CHANNELS = (64, 128)
#: On larger planes, Winograd's transforms cost what its products save.
MAX_SIZE = 48
_LAYERS = ("conv1.", "bn1.", "layer1.", "layer2.")
_REPOSITORY = "timm/resnet18.tv_in1k"
_BATCH_NORM_EPS = 1e-5
# Pixels in one pass, few enough to stay in the cache.
_CHUNK_PIXELS = 64 * 32**2
# The limit on BLAS's threads is global, so only one caller at a time may change it.
_LIMIT_LOCK = Lock()

Layer = Callable[[Maps], Maps]


class ArrayResNet:
    """One or two stages, from weights under their published names."""

    def __init__(self, weights: Arrays) -> None:
        self.weights = weights

    def __reduce__(self) -> tuple[type, tuple[Arrays]]:
        return type(self), (self.weights,)

    def embed(self, images: Images, stages: tuple[int, ...], verbose: int) -> Maps:
        """Return the mean of these stages' maps, plane by plane."""
        n_images, n_planes, height, width = images.shape
        shape = n_images, n_planes * sum(N_CHANNELS[stage - 1] for stage in stages)
        check_fits(shape, 4, "Features", "Pass fewer images at a time.")
        features, stem = np.empty(shape, np.float32), self._stem(height, width)
        size = max(1, _CHUNK_PIXELS // (n_planes * height * width))
        starts = range(0, n_images, size)

        def fill(start: int) -> None:
            planes = images[start : start + size].reshape(-1, height, width)
            grey = np.moveaxis(planes, 0, -1)[..., None].astype(np.float32, order="C")
            if images.dtype == np.uint8:
                grey /= 255
            means = self._means(np.maximum(max_pool(stem(grey)), 0))
            chosen = np.hstack([means[stage - 1] for stage in stages])
            features[start : start + size] = chosen.reshape(-1, shape[1])

        with _threads(len(starts)) as map_in_threads:
            done = map_in_threads(fill, starts)
            list(progress(done, "backbone", len(starts), verbose=verbose))
        return features

    def _means(self, maps: Maps) -> list[Maps]:
        means = []
        for blocks in self._stages:
            for first, second, downsample in blocks:
                branch = second(_relu(first(maps)))
                branch += downsample(maps)
                maps = _relu(branch)
            means.append(maps.mean(axis=(0, 1)))
        return means

    def _stem(self, height: int, width: int) -> Layer:
        """Return the first convolution on one grey plane, in place of three colours.

        It is affine, so it is its response to black plus a convolution of the plane.
        The padding makes that response differ at the border, so it is a map.
        """
        weight, bias = self._fold("conv1", "bn1")
        mean, std = self.weights["colours.mean"], self.weights["colours.std"]
        black = HalvingConv(weight, bias)(np.tile(-mean / std, (height, width, 1, 1)))
        return HalvingConv((weight / std[:, None, None]).sum(1, keepdims=True), black)

    @cached_property
    def _stages(self) -> list[list[tuple[Layer, Layer, Layer]]]:
        names = (
            n for n in ("layer1", "layer2") if f"{n}.0.conv1.weight" in self.weights
        )
        return [[self._block(f"{name}.0"), self._block(f"{name}.1")] for name in names]

    def _block(self, name: str) -> tuple[Layer, Layer, Layer]:
        first, second = (self._fold(f"{name}.conv{i}", f"{name}.bn{i}") for i in (1, 2))
        if f"{name}.downsample.0.weight" not in self.weights:
            return WinogradConv(*first), WinogradConv(*second), np.asarray
        downsample = self._fold(f"{name}.downsample.0", f"{name}.downsample.1")
        return HalvingConv(*first), WinogradConv(*second), HalvingConv(*downsample)

    def _fold(self, conv: str, norm: str) -> tuple[Maps, Maps]:
        """Return the weight and bias of a convolution with its BatchNorm folded in."""
        parts = "weight", "bias", "running_mean", "running_var"
        gain, bias, mean, variance = (self.weights[f"{norm}.{part}"] for part in parts)
        scale = gain / np.sqrt(variance + _BATCH_NORM_EPS)
        weight = self.weights[f"{conv}.weight"] * scale[:, None, None, None]
        return weight.astype(np.float32), (bias - mean * scale).astype(np.float32)


@cache
def imagenet_resnet(n_stages: int) -> ArrayResNet:
    """Return the first stages with their published weights."""
    used = _LAYERS[: n_stages + 2]
    with explaining_hub(_REPOSITORY), safe_open(find_on_hub(_REPOSITORY), "np") as file:
        names = [name for name in file.keys() if name.startswith(used)]  # noqa: SIM118
        weights = {name: file.get_tensor(name) for name in names}
    mean, std = np.array([IMAGENET_MEAN, IMAGENET_STD], np.float32)
    return ArrayResNet({"colours.mean": mean, "colours.std": std, **weights})


def _relu(maps: Maps) -> Maps:
    # Against a row of zeros NumPy vectorises this, which it does not against a scalar.
    rows = maps.reshape(len(maps), -1)
    np.maximum(rows, np.zeros_like(rows[0]), out=rows)
    return rows.reshape(maps.shape)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _threads(n_tasks: int) -> Iterator[Callable[..., Iterator[None]]]:
    """Yield a `map` that takes over BLAS's threads, which gain little on such sizes."""
    allowed = min((library["num_threads"] for library in _blas().info()), default=1)
    if min(allowed, n_tasks) == 1:
        yield map
        return
    with _LIMIT_LOCK, _blas().limit(limits=1), ThreadPoolExecutor(allowed) as pool:
        yield pool.map

"""Layers joined into a graph, and the order in which planes pass through it."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from ..._numeric import slices
from .._checks import Images
from ._conv import Conv
from ._depthwise import DepthwiseConv
from ._direct import DirectConv
from ._maps import Maps, Shape
from ._winograd import WinogradConv

# Fine maps are large, so planes pass their layers in groups that fit in the cache.
# Coarse ones have large weights, which a larger group must share.
_FINE_STRIDE = 8
_FINE_PIXELS, _PASS_PIXELS, _PASS_PLANES = 224**2, 12 * 224**2, 49
# Less is done before a thread has started.
_THREAD_PIXELS = 8 * 32**2
_BATCH_BYTES = 64 * 10**6


@dataclass(frozen=True, eq=False)
class Node:
    """The maps that a layer makes of the maps of other nodes."""

    layer: Conv | Callable[..., Maps]
    inputs: tuple["Node", ...]


#: The grey planes in [0, 1], as maps of one channel.
GREY = Node(np.asarray, ())


class _Step(NamedTuple):
    """A layer that is ready to run. Maps go by their node's number, the planes by 0."""

    run: Callable[..., Maps]
    inputs: list[int]
    output: int
    #: The maps that no later step needs.
    spent: set[int]


class Network:
    """The layers that some outputs need, for planes of one size."""

    def __init__(self, outputs: Sequence[Node], size: Shape) -> None:
        numbers = {node: number for number, node in enumerate(_in_order(outputs))}
        self.outputs = [numbers[node] for node in outputs]
        last_users = {used: node for node in numbers for used in node.inputs}
        self.steps: list[_Step] = []
        # A pass of no planes shows the shapes.
        maps = [np.empty((0, *size, 1), np.float32)]
        for node in list(numbers)[1:]:
            inputs = [numbers[used] for used in node.inputs]
            run = _prepare(node.layer, [maps[i].shape[1:] for i in inputs])
            spent = {numbers[used] for used in node.inputs if last_users[used] is node}
            self.steps.append(_Step(run, inputs, len(maps), spent - {*self.outputs}))
            maps.append(run(*(maps[i] for i in inputs)))
        self.size, self.shapes = size, [maps[i].shape[1:] for i in self.outputs]
        self.n_fine = max(
            step.output
            for step in self.steps
            if maps[step.inputs[0]].shape[1] * _FINE_STRIDE >= size[0]
        )
        self.fine_size = self._n_planes(_FINE_PIXELS)
        self.pass_size = min(self._n_planes(_PASS_PIXELS), _PASS_PLANES)

    def _n_planes(self, n_pixels: int) -> int:
        return max(1, n_pixels // math.prod(self.size))

    def batch_size(self, n_threads: int) -> int:
        """Return how many planes keep the threads busy, and their outputs small."""
        n_fitting = _BATCH_BYTES // (4 * sum(map(math.prod, self.shapes)))
        return max(n_threads, min(n_fitting, 4 * n_threads * self.pass_size))

    def __call__(self, planes: Images, n_threads: int) -> list[Maps]:
        """Return the outputs for ``(n_planes, height, width)`` in [0, 1], or uint8."""
        if planes.shape[1:] != self.size:
            raise ValueError(f"Expected planes of {self.size}; got {planes.shape}.")
        count = len(planes)
        results = [np.empty((count, *shape), np.float32) for shape in self.shapes]

        def fill(rows: slice) -> None:
            for result, maps in zip(results, self._pass(planes[rows]), strict=True):
                result[rows] = maps

        n_threads = min(n_threads, max(1, count // self._n_planes(_THREAD_PIXELS)))
        n_rounds = math.ceil(count / (n_threads * self.pass_size))
        parts = slices(count, math.ceil(count / (n_threads * n_rounds)))
        with ThreadPoolExecutor(n_threads) as pool:
            list((pool.map if n_threads > 1 else map)(fill, parts))
        return results

    def _pass(self, planes: Images) -> list[Maps]:
        grey = planes[..., None].astype(np.float32, order="C")
        if planes.dtype == np.uint8:
            grey /= 255
        maps, *others = (
            _run(self.steps[: self.n_fine], {0: grey[rows]})
            for rows in slices(len(grey), self.fine_size)
        )
        for i in maps if others else ():
            maps[i] = np.concatenate([maps[i], *(other[i] for other in others)])
        _run(self.steps[self.n_fine :], maps)
        return [maps[i] for i in self.outputs]


def _run(steps: list[_Step], maps: dict[int, Maps]) -> dict[int, Maps]:
    for run, inputs, output, spent in steps:
        maps[output] = run(*[maps[i] for i in inputs])
        for i in spent:
            del maps[i]
    return maps


def _prepare(
    layer: Conv | Callable[..., Maps], shapes: list[Shape]
) -> Callable[..., Maps]:
    if not isinstance(layer, Conv):
        return layer
    shape = layer.shape_after(*shapes)
    if layer.weight.ndim == 3:
        return DepthwiseConv(layer, shapes[0], shape)
    kind = WinogradConv if WinogradConv.suits(layer, shapes[0]) else DirectConv
    return kind(layer, shapes[0], shape)


def _in_order(outputs: Sequence[Node]) -> list[Node]:
    """Return the nodes that the outputs need, each after its inputs."""
    inputs: dict[Node, tuple[Node, ...]] = {}
    waiting = list(outputs)
    while waiting:
        node = waiting.pop()
        if node not in inputs:
            inputs[node] = node.inputs
            waiting += node.inputs
    return list(TopologicalSorter(inputs).static_order())

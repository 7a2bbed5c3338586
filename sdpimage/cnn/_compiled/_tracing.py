"""Turning a torch network into nodes, by watching the functions that it calls."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ._conv import Conv, Floats
from ._depthwise import DepthwiseConv
from ._endings import NONE, RELU, RELU6, SIGMOID, SILU
from ._network import GREY, Node
from ._weightless import MaxPool, average, gate, join

Pair = int | Sequence[int]


class UnsupportedError(Exception):
    """The network does something that no compiled layer does."""


def trace(forward: Callable[[Tensor], list[Tensor]], grey: Tensor) -> list[Node]:
    """Return the nodes of what `forward` gives, for planes of this one's size."""
    with _Tracer(grey) as tracer:
        outputs = forward(grey)
    return [tracer.graph._node(maps) for maps in outputs]


class _Tracer(TorchFunctionMode):
    """Give a node to each tensor that is made of the planes."""

    def __init__(self, grey: Tensor) -> None:
        super().__init__()
        self.graph = _Graph({grey: GREY})

    def __torch_function__(
        self, func: Any, types: object, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs, nodes = kwargs or {}, self.graph.nodes
        result, name = func(*args, **kwargs), func.__name__.strip("_")
        given = [*args, *kwargs.values()]
        given += [x for part in given if isinstance(part, list | tuple) for x in part]
        is_traced = any(isinstance(x, Tensor) and x in nodes for x in given)
        # Reading a shape or a type leaves the planes' values alone.
        is_query = name in ("get", "dim", "size") and not torch.is_tensor(result)
        if is_traced and not is_query:
            _require(hasattr(_Graph, name))
            nodes[result] = getattr(self.graph, name)(*args, **kwargs)
        return result


class _Graph:
    """Each public method returns the node for torch's function of that name.

    Where the last layer can do the function's work too, the node has a copy of it that
    does. The original then runs only if something else uses it.
    """

    def __init__(self, nodes: dict[Tensor, Node]) -> None:
        self.nodes = nodes
        self.colours: dict[Node, tuple[Floats, Floats]] = {}

    def _node(self, x: Tensor) -> Node:
        _require(x in self.nodes and self.nodes[x] not in self.colours)
        return self.nodes[x]

    def _constant(self, x: Tensor) -> Floats:
        _require(x not in self.nodes)
        return x.numpy(force=True)

    def _linear(self, x: Tensor) -> tuple[Conv, Node]:
        """Return a convolution that gives `x` and does no more, and its input."""
        node = self._node(x)
        layer, has_shortcut = node.layer, len(node.inputs) > 1
        if isinstance(layer, Conv) and layer.activation == NONE and not has_shortcut:
            return layer, node.inputs[0]
        return Conv(np.ones((x.shape[1], 1, 1)), np.zeros(x.shape[1])), node

    def _activate(self, x: Tensor, activation: int) -> Node:
        layer, inputs = self._node(x).layer, self._node(x).inputs
        if isinstance(layer, Conv | MaxPool) and layer.activation == NONE:
            return Node(replace(layer, activation=activation), inputs)
        conv, source = self._linear(x)
        return Node(replace(conv, activation=activation), (source,))

    def to_colour(self, grey: Tensor, mean: Tensor, std: Tensor) -> Node:
        node = Node(np.asarray, (self._node(grey),))
        self.colours[node] = self._constant(mean), self._constant(std)
        return node

    def conv2d(
        self,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        stride: Pair,
        padding: Pair,
        dilation: Pair,
        groups: int,
    ) -> Node:
        _require(_square(dilation) == 1)
        taps = self._constant(weight)
        if groups > 1:
            _require(taps.shape[:2] == (groups, 1))
            taps = taps[:, 0]
        offsets = (
            np.zeros(len(taps), np.float32) if bias is None else self._constant(bias)
        )
        conv = Conv(taps, offsets, _square(stride), _square(padding))
        if groups == 1 and (node := self.nodes[x]) in self.colours:
            return Node(conv.on_grey(*self.colours[node]), node.inputs)
        node = self._node(x)
        first, may_join = node.layer, groups > 1 and len(node.inputs) == 1
        if (
            may_join
            and isinstance(first, Conv)
            and DepthwiseConv.can_run(first, x.shape[3])
        ):
            return Node(replace(conv, expansion=first), node.inputs)
        return Node(conv, (node,))

    def batch_norm(
        self,
        x: Tensor,
        running_mean: Tensor,
        running_var: Tensor,
        weight: Tensor,
        bias: Tensor,
        training: bool,
        momentum: float,
        eps: float,
    ) -> Node:
        _require(not training)
        conv, source = self._linear(x)
        gain, offset, mean, variance = map(
            self._constant, (weight, bias, running_mean, running_var)
        )
        return Node(conv.normalised(gain, offset, mean, variance, eps), (source,))

    def relu(self, x: Tensor, inplace: bool = False) -> Node:
        return self._activate(x, RELU)

    def hardtanh(
        self, x: Tensor, min_val: float, max_val: float, inplace: bool
    ) -> Node:
        _require((min_val, max_val) == (0, 6))
        return self._activate(x, RELU6)

    def silu(self, x: Tensor, inplace: bool) -> Node:
        return self._activate(x, SILU)

    def sigmoid(self, x: Tensor) -> Node:
        return self._activate(x, SIGMOID)

    def dropout(self, x: Tensor, p: float, training: bool, inplace: bool) -> Node:
        _require(not training)
        return self._node(x)

    def add(self, x: Tensor, other: Tensor) -> Node:
        conv, source = self._linear(x)
        return Node(conv, (source, self._node(other)))

    def mul(self, x: Tensor, gains: Tensor) -> Node:
        return Node(gate, (self._node(x), self._node(gains)))

    def mean(self, x: Tensor, dim: Sequence[int], keepdim: bool) -> Node:
        _require(keepdim and tuple(dim) == (2, 3))
        return Node(average, (self._node(x),))

    def cat(self, tensors: Sequence[Tensor], dim: int) -> Node:
        _require(dim == 1)
        return Node(join, tuple(map(self._node, tensors)))

    def max_pool2d(
        self,
        x: Tensor,
        kernel_size: Pair,
        stride: Pair,
        padding: Pair,
        dilation: Pair,
        ceil_mode: bool,
        return_indices: bool,
    ) -> Node:
        _require(_square(dilation) == 1 and not return_indices)
        pool = MaxPool(
            _square(kernel_size), _square(stride), _square(padding), ceil_mode
        )
        return Node(pool, (self._node(x),))

    def avg_pool2d(
        self,
        x: Tensor,
        kernel_size: Pair,
        stride: Pair,
        padding: Pair,
        ceil_mode: bool,
        count_include_pad: bool,
        divisor_override: int | None,
    ) -> Node:
        _require(count_include_pad and not ceil_mode and divisor_override is None)
        size, n_channels = _square(kernel_size), x.shape[1]
        taps = np.full((n_channels, size, size), size**-2)
        conv = Conv(taps, np.zeros(n_channels), _square(stride), _square(padding))
        return Node(conv, (self._node(x),))


def _require(condition: bool) -> None:
    if not condition:
        raise UnsupportedError


def _square(value: Pair) -> int:
    first, *rest = np.atleast_1d(value).tolist()
    _require(isinstance(first, int) and rest in ([], [first]))
    return first

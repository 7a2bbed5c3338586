"""What a convolution computes, whichever kernel then does it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ._endings import NONE
from ._maps import Shape

Floats = NDArray[np.floating]


@dataclass(frozen=True, eq=False)
class Conv:
    """A zero-padded convolution, plus a shortcut if one is given, then activated."""

    #: ``(n_out, n_in, height, width)``, or ``(n_out, height, width)`` if depthwise.
    weight: Floats
    bias: Floats
    stride: int = 1
    padding: int = 0
    activation: int = NONE
    #: What each tap adds unless it falls on the padding, ``(n_out, height, width)``.
    tap_bias: Floats | None = None
    #: A 1 × 1 convolution that comes before a depthwise one, and runs with it.
    expansion: "Conv | None" = None

    def on_grey(self, mean: Floats, std: Floats) -> Self:
        """Return this layer for one grey plane, in place of its normalised colours."""
        weight = self.weight / std[:, None, None]
        black = -np.einsum("oihw,i->ohw", weight, mean)
        return replace(self, weight=weight.sum(axis=1, keepdims=True), tap_bias=black)

    def normalised(
        self, gain: Floats, bias: Floats, mean: Floats, variance: Floats, eps: float
    ) -> Self:
        """Return this layer with a BatchNorm that follows it folded in."""
        scale = gain / np.sqrt(variance + eps)
        return replace(
            self,
            weight=(self.weight.T * scale).T,
            bias=(self.bias - mean) * scale + bias,
            tap_bias=None if self.tap_bias is None else (self.tap_bias.T * scale).T,
        )

    def shape_after(self, shape: Shape, *shortcut: Shape) -> Shape:
        """Return the shape of a plane's new maps. The kernels rely on this check."""
        *size, n_in = self.expansion.shape_after(shape) if self.expansion else shape
        n_out, *inputs, height, width = self.weight.shape
        cells = (
            (n + 2 * self.padding - taps) // self.stride + 1
            for n, taps in zip(size, (height, width), strict=True)
        )
        result = (*cells, n_out)
        fits = [n_in] == (inputs or [n_out]) and self.bias.shape == (n_out,)
        if not fits or min(result) < 1 or shortcut not in ((), (result,)):
            raise ValueError(f"Weights of {self.weight.shape} do not fit their maps.")
        return result

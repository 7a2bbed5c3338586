"""What a kernel does with its sums: store them, add a shortcut and activate them."""

import math

import numpy as np

from ..._compile import inlined
from ._maps import Maps
from ._vectors import (
    N_SUMS,
    WIDTH,
    Sums,
    Vector,
    add_to_exponent,
    at_least,
    at_most,
    load,
    store,
)

NONE, RELU, RELU6, SILU, SIGMOID = range(5)

_LOG2_E = math.log2(math.e)
# Adding this rounds a float32 to an integer, which is then in its last bits.
_ROUNDER = 1.5 * 2**23
# 2**x as a polynomial from -0.5 to 0.5, where it is as exact as float32.
_TERMS = tuple(
    np.polynomial.Chebyshev.interpolate(np.exp2, 5, (-0.5, 0.5))
    .convert(kind=np.polynomial.Polynomial)
    .coef
)


@inlined
def _exp_of_minus(x: Vector) -> Vector:
    power = at_most(at_least(x * -_LOG2_E, -60), 60)
    whole = power + _ROUNDER
    r = power - (whole - _ROUNDER)
    a, b, c, d, e, f = _TERMS
    return add_to_exponent(a + r * (b + r * (c + r * (d + r * (e + r * f)))), whole)


@inlined
def activate(x: Vector, activation: int) -> Vector:
    """Return the activated vector."""
    if activation == NONE:
        return x
    if activation in (SILU, SIGMOID):
        divisor = 1 + _exp_of_minus(x)
        return x / divisor if activation == SILU else 1 / divisor
    return at_most(at_least(x, 0), 6 if activation == RELU6 else math.inf)


@inlined
def store_sums(sums: Sums, out: Maps, cell: int, n_cells: int, channel: int) -> None:
    """Store the sums of up to `n_cells` neighbouring cells, from this channel on."""
    n_channels = out.shape[3]
    at, count = cell * n_channels + channel, n_channels - channel
    if n_cells >= N_SUMS and count >= WIDTH:
        for i in range(N_SUMS):
            store(sums[i], out, at + i * n_channels, WIDTH)
    else:
        for i in range(N_SUMS):
            if i < n_cells:
                store(sums[i], out, at + i * n_channels, count)


@inlined
def finish(out: Maps, cell: int, n_cells: int, shortcut: Maps, activation: int) -> None:
    """Add any shortcut to some neighbouring cells, and activate them, in place."""
    start, size = cell * out.shape[3], n_cells * out.shape[3]
    rest = size % WIDTH
    last = start + size - rest
    if shortcut.size:
        for at in range(start, last, WIDTH):
            store(load(out, at, WIDTH) + load(shortcut, at, WIDTH), out, at, WIDTH)
        if rest:
            store(load(out, last, rest) + load(shortcut, last, rest), out, last, rest)
    if activation != NONE:
        for at in range(start, last, WIDTH):
            store(activate(load(out, at, WIDTH), activation), out, at, WIDTH)
        if rest:
            store(activate(load(out, last, rest), activation), out, last, rest)

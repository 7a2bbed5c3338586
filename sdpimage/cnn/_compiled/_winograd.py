"""3 × 3 convolutions by Winograd's F(4, 3): 16 outputs from 36 products, not 144.

Tiles and kernels are evaluated as polynomials at 0, ±A, ±B and infinity. The values are
multiplied, and the outputs are interpolated from the products.
"""

import math

import numpy as np

from ..._compile import inlined, kernel
from ..._numeric import Indices
from ._conv import Conv
from ._direct import add_products, fetching_pace
from ._endings import finish
from ._maps import NO_SHORTCUT, Maps, Shape, in_panels, new_maps
from ._vectors import N_SUMS, WIDTH, Vector, load, new_sums, store, zeros

_TILE, _SIDE = 4, 6
_N_POINTS = _SIDE**2
# These points round less than the usual 1 and 2.
_A, _B = math.sqrt(0.5), math.sqrt(2)


class WinogradConv:
    """A convolution that `suits`, for maps of one shape."""

    @staticmethod
    def suits(conv: Conv, shape: Shape) -> bool:
        """Return whether it is 3 × 3, on maps that fill a tile and whole vectors."""
        is_plain = (conv.weight.shape[2:], conv.stride, conv.padding) == ((3, 3), 1, 1)
        return is_plain and min(shape[:2]) >= _TILE and shape[2] % WIDTH == 0

    def __init__(self, conv: Conv, shape: Shape, new_shape: Shape) -> None:
        self.shape, self.activation = new_shape, conv.activation
        self.bias = in_panels(conv.bias)
        taps = in_panels(conv.weight.transpose(0, 2, 3, 1))
        self.weights = new_maps(len(taps), _N_POINTS, shape[2] * WIDTH)
        np.matmul(_kernel_values(), taps.reshape(len(taps), 9, -1), out=self.weights)
        # Few tiles stay in the cache, but large weights must serve many on each trip.
        self.block = N_SUMS * (3 if shape[2] < 256 else 7)

    def __call__(self, x: Maps, shortcut: Maps = NO_SHORTCUT) -> Maps:
        out = new_maps(len(x), *self.shape)
        # The spare vector keeps the points from sharing their places in the cache.
        values = new_maps(_N_POINTS, self.block * x.shape[3] + WIDTH)
        products = new_maps(_N_POINTS, self.block * WIDTH + WIDTH)
        room = values, products, new_maps(_N_POINTS, WIDTH)
        _convolve(x, self.weights, self.bias, shortcut, self.activation, out, *room)
        return out


def _kernel_values() -> Maps:
    """Return the matrix from a kernel's 9 taps to its 36 values."""
    points = np.array([0, _A, -_A, _B, -_B])
    scale = (points[:, None] - points + np.eye(5)).prod(axis=1, keepdims=True)
    matrix = np.vstack([np.vander(points, 3, increasing=True) / scale, [0, 0, 1]])
    return np.kron(matrix, matrix).astype(np.float32)


@inlined
def _load_six(
    x: Maps, at: int, step: int, first: int = 0, end: int = _SIDE
) -> tuple[Vector, ...]:
    """Return six vectors, of which those before `first` and from `end` on are zero."""
    return (
        load(x, at, WIDTH) if first == 0 < end else zeros(),
        load(x, at + step, WIDTH) if end > 1 else zeros(),
        load(x, at + 2 * step, WIDTH) if end > 2 else zeros(),
        load(x, at + 3 * step, WIDTH) if end > 3 else zeros(),
        load(x, at + 4 * step, WIDTH) if end > 4 else zeros(),
        load(x, at + 5 * step, WIDTH) if end > 5 else zeros(),
    )


@inlined
def _evaluate(cells: tuple[Vector, ...]) -> tuple[Vector, ...]:
    d0, d1, d2, d3, d4, d5 = cells
    even_a, odd_a = d4 - 2 * d2, d3 - 2 * d1
    even_b, odd_b = d4 - 0.5 * d2, d3 - 0.5 * d1
    return (
        d0 - 2.5 * d2 + d4,
        even_a + _A * odd_a,
        even_a - _A * odd_a,
        even_b + _B * odd_b,
        even_b - _B * odd_b,
        d1 - 2.5 * d3 + d5,
    )


@inlined
def _interpolate(products: tuple[Vector, ...]) -> tuple[Vector, ...]:
    m0, m1, m2, m3, m4, m5 = products
    even_a, odd_a, even_b, odd_b = m1 + m2, m1 - m2, m3 + m4, m3 - m4
    return (
        m0 + even_a + even_b,
        _A * odd_a + _B * odd_b,
        0.5 * even_a + 2 * even_b,
        m5 + 0.5 * _A * odd_a + 2 * _B * odd_b,
    )


@inlined
def _corner(tile: int, height: int, width: int) -> tuple[int, int, int]:
    """Return the first cell of a tile's outputs, and its row and column in the map."""
    n_down, n_across = -(-height // _TILE), -(-width // _TILE)
    strip = tile // n_across
    plane, top, left = strip // n_down, strip % n_down * _TILE, tile % n_across * _TILE
    return (plane * height + top) * width + left, top, left


@inlined
def _evaluate_tile(x: Maps, tile: int, patch: Maps, values: Maps, row: int) -> None:
    _, height, width, n_in = x.shape
    corner, top, left = _corner(tile, height, width)
    for channel in range(0, n_in, WIDTH):
        for j in range(_SIDE):
            at = (corner - width + j - 1) * n_in + channel
            n_rows = height + 1 - top if 0 < left + j <= width else 0
            results = _evaluate(_load_six(x, at, width * n_in, int(top == 0), n_rows))
            for i in range(_SIDE):
                store(results[i], patch, (i * _SIDE + j) * WIDTH, WIDTH)
        for i in range(_SIDE):
            results = _evaluate(_load_six(patch, i * _SIDE * WIDTH, WIDTH))
            for j in range(_SIDE):
                at = (i * _SIDE + j) * values.shape[1] + row * n_in + channel
                store(results[j], values, at, WIDTH)


@inlined
def _multiply(
    values: Maps,
    starts: Indices,
    n_rows: int,
    weights: Maps,
    panel: int,
    products: Maps,
) -> None:
    n_in, sums, pace = weights.shape[2] // WIDTH, new_sums(), fetching_pace(n_rows)
    for point in range(_N_POINTS):
        at = (panel * _N_POINTS + point) * n_in * WIDTH
        offset, ahead = point * values.shape[1], at + n_in * WIDTH
        for row in range(0, n_rows, N_SUMS):
            for i in range(N_SUMS):
                sums[i] = zeros()
            group = starts[row:]
            add_products(sums, values, group, offset, weights, at, n_in, ahead, pace)
            ahead += n_in * pace
            for i in range(N_SUMS):
                to = point * products.shape[1] + (row + i) * WIDTH
                store(sums[i], products, to, WIDTH)


@inlined
def _interpolate_tile(
    products: Maps, row: int, patch: Maps, bias: Maps, out: Maps, tile: int, panel: int
) -> None:
    _, height, width, n_out = out.shape
    corner, top, left = _corner(tile, height, width)
    step, channel = products.shape[1], panel * WIDTH
    for j in range(_SIDE):
        results = _interpolate(
            _load_six(products, j * step + row * WIDTH, _SIDE * step)
        )
        for i in range(_TILE):
            store(results[i], patch, (i * _SIDE + j) * WIDTH, WIDTH)
    for i in range(min(_TILE, height - top)):
        results = _interpolate(_load_six(patch, i * _SIDE * WIDTH, WIDTH))
        for j in range(_TILE):
            if left + j < width:
                at = (corner + i * width + j) * n_out + channel
                store(results[j] + load(bias, channel, WIDTH), out, at, n_out - channel)


@kernel
def _convolve(
    x: Maps,
    weights: Maps,
    bias: Maps,
    shortcut: Maps,
    activation: int,
    out: Maps,
    values: Maps,
    products: Maps,
    patch: Maps,
) -> None:
    """Fill `out`, a block of tiles at a time.

    The last three are room for the block's values, for their products with one panel
    of weights, and for one tile.
    """
    n_planes, height, width, n_in = x.shape
    n_tiles = n_planes * -(-height // _TILE) * -(-width // _TILE)
    block = products.shape[1] // WIDTH - 1
    # The last group of tiles is filled up with the first.
    starts = np.zeros(block, np.intp)
    for first in range(0, n_tiles, block):
        n_rows = min(block, n_tiles - first)
        for row in range(n_rows):
            starts[row] = row * n_in
            _evaluate_tile(x, first + row, patch, values, row)
        for panel in range(len(weights)):
            _multiply(values, starts, n_rows, weights, panel, products)
            for row in range(n_rows):
                _interpolate_tile(products, row, patch, bias, out, first + row, panel)
        for tile in range(first, first + n_rows):
            corner, top, left = _corner(tile, height, width)
            n_cells = min(_TILE, width - left)
            for i in range(min(_TILE, height - top)):
                finish(out, corner + i * width, n_cells, shortcut, activation)

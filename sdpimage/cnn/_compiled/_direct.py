"""Convolutions as they are defined: a product of patches and weights."""

import numpy as np

from ..._compile import inlined, kernel
from ..._numeric import Indices
from ._conv import Conv
from ._endings import finish, store_sums
from ._maps import NO_SHORTCUT, Maps, Shape, in_panels, new_maps
from ._vectors import N_SUMS, WIDTH, Sums, load, new_sums, prefetch, repeat

# The floats of patches and sums that stay in the cache while all the weights pass by.
_BLOCK_FLOATS = 8192


class DirectConv:
    """Any convolution over all channels, for maps of one shape."""

    def __init__(self, conv: Conv, shape: Shape, new_shape: Shape) -> None:
        self.shape, self.padding = new_shape, conv.padding
        self.stride, self.activation = conv.stride, conv.activation
        panels = in_panels(conv.weight.transpose(0, 2, 3, 1))
        self.weights = panels.reshape(*panels.shape[:2], -1, WIDTH)
        biases, self.kinds = _biases(conv, shape[:2], self.shape[:2])
        self.biases = np.ascontiguousarray(in_panels(biases.T).swapaxes(0, 1))

    def __call__(self, x: Maps, shortcut: Maps = NO_SHORTCUT) -> Maps:
        n_planes, height, width, n_in = x.shape
        if edge := self.padding:
            inside = x
            x = np.zeros((n_planes, height + 2 * edge, width + 2 * edge, n_in), x.dtype)
            x[:, edge:-edge, edge:-edge] = inside
        out = new_maps(n_planes, *self.shape)
        layer = self.weights, self.biases, self.kinds, self.stride
        _convolve(x, *layer, shortcut, self.activation, out)
        return out


def _biases(conv: Conv, size: Shape, new_size: Shape) -> tuple[np.ndarray, Indices]:
    """Return the bias of each kind of cell, and each cell's kind.

    Cells are of one kind if the same taps fall on the padding.
    """
    if conv.tap_bias is None:
        return conv.bias[None], np.zeros(new_size, np.intp)
    axes = []
    for n, n_new, n_taps in zip(size, new_size, conv.weight.shape[2:], strict=True):
        taps = conv.stride * np.arange(n_new)[:, None] + np.arange(n_taps)
        is_inside = (conv.padding <= taps) & (taps < conv.padding + n)
        axes.append(np.unique(is_inside, axis=0, return_inverse=True))
    (rows, row_kinds), (columns, column_kinds) = axes
    biases = np.einsum("ah,ohw,bw->abo", rows, conv.tap_bias, columns) + conv.bias
    kinds = row_kinds.reshape(-1, 1) * len(columns) + column_kinds.ravel()
    return biases.reshape(-1, len(conv.bias)), kinds


@inlined
def add_products(
    sums: Sums,
    x: Maps,
    starts: Indices,
    offset: int,
    weights: Maps,
    first: int,
    length: int,
    ahead: int,
    pace: int,
) -> None:
    """Add to each sum a run of `x` times `length` vectors of weights, from `first` on.

    Meanwhile it fetches the weights from `ahead` on, `pace` floats for each vector.
    """
    for k in range(length):
        prefetch(weights, ahead + k * pace)
        vector = load(weights, first + k * WIDTH, WIDTH)
        for i in range(N_SUMS):
            sums[i] = sums[i] + vector * repeat(x, starts[i] + offset + k)


@inlined
def fetching_pace(n_rows: int) -> int:
    """Return the pace at which so many rows just fetch the next panel of weights."""
    return -(-WIDTH * N_SUMS // max(n_rows, 2 * N_SUMS))


@inlined
def _locate(
    x: Maps, kinds: Indices, stride: int, starts: Indices, cell_kinds: Indices
) -> None:
    """Note where the patch of each new cell starts, and the cell's kind."""
    n_planes, height, width, n_in = x.shape
    cell = 0
    for plane in range(n_planes):
        for down in range(kinds.shape[0]):
            for across in range(kinds.shape[1]):
                corner = (plane * height + down * stride) * width + across * stride
                starts[cell], cell_kinds[cell] = corner * n_in, kinds[down, across]
                cell += 1


@kernel
def _convolve(
    x: Maps,
    weights: Maps,
    biases: Maps,
    kinds: Indices,
    stride: int,
    shortcut: Maps,
    activation: int,
    out: Maps,
) -> None:
    """Fill `out` from padded maps, in which each row of a patch is one run."""
    n_panels, n_runs, length, _ = weights.shape
    n_cells, run_step = len(x) * kinds.size, x.shape[2] * x.shape[3]
    # The last group of cells is filled up with the first patch.
    starts, cell_kinds = np.zeros((2, n_cells + N_SUMS), np.intp)
    _locate(x, kinds, stride, starts, cell_kinds)
    sums = new_sums()
    block = N_SUMS * max(7, _BLOCK_FLOATS // (n_runs * length + out.shape[3]) // N_SUMS)
    for first_cell in range(0, n_cells, block):
        end = min(first_cell + block, n_cells)
        pace = fetching_pace(end - first_cell)
        for panel in range(n_panels):
            ahead = (panel + 1) * n_runs * length * WIDTH
            for cell in range(first_cell, end, N_SUMS):
                group, group_kinds = starts[cell:], cell_kinds[cell:]
                for i in range(N_SUMS):
                    at = (group_kinds[i] * n_panels + panel) * WIDTH
                    sums[i] = load(biases, at, WIDTH)
                for run in range(n_runs):
                    offset, at = run * run_step, (panel * n_runs + run) * length * WIDTH
                    add_products(
                        sums, x, group, offset, weights, at, length, ahead, pace
                    )
                    ahead += length * pace
                store_sums(sums, out, cell, end - cell, panel * WIDTH)
        finish(out, first_cell, end - first_cell, shortcut, activation)

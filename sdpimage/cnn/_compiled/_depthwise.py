"""Convolutions that keep the channels apart."""

import numpy as np

from ..._compile import inlined, kernel
from ..._numeric import Indices
from ._conv import Conv
from ._direct import add_products
from ._endings import activate, finish, store_sums
from ._maps import NO_SHORTCUT, Maps, Shape, in_panels, new_maps
from ._vectors import N_SUMS, WIDTH, load, new_sums, store

# Weights that stay in the cache from one row to the next.
_CACHED_FLOATS = 80_000

#: The weights, bias and activation of an expansion. No weights stand for none.
Expansion = tuple[Maps, Maps, int]


class DepthwiseConv:
    """A depthwise convolution, for maps of one shape.

    The rows under the kernel are copied into padded lines, one for each panel. A line
    is sorted by the remainder of its places, so that a tap's cells lie side by side.
    An expansion is computed straight into the lines, so its large maps never exist.
    """

    @staticmethod
    def can_run(expansion: Conv, width: int) -> bool:
        """Return whether a layer is 1 × 1, and suits being run a row at a time."""
        geometry = expansion.weight.shape[2:], expansion.stride, expansion.padding
        is_plain = geometry == ((1, 1), 1, 0) and expansion.tap_bias is None
        return (
            is_plain and expansion.weight.size <= _CACHED_FLOATS and width >= 2 * N_SUMS
        )

    def __init__(self, conv: Conv, shape: Shape, new_shape: Shape) -> None:
        self.shape, self.activation = new_shape, conv.activation
        self.weights, self.bias = in_panels(conv.weight), in_panels(conv.bias)
        first = conv.expansion or Conv(np.empty((1, 0, 1, 1)), np.zeros(1))
        taps = in_panels(first.weight[..., 0, 0])
        self.expansion = taps, in_panels(first.bias), first.activation
        self.geometry = conv.stride, conv.padding
        n_panels, n_runs, length, _ = self.weights.shape
        n_alike = self.shape[1] + N_SUMS + length
        self.lines_shape = n_runs, n_panels, conv.stride * n_alike, WIDTH
        turns, remainders = np.divmod(
            np.arange(shape[1] + 2 * conv.padding), conv.stride
        )
        self.places = (remainders * n_alike + turns) * WIDTH

    def __call__(self, x: Maps, shortcut: Maps = NO_SHORTCUT) -> Maps:
        out, lines = new_maps(len(x), *self.shape), new_maps(*self.lines_shape)
        layer = self.expansion, self.weights, self.bias, *self.geometry
        _convolve(x, *layer, shortcut, self.activation, out, lines, self.places)
        return out


@inlined
def _copy_row(x: Maps, row: int, lines: Maps, line: int, places: Indices) -> None:
    _, _, width, n_channels = x.shape
    _, n_panels, line_length, _ = lines.shape
    for across in range(width):
        for panel in range(n_panels):
            channel = panel * WIDTH
            at = (row * width + across) * n_channels + channel
            to = (line * n_panels + panel) * line_length * WIDTH + places[across]
            store(load(x, at, n_channels - channel), lines, to, WIDTH)


@inlined
def _expand_row(
    x: Maps,
    row: int,
    lines: Maps,
    line: int,
    places: Indices,
    layer: Expansion,
    starts: Indices,
) -> None:
    weights, bias, activation = layer
    _, _, width, n_in = x.shape
    _, n_panels, line_length, _ = lines.shape
    sums, offset = new_sums(), row * width * n_in
    for panel in range(n_panels):
        at, to = panel * n_in * WIDTH, (line * n_panels + panel) * line_length * WIDTH
        for left in range(0, width, N_SUMS):
            for i in range(N_SUMS):
                sums[i] = load(bias, panel * WIDTH, WIDTH)
            add_products(sums, x, starts[left:], offset, weights, at, n_in, at, 0)
            for i in range(N_SUMS):
                if left + i < width:
                    store(sums[i], lines, to + places[left + i], WIDTH)
        for place in places[:width]:
            activated = activate(load(lines, to + place, WIDTH), activation)
            store(activated, lines, to + place, WIDTH)


@inlined
def _sum_row(
    lines: Maps,
    taps: Indices,
    weights: Maps,
    n_above: int,
    bias: Maps,
    out: Maps,
    row: int,
) -> None:
    """Store a row's sums, from the places of the taps that are not above or below."""
    n_panels, n_runs, length, _ = weights.shape
    width, sums = out.shape[2], new_sums()
    for panel in range(n_panels):
        first = (panel * n_runs + n_above) * length * WIDTH
        for left in range(0, width, N_SUMS):
            for i in range(N_SUMS):
                sums[i] = load(bias, panel * WIDTH, WIDTH)
            for tap in range(len(taps)):
                vector = load(weights, first + tap * WIDTH, WIDTH)
                at = taps[tap] + (panel * lines.shape[2] + left) * WIDTH
                for i in range(N_SUMS):
                    sums[i] = sums[i] + vector * load(lines, at + i * WIDTH, WIDTH)
            store_sums(sums, out, row * width + left, width - left, panel * WIDTH)


@kernel
def _convolve(
    x: Maps,
    expansion: Expansion,
    weights: Maps,
    bias: Maps,
    stride: int,
    padding: int,
    shortcut: Maps,
    activation: int,
    out: Maps,
    lines: Maps,
    places: Indices,
) -> None:
    n_runs, length = weights.shape[1:3]
    height, (n_planes, n_down, n_across, _) = x.shape[1], out.shape
    taps, inside = np.empty(n_runs * length, np.intp), places[padding:]
    # The last group of an expansion's cells is filled up with the last one.
    starts = np.empty(x.shape[2] + N_SUMS, np.intp)
    for across in range(len(starts)):
        starts[across] = min(across, x.shape[2] - 1) * x.shape[3]
    lines.reshape(-1)[:] = 0
    for plane in range(n_planes):
        n_copied = 0
        for down in range(n_down):
            top, n_taps = down * stride - padding, 0
            for y in range(max(top, 0), min(top + n_runs, height)):
                row, line = plane * height + y, y % n_runs
                if y >= n_copied:
                    n_copied = y + 1
                    if expansion[0].size:
                        _expand_row(x, row, lines, line, inside, expansion, starts)
                    else:
                        _copy_row(x, row, lines, line, inside)
                for k in range(length):
                    taps[n_taps] = line * (lines.size // n_runs) + places[k]
                    n_taps += 1
            row = plane * n_down + down
            _sum_row(lines, taps[:n_taps], weights, max(-top, 0), bias, out, row)
            finish(out, row * n_across, n_across, shortcut, activation)

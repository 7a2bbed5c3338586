"""Layers without weights."""

from dataclasses import dataclass

import numpy as np

from ..._compile import kernel
from ._endings import NONE, finish
from ._maps import Maps, new_maps
from ._vectors import WIDTH, at_least, load, store, zeros


@dataclass(frozen=True)
class MaxPool:
    """The maximum of each square window, then activated."""

    size: int
    stride: int
    padding: int
    #: Whether a last window may hang over the padding's end.
    overhangs: bool = False
    activation: int = NONE

    def __call__(self, x: Maps) -> Maps:
        out = new_maps(len(x), *map(self._count, x.shape[1:3]), x.shape[3])
        _max_pool(x, self.size, self.stride, self.padding, self.activation, out)
        return out

    def _count(self, n_cells: int) -> int:
        spare = self.padding + self.overhangs * (self.stride - 1)
        last_start = min(n_cells + spare - self.size, n_cells - 1)
        return (last_start + self.padding) // self.stride + 1


def average(x: Maps) -> Maps:
    """Return the mean of each map, as a map of one cell."""
    out = new_maps(len(x), 1, 1, x.shape[3])
    _average(x, out)
    return out


def gate(x: Maps, gains: Maps) -> Maps:
    """Return each map times the one cell that `gains` has for it."""
    if gains.shape != (len(x), 1, 1, x.shape[3]):
        raise ValueError(f"Gains of {gains.shape} do not fit their maps.")
    out = new_maps(*x.shape)
    _gate(x, gains, out)
    return out


def join(*parts: Maps) -> Maps:
    """Return the channels of all the parts."""
    out = new_maps(*parts[0].shape[:3], sum(part.shape[3] for part in parts))
    return np.concatenate(parts, axis=3, out=out)


@kernel
def _max_pool(
    x: Maps, size: int, stride: int, padding: int, activation: int, out: Maps
) -> None:
    n_planes, height, width, n_channels = x.shape
    n_down, n_across = out.shape[1:3]
    for row in range(n_planes * n_down):
        first, top = row // n_down * height, row % n_down * stride - padding
        y0, y1 = first + max(top, 0), first + min(top + size, height)
        for across in range(n_across):
            left = across * stride - padding
            x0, x1 = max(left, 0), min(left + size, width)
            for channel in range(0, n_channels, WIDTH):
                count = n_channels - channel
                most = zeros() - np.inf
                for y in range(y0, y1):
                    for cell in range(y * width + x0, y * width + x1):
                        at = cell * n_channels + channel
                        most = at_least(load(x, at, count), most)
                store(
                    most, out, (row * n_across + across) * n_channels + channel, count
                )
        finish(out, row * n_across, n_across, x[:0], activation)


@kernel
def _average(x: Maps, out: Maps) -> None:
    n_planes, height, width, n_channels = x.shape
    for plane in range(n_planes):
        for channel in range(0, n_channels, WIDTH):
            count, total = n_channels - channel, zeros()
            # Summing each row first keeps rounding small.
            for y in range(plane * height, (plane + 1) * height):
                row = zeros()
                for cell in range(y * width, (y + 1) * width):
                    row = row + load(x, cell * n_channels + channel, count)
                total = total + row
            store(total / (height * width), out, plane * n_channels + channel, count)


@kernel
def _gate(x: Maps, gains: Maps, out: Maps) -> None:
    n_planes, height, width, n_channels = x.shape
    for plane in range(n_planes):
        for cell in range(plane * height * width, (plane + 1) * height * width):
            for channel in range(0, n_channels, WIDTH):
                at, count = cell * n_channels + channel, n_channels - channel
                gain = load(gains, plane * n_channels + channel, count)
                store(load(x, at, count) * gain, out, at, count)

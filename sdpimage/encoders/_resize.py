"""Bilinear resizing, antialiased when shrinking."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._blocks import quantisation
from ._compile import kernel

Taps = tuple[NDArray[np.uintp], NDArray[np.float32]]


def resize_transposed(planes: NDArray[np.float32], out: NDArray[Any]) -> None:
    """Store the transpose of each plane, with shades in [0, 1], resized into `out`."""
    row_taps = _taps(planes.shape[2], out.shape[1])
    column_taps = _taps(planes.shape[1], out.shape[2])
    _resize(planes, row_taps, column_taps, *quantisation(out.dtype), out)


@lru_cache(maxsize=8)
def _taps(n_in: int, n_out: int) -> Taps:
    """Return the inputs of each output, and their weights under a triangle."""
    ratio = n_in / n_out
    reach = max(ratio, 1)
    centres = (np.arange(n_out)[:, np.newaxis] + 0.5) * ratio - 0.5
    index = np.floor(centres - reach) + 1 + np.arange(np.ceil(2 * reach))
    weights = np.maximum(1 - np.abs(index - centres) / reach, 0)
    weights[(index < 0) | (index >= n_in)] = 0
    weights /= weights.sum(axis=1, keepdims=True)
    return index.clip(0, n_in - 1).astype(np.uintp), weights.astype(np.float32)


@kernel
def _blend_rows(source: Any, taps: Taps, position: int, line: Any) -> None:
    index, weights = taps
    line[:] = 0
    for tap in range(index.shape[1]):
        row, weight = source[index[position, tap]], weights[position, tap]
        if weight:
            for j in range(len(line)):
                line[j] += weight * row[j]


@kernel
def _resize(
    planes: NDArray[np.float32],
    row_taps: Taps,
    column_taps: Taps,
    white: np.float32,
    rounding: np.float32,
    out: NDArray[Any],
) -> None:
    # Both passes blend whole rows, which vectorises; the transpose lies between them.
    n_bins, (height, width) = planes.shape[2], out.shape[1:]
    stretched = np.empty((n_bins, width), np.float32)
    column, line = np.empty(n_bins, np.float32), np.empty(width, np.float32)
    for p in range(len(planes)):
        for j in range(width):
            _blend_rows(planes[p], column_taps, j, column)
            for i in range(n_bins):
                stretched[i, j] = column[i]
        for i in range(height):
            _blend_rows(stretched, row_taps, i, line)
            row = out[p, i]
            for j in range(width):
                row[j] = min(line[j], np.float32(1)) * white + rounding

"""Bilinear resizing, antialiased when shrinking."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from .._compile import kernel
from .._numeric import divide_or_zero
from ._blocks import quantisation

Floats = NDArray[np.float32]
Taps = tuple[NDArray[np.uintp], Floats]

_STRIP = 32
_FEW_FRAMES = 5


def resize_transposed(planes: Floats, out: NDArray[Any]) -> None:
    """Store the transpose of each plane, with shades in [0, 1], resized into `out`."""
    white, rounding = quantisation(out.dtype)
    if planes.shape[:0:-1] == out.shape[1:]:
        _transpose(planes, white, rounding, out)
        return
    row_taps = _taps(planes.shape[2], out.shape[1])
    column_taps = _taps(planes.shape[1], out.shape[2])
    _resize(planes, row_taps, column_taps, white, rounding, out)


def centres(n_in: int, n_out: int) -> NDArray[np.float64]:
    """Return where each of `n_out` pixels lies among the `n_in` that they cover."""
    return (np.arange(n_out) + 0.5) * (n_in / n_out) - 0.5


def gather(values: NDArray[np.float64], n_in: int) -> NDArray[np.float64]:
    """Give each of `n_in` columns the mean of the resized ones that it went into."""
    index, weights = _taps(n_in, values.shape[-1])
    return credit(values, index.astype(np.intp), weights, n_in)


def credit(
    values: NDArray[np.float64], sources: NDArray[np.intp], shares: ArrayLike, size: int
) -> NDArray[np.float64]:
    """Give each of `size` sources the weighted mean of the values that it has part in.

    `sources` has a row for each value along the last axis, and `shares` weighs them.
    """
    weights = np.broadcast_to(shares, sources.shape).ravel()
    owners = np.arange(len(sources)).repeat(sources.shape[1])
    matrix = csr_array((weights, (owners, sources.ravel())), (len(sources), size))
    sums = values.reshape(-1, len(sources)) @ matrix
    return divide_or_zero(sums, matrix.sum(axis=0)).reshape(*values.shape[:-1], size)


@lru_cache(maxsize=8)
def _taps(n_in: int, n_out: int) -> Taps:
    """Return an even number of inputs for each output, and their weights."""
    reach, middle = max(n_in / n_out, 1), centres(n_in, n_out)[:, np.newaxis]
    index = np.floor(middle - reach) + 1 + np.arange(2 * np.ceil(reach))
    weights = np.maximum(1 - np.abs(index - middle) / reach, 0)
    weights[(index < 0) | (index >= n_in)] = 0
    weights /= weights.sum(axis=1, keepdims=True)
    return index.clip(0, n_in - 1).astype(np.uintp), weights.astype(np.float32)


@kernel
def _transpose(
    planes: Floats, white: np.float32, rounding: np.float32, out: NDArray[Any]
) -> None:
    """Go a strip at a time, so that what is read stays in the cache."""
    height, width = out.shape[1:]
    for p in range(len(planes)):
        for start in range(0, width, 4 * _STRIP):
            for i in range(height):
                for k in range(min(4 * _STRIP, width - start)):
                    j = np.uint64(start + k)
                    out[p, i, j] = planes[p, j, i] * white + rounding


@kernel
def _resize(
    planes: Floats,
    row_taps: Taps,
    column_taps: Taps,
    white: np.float32,
    rounding: np.float32,
    out: NDArray[Any],
) -> None:
    # Each pass has its own loop over the taps, since numba's count of references in a
    # call for each row would take longer than the row.
    (n_frames, n_bins), (height, width) = planes.shape[1:], out.shape[1:]
    rows, weights = row_taps
    stretched = np.empty((n_bins, width + _STRIP), np.float32)
    rest, zero, one = np.zeros(width, np.float32), np.float32(0), np.float32(1)
    for p in range(len(planes)):
        if n_frames <= _FEW_FRAMES:
            _stretch_few(planes[p], column_taps, stretched)
        else:
            _stretch_many(planes[p], column_taps, stretched)
        for i in range(height):
            # Enlarging needs only the first two taps, and leaves `rest` at zero.
            for tap in range(2, rows.shape[1]):
                a, u = rows[i, tap], weights[i, tap]
                for j in range(width):
                    rest[j] = u * stretched[a, j] + (rest[j] if tap > 2 else zero)
            a, b, u, v = rows[i, 0], rows[i, 1], weights[i, 0], weights[i, 1]
            for j in range(width):
                shade = u * stretched[a, j] + v * stretched[b, j] + rest[j]
                out[p, i, j] = min(shade, one) * white + rounding


@kernel
def _stretch_few(plane: Floats, taps: Taps, stretched: Floats) -> None:
    """Resize and transpose the frames as a matrix product."""
    frames, weights = taps
    matrix = np.zeros((len(plane), len(frames)), np.float32)
    for j, tap in np.ndindex(frames.shape):
        matrix[frames[j, tap], j] += weights[j, tap]
    for i in range(plane.shape[1]):
        for f in range(len(plane)):
            shade = plane[f, i]
            for j in range(len(frames)):
                so_far = stretched[i, j] if f else np.float32(0)
                stretched[i, j] = so_far + shade * matrix[f, j]


@kernel
def _stretch_many(plane: Floats, taps: Taps, stretched: Floats) -> None:
    """Blend whole frames, which vectorises, and transpose them a strip at a time."""
    (frames, weights), n_bins = taps, plane.shape[1]
    strip = np.zeros((_STRIP, n_bins), np.float32)
    for start in range(0, len(frames), _STRIP):
        for k, j in enumerate(range(start, min(start + _STRIP, len(frames)))):
            for tap in range(0, frames.shape[1], 2):
                a, b = frames[j, tap], frames[j, tap + 1]
                u, v = weights[j, tap], weights[j, tap + 1]
                for i in range(n_bins):
                    pair = u * plane[a, i] + v * plane[b, i]
                    strip[k, i] = pair + (strip[k, i] if tap else np.float32(0))
        for i in range(n_bins):
            for k in range(_STRIP):
                stretched[i, np.uint64(start + k)] = strip[k, i]

"""Bilinear resizing, antialiased when shrinking."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._blocks import quantisation
from ._compile import kernel

Taps = tuple[NDArray[np.uintp], NDArray[np.float32]]

_STRIP = 32
_FEW_FRAMES = 5


def resize_transposed(planes: NDArray[np.float32], out: NDArray[Any]) -> None:
    """Store the transpose of each plane, with shades in [0, 1], resized into `out`."""
    white, rounding = quantisation(out.dtype)
    if planes.shape[:0:-1] == out.shape[1:]:
        stored = planes * white + rounding if rounding else planes
        out[:] = stored.swapaxes(1, 2)
        return
    row_taps = _taps(planes.shape[2], out.shape[1])
    column_taps = _taps(planes.shape[1], out.shape[2])
    _resize(planes, row_taps, column_taps, white, rounding, out)


@lru_cache(maxsize=8)
def _taps(n_in: int, n_out: int) -> Taps:
    """Return an even number of inputs for each output, and their weights."""
    ratio = n_in / n_out
    reach = max(ratio, 1)
    centres = (np.arange(n_out)[:, np.newaxis] + 0.5) * ratio - 0.5
    index = np.floor(centres - reach) + 1 + np.arange(2 * np.ceil(reach))
    weights = np.maximum(1 - np.abs(index - centres) / reach, 0)
    weights[(index < 0) | (index >= n_in)] = 0
    weights /= weights.sum(axis=1, keepdims=True)
    return index.clip(0, n_in - 1).astype(np.uintp), weights.astype(np.float32)


@kernel
def _resize(
    planes: NDArray[np.float32],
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
def _stretch_few(plane: Any, taps: Taps, stretched: Any) -> None:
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
def _stretch_many(plane: Any, taps: Taps, stretched: Any) -> None:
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

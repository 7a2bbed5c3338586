"""Mapping samples of any unit and offset to [0, 1]."""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._validation import check_finite, check_option
from ..signals import split_blocks

Floats64: TypeAlias = NDArray[np.float64]
Scale: TypeAlias = Literal["window", "dataset"] | ArrayLike
SCALES = ("window", "dataset")
#: The share of values beyond each end of a data set's range, so that no spike sets it.
TAIL = 0.001


def resolve_scale(
    scale: Scale,
    windows: NDArray[Any],
    each: tuple[int, ...],
    learn: Callable[[NDArray[Any]], Floats64],
    *,
    name: str = "scale",
    plain: str = "window",
) -> Floats64 | None:
    """Return the limits that `scale` stands for, or None for the `plain` option."""
    if scale is None or np.isscalar(scale):
        check_option(scale, name, (plain, "dataset"))
        if scale == plain:
            return None
        check_finite(windows, "window")
        return learn(windows)
    limits, shape = np.asarray(scale, dtype=np.float64), (windows.shape[1], *each)
    if limits.shape != shape or not np.isfinite(limits).all():
        raise ValueError(
            f"{name} must be {plain!r}, 'dataset' or finite limits of shape {shape}; "
            f"got {scale!r}."
        )
    return limits


def dataset_range(windows: NDArray[Any]) -> Floats64:
    """Return the low and the high end of each channel."""
    position = TAIL * (len(windows) * windows.shape[2] - 1)
    count, share = int(position) + 2, position % 1
    lowest = _lowest(windows, count, sign=1)[:, -2:]
    highest = -_lowest(windows, count, sign=-1)[:, -2:]
    outer, inner = np.stack([lowest, highest], axis=-1).swapaxes(0, 1)[[0, -1]]
    return outer + share * (inner - outer)


def _lowest(windows: NDArray[Any], count: int, *, sign: int) -> Floats64:
    """Return each channel's lowest signed values, sorted, without copying them all."""
    tails = []
    for channel in windows.swapaxes(0, 1):
        tail, bound = np.empty(0), np.inf
        for block in split_blocks(channel):
            values = np.multiply(channel[block], sign, dtype=np.float64)
            tail = np.append(tail, values[values < bound])
            if len(tail) > 2 * count:
                tail = np.partition(tail, count - 1)[:count]
                bound = tail[-1]
        tails.append(np.sort(tail)[:count])
    return np.array(tails)


def resolve_range(scale: Scale, windows: NDArray[Any]) -> Floats64 | None:
    """Return each channel's low and high end, or None if each window sets its own."""
    limits = resolve_scale(scale, windows, (2,), dataset_range)
    if limits is not None and np.any(limits[:, 0] > limits[:, 1]):
        raise ValueError(
            f"scale must hold (low, high) for each channel; got {scale!r}."
        )
    return limits


def to_unit(
    windows: NDArray[Any], limits: Floats64 | None, *, flat: float = 0.0
) -> Floats64:
    """Map `limits`, or else each window's extremes, to 0 and 1.

    A channel whose range is no more than `flat` becomes 0. The arithmetic is float64,
    since an offset far above the swing would use up the digits of float32.
    """
    unit = windows.astype(np.float64, order="C")
    if limits is None:
        low, high = unit.min(axis=-1, keepdims=True), unit.max(axis=-1, keepdims=True)
    else:
        low, high = limits[:, :1], limits[:, 1:]
        unit.clip(low, high, out=unit)
    unit -= low
    unit /= np.where(high - low > flat, high - low, np.inf)
    return unit

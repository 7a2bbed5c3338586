"""Mapping samples of any unit and offset to [0, 1]."""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._validation import check_option

Scale: TypeAlias = Literal["window", "dataset"] | ArrayLike
SCALES = ("window", "dataset")
#: The percentiles that bound a data set's range, so that a spike does not.
PERCENTILES = (0.1, 99.9)


def resolve_scale(
    scale: Scale, shape: tuple[int, ...], learn: Callable[[], NDArray[np.float64]]
) -> NDArray[np.float64] | None:
    """Return the limits that `scale` stands for; None if each window has its own."""
    if scale is None or np.isscalar(scale):
        check_option(scale, "scale", SCALES)
        return learn() if scale == "dataset" else None
    limits = np.asarray(scale, dtype=np.float64)
    if limits.shape != shape or not np.isfinite(limits).all():
        raise ValueError(
            f"scale must be 'window', 'dataset' or finite limits of shape {shape}; "
            f"got {scale!r}."
        )
    return limits


def dataset_range(windows: NDArray[Any]) -> NDArray[np.float64]:
    """Return the low and the high end of each channel."""
    return np.array(
        [
            np.percentile(channel.astype(np.float64), PERCENTILES, overwrite_input=True)
            for channel in windows.swapaxes(0, 1)
        ]
    )


def resolve_range(scale: Scale, windows: NDArray[Any]) -> NDArray[np.float64] | None:
    """Return each channel's low and high end, or None if each window sets its own."""
    limits = resolve_scale(scale, (windows.shape[1], 2), lambda: dataset_range(windows))
    if limits is not None and np.any(limits[:, 0] > limits[:, 1]):
        raise ValueError(
            f"scale must hold (low, high) for each channel; got {scale!r}."
        )
    return limits


def to_unit(
    windows: NDArray[Any], limits: NDArray[np.float64] | None, *, flat: Any = 0.0
) -> NDArray[np.float64]:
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

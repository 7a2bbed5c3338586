"""Measured wear to wear states."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._validation import find_non_finite

#: Table 3 of the SDP paper: the worn area of the worst tooth, in mm² and not in mm.
SDP_PAPER_THRESHOLDS = (0.1, 0.3, 0.5, 0.8)
#: The five states that those thresholds separate.
SDP_PAPER_STATES = ("initial", "slight", "stable", "sharp", "failure")


def wear_states(
    wear: ArrayLike, thresholds: ArrayLike, names: Sequence[Any] | None = None
) -> NDArray[Any]:
    """Turn measured wear into states, with intervals closed on the left.

    Parameters
    ----------
    wear : array-like
        Measured wear.
    thresholds : array-like of shape (n_states - 1,)
        The wear at which each later state begins: increasing, in the unit of `wear`.
    names : sequence of length n_states, default=None
        The states, least worn first. None numbers them from 0.

    Returns
    -------
    ndarray
        The state of each measurement.

    Examples
    --------
    >>> from sdpimage import wear_states
    >>> wear_states([0.05, 0.2, 0.6], [0.2, 0.45], ["fresh", "used", "worn"]).tolist()
    ['fresh', 'used', 'worn']
    """
    # In float32, 0.45 is below the float64 threshold 0.45; round both the same way.
    dtype = np.float32 if np.asarray(wear).dtype == np.float32 else np.float64
    limits = np.atleast_1d(thresholds)
    is_numbers = limits.dtype.kind in "iuf" and limits.ndim == 1 and limits.size
    if not (is_numbers and np.isfinite(limits).all()):
        raise ValueError(f"thresholds must be finite numbers; got {thresholds!r}.")
    values, limits = np.asarray(wear, dtype), limits.astype(dtype)
    if np.any(np.diff(limits) <= 0):
        raise ValueError(f"thresholds must increase strictly; got {thresholds!r}.")
    if values.size and (where := find_non_finite(values.ravel())) is not None:
        raise ValueError(
            f"wear is NaN or infinity at index {where[0]}; measure or interpolate it, "
            "or leave that recording out."
        )
    states = np.searchsorted(limits, values, side="right")
    if names is None:
        return states
    if np.shape(names) != (len(limits) + 1,):
        raise ValueError(
            f"names must list {len(limits) + 1} states, one more than there are "
            f"thresholds; got {names!r}."
        )
    return np.asarray(names)[states]


def list_states(thresholds: ArrayLike, names: Sequence[Any] | None) -> list[Any]:
    """Return the states that the thresholds part, least worn first."""
    wear_states([], thresholds, names)
    states = (
        range(np.size(thresholds) + 1) if names is None else np.asarray(names).tolist()
    )
    if len(set(states)) < len(states):
        raise ValueError(f"names must differ from each other; got {names!r}.")
    return list(states)


def check_wear(wear: ArrayLike, count: int) -> NDArray[np.float64]:
    """Return the wear of `count` recordings, NaN where it was not measured."""
    try:
        values = np.asarray(wear, np.float64)
    except (TypeError, ValueError) as error:
        raise TypeError(f"y must hold measured wear, not states: {error}") from None
    if values.shape != (count,):
        raise ValueError(
            f"y must hold the wear at each recording: expected {count} values, got "
            f"shape {values.shape}."
        )
    if np.any(np.isinf(values) | (values < 0)) or not np.any(values > 0):
        raise ValueError(
            "y must hold finite wear of 0 or more, some of it above 0, and NaN where "
            "it was not measured."
        )
    return values

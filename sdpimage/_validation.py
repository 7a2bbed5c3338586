"""Checks of parameters and labels, shared by every subpackage."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_scalar, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted


def check_option(value: Any, name: str, options: Collection[Any]) -> None:
    """Refuse a value that is not one of `options`."""
    if np.ndim(value) or value not in list(options):
        listed = ", ".join(map(repr, options))
        raise ValueError(f"{name} must be one of {listed}; got {value!r}.")


def check_count(value: Any, name: str, *, low: int = 1, high: int | None = None) -> int:
    """Return `value` if it is an integer from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer; got {value!r}.")
    return int(check_scalar(value, name, Integral, min_val=low, max_val=high))


def check_number(
    value: Any,
    name: str,
    *,
    low: float = 0,
    high: float | None = None,
    closed: Literal["left", "right", "both", "neither"] = "neither",
) -> float:
    """Return `value` if it is a finite number in the interval, by default above 0."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number; got {value!r}.")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite; got {value!r}.")
    check_scalar(
        value, name, Real, min_val=low, max_val=high, include_boundaries=closed
    )
    return float(value)


def check_step(value: Any, name: str, method: str) -> None:
    """Refuse a value that is not an estimator with that method."""
    if isinstance(value, type) or not all(hasattr(value, m) for m in ("fit", method)):
        raise TypeError(f"{name} must be an estimator with {method}; got {value!r}.")


def check_n_jobs(n_jobs: Any) -> int | None:
    """Return `n_jobs` if joblib can take it for a number of workers."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or an integer, not 0; got {n_jobs!r}.")
    return None if n_jobs is None else int(n_jobs)


def check_one_each(values: ArrayLike, name: str, count: int, unit: str) -> NDArray[Any]:
    """Return `values` as a vector with one entry, not missing, for each `unit`."""
    vector = np.asarray(values)
    if vector.shape != (count,):
        raise ValueError(
            f"{name} must hold one value for each {unit}: expected {count}, "
            f"got shape {vector.shape}."
        )
    # NumPy spells a NaN among strings "nan", so look at the values as they came.
    missing = np.flatnonzero(pd.isna(np.asarray(values, dtype=object)))
    if missing.size:
        raise ValueError(
            f"{name} is missing (None or NaN) for {unit} {missing[0]}; "
            f"give it a value or leave that {unit} out."
        )
    return vector


def as_target(y: ArrayLike | None) -> ArrayLike:
    """Return `y`, which must be given, with a single column taken as a vector."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None.")
    return column_or_1d(y, warn=True) if np.asarray(y).ndim == 2 else y


def encode_labels(
    y: ArrayLike | None, count: int, unit: str
) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the sorted classes, of which there must be two, and each label's index."""
    labels = check_one_each(as_target(y), "y", count, unit)
    check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"y holds one class, {classes.tolist()[0]!r}; at least two are needed."
        )
    return classes, codes


def check_input_features(estimator: Any, input_features: Any) -> None:
    """Refuse input names for `get_feature_names_out` that `fit` did not see."""
    check_is_fitted(estimator)
    if input_features is None:
        return
    if len(input_features) != estimator.n_features_in_:
        raise ValueError(
            "input_features should have length equal to the number of features "
            f"({estimator.n_features_in_}), got {len(input_features)}."
        )
    seen = getattr(estimator, "feature_names_in_", input_features)
    if list(input_features) != list(seen):
        raise ValueError("input_features is not equal to feature_names_in_.")


def unmask(values: Any) -> Any:
    """Return masked values as NaN, which is refused; NumPy would just drop the mask."""
    is_masked = isinstance(values, np.ma.MaskedArray) and values.mask.any()
    return values.astype(np.float64).filled(np.nan) if is_masked else values


def check_finite(values: NDArray[Any], row: str, part: str = "channel") -> None:
    """Refuse NaN and infinity in an array shaped ``(n_rows, n_parts, ...)``."""
    if (where := find_non_finite(values)) is not None:
        raise ValueError(
            f"{row} {where[0]}, {part} {where[1]} contains NaN or infinity; "
            f"repair the values or leave that {row} out."
        )


def find_non_finite(values: NDArray[Any]) -> tuple[int, ...] | None:
    """Return the index of the first NaN or infinity, if there is one."""
    # Both show in the extremes, which need no mask as large as the array.
    if values.dtype.kind != "f" or np.isfinite([values.min(), values.max()]).all():
        return None
    first = np.argmin(np.isfinite(values))
    return tuple(map(int, np.unravel_index(first, values.shape)))

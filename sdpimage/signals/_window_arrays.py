"""Checking arrays of windows, and working through them block by block."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from .._numeric import slices
from .._validation import check_finite, unmask
from ._recording import Recording

# A block's intermediate arrays stay in the processor's cache.
_BLOCK_SAMPLES = 2**17


def split_blocks(windows: NDArray[Any]) -> list[slice]:
    """Split windows into cache-sized blocks."""
    size = max(1, _BLOCK_SAMPLES // windows[0].size)
    return slices(len(windows), size)


def check_windows(X: Any, *, finite: bool = True) -> NDArray[Any]:
    """Return `X` as a numeric ``(n_windows, n_channels, n_times)`` array, uncopied."""
    # check_array takes longer than encoding a window, so plain arrays go around it.
    if not (type(X) is np.ndarray and X.dtype.kind in "iuf" and X.ndim > 1 and X.size):
        X = _convert_windows(X)
    if X.ndim > 3 or X.size == 0:
        raise ValueError(
            "X must hold windows, shaped (n_windows, n_times) or (n_windows, "
            f"n_channels, n_times), with no empty axis; got shape {X.shape}."
        )
    windows = X[:, np.newaxis] if X.ndim == 2 else X
    if finite:
        check_finite(windows, "window")
    return windows


def _convert_windows(X: Any) -> NDArray[Any]:
    if isinstance(X, list | tuple) and (
        any(isinstance(row, Recording) for row in X)
        or len({np.shape(row) for row in X}) > 1
    ):
        raise ValueError(
            "X must hold windows of one shape; cut recordings with make_windows, "
            "or wrap the estimator in RecordingClassifier."
        )
    X = check_array(unmask(X), allow_nd=True, ensure_all_finite=False, input_name="X")
    return X if X.dtype.kind in "iuf" else X.astype(np.float64)

"""From the windows of recordings to the recordings."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from ._validation import check_one_each


def number_rows(values: ArrayLike | None, name: str, count: int) -> NDArray[np.intp]:
    """Return each row's index among the distinct values; without any, its own."""
    if values is None:
        return np.arange(count)
    return np.unique(check_one_each(values, name, count, "row"), return_inverse=True)[1]


def mean_by(
    index: NDArray[np.intp], rows: NDArray[Any], weights: NDArray[Any] | None = None
) -> NDArray[np.float64]:
    """Return the weighted mean of the rows at each index, from 0 to the largest."""
    weights = np.ones(len(index)) if weights is None else weights
    shares = weights / np.bincount(index, weights)[index]
    return csr_array((shares, (index, np.arange(len(index))))) @ rows

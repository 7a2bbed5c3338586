"""Small pieces of arithmetic that several subpackages need."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


def divide_or_zero(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    """Return ``a / b``, and 0 where `b` is not above 0."""
    return a / np.where(b > 0, b, np.inf)


def draw_seed(random_state: int | np.random.RandomState | None) -> int:
    """Return a seed for generators that cannot take a `random_state` themselves."""
    return int(check_random_state(random_state).randint(2**31 - 1))


def slices(count: int, size: int) -> list[slice]:
    """Return slices of this size that cover `count` items in order."""
    return [slice(start, start + size) for start in range(0, count, size)]


def spread(count: int, total: int) -> NDArray[np.intp]:
    """Return `count` indices below `total`, evenly spaced."""
    if count == 1:
        return np.array([total // 2])
    return np.linspace(0, total - 1, count).round().astype(np.intp)

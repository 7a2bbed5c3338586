"""Refusing a result that cannot fit, before the system kills the process for it."""

import math
from collections.abc import Sequence

import psutil

# Below this, asking the system would take longer than the work.
_SMALL = 2**26


def check_fits(shape: Sequence[int], itemsize: int, what: str, way_out: str) -> None:
    """Refuse an array that is larger than the free memory and swap."""
    size = math.prod(map(int, shape)) * itemsize
    if size < _SMALL:
        return
    free = psutil.virtual_memory().available + psutil.swap_memory().free
    if size > free:
        raise MemoryError(
            f"{what}, shaped {tuple(shape)}, would take {size / 1e9:,.1f} GB, and "
            f"{free / 1e9:,.1f} GB is free. {way_out}"
        )

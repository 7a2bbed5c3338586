"""How the kernels are compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, cache on disk, and release the GIL while running.

    numba's own thread pool is unsafe under fork, so the callers bring the threads.
    """
    try:
        return njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # No folder is writable: compile once a process.
        return njit(function, nogil=True, error_model="numpy")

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


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile as a part of each kernel that calls it. It can make no array."""
    # Counting references to the arrays that it is given would outlast its work.
    options: dict[str, Any] = {"_nrt": False}
    options |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return njit(function, error_model="numpy", forceinline=True, **options)

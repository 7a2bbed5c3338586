"""Filling an array of images block by block, on threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._memory import check_fits
from .._threads import count_threads
from .._validation import check_count, check_finite, check_option, find_non_finite
from ..signals import split_blocks

# Beyond this, float32 no longer places a dot to a thousandth of a pixel.
MAX_IMAGE_SIZE = 2048
# More than the intermediate arrays of a block take, in bytes.
_WORKSPACE = 2**23
_WAY_OUT = (
    "Use dtype='uint8' (a quarter of float32), a smaller image_size or fewer windows "
    "(max_windows), or encode batches into a numpy.memmap, which CNNs read in place."
)


def check_image_size(image_size: int) -> int:
    """Return `image_size` if images can have that many rows and columns."""
    return check_count(image_size, "image_size", high=MAX_IMAGE_SIZE)


def check_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """Return `dtype` if images can have it."""
    name = np.dtype(dtype).name if isinstance(dtype, type | np.dtype) else dtype
    check_option(name, "dtype", ("float32", "uint8"))
    return np.dtype(name)


def quantisation(dtype: np.dtype[Any]) -> tuple[np.float32, np.float32]:
    """Return the factor and the offset that store a shade in [0, 1] as `dtype`."""
    white, rounding = (255, 0.5) if dtype == np.uint8 else (1, 0)
    return np.float32(white), np.float32(rounding)


def paint_images(
    paint: Callable[[NDArray[Any], NDArray[Any]], None],
    windows: NDArray[Any],
    shape: tuple[int, int, int],
    *,
    dtype: DTypeLike,
    flatten: bool,
    n_jobs: int | None,
) -> NDArray[Any]:
    """Return an image of `shape` for each window, set by ``paint(windows, images)``."""
    check_option(flatten, "flatten", (False, True))
    dtype, all_shape = check_dtype(dtype), (len(windows), *shape)
    check_fits(all_shape, dtype.itemsize, f"Images in {dtype}", _WAY_OUT)
    images = np.empty(all_shape, dtype)
    n_threads = min(count_threads(n_jobs), len(windows))

    # Once glibc has seen a piece this large freed, it hands each block the memory of
    # the last one. Until then it returns that memory, and faults it in again.
    np.empty(min(64 * windows.size, _WORKSPACE), np.uint8)

    def paint_part(part: slice) -> None:
        for block in split_blocks(windows[part]):
            # This is free while the block is in the cache anyway.
            if find_non_finite(windows[part][block]):
                check_finite(windows, "window")
            paint(windows[part][block], images[part][block])

    # Each thread takes one stretch, so that no two wait on the same memory page.
    edges = [len(windows) * i // n_threads for i in range(n_threads + 1)]
    parts = list(map(slice, edges, edges[1:]))
    if n_threads == 1:
        paint_part(parts[0])
    else:
        # joblib.Parallel polls every 10 ms, the time of a few thousand images.
        with ThreadPoolExecutor(n_threads) as pool:
            list(pool.map(paint_part, parts))
    return images.reshape(len(images), -1) if flatten else images

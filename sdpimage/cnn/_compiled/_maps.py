"""Arrays as the kernels want them."""

import math

import numpy as np
from numpy.typing import NDArray

from ._vectors import WIDTH

#: C-ordered, as ``(n_planes, height, width, channels)`` unless said otherwise.
Maps = NDArray[np.float32]
Shape = tuple[int, ...]

NO_SHORTCUT = np.empty((0, 0, 0, 0), np.float32)
_CACHE_LINE = 64


def new_maps(*shape: int) -> Maps:
    """Return an empty array that starts a cache line, so no vector straddles two."""
    room = np.empty(4 * math.prod(shape) + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, np.float32, room, -room.ctypes.data % _CACHE_LINE)


def in_panels(weight: NDArray[np.floating]) -> Maps:
    """Return ``(n_out, ...)`` as ``(n_panels, ..., WIDTH)``, filled up with zeros."""
    panels = new_maps(-(-len(weight) // WIDTH), *weight.shape[1:], WIDTH)
    panels[-1] = 0
    for panel, start in zip(panels, range(0, len(weight), WIDTH), strict=True):
        part = weight[start : start + WIDTH]
        panel[..., : len(part)] = np.moveaxis(part, 0, -1)
    return panels

"""Layers for small maps in NumPy, each a few matrix products.

Maps are laid out as ``(height, width, n_planes, channels)``.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Maps = NDArray[np.float32]

# Winograd's F(4, 3) gets 4 outputs of a 3-tap filter from 6 products, not 12. It
# evaluates polynomials at infinity and at these points, which keep rounding small.
_POINTS = np.array([0, 1, -1, 0.5, -2])
_TILE, _N_PRODUCTS = 4, 6


def _evaluation(n_terms: int) -> NDArray[np.float64]:
    return np.vstack(
        [np.vander(_POINTS, n_terms, increasing=True), np.eye(n_terms)[-1]]
    )


@cache
def _transforms(size: int) -> tuple[Maps, Maps]:
    """Return the matrices into and out of the products, for one zero-padded axis."""
    n_tiles = -(-size // _TILE)
    into = np.zeros((_N_PRODUCTS, n_tiles, n_tiles * _TILE + 2))
    out_of = np.zeros((n_tiles * _TILE, _N_PRODUCTS, n_tiles))
    for tile in range(n_tiles):
        start = tile * _TILE
        into[:, tile, start : start + _N_PRODUCTS] = np.linalg.inv(
            _evaluation(_N_PRODUCTS)
        ).T
        out_of[start : start + _TILE, :, tile] = _evaluation(_TILE).T
    return (
        into[..., 1 : size + 1].reshape(-1, size).astype(np.float32),
        out_of[:size].reshape(size, -1).astype(np.float32),
    )


def _along_both(rows: Maps, columns: Maps, maps: Maps) -> Maps:
    mixed = rows @ maps.reshape(rows.shape[1], -1)
    return columns @ mixed.reshape(len(rows), columns.shape[1], -1)


class WinogradConv:
    """A zero-padded 3 × 3 convolution with a quarter of the multiplications."""

    def __init__(self, weight: Maps, bias: Maps) -> None:
        taps = _evaluation(3)
        products = np.einsum("ah,bw,oihw->abio", taps, taps, weight, optimize=True)
        self.weight = np.ascontiguousarray(products[:, None], np.float32)
        self.bias = bias

    def __call__(self, maps: Maps) -> Maps:
        height, width, n_planes, n_channels = maps.shape
        into, out_of = zip(_transforms(height), _transforms(width), strict=True)
        tiles = _along_both(*into, maps)
        by_product = _N_PRODUCTS, len(tiles) // _N_PRODUCTS, _N_PRODUCTS
        products = tiles.reshape(*by_product, -1, n_channels) @ self.weight
        # Every output takes the product at the point (1, 1) once.
        products[1, :, 1] += self.bias
        return _along_both(*out_of, products).reshape(height, width, n_planes, -1)


class HalvingConv:
    """A zero-padded convolution with a stride of 2."""

    def __init__(self, weight: Maps, bias: Maps) -> None:
        self.size, self.bias = weight.shape[-1], bias
        self.weight = np.ascontiguousarray(weight.T.reshape(-1, len(weight)))

    def __call__(self, maps: Maps) -> Maps:
        padded = np.pad(maps, [(self.size // 2,) * 2] * 2 + [(0, 0)] * 2)
        patches = sliding_window_view(padded, (self.size,) * 2, axis=(0, 1))[::2, ::2]
        if maps.shape[-1] == 1:
            # Copying is quick along the longest run in memory, here that of the planes.
            rows = patches.transpose(5, 4, 3, 0, 1, 2).reshape(len(self.weight), -1).T
        else:
            rows = patches.transpose(0, 1, 2, 5, 4, 3).reshape(-1, len(self.weight))
        result = (rows @ self.weight).reshape(*patches.shape[:3], -1)
        result += self.bias
        return result


def max_pool(maps: Maps) -> Maps:
    """Return the maximum of each 3 × 3 neighbourhood, with a stride of 2, in place."""
    for _ in range(2):
        odd, pooled = maps[1::2], maps[::2]
        np.maximum(pooled[: len(odd)], odd, out=pooled[: len(odd)])
        np.maximum(pooled[1:], odd[: len(pooled) - 1], out=pooled[1:])
        maps = pooled.swapaxes(0, 1)
    return maps

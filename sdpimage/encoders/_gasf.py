"""The Gramian Angular Summation and Difference Fields."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .._validation import check_option
from ..signals import check_windows
from ._base import BaseEncoder
from ._blocks import check_image_size, paint_images, quantisation
from ._compile import kernel
from ._scaling import Scale, resolve_range, to_unit

# Bin means closer than this share of the window's range differ by rounding alone.
_FLAT = 1e-9


def gasf_images(
    X: ArrayLike,
    *,
    method: str = "summation",
    reduce: str = "signal",
    image_size: int = 224,
    scale: Scale = "window",
    dtype: DTypeLike = "float32",
    flatten: bool = False,
    n_jobs: int | None = None,
) -> NDArray[Any]:
    """Compute the Gramian Angular Field of each window.

    Parameters
    ----------
    X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
        The windows.
    method, reduce, image_size, dtype, flatten, n_jobs
        See :class:`GASFTransformer`.
    scale : {"window", "dataset"} or array-like of shape (n_channels, 2)
        The range that maps to [0, 1]: each window's, that of all of `X`, or a given
        low and high end for each channel.

    Returns
    -------
    ndarray of shape (n_windows, n_channels, image_size, image_size)
        ``(field + 1) / 2``.

    Examples
    --------
    >>> from sdpimage import gasf_images
    >>> gasf_images([[0, 1, 2]], image_size=3)[0, 0]
    array([[1. , 0.5, 0. ],
           [0.5, 0. , 0.5],
           [0. , 0.5, 1. ]], dtype=float32)
    """
    windows = check_windows(X, finite=False)
    check_option(method, "method", ("summation", "difference"))
    check_option(reduce, "reduce", ("signal", "field"))
    size = check_image_size(image_size)
    limits = resolve_range(scale, windows)

    def paint(block: NDArray[Any], images: NDArray[Any]) -> None:
        if reduce == "field":
            cos, sin = (_bin_means(v, size) for v in _cos_sin(to_unit(block, limits)))
        elif limits is None:
            means = _bin_means(to_unit(block, None), size)
            cos, sin = _cos_sin(to_unit(means, None, flat=_FLAT))
        else:
            cos, sin = _cos_sin(to_unit(_bin_means(block, size), limits))
        cos, sin = (v.reshape(-1, size).astype(np.float32) for v in (cos, sin))
        a, b = (cos, sin) if method == "summation" else (sin, cos)
        planes = images.reshape(-1, size, size)
        _rank_two(a, cos, b, sin, *quantisation(images.dtype), planes)

    shape = (windows.shape[1], size, size)
    return paint_images(
        paint, windows, shape, dtype=dtype, flatten=flatten, n_jobs=n_jobs
    )


def _bin_means(values: NDArray[Any], n_bins: int) -> NDArray[Any]:
    """Average in pyts's bins; a bin with no sample takes the one it starts at."""
    edges = np.linspace(0, values.shape[-1], n_bins + 1).astype(np.intp)
    sums = np.add.reduceat(values, edges[:-1], axis=-1, dtype=np.float64)
    return sums / np.maximum(np.diff(edges), 1)


def _cos_sin(unit: NDArray[np.float64]) -> tuple[NDArray[Any], NDArray[Any]]:
    return 2 * unit - 1, 2 * np.sqrt(unit * (1 - unit))


@kernel
def _rank_two(
    a: NDArray[np.float32],
    cos: NDArray[np.float32],
    b: NDArray[np.float32],
    sin: NDArray[np.float32],
    white: np.float32,
    rounding: np.float32,
    planes: NDArray[Any],
) -> None:
    """Store the field ``a[i] * cos[j] - b[i] * sin[j]`` of each plane."""
    half, one = np.float32(0.5), np.float32(1)
    for p in range(len(planes)):
        c, s = cos[p], sin[p]
        for i in range(len(c)):
            row, a_i, b_i = planes[p, i], a[p, i], b[p, i]
            for j in range(len(c)):
                field = min(max(a_i * c[j] - b_i * s[j], -one), one)
                row[j] = (field + one) * half * white + rounding


class GASFTransformer(BaseEncoder):
    """Turn windows into Gramian Angular Fields.

    With the window scaled to ``cos φ`` in [-1, 1], pixel (i, j) is
    ``(cos(φi + φj) + 1) / 2``.

    Parameters
    ----------
    method : {"summation", "difference"}, default="summation"
        "difference" takes ``sin(φi - φj)``, the GADF.
    reduce : {"signal", "field"}, default="signal"
        "signal" averages the window down to `image_size` points before scaling it.
        "field" gives the field of the whole window, averaged down in the same bins,
        without building it.
    image_size : int, default=224
        The height and width, at most 2048. Above the window length, samples repeat.
    scale, dtype, flatten, n_jobs
        See :class:`SDPTransformer`.

    Attributes
    ----------
    scale_ : ndarray of shape (n_channels, 2) or None
        Each channel's low and high end, with ``scale="dataset"``.
    window_shape_ : tuple of (n_channels, n_times)
    image_shape_ : tuple of (n_planes, height, width)

    Examples
    --------
    >>> import numpy as np
    >>> from sdpimage import GASFTransformer
    >>> windows = np.random.default_rng(0).normal(size=(4, 8192))
    >>> GASFTransformer(reduce="field").fit_transform(windows).shape
    (4, 1, 224, 224)
    """

    def __init__(
        self,
        *,
        method: str = "summation",
        reduce: str = "signal",
        image_size: int = 224,
        scale: str = "window",
        dtype: DTypeLike = "float32",
        flatten: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.reduce = reduce
        self.image_size = image_size
        self.scale = scale
        self.dtype = dtype
        self.flatten = flatten
        self.n_jobs = n_jobs

    def _encode(self, windows: NDArray[Any], **shared: Any) -> NDArray[Any]:
        return gasf_images(windows, method=self.method, reduce=self.reduce, **shared)

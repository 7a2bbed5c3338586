"""The Markov Transition Field."""

from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .._compile import kernel
from .._validation import check_count, check_option
from ..signals import check_windows
from ._base import BaseEncoder, Shared
from ._bins import bin_members, field_size, field_to_points
from ._blocks import paint_images, quantisation
from ._scaling import Floats64, Scale, dataset_range, resolve_scale


def mtf_images(
    X: ArrayLike,
    *,
    n_bins: int = 8,
    strategy: str = "quantile",
    image_size: int | None = 224,
    scale: Scale = "window",
    dtype: DTypeLike = "float32",
    flatten: bool = False,
    n_jobs: int | None = None,
) -> NDArray[Any]:
    """Compute the Markov Transition Field of each window.

    Parameters
    ----------
    X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
        The windows.
    n_bins, strategy, image_size, dtype, flatten, n_jobs
        See :class:`MTFTransformer`.
    scale : {"window", "dataset"} or array-like of shape (n_channels, n_bins - 1)
        The edges between the levels: each window's, those of all of `X`, or given
        ones for each channel.

    Returns
    -------
    ndarray of shape (n_windows, n_channels, height, width)
        Probabilities.

    See Also
    --------
    MTFTransformer : The same as a scikit-learn transformer.

    Examples
    --------
    >>> from sdpimage import mtf_images
    >>> mtf_images([[0, 0, 1]], n_bins=2, image_size=None)[0, 0]
    array([[0.5, 0.5, 0.5],
           [0.5, 0.5, 0.5],
           [0. , 0. , 0. ]], dtype=float32)
    """
    windows = check_windows(X, finite=False)
    _check_levels(n_bins, strategy)
    size = field_size(image_size, windows.shape[-1])
    members, shares = bin_members(windows.shape[-1], size)
    learn = partial(_dataset_edges, n_bins=n_bins, strategy=strategy)
    given = resolve_scale(scale, windows, (n_bins - 1,), learn)

    def paint(block: NDArray[Any], images: NDArray[Any]) -> None:
        rows = block.astype(np.float64, order="C").reshape(-1, block.shape[-1])
        if given is None:
            edges = _edges(rows, n_bins, strategy)
        else:
            edges = np.tile(given, (len(block), 1))
        planes = images.reshape(-1, size, size)
        _field(rows, edges, members, shares, *quantisation(images.dtype), planes)

    shape = (windows.shape[1], size, size)
    return paint_images(
        paint, windows, shape, dtype=dtype, flatten=flatten, n_jobs=n_jobs
    )


def _check_levels(n_bins: int, strategy: str) -> None:
    check_count(n_bins, "n_bins", low=2, high=256)
    check_option(strategy, "strategy", ("quantile", "uniform"))


def _edges(rows: NDArray[Any], n_bins: int, strategy: str) -> Floats64:
    """Return the highest value of each level but the last, for each row."""
    steps = np.arange(1, n_bins)
    if strategy == "uniform":
        low = rows.min(axis=1, keepdims=True)
        return low + steps * (np.ptp(rows, axis=1, keepdims=True) / n_bins)
    # The sample just below a quantile parts the row as the quantile itself does.
    return np.sort(rows).take(steps * (rows.shape[1] - 1) // n_bins, axis=1)


def _dataset_edges(windows: NDArray[Any], n_bins: int, strategy: str) -> Floats64:
    if strategy == "uniform":
        return _edges(dataset_range(windows), n_bins, strategy)
    channels = (channel.reshape(1, -1) for channel in windows.swapaxes(0, 1))
    return np.vstack([_edges(c, n_bins, strategy) for c in channels], dtype=np.float64)


@kernel
def _field(
    rows: Floats64,
    edges: Floats64,
    members: NDArray[np.intp],
    shares: NDArray[np.float32],
    white: np.float32,
    rounding: np.float32,
    planes: NDArray[Any],
) -> None:
    """Average each plane's field over pairs of bins, without building it."""
    n_times, n_levels, size = rows.shape[1], edges.shape[1] + 1, shares.shape[1]
    levels, row = np.empty(n_times, np.uint64), np.zeros(size, np.float32)
    zero, one = np.float32(0), np.float32(1)
    for p in range(len(planes)):
        levels[:] = 0
        for edge in edges[p]:
            for t in range(n_times):
                levels[t] += np.uint64(rows[p, t] > edge)
        steps = np.zeros((n_levels, n_levels), np.float32)
        for t in range(n_times - 1):
            steps[levels[t], levels[t + 1]] += one
        # Each level's share of each bin, and the chance of a step from it to that bin.
        mix, onward = np.zeros((2, n_levels, size), np.float32)
        for k, j in np.ndindex(members.shape):
            mix[levels[members[k, j]], j] += shares[k, j]
        for a in range(n_levels):
            total = max(steps[a].sum(), one)
            for b in range(n_levels):
                chance = steps[a, b] / total
                for j in range(size):
                    onward[a, j] += chance * mix[b, j]
        for i in range(size):
            for a in range(n_levels):
                share = mix[a, i]
                for j in range(size if share else 0):
                    row[j] += share * onward[a, j]
            for j in range(size):
                planes[p, i, j], row[j] = min(row[j], one) * white + rounding, zero


class MTFTransformer(BaseEncoder):
    """Turn windows into Markov Transition Fields.

    Each sample is put in one of `n_bins` levels. Pixel (i, j) is the probability that
    the window steps from the level of sample i to that of sample j in one sample.

    Parameters
    ----------
    n_bins : int, default=8
        The number of levels, from 2 to 256.
    strategy : {"quantile", "uniform"}, default="quantile"
        Give the levels equally many samples, or equal widths.
    image_size : int or None, default=224
        The height and width, at most 2048. The whole field is averaged down to it.
        None keeps a row for each sample.
    scale : {"window", "dataset"}, default="window"
        Set the levels from each window, which erases amplitude, or from all of a
        channel's samples in `fit`.
    dtype, flatten, n_jobs
        See :class:`SDPTransformer`.

    Attributes
    ----------
    scale_ : ndarray of shape (n_channels, n_bins - 1) or None
        The edges between each channel's levels, with ``scale="dataset"``.
    window_shape_ : tuple of (n_channels, n_times)
    image_shape_ : tuple of (n_planes, height, width)

    See Also
    --------
    mtf_images : The same as a function.
    GASFTransformer, RecurrenceTransformer : Other images of every pair of moments.

    References
    ----------
    .. [1] Z. Wang and T. Oates, "Encoding Time Series as Images for Visual Inspection
       and Classification Using Tiled Convolutional Neural Networks", AAAI Workshop,
       2015.

    Examples
    --------
    >>> import numpy as np
    >>> from sdpimage import MTFTransformer
    >>> windows = np.random.default_rng(0).normal(size=(4, 512))
    >>> MTFTransformer(n_bins=4, image_size=64).fit_transform(windows).shape
    (4, 1, 64, 64)
    """

    def __init__(
        self,
        *,
        n_bins: int = 8,
        strategy: str = "quantile",
        image_size: int | None = 224,
        scale: str = "window",
        dtype: DTypeLike = "float32",
        flatten: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_bins = n_bins
        self.strategy = strategy
        self.image_size = image_size
        self.scale = scale
        self.dtype = dtype
        self.flatten = flatten
        self.n_jobs = n_jobs

    def _check_params(self) -> None:
        super()._check_params()
        _check_levels(self.n_bins, self.strategy)

    def _learn_scale(self, windows: NDArray[Any]) -> Floats64:
        return _dataset_edges(windows, self.n_bins, self.strategy)

    def _encode(self, windows: NDArray[Any], **shared: Unpack[Shared]) -> NDArray[Any]:
        return mtf_images(
            windows,
            n_bins=self.n_bins,
            strategy=self.strategy,
            image_size=self.image_size,
            **shared,
        )

    def _backproject(self, windows: NDArray[Any], maps: Floats64) -> Floats64:
        return field_to_points(maps, windows.shape[-1])

"""The Gramian Angular Summation and Difference Fields."""

from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .._compile import kernel
from .._numeric import spread
from .._validation import check_option
from ..signals import check_windows
from ._base import BaseEncoder, Shared
from ._bins import bin_means, field_size, field_to_points
from ._blocks import paint_images, quantisation
from ._scaling import (
    Floats64,
    Scale,
    dataset_range,
    resolve_range,
    resolve_scale,
    to_unit,
)

# Bin means closer than this share of the window's range differ by rounding alone.
_FLAT = 1e-9
# The contrast is learned from about this many pixels of each channel.
_CONTRAST_PIXELS = 2**24
# A narrower range of shades would show only the rounding of float32.
_LEAST_CONTRAST = 1e-5


def gasf_images(
    X: ArrayLike,
    *,
    method: str = "summation",
    reduce: str = "signal",
    contrast: str | ArrayLike = "full",
    image_size: int | None = 224,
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
    contrast : {"full", "dataset"} or array-like of shape (n_channels, 2)
        The shades that are stretched to [0, 1]: all of them, those that the images of
        `X` use, or a given low and high end for each channel.

    Returns
    -------
    ndarray of shape (n_windows, n_channels, image_size, image_size)
        ``(field + 1) / 2``, before the contrast is stretched.

    See Also
    --------
    GASFTransformer : The same as a scikit-learn transformer.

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
    size = field_size(image_size, windows.shape[-1])
    limits = resolve_range(scale, windows)
    learn = partial(
        _used_shades, method=method, reduce=reduce, size=size, limits=limits
    )
    shades = resolve_scale(
        contrast, windows, (2,), learn, name="contrast", plain="full"
    )
    stretch = np.array([[0.5, 0.5]], np.float32) if shades is None else _stretch(shades)

    def paint(block: NDArray[Any], images: NDArray[Any]) -> None:
        if reduce == "field":
            cos, sin = (bin_means(v, size) for v in _cos_sin(to_unit(block, limits)))
        elif limits is None:
            means = bin_means(to_unit(block, None), size)
            cos, sin = _cos_sin(to_unit(means, None, flat=_FLAT))
        else:
            cos, sin = _cos_sin(to_unit(bin_means(block, size), limits))
        c, s = (v.reshape(-1, size).astype(np.float32) for v in (cos, sin))
        a, b = (c, s) if method == "summation" else (s, c)
        planes = images.reshape(-1, size, size)
        _rank_two(a, c, b, s, stretch, *quantisation(images.dtype), planes)

    shape = (windows.shape[1], size, size)
    return paint_images(
        paint, windows, shape, dtype=dtype, flatten=flatten, n_jobs=n_jobs
    )


def _used_shades(
    windows: NDArray[Any], method: str, reduce: str, size: int, limits: Floats64 | None
) -> Floats64:
    """Return the low and the high end of each channel's shades."""
    count = min(len(windows), max(_CONTRAST_PIXELS // size**2, 1))
    sample, ends = windows[spread(count, len(windows))], []
    for c in range(windows.shape[1]):
        scale = "window" if limits is None else limits[[c]]
        images = gasf_images(
            sample[:, c], method=method, reduce=reduce, image_size=size, scale=scale
        )
        low, high = dataset_range(images.reshape(count, 1, -1))[0]
        ends.append((low, high) if high - low > _LEAST_CONTRAST else (0, 1))
    return np.array(ends, np.float64)


def _stretch(shades: Floats64) -> NDArray[np.float32]:
    """Return the slope and the offset that take each channel's field to its shades."""
    low, high = shades.T
    if np.any(high - low <= _LEAST_CONTRAST):
        raise ValueError(
            f"contrast must hold (low, high) for each channel; got {shades}."
        )
    return np.column_stack([0.5 / (high - low), (0.5 - low) / (high - low)]).astype(
        "f4"
    )


def _cos_sin(unit: Floats64) -> tuple[Floats64, Floats64]:
    return 2 * unit - 1, 2 * np.sqrt(unit * (1 - unit))


@kernel
def _rank_two(
    a: NDArray[np.float32],
    cos: NDArray[np.float32],
    b: NDArray[np.float32],
    sin: NDArray[np.float32],
    stretch: NDArray[np.float32],
    white: np.float32,
    rounding: np.float32,
    planes: NDArray[Any],
) -> None:
    """Store the field ``a[i] * cos[j] - b[i] * sin[j]`` of each plane."""
    zero, one = np.float32(0), np.float32(1)
    for p in range(len(planes)):
        c, s = cos[p], sin[p]
        slope, offset = stretch[p % len(stretch)]
        for i in range(len(c)):
            row, a_i, b_i = planes[p, i], a[p, i], b[p, i]
            for j in range(len(c)):
                shade = (a_i * c[j] - b_i * s[j]) * slope + offset
                row[j] = min(max(shade, zero), one) * white + rounding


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
    contrast : {"full", "dataset"}, default="full"
        "dataset" stretches each channel's shades, so that their 0.1 and 99.9
        percentiles in `fit` become 0 and 1. It is meant for ``reduce="field"``, whose
        image of a fast vibration is otherwise almost black.
    image_size : int or None, default=224
        The height and width, at most 2048. Above the window length, samples repeat.
        None keeps a row for each sample.
    scale, dtype, flatten, n_jobs
        See :class:`SDPTransformer`.

    Attributes
    ----------
    scale_ : ndarray of shape (n_channels, 2) or None
        Each channel's low and high end, with ``scale="dataset"``.
    contrast_ : ndarray of shape (n_channels, 2) or None
        The shades that become 0 and 1, with ``contrast="dataset"``.
    window_shape_ : tuple of (n_channels, n_times)
    image_shape_ : tuple of (n_planes, height, width)

    See Also
    --------
    gasf_images : The same as a function.
    RecurrenceTransformer, MTFTransformer : Other images of every pair of moments.

    References
    ----------
    .. [1] Z. Wang and T. Oates, "Encoding Time Series as Images for Visual Inspection
       and Classification Using Tiled Convolutional Neural Networks", AAAI Workshop,
       2015.
    .. [2] "A transfer learning approach based tool wear detection in the turning
       process using vibration signals", equations 1 to 3.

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
        contrast: str = "full",
        image_size: int | None = 224,
        scale: str = "window",
        dtype: DTypeLike = "float32",
        flatten: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.reduce = reduce
        self.contrast = contrast
        self.image_size = image_size
        self.scale = scale
        self.dtype = dtype
        self.flatten = flatten
        self.n_jobs = n_jobs

    def _check_params(self) -> None:
        super()._check_params()
        check_option(self.contrast, "contrast", ("full", "dataset"))

    def _learn(self, windows: NDArray[Any]) -> None:
        super()._learn(windows)
        self.contrast_ = None
        if self.contrast == "dataset":
            size = field_size(self.image_size, windows.shape[-1])
            self.contrast_ = _used_shades(
                windows, self.method, self.reduce, size, self.scale_
            )

    def _encode(self, windows: NDArray[Any], **shared: Unpack[Shared]) -> NDArray[Any]:
        return gasf_images(
            windows,
            method=self.method,
            reduce=self.reduce,
            contrast="full" if self.contrast_ is None else self.contrast_,
            image_size=self.image_size,
            **shared,
        )

    def _backproject(self, windows: NDArray[Any], maps: Floats64) -> Floats64:
        return field_to_points(maps, windows.shape[-1])

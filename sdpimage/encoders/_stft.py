"""The magnitude of the short-time Fourier transform."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy.fft import rfft
from scipy.signal import get_window

from .._validation import check_count, check_number
from ..signals import check_windows, split_blocks
from ._base import BaseEncoder
from ._blocks import check_image_size, paint_images
from ._compile import kernel
from ._resize import resize_transposed
from ._scaling import TAIL, Scale, resolve_scale

# Deeper than this many decibels, the rounding of float32 would show in the image.
_FLOAT32_RANGE = 100
# In one unit of a natural logarithm.
_DECIBELS = 20 / np.log(10)
# A sum vectorises only as several sums side by side.
_LANES = 128

Taper = str | tuple[Any, ...]


def stft_images(
    X: ArrayLike,
    *,
    frame_length: int = 256,
    hop: int = 128,
    taper: Taper = "hann",
    dynamic_range: float = 80.0,
    image_size: int | None = 224,
    scale: Scale = "window",
    dtype: DTypeLike = "float32",
    flatten: bool = False,
    n_jobs: int | None = None,
) -> NDArray[Any]:
    """Compute the spectrogram of each window, in decibels.

    Parameters
    ----------
    X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
        The windows.
    frame_length, hop, taper, dynamic_range, image_size, dtype, flatten, n_jobs
        See :class:`STFTTransformer`.
    scale : {"window", "dataset"} or array-like of shape (n_channels,)
        The magnitude that maps to 1: each window's peak, that of all of `X`, or a
        given one for each channel.

    Returns
    -------
    ndarray of shape (n_windows, n_channels, height, width)
        Frequency runs down the rows from 0 Hz, and time along the columns.

    Examples
    --------
    >>> import numpy as np
    >>> from sdpimage import stft_images
    >>> tone = np.sin(2 * np.pi * np.arange(512) * 10 / 256)
    >>> stft_images([tone], image_size=None)[0, 0].argmax(axis=0).tolist()
    [10, 10, 10]
    """
    windows = check_windows(X, finite=False)
    frames = _Frames(windows.shape[-1], frame_length, hop, taper)
    dynamic_range = check_number(dynamic_range, "dynamic_range", high=300)
    precision = np.float32 if dynamic_range <= _FLOAT32_RANGE else np.float64
    size = frames.shape if image_size is None else (check_image_size(image_size),) * 2
    tops = resolve_scale(scale, windows, (), frames.dataset_top)

    def paint(block: NDArray[Any], images: NDArray[Any]) -> None:
        magnitude, unit = frames.magnitude(block, precision)
        top = magnitude.max(axis=(2, 3)) if tops is None else tops / unit
        with np.errstate(divide="ignore"):
            shades = np.log(magnitude, out=magnitude).reshape(top.size, -1)
        log_top = np.log(np.where(top > 0, top, np.inf)).ravel()
        _shade(shades, log_top.astype(precision), precision(_DECIBELS / dynamic_range))
        planes = shades.astype(np.float32, copy=False).reshape(-1, *magnitude.shape[2:])
        resize_transposed(planes, images.reshape(-1, *size))

    shape = (windows.shape[1], *size)
    return paint_images(
        paint, windows, shape, dtype=dtype, flatten=flatten, n_jobs=n_jobs
    )


class _Frames:
    """The tapered frames of windows of one length."""

    def __init__(self, n_times: int, frame_length: int, hop: int, taper: Taper) -> None:
        self.length = check_count(frame_length, "frame_length", low=2)
        self.hop = check_count(hop, "hop")
        if self.length > n_times:
            raise ValueError(
                "frame_length must not exceed the window length; got "
                f"frame_length={frame_length} for windows with {n_times} feature(s)."
            )
        try:
            self.taper = _periodic_taper(taper, self.length)
        except (TypeError, ValueError) as error:
            raise ValueError(
                "taper must be a name or a tuple that scipy.signal.get_window knows, "
                f"such as 'hann' or ('kaiser', 8); got {taper!r}."
            ) from error
        self.shape = (self.length // 2 + 1, (n_times - self.length) // self.hop + 1)

    def magnitude(self, windows: NDArray[Any], precision: Any) -> tuple[Any, Any]:
        """Return ``(n_windows, n_channels, n_frames, n_bins)`` and each one's unit."""
        is_exact = np.can_cast(windows.dtype, np.float32)
        rows = np.ascontiguousarray(windows, np.float32 if is_exact else np.float64)
        rows = rows.reshape(-1, windows.shape[-1])
        low = rows.min(axis=1).astype(np.float64)
        unit = rows.max(axis=1) - low
        unit[unit == 0] = 1
        frames = np.empty((len(rows), self.shape[1], self.length), precision)
        _cut(rows, low, unit, self.taper.astype(precision), self.hop, frames)
        magnitude = np.abs(rfft(frames.reshape(*windows.shape[:2], -1, self.length)))
        return magnitude, unit.reshape(windows.shape[:2])

    def dataset_top(self, windows: NDArray[Any]) -> NDArray[np.float64]:
        """Return a high percentile of each channel's peak magnitudes."""
        peaks = np.empty(windows.shape[:2])
        for block in split_blocks(windows):
            magnitude, unit = self.magnitude(windows[block], np.float32)
            peaks[block] = magnitude.max(axis=(2, 3)) * unit
        return np.quantile(peaks, 1 - TAIL, axis=0)


@kernel
def _cut(rows: Any, low: Any, unit: Any, taper: Any, hop: int, frames: Any) -> None:
    """Set the tapered frames of each row, less its mean and over its unit."""
    n_times = rows.shape[1]
    sums, centred = np.empty(_LANES), np.empty(n_times, frames.dtype)
    for p in range(len(rows)):
        # The mean of a constant is not exact, but the mean of zeros is.
        sums[:], floor = 0, low[p]
        for start in range(0, n_times, _LANES):
            for i in range(min(_LANES, n_times - start)):
                sums[i] += rows[p, np.uint64(start + i)] - floor
        mean, scale = sums.sum() / n_times, 1 / unit[p]
        for i in range(n_times):
            centred[i] = (rows[p, i] - floor - mean) * scale
        for f in range(frames.shape[1]):
            for i in range(len(taper)):
                frames[p, f, i] = centred[np.uint64(f * hop + i)] * taper[i]


@kernel
def _shade(logs: NDArray[Any], log_top: NDArray[Any], slope: Any) -> None:
    """Turn each plane's log magnitudes into shades, in place."""
    zero, one = np.float32(0), np.float32(1)
    for p, top in enumerate(log_top):
        for i in range(logs.shape[1]):
            logs[p, i] = min(max(one + slope * (logs[p, i] - top), zero), one)


@lru_cache(maxsize=8)
def _periodic_taper(taper: Taper, length: int) -> NDArray[np.float64]:
    if not isinstance(taper, str | tuple):
        raise TypeError("scipy would take a number for the beta of a Kaiser window.")
    return get_window(taper, length, fftbins=True)


class STFTTransformer(BaseEncoder):
    """Turn windows into spectrograms.

    The window's mean is removed and only whole frames are used, so 512 samples give
    just three frames with the defaults. Row 0 is 0 Hz.

    Parameters
    ----------
    frame_length : int, default=256
        Samples in a frame, at most the window length.
    hop : int, default=128
        Samples between the starts of frames.
    taper : str or tuple, default="hann"
        A window for :func:`scipy.signal.get_window`, taken in its periodic form.
    dynamic_range : float, default=80.0
        The decibels below the top that map to 0.
    image_size : int or None, default=224
        The height and width, at most 2048. Resizing is bilinear, and antialiased when
        shrinking. None keeps ``(frame_length // 2 + 1, n_frames)``.
    scale : {"window", "dataset"}, default="window"
        The top, which maps to 1, is each window's peak magnitude or, for each channel,
        the 99.9 percentile of those peaks in `fit`. A constant window is all 0.
    dtype, flatten, n_jobs
        See :class:`SDPTransformer`.

    Attributes
    ----------
    scale_ : ndarray of shape (n_channels,) or None
        Each channel's top, with ``scale="dataset"``.
    window_shape_ : tuple of (n_channels, n_times)
    image_shape_ : tuple of (n_planes, height, width)

    Examples
    --------
    >>> import numpy as np
    >>> from sdpimage import STFTTransformer
    >>> windows = np.random.default_rng(0).normal(size=(4, 512))
    >>> STFTTransformer(image_size=None).fit_transform(windows).shape
    (4, 1, 129, 3)
    """

    def __init__(
        self,
        *,
        frame_length: int = 256,
        hop: int = 128,
        taper: Taper = "hann",
        dynamic_range: float = 80.0,
        image_size: int | None = 224,
        scale: str = "window",
        dtype: DTypeLike = "float32",
        flatten: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.frame_length = frame_length
        self.hop = hop
        self.taper = taper
        self.dynamic_range = dynamic_range
        self.image_size = image_size
        self.scale = scale
        self.dtype = dtype
        self.flatten = flatten
        self.n_jobs = n_jobs

    def _learn_scale(self, windows: NDArray[Any]) -> NDArray[np.float64]:
        frames = _Frames(windows.shape[-1], self.frame_length, self.hop, self.taper)
        return frames.dataset_top(windows)

    def _encode(self, windows: NDArray[Any], **shared: Any) -> NDArray[Any]:
        return stft_images(
            windows,
            frame_length=self.frame_length,
            hop=self.hop,
            taper=self.taper,
            dynamic_range=self.dynamic_range,
            **shared,
        )

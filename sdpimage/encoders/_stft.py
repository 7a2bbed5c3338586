"""The magnitude of the short-time Fourier transform."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy.fft import rfft
from scipy.signal import get_window

from .._compile import kernel
from .._validation import check_count
from ..signals import check_windows
from ._resize import credit
from ._scaling import Floats64, Scale
from ._spectral import Real, Spectra, SpectralEncoder, decibel_images

Taper = str | tuple[str | float, ...]

_MAX_FFT = 2**24


def stft_images(
    X: ArrayLike,
    *,
    frame_length: int = 256,
    hop: int = 128,
    n_fft: int | None = None,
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
    frame_length, hop, n_fft, taper, dynamic_range, image_size, dtype, flatten, n_jobs
        See :class:`STFTTransformer`.
    scale : {"window", "dataset"} or array-like of shape (n_channels,)
        The magnitude that maps to 1: each window's peak, that of all of `X`, or a
        given one for each channel.

    Returns
    -------
    ndarray of shape (n_windows, n_channels, height, width)
        Frequency runs down the rows from 0 Hz, and time along the columns.

    See Also
    --------
    STFTTransformer : The same as a scikit-learn transformer, with its axes in Hz.

    Examples
    --------
    >>> import numpy as np
    >>> from sdpimage import stft_images
    >>> tone = np.sin(2 * np.pi * np.arange(512) * 10 / 256)
    >>> stft_images([tone], image_size=None)[0, 0].argmax(axis=0).tolist()
    [10, 10, 10]
    """
    windows = check_windows(X, finite=False)
    return decibel_images(
        windows,
        _Frames(windows.shape[-1], frame_length, hop, n_fft, taper),
        dynamic_range=dynamic_range,
        image_size=image_size,
        scale=scale,
        dtype=dtype,
        flatten=flatten,
        n_jobs=n_jobs,
    )


class _Frames(Spectra):
    """The spectra of tapered frames."""

    def __init__(
        self, n_times: int, frame_length: int, hop: int, n_fft: int | None, taper: Taper
    ) -> None:
        self.n_times, self.hop = n_times, check_count(hop, "hop")
        length = check_count(frame_length, "frame_length", low=2)
        if length > n_times:
            raise ValueError(
                "frame_length must not exceed the window length; got "
                f"frame_length={frame_length} for windows with {n_times} feature(s)."
            )
        self.n_fft = (
            length
            if n_fft is None
            else check_count(n_fft, "n_fft", low=length, high=max(length, _MAX_FFT))
        )
        try:
            self.taper = _periodic_taper(taper, length)
        except (TypeError, ValueError) as error:
            raise ValueError(
                "taper must be a name or a tuple that scipy.signal.get_window knows, "
                f"such as 'hann' or ('kaiser', 8); got {taper!r}."
            ) from error
        self.shape = (self.n_fft // 2 + 1, (n_times - length) // self.hop + 1)

    def magnitude(self, rows: Real) -> Real:
        frames = np.empty((len(rows), self.shape[1], len(self.taper)), rows.dtype)
        _cut(rows, self.taper.astype(rows.dtype), self.hop, frames)
        return np.abs(rfft(frames, self.n_fft))

    def frequencies(self) -> Floats64:
        return np.arange(self.shape[0], dtype=np.float64) / self.n_fft

    def times(self) -> Floats64:
        return (
            np.arange(self.shape[1], dtype=np.float64) * self.hop + len(self.taper) / 2
        )

    def to_samples(self, columns: Floats64) -> Floats64:
        starts = np.arange(self.shape[1])[:, np.newaxis] * self.hop
        samples = starts + np.arange(len(self.taper))
        return credit(columns, samples, np.abs(self.taper), self.n_times)


@kernel
def _cut(rows: Real, taper: Real, hop: int, frames: Real) -> None:
    """Set the tapered frames of each row."""
    for p in range(len(rows)):
        for f in range(frames.shape[1]):
            for i in range(len(taper)):
                frames[p, f, i] = rows[p, np.uint64(f * hop + i)] * taper[i]


@lru_cache(maxsize=8)
def _periodic_taper(taper: Taper, length: int) -> NDArray[np.float64]:
    if not isinstance(taper, str | tuple):
        raise TypeError("scipy would take a number for the beta of a Kaiser window.")
    return get_window(taper, length, fftbins=True)


class STFTTransformer(SpectralEncoder):
    """Turn windows into spectrograms.

    The window's mean is removed and only whole frames are used, so 512 samples give
    just three frames with the defaults. Row 0 is 0 Hz.

    Parameters
    ----------
    frame_length : int, default=256
        Samples in a frame, at most the window length.
    hop : int, default=128
        Samples between the starts of frames.
    n_fft : int, default=None
        Pad each frame with zeros to this length, for more rows. None pads nothing.
    taper : str or tuple, default="hann"
        A window for :func:`scipy.signal.get_window`, taken in its periodic form.
    dynamic_range : float, default=80.0
        The decibels below the top that map to 0.
    image_size : int or None, default=224
        The height and width, at most 2048. Resizing is bilinear, and antialiased when
        shrinking. None keeps ``(n_fft // 2 + 1, n_frames)``.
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

    See Also
    --------
    stft_images : The same as a function.
    CWTTransformer : Finer in time at high frequencies, and in frequency at low ones.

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
        n_fft: int | None = None,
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
        self.n_fft = n_fft
        self.taper = taper
        self.dynamic_range = dynamic_range
        self.image_size = image_size
        self.scale = scale
        self.dtype = dtype
        self.flatten = flatten
        self.n_jobs = n_jobs

    def _spectra(self) -> Spectra:
        n_times = self.window_shape_[1]
        return _Frames(n_times, self.frame_length, self.hop, self.n_fft, self.taper)

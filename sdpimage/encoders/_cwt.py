"""The magnitude of the continuous wavelet transform."""

from functools import lru_cache
from typing import Any

import numpy as np
import pywt
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy.signal import unit_impulse

from .._validation import check_count
from ..signals import check_windows
from ._blocks import MAX_IMAGE_SIZE
from ._filter_bank import BAND, Band, make_band, respond
from ._scaling import Floats64, Scale
from ._spectral import Real, Spectra, SpectralEncoder, decibel_images

# The automatic scales run from this many cycles in a window to this many a sample.
_FEWEST_CYCLES, _HIGHEST_FREQUENCY = 8, 0.45


def cwt_images(
    X: ArrayLike,
    *,
    wavelet: str = "cmor1.5-1.0",
    scales: int | ArrayLike = 64,
    dynamic_range: float = 60.0,
    image_size: int | None = 224,
    scale: Scale = "window",
    dtype: DTypeLike = "float32",
    flatten: bool = False,
    n_jobs: int | None = None,
) -> NDArray[Any]:
    """Compute the scalogram of each window, in decibels.

    Parameters
    ----------
    X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
        The windows.
    wavelet, scales, dynamic_range, image_size, dtype, flatten, n_jobs
        See :class:`CWTTransformer`.
    scale : {"window", "dataset"} or array-like of shape (n_channels,)
        As for :func:`stft_images`.

    Returns
    -------
    ndarray of shape (n_windows, n_channels, height, width)
        The scales run down the rows, and time along the columns.

    See Also
    --------
    CWTTransformer : The same as a scikit-learn transformer, with its axes in Hz.

    Examples
    --------
    >>> import numpy as np
    >>> from sdpimage import cwt_images
    >>> tone = np.sin(2 * np.pi * np.arange(512) / 10)
    >>> image = cwt_images([tone], scales=[5, 10, 20], image_size=None)[0, 0]
    >>> int(image[:, 256].argmax())
    1
    """
    windows = check_windows(X, finite=False)
    return decibel_images(
        windows,
        _Wavelets(windows.shape[-1], wavelet, scales),
        dynamic_range=dynamic_range,
        image_size=image_size,
        scale=scale,
        dtype=dtype,
        flatten=flatten,
        n_jobs=n_jobs,
    )


class _Wavelets(Spectra):
    """The response of a window to a wavelet at several scales."""

    def __init__(self, n_times: int, wavelet: str, scales: int | ArrayLike) -> None:
        self.wavelet, self.centre = wavelet, _centre_frequency(str(wavelet))
        if np.ndim(scales) == 0:
            count = check_count(scales, "scales", high=MAX_IMAGE_SIZE)
            lowest = min(_FEWEST_CYCLES / n_times, _HIGHEST_FREQUENCY / 4)
            self.scales = self.centre / np.geomspace(lowest, _HIGHEST_FREQUENCY, count)
        else:
            self.scales = np.asarray(scales, np.float64)
            is_list = self.scales.ndim == 1 and 0 < len(self.scales) <= MAX_IMAGE_SIZE
            if not is_list or not np.all((self.scales > 0) & (self.scales <= n_times)):
                raise ValueError(
                    f"scales must be a count, or 1 to {MAX_IMAGE_SIZE} numbers above 0 "
                    f"and at most the window length of {n_times}; got {scales!r}."
                )
        self.shape = (len(self.scales), n_times)

    def magnitude(self, rows: Real) -> Real:
        scales, n_times = tuple(self.scales.tolist()), rows.shape[1]
        bands = _bands(self.wavelet, scales, n_times, rows.dtype)
        return np.ascontiguousarray(respond(rows, bands)[..., : len(scales)])

    def frequencies(self) -> Floats64:
        return self.centre / self.scales

    def times(self) -> Floats64:
        return np.arange(self.shape[1], dtype=np.float64)

    def to_samples(self, columns: Floats64) -> Floats64:
        return columns


@lru_cache(maxsize=8)
def _centre_frequency(wavelet: str) -> float:
    try:
        return float(pywt.central_frequency(pywt.ContinuousWavelet(wavelet)))
    except (TypeError, ValueError) as error:
        raise ValueError(
            "wavelet must name a continuous wavelet of PyWavelets, such as "
            f"'cmor1.5-1.0', 'morl' or 'mexh'; got {wavelet!r}."
        ) from error


@lru_cache(maxsize=4)
def _bands(
    wavelet: str, scales: tuple[float, ...], n_times: int, precision: np.dtype[Any]
) -> list[Band]:
    """Take the filters from PyWavelets' response to an impulse, so as to equal it."""
    impulse = unit_impulse(2 * n_times - 1, "mid")
    groups = (scales[i : i + BAND] for i in range(0, len(scales), BAND))
    # Its default precision has changed before, which would change a saved model.
    responses = (
        pywt.cwt(impulse, group, wavelet, method="fft", precision=12)[0]
        for group in groups
    )
    return [make_band(taps, precision) for taps in responses]


class CWTTransformer(SpectralEncoder):
    """Turn windows into scalograms, by the continuous wavelet transform.

    A pixel is the magnitude of ``pywt.cwt`` of the window less its mean, in decibels.

    Parameters
    ----------
    wavelet : str, default="cmor1.5-1.0"
        A continuous wavelet of PyWavelets. The default is a complex Morlet wavelet,
        whose magnitude does not ripple with the signal's phase.
    scales : int or array-like, default=64
        The wavelet's widths in samples, one for each row. A count spaces that many
        evenly in log frequency, from eight cycles a window in row 0 up to 0.45 times
        the sample rate.
    dynamic_range : float, default=60.0
        The decibels below the top that map to 0.
    image_size : int or None, default=224
        The height and width, at most 2048. None keeps ``(n_scales, n_times)``.
    scale, dtype, flatten, n_jobs
        See :class:`STFTTransformer`.

    Attributes
    ----------
    scale_ : ndarray of shape (n_channels,) or None
        Each channel's top, with ``scale="dataset"``.
    window_shape_ : tuple of (n_channels, n_times)
    image_shape_ : tuple of (n_planes, height, width)

    See Also
    --------
    cwt_images : The same as a function.
    STFTTransformer : Equally fine at every frequency.

    References
    ----------
    .. [1] PyWavelets, https://doi.org/10.21105/joss.01237.

    Examples
    --------
    >>> import numpy as np
    >>> from sdpimage import CWTTransformer
    >>> windows = np.random.default_rng(0).normal(size=(4, 500))
    >>> encoder = CWTTransformer(scales=3, image_size=None).fit(windows)
    >>> encoder.transform(windows).shape
    (4, 1, 3, 500)
    >>> encoder.get_frequencies(sample_rate=1000).round().tolist()
    [16.0, 85.0, 450.0]
    """

    def __init__(
        self,
        *,
        wavelet: str = "cmor1.5-1.0",
        scales: int | ArrayLike = 64,
        dynamic_range: float = 60.0,
        image_size: int | None = 224,
        scale: str = "window",
        dtype: DTypeLike = "float32",
        flatten: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.wavelet = wavelet
        self.scales = scales
        self.dynamic_range = dynamic_range
        self.image_size = image_size
        self.scale = scale
        self.dtype = dtype
        self.flatten = flatten
        self.n_jobs = n_jobs

    def _spectra(self) -> Spectra:
        return _Wavelets(self.window_shape_[1], self.wavelet, self.scales)

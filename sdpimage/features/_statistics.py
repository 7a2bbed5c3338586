"""Classical statistics of a window and of its spectrum."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.fft import rfft, rfftfreq

from .._numeric import divide_or_zero
from .._validation import check_count, check_option
from ._base import MAX_BANDS, ChannelFeatures

_QUIET = 1e-3
_FAINT_BAND = 1e-4


class SignalFeatures(ChannelFeatures):
    """Describe each channel of a window by classical statistics.

    In time: ``mean``, ``std``, ``rms``, ``peak`` (the largest magnitude),
    ``peak_to_peak``, ``crest_factor`` (peak over RMS), ``skewness`` and excess
    ``kurtosis``. From the power spectrum without its mean, in cycles a sample:
    ``dominant_frequency``, ``spectral_centroid``, ``spectral_spread``,
    ``spectral_entropy`` and the share of the power in each ``band``. What a constant
    window leaves undefined is 0.

    Parameters
    ----------
    n_bands : int, default=8
        The number of bands of equal width up to half the sample rate; at most 4096.
    log : bool, default=False
        Take the logarithm of the amplitudes, the crest factor, the kurtosis plus 3 and
        the bands, which change by factors. That suits linear models. A floor keeps each
        finite: for amplitudes, a thousandth of the channel's usual range in `fit`.

    Attributes
    ----------
    features_ : tuple of str
        The features of one channel.
    floor_ : ndarray of shape (n_channels,)
        The least amplitude of each channel, with ``log=True``.
    window_shape_ : tuple of (n_channels, n_times)

    See Also
    --------
    LogSpectrum : A finer spectrum.
    EnvelopeSpectrum : The rates at which bursts repeat.

    Examples
    --------
    >>> from sdpimage import SignalFeatures
    >>> features = SignalFeatures().set_output(transform="pandas")
    >>> features.fit_transform([[3, -3, 3, -3]])[["ch0_rms", "ch0_dominant_frequency"]]
       ch0_rms  ch0_dominant_frequency
    0      3.0                     0.5
    """

    def __init__(self, *, n_bands: int = 8, log: bool = False) -> None:
        self.n_bands = n_bands
        self.log = log

    def _check_params(self) -> None:
        check_count(self.n_bands, "n_bands", low=0, high=MAX_BANDS)
        check_option(self.log, "log", (False, True))

    def _learn(self, windows: NDArray[Any]) -> None:
        ranges = windows.max(axis=-1).astype(np.float64) - windows.min(axis=-1)
        self.floor_ = _QUIET * np.median(ranges, axis=0) + np.finfo(np.float64).tiny

    def _describe(self, windows: NDArray[Any]) -> dict[str, NDArray[Any]]:
        features = _features(windows, self.n_bands)
        if self.log:
            features["kurtosis"] += 3
            floors = {
                **dict.fromkeys(["std", "rms", "peak", "peak_to_peak"], self.floor_),
                **dict.fromkeys(["crest_factor", "kurtosis"], 1),
                **{f"band{i}": _FAINT_BAND for i in range(self.n_bands)},
            }
            for name, floor in floors.items():
                features[name] = np.log(np.maximum(features[name], floor))
        return features


def _mean_product(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    return np.einsum("...i,...i->...", a, b) / a.shape[-1]


def _features(windows: NDArray[Any], n_bands: int) -> dict[str, NDArray[Any]]:
    centred = windows.astype(np.float64, order="C")
    low, high = centred.min(axis=-1), centred.max(axis=-1)
    # The mean of a constant is not exact, but the mean of zeros is.
    centred -= low[..., np.newaxis]
    above_low = centred.mean(axis=-1)
    centred -= above_low[..., np.newaxis]
    mean, std = low + above_low, np.sqrt(_mean_product(centred, centred))
    rms, peak = np.hypot(mean, std), np.maximum(-low, high)
    standard = divide_or_zero(centred, std[..., np.newaxis])
    squared = standard * standard
    return {
        "mean": mean,
        "std": std,
        "rms": rms,
        "peak": peak,
        "peak_to_peak": high - low,
        "crest_factor": divide_or_zero(peak, rms),
        "skewness": _mean_product(squared, standard),
        "kurtosis": _mean_product(squared, squared) - 3 * (std > 0),
        **_spectral_features(standard, n_bands),
    }


def _spectral_features(standard: NDArray[Any], n_bands: int) -> dict[str, NDArray[Any]]:
    power, frequency = np.abs(rfft(standard)) ** 2, rfftfreq(standard.shape[-1])
    share = divide_or_zero(power, power.sum(axis=-1, keepdims=True))
    centroid = share @ frequency
    band = np.minimum((2 * frequency * n_bands).astype(int), n_bands - 1)
    bands = share @ (band[:, np.newaxis] == np.arange(n_bands))
    return {
        "dominant_frequency": frequency[share.argmax(axis=-1)],
        "spectral_centroid": centroid,
        "spectral_spread": np.sqrt((share @ frequency**2 - centroid**2).clip(0)),
        "spectral_entropy": -(share * np.log(share.clip(1e-300))).sum(axis=-1),
        **{f"band{i}": bands[..., i] for i in range(n_bands)},
    }

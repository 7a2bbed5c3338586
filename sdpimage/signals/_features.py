"""Classical statistics of a window and of its spectrum."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.fft import rfft, rfftfreq
from sklearn.utils import Tags

from .._validation import check_count, check_input_features
from ._base import WindowTransformer
from ._windows import split_blocks


class SignalFeatures(WindowTransformer):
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
        The number of bands of equal width up to half the sample rate.

    Attributes
    ----------
    window_shape_ : tuple of (n_channels, n_times)

    Examples
    --------
    >>> from sdpimage import SignalFeatures
    >>> features = SignalFeatures().set_output(transform="pandas")
    >>> features.fit_transform([[3, -3, 3, -3]])[["ch0_rms", "ch0_dominant_frequency"]]
       ch0_rms  ch0_dominant_frequency
    0      3.0                     0.5
    """

    def __init__(self, *, n_bands: int = 8) -> None:
        self.n_bands = n_bands

    def fit(self, X: Any, y: Any = None) -> Self:
        """Note the shape of the windows; nothing is learned.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            The windows.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        check_count(self.n_bands, "n_bands", low=0)
        self._fit_windows(X)
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Return the features of each window, channel by channel.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            Windows with the length and the channels of those in `fit`.

        Returns
        -------
        ndarray of shape (n_windows, n_channels * (12 + n_bands))
        """
        windows = self._match_windows(X)
        blocks = [
            np.stack(list(_features(windows[block], self.n_bands).values()), axis=-1)
            for block in split_blocks(windows)
        ]
        return np.concatenate(blocks).reshape(len(windows), -1)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the features ``ch<channel>_<feature>``.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Only checked against the names seen in `fit`.

        Returns
        -------
        ndarray of str
        """
        check_input_features(self, input_features)
        features = _features(np.zeros((1, 1, 2)), self.n_bands)
        channels = range(self.window_shape_[0])
        return np.array(
            [f"ch{c}_{name}" for c in channels for name in features], object
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags


def _ratio(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    return a / np.where(b > 0, b, np.inf)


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
    standard = _ratio(centred, std[..., np.newaxis])
    squared = standard * standard
    return {
        "mean": mean,
        "std": std,
        "rms": rms,
        "peak": peak,
        "peak_to_peak": high - low,
        "crest_factor": _ratio(peak, rms),
        "skewness": _mean_product(squared, standard),
        "kurtosis": _mean_product(squared, squared) - 3 * (std > 0),
        **_spectral_features(standard, n_bands),
    }


def _spectral_features(standard: NDArray[Any], n_bands: int) -> dict[str, NDArray[Any]]:
    power, frequency = np.abs(rfft(standard)) ** 2, rfftfreq(standard.shape[-1])
    share = _ratio(power, power.sum(axis=-1, keepdims=True))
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

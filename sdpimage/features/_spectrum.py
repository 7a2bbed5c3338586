"""The power of a signal in bands of frequency."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.fft import rfft

from .._validation import check_count, check_option
from ._base import MAX_BANDS, ChannelFeatures

_SPACINGS: dict[str, Callable[..., NDArray[np.float64]]] = {
    "linear": np.linspace,
    "geometric": np.geomspace,
}
_FAINT = 1e-6


def band_power(
    signals: NDArray[np.float64], n_bands: int, spacing: str
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Return where each band starts, in cycles a window, and the power in it."""
    n_times = signals.shape[-1]
    if n_times < 2:
        raise ValueError("A spectrum needs windows longer than 1 feature(s).")
    # The mean of a constant is not exact, but the mean of zeros is.
    centred = signals - signals[..., :1]
    centred -= centred.mean(axis=-1, keepdims=True)
    centred *= np.hanning(n_times)
    power = np.abs(rfft(centred)) ** 2
    edges = _SPACINGS[spacing](1, power.shape[-1], n_bands, endpoint=False)
    starts = np.unique(edges.astype(np.intp))
    return starts, np.add.reduceat(power, starts, axis=-1)


class LogSpectrum(ChannelFeatures):
    """Describe each channel by the logarithm of its power in bands of frequency.

    The feature ``cycles<k>`` belongs to the band that starts at k cycles a window,
    which is ``k * sample_rate / n_times`` Hz. The window's mean is left out.

    Parameters
    ----------
    n_bands : int, default=32
        The most bands, up to 4096. Those narrower than one cycle a window merge.
    spacing : {"linear", "geometric"}, default="linear"
        Bands of equal width, or bands that widen with frequency. The second kind
        resolves the low frequencies, where the spindle and the teeth are heard.
    relative : bool, default=False
        Subtract the mean of the channel's bands. That leaves the shape of the spectrum,
        which does not depend on the signal's size.

    Attributes
    ----------
    features_ : tuple of str
        The features of one channel.
    floor_ : ndarray of shape (n_channels,)
        Added to every band to keep its logarithm finite: a millionth of the power of
        the channel's average band, in a usual window of `fit`.
    window_shape_ : tuple of (n_channels, n_times)

    See Also
    --------
    EnvelopeSpectrum : The rates at which bursts repeat.
    SignalFeatures : Classical statistics, with a coarser spectrum.

    Examples
    --------
    >>> import numpy as np
    >>> from sdpimage import LogSpectrum
    >>> tone = np.sin(2 * np.pi * 45 * np.arange(512) / 512)
    >>> spectrum = LogSpectrum().set_output(transform="pandas")
    >>> spectrum.fit_transform([tone]).iloc[0].idxmax()
    'ch0_cycles41'
    """

    def __init__(
        self, *, n_bands: int = 32, spacing: str = "linear", relative: bool = False
    ) -> None:
        self.n_bands = n_bands
        self.spacing = spacing
        self.relative = relative

    def _check_params(self) -> None:
        check_count(self.n_bands, "n_bands", high=MAX_BANDS)
        check_option(self.spacing, "spacing", _SPACINGS)
        check_option(self.relative, "relative", (False, True))

    def _learn(self, windows: NDArray[Any]) -> None:
        sample = windows[:: 1 + len(windows) // 256].astype(np.float64)
        bands = band_power(sample, self.n_bands, self.spacing)[1].mean(axis=-1)
        self.floor_ = _FAINT * np.median(bands, axis=0) + np.finfo(np.float64).tiny

    def _describe(self, windows: NDArray[Any]) -> dict[str, NDArray[Any]]:
        samples = windows.astype(np.float64)
        starts, bands = band_power(samples, self.n_bands, self.spacing)
        logs = np.log(bands + self.floor_[:, np.newaxis])
        if self.relative:
            logs -= logs.mean(axis=-1, keepdims=True)
        return {f"cycles{k}": logs[..., i] for i, k in enumerate(starts)}

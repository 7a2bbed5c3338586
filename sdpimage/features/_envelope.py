"""How often the impacts in a signal repeat."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._numeric import divide_or_zero
from .._validation import check_count
from ._base import MAX_BANDS, ChannelFeatures
from ._spectrum import band_power


class EnvelopeSpectrum(ChannelFeatures):
    """Describe each channel by the rates at which its bursts repeat.

    A chipped tooth or a pitted bearing strikes at a rate set by geometry, while the
    resonances it rings differ from one set-up to the next. The envelope, taken as the
    size of the step between samples, keeps the rate and little of the ringing.

    Each feature ``cycles<k>`` is the square root of the share of the envelope's power
    in the band that starts at k cycles a window. It depends on no unit or offset.

    Parameters
    ----------
    n_bands : int, default=96
        The most bands, up to 4096. They widen geometrically, so that a small change of
        speed stays in one, and those narrower than one cycle a window merge.

    Attributes
    ----------
    features_ : tuple of str
        The features of one channel.
    window_shape_ : tuple of (n_channels, n_times)

    See Also
    --------
    LogSpectrum : The spectrum of the signal itself.

    References
    ----------
    .. [1] R. B. Randall and J. Antoni, "Rolling element bearing diagnostics: a
       tutorial", Mechanical Systems and Signal Processing 25(2), 2011.

    Examples
    --------
    >>> import numpy as np
    >>> from sdpimage import EnvelopeSpectrum
    >>> time = np.linspace(0, 2 * np.pi, 512, endpoint=False)
    >>> bursts = (1 + np.sin(7 * time)) * np.sin(150 * time)
    >>> spectrum = EnvelopeSpectrum().set_output(transform="pandas")
    >>> spectrum.fit_transform([bursts]).iloc[0].idxmax()
    'ch0_cycles7'
    """

    def __init__(self, *, n_bands: int = 96) -> None:
        self.n_bands = n_bands

    def _check_params(self) -> None:
        check_count(self.n_bands, "n_bands", high=MAX_BANDS)

    def _describe(self, windows: NDArray[Any]) -> dict[str, NDArray[Any]]:
        samples = windows.astype(np.float64)
        envelope = np.abs(np.diff(samples, prepend=samples[..., :1]))
        starts, bands = band_power(envelope, self.n_bands, "geometric")
        total = bands.sum(axis=-1, keepdims=True)
        amplitudes = np.sqrt(divide_or_zero(bands, total))
        return {f"cycles{k}": amplitudes[..., i] for i, k in enumerate(starts)}

"""One recording: its waveforms, its spectra and its dot patterns."""

from typing import Any, Self

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from scipy.signal import welch

from .._numeric import spread
from ..encoders import sdp_images
from ..models import RecordingModel, is_quiet
from ..signals import Recording, Span, as_recording, choose_window, locate_passes, slide
from ._pages import name_channel
from ._style import ACCENT, OURS, any_script, literal

_MAX_CHANNELS = 16
_N_WINDOWS = 64
# A longer signal is drawn as its extremes in this many stretches.
_N_COLUMNS = 2000


class RecordingDisplay:
    """For each channel: the waveform with the cutting shaded, its spectrum, its SDP.

    Parameters
    ----------
    recording : Recording
        Of at most 16 channels.
    spans : list of (int, int)
        The first sample of each stretch of cutting, and the one after its last.
    window : int
        The samples in the dot pattern, and in each piece of the spectrum.
    title : str, default=""

    Attributes
    ----------
    axes_ : ndarray of Axes, of shape (n_channels, 3)
    figure_ : Figure

    See Also
    --------
    ExplanationDisplay : Where a network looked in such a signal.

    Examples
    --------
    >>> from sdpimage import RecordingDisplay, make_milling
    >>> [cut] = make_milling(n_tools=1, n_cuts=1, idle=0.5).recordings
    >>> round(RecordingDisplay.from_recording(cut).share, 1)
    0.3
    """

    def __init__(
        self, recording: Recording, spans: list[Span], window: int, *, title: str = ""
    ) -> None:
        self.recording, self.spans = recording, spans
        self.window, self.title = window, title

    @classmethod
    def from_recording(
        cls, recording: Recording, *, model: RecordingModel | None = None
    ) -> Self:
        """Show a recording, and find the part of it that would be judged.

        Parameters
        ----------
        recording : Recording or array-like
            The recording.
        model : fitted model of recordings, default=None
            Shade what this model takes for cutting. None shades the passes that
            :func:`find_passes` finds.

        Returns
        -------
        RecordingDisplay
        """
        recording = as_recording(recording).load()
        if model is None:
            window = min(choose_window([recording]), recording.n_times)
            spans = locate_passes(recording, shortest=window)
        else:
            window = model.window_
            cut = model.windowing_.locate(recording, recording.name or "The recording")
            is_idle = is_quiet(model.guard_.cutting, cut.profile)
            spans = [] if is_idle else cut.spans
        return cls(recording, spans, window, title=recording.name or "").plot()

    @property
    def share(self) -> float:
        """The share of the recording that is shaded."""
        return sum(stop - start for start, stop in self.spans) / self.recording.n_times

    @any_script()
    def plot(self) -> Self:
        """Draw on a new figure.

        Returns
        -------
        self
        """
        recording, window = self.recording, self.window
        if (count := recording.n_channels) > _MAX_CHANNELS:
            raise ValueError(
                f"The recording has {count} channels, and at most {_MAX_CHANNELS} can "
                "be shown; read fewer, with channels=."
            )
        self.figure_, self.axes_ = plt.subplots(
            count,
            3,
            figsize=(11, 1 + 1.7 * count),
            width_ratios=(4, 2.4, 1.3),
            sharex="col",
            squeeze=False,
            layout="constrained",
        )
        signal, rate = np.atleast_2d(recording.signal), recording.sample_rate
        starts = [s for a, b in self.spans for s in range(a, b - window + 1, window)]
        starts = starts or list(range(0, recording.n_times - window + 1, window))
        picks = np.array(starts)[spread(min(len(starts), _N_WINDOWS), len(starts))]
        windows = slide(signal, window)[picks].astype(float)
        frequencies, power = welch(
            windows, rate or 1, nperseg=window, scaling="spectrum"
        )
        images = sdp_images(windows[[len(windows) // 2]], image_size=160)[0]
        for row, (wave, spectrum, pattern) in enumerate(self.axes_):
            self._draw_wave(wave, signal[row], rate or 1)
            wave.set_ylabel(literal(name_channel(recording, row)))
            amplitudes = np.sqrt(2 * power[:, row, 1:].mean(axis=0))
            spectrum.plot(frequencies[1:], amplitudes, color=OURS, lw=0.8)
            spectrum.set_yscale("log" if amplitudes.any() else "linear")
            spectrum.margins(x=0)
            pattern.imshow(images[row], cmap="gray_r", vmin=0, vmax=1)
            pattern.set_axis_off()
        titles = (
            f"Signal, {self.share:.0%} cutting (shaded)",
            "Amplitude spectrum",
            "SDP",
        )
        across = ("Seconds", "Hz", "") if rate else ("Sample", "Cycles a sample", "")
        for column, (title, label) in enumerate(zip(titles, across, strict=True)):
            self.axes_[0, column].set_title(title, fontsize="medium")
            self.axes_[-1, column].set_xlabel(label)
        self.figure_.suptitle(literal(self.title))
        return self

    def _draw_wave(self, ax: Axes, signal: NDArray[Any], rate: float) -> None:
        edges = spread(min(_N_COLUMNS, len(signal)), len(signal))
        ends = [f.reduceat(signal, edges) for f in (np.minimum, np.maximum)]
        ax.plot(edges.repeat(2) / rate, np.ravel(ends, "F"), color=OURS, lw=0.6)
        for start, stop in self.spans:
            ax.axvspan(start / rate, stop / rate, color=ACCENT, alpha=0.14, lw=0)
        ax.margins(x=0)

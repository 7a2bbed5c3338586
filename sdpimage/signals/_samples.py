"""Where a recording's samples are kept."""

from abc import ABC, abstractmethod
from hashlib import sha256
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .._numeric import Indices
from .._validation import unmask
from ._profile import Profile


class Samples(ABC):
    """A signal that may not be in memory."""

    shape: tuple[int, ...]
    #: The sample rate that its file states, if it has one.
    file_rate: float | None = None
    #: Whether a manifest's start and end say that all of it is cutting.
    is_marked: bool = False

    @abstractmethod
    def load(self) -> NDArray[Any]:
        """Return the whole signal, read-only."""

    def held(self) -> "Samples":
        """Return these samples in memory."""
        return HeldSamples(self.load()).noting(self.file_rate, is_marked=self.is_marked)

    def noting(self, file_rate: float | None, *, is_marked: bool) -> Self:
        """Note what is known of the file, and return self."""
        self.file_rate, self.is_marked = file_rate, is_marked
        return self

    def profile(self) -> Profile:
        """Return the summary of the signal."""
        return Profile.of(self.load())

    def digests(self) -> list[bytes]:
        """Return a fingerprint of each channel."""
        rows = np.atleast_2d(self.load())
        return [sha256(row.astype(np.float32).tobytes()).digest() for row in rows]

    def windows(self, starts: Indices, window: int, part: slice) -> NDArray[Any]:
        """Return a part of the windows that begin at `starts`, on a new first axis."""
        return slide(np.atleast_2d(self.load()), window)[starts[part]]


class HeldSamples(Samples):
    """A read-only view of an array."""

    def __init__(self, values: Any) -> None:
        signal = np.asarray(unmask(values))
        if signal.dtype == object:
            signal = signal.astype(np.float64)
        if signal.dtype.kind == "c":
            raise ValueError("Complex data not supported; signal must be real.")
        if signal.dtype.kind not in "biuf":
            raise TypeError(f"signal must hold numbers; got dtype {signal.dtype}.")
        if signal.ndim not in (1, 2) or signal.size == 0:
            raise ValueError(
                "signal must have shape (n_times,) or (n_channels, n_times) and hold "
                f"samples; got shape {signal.shape}."
            )
        self._signal, self.shape = signal.view(), signal.shape
        self._signal.flags.writeable = False

    def load(self) -> NDArray[Any]:
        """Return the view."""
        return self._signal


def slide(signal: NDArray[Any], window: int, step: int = 1) -> NDArray[Any]:
    """Return a view of the signal's windows, along a new first axis."""
    return np.moveaxis(sliding_window_view(signal, window, axis=-1), -2, 0)[::step]

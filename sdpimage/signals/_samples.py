"""Where a recording's samples are kept."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._validation import unmask


class Samples(ABC):
    """A signal that may not be in memory."""

    shape: tuple[int, ...]

    @abstractmethod
    def load(self) -> NDArray[Any]:
        """Return the whole signal, read-only."""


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

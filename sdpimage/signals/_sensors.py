"""Making a collection of recordings agree on its channels and sample rate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import check_array

from .._validation import find_non_finite, unmask
from ._recording import Recording

Order = slice | list[int]

# Rates worked out from time stamps differ a little between files.
RATE_TOLERANCE = 0.01


def as_recordings(X: Any) -> list[Recording]:
    """Return a list of signals, or an array with one in each row, as recordings."""
    rows = X
    if issparse(X) or hasattr(X, "__array__"):
        rows = check_array(
            unmask(X),
            dtype=None,
            ensure_2d=False,
            allow_nd=True,
            ensure_all_finite=False,
        )
    if isinstance(rows, str) or not np.iterable(rows):
        raise TypeError(
            f"Expected a list of recordings, got {type(X).__name__}; "
            "put a single recording in a list."
        )
    recordings = []
    for index, row in enumerate(rows):
        if np.isscalar(row) and not isinstance(row, str):
            raise ValueError(
                "Expected a list of recordings, got one signal. Reshape your data: "
                "put a single recording in a list."
            )
        try:
            recordings.append(row if isinstance(row, Recording) else Recording(row))
        except (TypeError, ValueError) as error:
            raise type(error)(f"recording {index}: {error}") from None
    if not recordings:
        raise ValueError("No recordings were given; at least one is needed.")
    return recordings


def describe(recording: Recording, index: int) -> str:
    """Name a recording for an error message."""
    return f"recording {index}" + (f" ({recording.name})" if recording.name else "")


@dataclass(frozen=True)
class Sensors:
    """The channels and sample rate that the recordings of a data set share."""

    n_channels: int
    channels: Sequence[str] | None
    sample_rate: float | None
    has_channel_axis: bool

    @classmethod
    def of(cls, recordings: Sequence[Recording]) -> Self:
        """Take each fact from the first recording that states it."""
        return cls(
            recordings[0].n_channels,
            next((r.channels for r in recordings if r.channels), None),
            next((r.sample_rate for r in recordings if r.sample_rate), None),
            any(r.signal.ndim == 2 for r in recordings),
        )

    def match(self, recording: Recording, title: str) -> tuple[NDArray[Any], Order]:
        """Return the finite signal and where our channels are in it, or refuse it.

        Putting them in order makes a copy, so callers do that a piece at a time.
        """
        signal = np.atleast_2d(recording.signal)
        order: Order = slice(None)
        self._check_rate(recording.sample_rate, title)
        if recording.channels and self.channels and recording.channels != self.channels:
            if set(recording.channels) != set(self.channels):
                raise ValueError(
                    f"{title} has the channels {recording.channels}, but "
                    f"{self.channels} are expected."
                )
            order = [recording.channels.index(name) for name in self.channels]
        if len(signal) != self.n_channels:
            raise ValueError(
                f"{title} has {len(signal)} channels (shape {recording.signal.shape}), "
                f"but {self.n_channels} are expected, with time on the last axis."
            )
        if (where := find_non_finite(signal)) is not None:
            names = recording.channels or self.channels
            channel = names[where[0]] if names else where[0]
            raise ValueError(
                f"{title}, channel {channel!r} contains NaN or infinity at sample "
                f"{where[1]}; repair the values or leave that recording out."
            )
        return signal if self.has_channel_axis else signal[0], order

    def _check_rate(self, rate: float | None, title: str) -> None:
        expected = self.sample_rate
        if (
            rate
            and expected
            and not math.isclose(rate, expected, rel_tol=RATE_TOLERANCE)
        ):
            raise ValueError(
                f"{title} has a sample rate of {rate:g} Hz, but {expected:g} Hz is "
                "expected; resample it, for example with scipy.signal.resample_poly."
            )

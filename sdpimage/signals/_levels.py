"""The level at which each channel usually runs, and recordings that stray from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ._recording import Recording
from ._sensors import Sensors, describe

#: A channel is dead below this share of its usual swing; a real one still has noise.
DEAD = 0.05
_LOUD = 3
# Of the training range, on either side of it.
_MARGIN = 0.5
_STRETCH = 2**16


@dataclass(frozen=True)
class Levels:
    """Each channel's extremes, and its usual and largest standard deviation."""

    low: NDArray[np.float64]
    high: NDArray[np.float64]
    usual_swing: NDArray[np.float64]
    largest_swing: NDArray[np.float64]

    @classmethod
    def of(cls, recordings: Sequence[Recording], sensors: Sensors) -> Self:
        """Measure the recordings that a model is fitted on."""
        figures = _measure(lambda x: (*_extremes(x), *_moments(x)), recordings, sensors)
        low, high, _, swing = figures.swapaxes(0, 1)
        return cls(low.min(0), high.max(0), np.median(swing, 0), swing.max(0))

    def doubts(self, recordings: Sequence[Recording], sensors: Sensors) -> list[str]:
        """Return, for each recording, why a verdict on it is unsafe, or ""."""
        names = sensors.channels or range(sensors.n_channels)
        margin = _MARGIN * (self.high - self.low)
        doubts = []
        for mean, swing in _measure(_moments, recordings, sensors):
            is_dead = swing < DEAD * self.usual_swing
            is_outside = (mean < self.low - margin) | (mean > self.high + margin)
            is_outside |= swing > _LOUD * self.largest_swing
            # A channel that never moved in training has no say in a verdict.
            is_outside &= margin > 0
            doubts.append(
                "; ".join(
                    f"channel {name} "
                    + ("looks dead" if dead else "is out of the training range")
                    for name, dead, outside in zip(
                        names, is_dead, is_outside, strict=True
                    )
                    if dead or outside
                )
            )
        return doubts


def refuse_settings(recordings: Sequence[Recording], sensors: Sensors) -> None:
    """Refuse to learn from a file's column that is a label or a setting."""
    if sensors.channels is None or min(r.n_times for r in recordings) < 2:
        return
    low, high = _measure(_extremes, recordings, sensors).swapaxes(0, 1)
    is_setting = (low == high).all(axis=0) & (low != low[0]).any(axis=0)
    if is_setting.any():
        raise ValueError(
            f"The channels {np.array(sensors.channels)[is_setting].tolist()} are "
            "constant within each recording but differ between them, like a label or "
            "a setting. A model would learn the answer from them; read only the "
            "sensors, with channels= or --channel."
        )


def _measure(
    function: Callable[[NDArray[Any]], Any],
    recordings: Sequence[Recording],
    sensors: Sensors,
) -> NDArray[np.float64]:
    """Return ``(n_recordings, n_figures, n_channels)``, in the sensors' order."""
    figures = []
    for index, recording in enumerate(recordings):
        signal, order = sensors.match(recording, describe(recording, index))
        figures.append(np.array(function(np.atleast_2d(signal)), float)[:, order])
    return np.array(figures)


def _extremes(signal: NDArray[Any]) -> Any:
    return signal.min(axis=1), signal.max(axis=1)


def _moments(signal: NDArray[Any]) -> Any:
    """Return each channel's mean and standard deviation, in constant memory."""
    mean, n_times = signal.mean(axis=1, dtype=float, keepdims=True), signal.shape[1]
    stretches = np.split(signal, range(_STRETCH, n_times, _STRETCH), axis=1)
    squares = sum(np.square(stretch - mean).sum(axis=1) for stretch in stretches)
    return mean[:, 0], np.sqrt(squares / n_times)

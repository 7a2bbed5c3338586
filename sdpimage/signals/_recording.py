"""One cut's signal and what is known about it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._validation import check_number, unmask


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """The signal of one cut.

    Parameters
    ----------
    signal : array-like of shape (n_times,) or (n_channels, n_times)
        The samples, in any unit. An array is viewed read-only, not copied.
    channels : sequence of str, default=None
        A distinct name for each channel. Named channels are matched by name.
    sample_rate : float, default=None
        Samples a second.
    tool : hashable, default=None
        The tool that made the cut. Recordings of one tool form a group.
    order : float, default=None
        The cut's number in the tool's life.
    name : str, default=None
        What error messages call this recording.

    Examples
    --------
    >>> import numpy as np
    >>> from sdpimage import Recording
    >>> Recording(np.zeros((2, 600)), channels=["Fx", "Fy"], tool="T1")
    Recording(shape=(2, 600), channels=('Fx', 'Fy'), tool='T1')
    """

    signal: NDArray[Any]
    channels: Sequence[str] | None = None
    sample_rate: float | None = None
    tool: Hashable | None = None
    order: float | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "signal", _as_signal(self.signal))
        if self.sample_rate is not None:
            check_number(self.sample_rate, "sample_rate")
        if self.channels is not None:
            given = self.channels
            names = (given,) if isinstance(given, str) else tuple(given)
            if not len(names) == len(set(names)) == self.n_channels:
                raise ValueError(
                    f"channels must hold {self.n_channels} distinct names, one for "
                    f"each row of a signal shaped {self.signal.shape}; got {names}."
                )
            object.__setattr__(self, "channels", names)

    @property
    def n_channels(self) -> int:
        """The number of channels."""
        return 1 if self.signal.ndim == 1 else len(self.signal)

    @property
    def n_times(self) -> int:
        """The number of samples in each channel."""
        return self.signal.shape[-1]

    def __repr__(self) -> str:
        known = [
            f"{field}={value!r}"
            for field, value in vars(self).items()
            if field != "signal" and value is not None
        ]
        size = f"shape={self.signal.shape}"
        return f"Recording({', '.join([size, *known])})"


def _as_signal(values: Any) -> NDArray[Any]:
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
    signal = signal.view()
    signal.flags.writeable = False
    return signal

"""One cut's signal and what is known about it."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._validation import check_count, check_number
from ._reading import Labelling, Reading
from ._samples import HeldSamples, Samples

Setting = float | str


class _Signal:
    """A field that is given as an array or as `Samples`, and read as an array."""

    def __get__(self, recording: Any, owner: type) -> NDArray[Any]:
        if recording is None:
            raise AttributeError("signal")  # Tells dataclasses that it has no default.
        return recording.samples.load()

    def __set__(self, recording: Any, signal: Any) -> None:
        vars(recording)["_samples"] = signal


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """The signal of one cut.

    Parameters
    ----------
    signal : array-like of shape (n_times,) or (n_channels, n_times), or DataFrame
        The samples, in any unit. An array is viewed read-only, not copied. A DataFrame
        has a row for each sample, and its columns are the channels.
    channels : sequence of str, default=None
        A distinct name for each channel. Named channels are matched by name. For a
        DataFrame, they choose among its columns.
    sample_rate : float, default=None
        Samples a second.
    tool : hashable, default=None
        The tool whose life this cut belongs to.
    order : float, default=None
        The cut's number in the tool's life.
    name : str, default=None
        What tables and error messages call this recording.
    group : hashable, default=None
        What must stay on one side of a split, such as a batch of tools. None means
        `tool`. A tool lies in one group.
    settings : mapping, default=None
        What the operator chose before the cut, such as the feed or the material, as
        numbers or as text.
    units : sequence of str, default=None
        The unit of each channel, and "" where it is not known.
    gaps : sequence of int, default=()
        The samples before which the recorder paused. No window spans a gap.
    reading : Reading, default=None
        How its file was read, which the readers fill in. A model that is fitted on it
        reads later files in the same way.
    labelling : Labelling, default=None
        The order of its data set's states, and whether its wear was interpolated, which
        :func:`read_manifest` fills in for :func:`evaluate` and the models.

    See Also
    --------
    read_recording : Read one from a file.
    read_manifest : Read those that a table lists.

    Examples
    --------
    >>> import numpy as np
    >>> from sdpimage import Recording
    >>> Recording(np.zeros((2, 600)), channels=["Fx", "Fy"], tool="T1")
    Recording(shape=(2, 600), channels=('Fx', 'Fy'), tool='T1')
    """

    signal: _Signal = _Signal()
    channels: Sequence[str] | None = None
    sample_rate: float | None = None
    tool: Hashable | None = None
    order: float | None = None
    name: str | None = None
    _: KW_ONLY
    group: Hashable | None = None
    settings: Mapping[str, Setting] | None = None
    units: Sequence[str] | None = None
    gaps: Sequence[int] = ()
    reading: Reading | None = None
    labelling: Labelling | None = None

    def __post_init__(self) -> None:
        own = vars(self)
        signal, channels = own["_samples"], _as_tuple(self.channels)
        if isinstance(signal, pd.DataFrame):
            signal, channels = _from_frame(signal, channels)
        if not isinstance(signal, Samples):
            signal = HeldSamples(signal)
        own.update(_samples=signal, channels=channels)
        if self.sample_rate is not None:
            check_number(self.sample_rate, "sample_rate")
        if channels is not None and not (
            len(channels) == len(set(channels)) == self.n_channels
        ):
            raise ValueError(
                f"channels must hold {self.n_channels} distinct names, one for each "
                f"row of a signal shaped {self.shape}; got {channels}."
            )
        gaps = {check_count(gap, "gaps", low=0) for gap in self.gaps}
        own.update(
            group=self.tool if self.group is None else self.group,
            settings=_check_settings(self.settings),
            units=_check_units(self.units, self.n_channels),
            gaps=tuple(sorted(gap for gap in gaps if 0 < gap < self.n_times)),
        )

    @property
    def samples(self) -> Samples:
        """Where the signal is kept: in memory, or in its file."""
        return vars(self)["_samples"]

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the signal."""
        return self.samples.shape

    @property
    def n_channels(self) -> int:
        """The number of channels."""
        return 1 if len(self.shape) == 1 else self.shape[0]

    @property
    def n_times(self) -> int:
        """The number of samples in each channel."""
        return self.shape[-1]

    def replace(self, **changes: Any) -> Self:
        """Return a copy with other fields, without reading a signal from its file.

        Parameters
        ----------
        **changes : dict
            The new fields. A group that only followed the tool follows a new tool.

        Returns
        -------
        Recording
        """
        kept = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        if self.group == self.tool:
            del kept["group"]
        kept["signal"] = self.samples
        return type(self)(**(kept | changes))

    def crop(self, start: int, stop: int) -> Self:
        """Return a part of the recording.

        Parameters
        ----------
        start, stop : int
            The first sample, and the one after the last.

        Returns
        -------
        Recording
        """
        gaps = [gap - start for gap in self.gaps if gap > start]
        return self.replace(signal=self.signal[..., start:stop], gaps=gaps)

    def load(self) -> Self:
        """Return a copy that holds its signal in memory, and no longer needs a file.

        Returns
        -------
        Recording
        """
        return self.replace(signal=self.samples.held())

    def __repr__(self) -> str:
        known = {field.name: getattr(self, field.name) for field in fields(self)[1:-2]}
        if self.group == self.tool:
            del known["group"]
        shown = [
            f"{name}={value!r}"
            for name, value in known.items()
            if not (value is None or (isinstance(value, tuple) and not value))
        ]
        return f"Recording({', '.join([f'shape={self.shape}', *shown])})"


def _as_tuple(names: Sequence[str] | None) -> tuple[str, ...] | None:
    if names is None:
        return None
    return (names,) if isinstance(names, str) else tuple(names)


def _from_frame(
    frame: pd.DataFrame, channels: tuple[str, ...] | None
) -> tuple[NDArray[Any], tuple[str, ...] | None]:
    # Columns that pandas numbered by itself have no names to match.
    if not frame.columns.equals(pd.RangeIndex(frame.shape[1])):
        frame = frame.rename(columns=str)
        if channels is not None:
            if absent := [name for name in channels if name not in frame]:
                raise ValueError(
                    f"The DataFrame lacks the channels {absent}; it has {list(frame)}."
                )
            frame = frame[list(channels)]
        channels = tuple(frame.columns)
    if other := list(frame.select_dtypes(exclude=["number", "bool"])):
        raise TypeError(f"signal must hold numbers, which the columns {other} do not.")
    signal = frame.to_numpy()
    if signal.dtype == object:
        signal = frame.to_numpy(np.float64, na_value=np.nan)
    return signal.T, channels


def _check_units(units: Sequence[str] | None, count: int) -> tuple[str, ...] | None:
    if units is None:
        return None
    listed = [units] * count if isinstance(units, str) else list(units)
    if len(listed) != count:
        raise ValueError(f"units must hold one for each of {count} channels: {units}.")
    return tuple(str(unit or "") for unit in listed) if any(listed) else None


def _check_settings(settings: Any) -> dict[str, Setting] | None:
    if settings is None:
        return None
    if not hasattr(settings, "items"):
        raise TypeError(
            f"settings must map names to values, as in {{'feed': 0.5}}; got {settings}."
        )
    for name, value in settings.items():
        if not (
            isinstance(value, str | np.bool_)
            or (isinstance(value, Real) and math.isfinite(value))
        ):
            raise ValueError(
                f"The setting {name!r} must be a finite number or text; got {value!r}."
            )
    return {
        str(name): str(value) if isinstance(value, str) else float(value)
        for name, value in settings.items()
    } or None

"""The one owner of windows: where they lie in a recording, and what they hold."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Bunch

from .._memory import check_fits
from .._numeric import Indices, spread
from .._validation import check_count, check_option
from ._collection import as_recordings, describe, keep_labelled, resolve_groups
from ._cutting import Cutting, Span, split_at
from ._profile import Profile
from ._recording import Recording
from ._sensors import Alignment, Sensors

Window = int | Literal["auto"]
MaxWindows = int | Literal["auto"] | None

#: Windows handled at once, which bounds the memory that their images take.
BATCH = 256

_WINDOW, _FAST_WINDOW, _FAST_RATE = 512, 2048, 5000
_AUTO_WINDOWS, _AUTO_SAMPLES = 16, 2**26


@dataclass(frozen=True, eq=False)
class Cut:
    """A recording that suits the sensors, and where its windows lie."""

    recording: Recording
    alignment: Alignment
    #: In the sensors' order and units.
    profile: Profile
    #: The stretches in which the tool cuts.
    spans: list[Span]
    starts: Indices

    @property
    def share(self) -> float:
        """The share of the recording that is cutting."""
        return sum(stop - start for start, stop in self.spans) / self.recording.n_times


@dataclass(frozen=True)
class Windowing:
    """How recordings become windows, with their channels in one order and unit."""

    sensors: Sensors
    window: int
    step: int | None = None
    max_windows: MaxWindows = None
    #: None takes all of a recording for cutting.
    cutting: Cutting | None = None

    def __post_init__(self) -> None:
        check_count(self.window, "window")
        if self.step is not None:
            check_count(self.step, "step")
        if self.max_windows not in (None, "auto"):
            check_count(self.max_windows, "max_windows")

    @classmethod
    def learn(
        cls,
        recordings: Sequence[Recording],
        *,
        window: Window,
        step: int | None,
        max_windows: MaxWindows,
        find_cutting: bool,
        labels: ArrayLike | None = None,
    ) -> tuple[Self, list[Cut]]:
        """Return the windowing that suits these recordings, and the cut of each."""
        check_option(find_cutting, "find_cutting", (False, True))
        sensors = Sensors.of(recordings)
        size = choose_window(recordings) if window == "auto" else window
        windowing = cls(sensors, size, step, max_windows)
        matches = [
            windowing._match(recording, describe(recording, index), exact=True)
            for index, recording in enumerate(recordings)
        ]
        if find_cutting:
            cutting = Cutting.learn([profile for _, profile in matches], size, labels)
            windowing = cls(sensors, size, step, max_windows, cutting)
        return windowing, [
            windowing._place(recording, *match)
            for recording, match in zip(recordings, matches, strict=True)
        ]

    def locate(self, recording: Recording, title: str) -> Cut:
        """Return where a recording's windows lie, or refuse it under that title."""
        return self._place(recording, *self._match(recording, title, exact=False))

    def take(self, cut: Cut, part: slice = slice(None)) -> NDArray[Any]:
        """Return windows of a cut, with a channel axis if the sensors have one."""
        windows = cut.recording.samples.windows(cut.starts, self.window, part)
        windows = cut.alignment.apply(windows)
        return windows if self.sensors.has_channel_axis else windows[:, 0]

    def sample(self, cut: Cut, most: int) -> NDArray[Any]:
        """Return at most so many of a cut's windows, evenly spread."""
        rows = spread(min(most, len(cut.starts)), len(cut.starts))
        if len(cut.starts) <= BATCH:
            return self.take(cut)[rows]
        return np.concatenate([self.take(cut, slice(row, row + 1)) for row in rows])

    def batches(self, cuts: Iterable[Cut]) -> Iterator[tuple[NDArray[Any], Indices]]:
        """Yield all the windows in batches, with the index of each one's cut."""
        windows: list[NDArray[Any]] = []
        source: list[int] = []
        for index, cut in enumerate(cuts):
            taken = 0
            while taken < len(cut.starts):
                windows.append(
                    self.take(cut, slice(taken, taken + BATCH - len(source)))
                )
                taken += len(windows[-1])
                source += [index] * len(windows[-1])
                if len(source) == BATCH:
                    yield np.concatenate(windows), np.array(source)
                    windows, source = [], []
        if source:
            yield np.concatenate(windows), np.array(source)

    def gather(self, cuts: Sequence[Cut]) -> tuple[NDArray[Any], Indices]:
        """Return the windows to train on, and the index of each one's cut."""
        counts = np.array([len(cut.starts) for cut in cuts])
        size = self.sensors.n_channels * self.window
        while self.max_windows == "auto" and counts.sum() * size > _AUTO_SAMPLES:
            if counts.max() == 1:
                break
            counts = counts.clip(max=counts.max() - 1)
        first = self.take(cuts[0], slice(1))
        shape = (counts.sum(), *first.shape[1:])
        check_fits(
            shape, first.itemsize, "Windows", "Set max_windows, or a larger step."
        )
        windows = np.empty(shape, first.dtype)
        for cut, count, stop in zip(cuts, counts, counts.cumsum(), strict=True):
            taken = self.take(cut)[spread(count, len(cut.starts))]
            windows = windows.astype(np.result_type(windows, taken), copy=False)
            windows[stop - count : stop] = taken
        return windows, np.repeat(np.arange(len(cuts)), counts)

    def _match(
        self, recording: Recording, title: str, *, exact: bool
    ) -> tuple[Alignment, Profile]:
        if recording.n_times < self.window:
            raise ValueError(
                f"{title} has {recording.n_times} samples, fewer than "
                f"window={self.window} (time is the last axis of its shape "
                f"{recording.shape}, so n_features={recording.n_times}); use a shorter "
                "window or leave that recording out."
            )
        alignment, profile = self.sensors.match(recording, title, exact=exact)
        if not self._long_enough(split_at([(0, recording.n_times)], recording.gaps)):
            raise ValueError(
                f"{title} has {len(recording.gaps)} gaps in time, and no stretch "
                f"between them holds window={self.window} samples."
            )
        return alignment, profile

    def _long_enough(self, spans: list[Span]) -> list[Span]:
        return [(start, stop) for start, stop in spans if stop - start >= self.window]

    def _place(
        self, recording: Recording, alignment: Alignment, profile: Profile
    ) -> Cut:
        whole = [(0, recording.n_times)]
        found = self.cutting.find(profile, recording.n_times) if self.cutting else whole
        spans = self._long_enough(split_at(found, recording.gaps))
        spans = spans or self._long_enough(split_at(whole, recording.gaps))
        starts = np.concatenate(
            [self._starts(*span, fill=found != whole) for span in spans]
        )
        most = _AUTO_WINDOWS if self.max_windows == "auto" else self.max_windows
        if most is not None and len(starts) > most:
            starts = starts[spread(most, len(starts))]
        return Cut(recording, alignment, profile, spans, starts)

    def _starts(self, start: int, stop: int, *, fill: bool) -> Indices:
        step, room = self.step or self.window, stop - start - self.window
        # A pass is filled to its ends, since it may be only a few windows long.
        if fill:
            return start + spread(round(room / step) + 1, room + 1)
        return start + np.arange(0, room + 1, step)


def choose_window(recordings: Sequence[Recording]) -> int:
    """Return the window that ``window="auto"`` stands for."""
    is_fast = (Sensors.of(recordings).sample_rate or 0) > _FAST_RATE
    fits = all(recording.n_times >= _FAST_WINDOW for recording in recordings)
    return _FAST_WINDOW if is_fast and fits else _WINDOW


def refuse_settings(cuts: Sequence[Cut], sensors: Sensors) -> None:
    """Refuse to learn from a file's column that is a label or a setting."""
    if sensors.channels is None or min(cut.recording.n_times for cut in cuts) < 2:
        return
    low, high = np.array([(c.profile.low, c.profile.high) for c in cuts]).swapaxes(0, 1)
    is_setting = (low == high).all(axis=0) & (low != low[0]).any(axis=0)
    if is_setting.any():
        raise ValueError(
            f"The channels {np.array(sensors.channels)[is_setting].tolist()} are "
            "constant within each recording but differ between them, like a label or "
            "a setting. A model would learn the answer from them; read only the "
            "sensors, with channels=."
        )


def make_windows(
    recordings: Any,
    y: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    *,
    window: Window = 512,
    step: int | None = None,
    max_windows: MaxWindows = None,
    find_cutting: bool = False,
) -> Bunch:
    """Cut recordings into windows, none of which spans two recordings.

    Parameters
    ----------
    recordings : list of Recording or array-like
        Signals of shape ``(n_times,)`` or ``(n_channels, n_times)``, whose lengths
        may differ. An array in place of the list holds one recording a row.
    y : array-like of shape (n_recordings,), default=None
        The label of each recording. One labelled "" gives no windows.
    groups : array-like of shape (n_recordings,), default=None
        The tool of each recording. None means ``Recording.group`` or, for a
        recording without one, a group of its own.
    window : int or "auto", default=512
        Samples in a window. What is left at a recording's end is dropped. "auto" is
        512, or 2,048 above 5 kHz, so that a window spans several impacts.
    step : int, default=None
        Samples between the starts of windows. None means `window`.
    max_windows : int or "auto", default=None
        Keep at most this many windows, spread evenly over each recording. "auto" is
        16, or fewer where all the windows together would pass 2**26 samples.
    find_cutting : bool, default=False
        Leave out idle stretches, as the models of recordings do. What counts as idle is
        learned from all of `recordings`.

    Returns
    -------
    Bunch
        ``X``, of shape ``(n_windows, window)`` for 1-D recordings and otherwise
        ``(n_windows, n_channels, window)``, and for each window its ``y`` (None
        without labels), its ``groups`` and the index of its ``recording``.

    See Also
    --------
    RecordingClassifier : Cuts its windows inside `fit`, so that no split parts them.

    Examples
    --------
    >>> from sdpimage import make_windows
    >>> w = make_windows([range(7), range(4)], ["new", "worn"], window=3)
    >>> w.X.tolist(), w.y.tolist()
    ([[0, 1, 2], [3, 4, 5], [0, 1, 2]], ['new', 'new', 'worn'])
    """
    recordings = as_recordings(recordings)
    groups, rows = resolve_groups(recordings, groups), np.arange(len(recordings))
    if y is not None:
        rows, y = keep_labelled(y, len(recordings))
    windowing, cuts = Windowing.learn(
        [recordings[row] for row in rows],
        window=window,
        step=step,
        max_windows=max_windows,
        find_cutting=find_cutting,
        labels=y,
    )
    if y is not None:
        refuse_settings(cuts, windowing.sensors)
    X, source = windowing.gather(cuts)
    return Bunch(
        X=X,
        y=None if y is None else y[source],
        groups=groups[rows[source]],
        recording=rows[source],
    )

"""Cutting recordings into windows, and checking windows."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Bunch, check_array

from .._memory import check_fits
from .._numeric import spread
from .._validation import check_count, check_finite, check_one_each, unmask
from ._levels import refuse_settings
from ._recording import Recording
from ._sensors import Order, Sensors, as_recordings, describe

# A block's intermediate arrays stay in the processor's cache.
_BLOCK_SAMPLES = 2**17
# glibc keeps freed memory up to twice the largest piece that it has seen freed.
# Without this one, a new process faults each block's intermediate arrays in again.
np.empty(_BLOCK_SAMPLES * 64, np.uint8)


def make_windows(
    recordings: Any,
    y: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    *,
    window: int = 512,
    step: int | None = None,
    max_windows: int | None = None,
) -> Bunch:
    """Cut recordings into windows, none of which spans two recordings.

    Parameters
    ----------
    recordings : list of Recording or array-like
        Signals of shape ``(n_times,)`` or ``(n_channels, n_times)``, whose lengths
        may differ. An array in place of the list holds one recording a row.
    y : array-like of shape (n_recordings,), default=None
        The label of each recording.
    groups : array-like of shape (n_recordings,), default=None
        The tool of each recording. None means ``Recording.tool`` or, for a
        recording without one, a group of its own.
    window : int, default=512
        Samples in a window. What is left at a recording's end is dropped.
    step : int, default=None
        Samples between the starts of windows. None means `window`.
    max_windows : int, default=None
        Keep at most this many windows, spread evenly over each recording.

    Returns
    -------
    Bunch
        ``X``, of shape ``(n_windows, window)`` for 1-D recordings and otherwise
        ``(n_windows, n_channels, window)``, and for each window its ``y`` (None
        without labels), its ``groups`` and the index of its ``recording``.

    Examples
    --------
    >>> from sdpimage import make_windows
    >>> w = make_windows([range(7), range(4)], ["new", "worn"], window=3)
    >>> w.X.tolist(), w.y.tolist()
    ([[0, 1, 2], [3, 4, 5], [0, 1, 2]], ['new', 'new', 'worn'])
    """
    recordings = as_recordings(recordings)
    groups = resolve_groups(recordings, groups)
    if y is not None:
        y = check_one_each(y, "y", len(recordings), "recording")
    sensors = Sensors.of(recordings)
    pieces = list(cut_windows(recordings, sensors, window, step, max_windows))
    if y is not None:
        refuse_settings(recordings, sensors)
    counts = [len(piece) for piece, _ in pieces]
    shape = (sum(counts), *pieces[0][0].shape[1:])
    itemsize = max(piece.itemsize for piece, _ in pieces)
    check_fits(shape, itemsize, "Windows", "Set max_windows, or a larger step.")
    source = np.repeat(np.arange(len(pieces)), counts)
    return Bunch(
        X=np.concatenate([piece[:, order] for piece, order in pieces]),
        y=None if y is None else y[source],
        groups=groups[source],
        recording=source,
    )


def resolve_groups(
    recordings: Sequence[Recording], groups: ArrayLike | None
) -> NDArray[Any]:
    """Return `groups`, else each recording's tool, else a group for it alone."""
    if groups is None:
        tools = [recording.tool for recording in recordings]
        if all(tool is None for tool in tools):
            return np.arange(len(recordings))
        if not all(map(np.isscalar, tools)):
            tools = [
                describe(recording, index) if recording.tool is None else str(tool)
                for index, (recording, tool) in enumerate(
                    zip(recordings, tools, strict=True)
                )
            ]
        return check_one_each(np.array(tools), "tool", len(tools), "recording")
    return check_one_each(groups, "groups", len(recordings), "recording")


def cut_windows(
    recordings: Sequence[Recording],
    sensors: Sensors,
    window: int,
    step: int | None,
    max_windows: int | None,
) -> Iterator[tuple[NDArray[Any], Order]]:
    """Yield each recording's windows, a view if possible, and its order of channels."""
    window = check_count(window, "window")
    step = window if step is None else check_count(step, "step")
    if max_windows is not None:
        check_count(max_windows, "max_windows")
    for index, recording in enumerate(recordings):
        title = describe(recording, index)
        if recording.n_times < window:
            raise ValueError(
                f"{title} has {recording.n_times} samples, fewer than window={window} "
                f"(time is the last axis of its shape {recording.signal.shape}, so "
                f"n_features={recording.n_times}); use a shorter window or leave that "
                "recording out."
            )
        signal, order = sensors.match(recording, title)
        windows = slide(signal, window, step)
        if max_windows is not None and len(windows) > max_windows:
            windows = windows[spread(max_windows, len(windows))]
        yield windows, order


def slide(signal: NDArray[Any], window: int, step: int) -> NDArray[Any]:
    """Return a view of the signal's windows, along a new first axis."""
    return np.moveaxis(sliding_window_view(signal, window, axis=-1), -2, 0)[::step]


def split_blocks(windows: NDArray[Any]) -> list[slice]:
    """Split windows into cache-sized blocks."""
    size = max(1, _BLOCK_SAMPLES // windows[0].size)
    return [slice(start, start + size) for start in range(0, len(windows), size)]


def check_windows(X: Any, *, finite: bool = True) -> NDArray[Any]:
    """Return `X` as a numeric ``(n_windows, n_channels, n_times)`` array, uncopied."""
    # check_array takes longer than encoding a window, so plain arrays go around it.
    if not (type(X) is np.ndarray and X.dtype.kind in "iuf" and X.ndim > 1 and X.size):
        X = _convert_windows(X)
    if X.ndim > 3 or X.size == 0:
        raise ValueError(
            "X must hold windows, shaped (n_windows, n_times) or (n_windows, "
            f"n_channels, n_times), with no empty axis; got shape {X.shape}."
        )
    windows = X[:, np.newaxis] if X.ndim == 2 else X
    if finite:
        check_finite(windows, "window")
    return windows


def _convert_windows(X: Any) -> NDArray[Any]:
    if isinstance(X, list | tuple) and (
        any(isinstance(row, Recording) for row in X)
        or len({np.shape(row) for row in X}) > 1
    ):
        raise ValueError(
            "X must hold windows of one shape; cut recordings with make_windows, "
            "or wrap the estimator in RecordingClassifier."
        )
    X = check_array(unmask(X), allow_nd=True, ensure_all_finite=False, input_name="X")
    return X if X.dtype.kind in "iuf" else X.astype(np.float64)

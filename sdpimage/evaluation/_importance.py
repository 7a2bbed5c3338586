"""What each sensor adds to a score on unseen tools."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from .._numeric import Indices
from .._progress import progress
from ..signals import (
    Alignment,
    Profile,
    Recording,
    Samples,
    Sensors,
    as_recordings,
    describe,
)
from ._evaluate import evaluate
from ._pooled import ERROR, Pooled, pool
from ._scores import interval
from ._splits import find_groups, is_cut_table


def channel_importance(
    estimator: BaseEstimator,
    recordings: Any,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    cv: Any = None,
    n_repeats: int = 1,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """Measure what each sensor adds to the score on unseen tools.

    The estimator is trained again without each channel, and with each channel alone, on
    the same grouped folds. Two sensors that tell the same thing can each be left out at
    no cost, so read both scores before removing one. For n channels, this takes up to
    2n + 1 times as long as :func:`evaluate` without its baselines.

    Parameters
    ----------
    estimator : estimator
        A classifier, regressor or tracker of recordings.
    recordings, y, groups, cv, n_repeats, n_jobs, verbose
        See :func:`evaluate`. The recordings need at least two channels.

    Returns
    -------
    DataFrame
        A row for each ``channel``, with the score on ``all`` channels, ``without`` this
        one and on it ``alone``. The score is the balanced accuracy or, for wear, the
        mean absolute error, and ``columns.name`` says which. ``importance`` is how much
        worse the score is without the channel. Its 95% interval is ``interval_low`` to
        ``interval_high``, and that of ``alone`` is ``alone_low`` to ``alone_high``.
        They come from resampling the groups, and are NaN for fewer than five.

    See Also
    --------
    ImportanceDisplay : Draw the result.
    explain : Which stretches of one recording drove a network's verdict.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.pipeline import make_pipeline
    >>> from sdpimage import SignalFeatures, channel_importance, make_milling
    >>> simulated = make_milling(n_tools=3, duration=0.1, random_state=0)
    >>> bayes = make_pipeline(SignalFeatures(), GaussianNB())
    >>> channel_importance(bayes, simulated.recordings, simulated.y).index.tolist()
    ['Fx', 'Fy', 'Fz']
    """
    if is_cut_table(recordings):
        raise TypeError("channel_importance needs signals, not a table of features.")
    recordings = as_recordings(recordings)
    sensors = Sensors.of(recordings)
    if sensors.n_channels < 2:
        raise ValueError("channel_importance needs at least two channels; got one.")
    orders = [
        sensors.match(recording, describe(recording, index), exact=True)[0].order
        for index, recording in enumerate(recordings)
    ]
    # A generator, or a splitter that shuffles, would not give the same folds twice.
    if hasattr(cv, "split"):
        cv = cv.split(recordings, y, find_groups(recordings, groups))
    folds = list(cv) if np.iterable(cv) else cv

    @cache
    def score(*kept: int) -> Pooled:
        chosen = [
            _with_channels(recording, [order[index] for index in kept])
            for recording, order in zip(recordings, orders, strict=True)
        ]
        options: dict[str, Any] = {"n_repeats": n_repeats, "n_jobs": n_jobs}
        return pool(
            evaluate(estimator, chosen, y, groups, cv=folds, baselines=False, **options)
        )

    channels = range(sensors.n_channels)
    rows = [
        _compare(
            score(*channels), score(*(c for c in channels if c != own)), score(own)
        )
        for own in progress(channels, "channels", verbose=verbose)
    ]
    table = pd.DataFrame(rows, pd.Index(sensors.names, name="channel"))
    return table.rename_axis(columns=score(*channels).name)


def _compare(whole: Pooled, without: Pooled, alone: Pooled) -> dict[str, float]:
    sign = -1 if whole.name == ERROR else 1
    low, high = interval(alone.resampled).values()
    return {
        "importance": sign * (whole.value - without.value),
        **interval(sign * (whole.resampled - without.resampled)),
        "all": whole.value,
        "without": without.value,
        "alone": alone.value,
        "alone_low": low,
        "alone_high": high,
    }


def _with_channels(recording: Recording, rows: list[int]) -> Recording:
    names, units = (
        texts and [texts[row] for row in rows]
        for texts in (recording.channels, recording.units)
    )
    samples = _SomeChannels(recording.samples, rows)
    return recording.replace(signal=samples, channels=names, units=units)


class _SomeChannels(Samples):
    """Rows of a signal, which stays in its file if that is where it is."""

    def __init__(self, whole: Samples, rows: list[int]) -> None:
        self.whole, self.rows, self.shape = whole, rows, (len(rows), whole.shape[-1])
        self.noting(whole.file_rate, is_marked=whole.is_marked)
        ones = np.ones((len(rows), 1))
        self._profile = Alignment(rows, ones, 0 * ones).apply_to_profile(
            whole.profile()
        )

    def load(self) -> NDArray[Any]:
        return self.whole.load()[self.rows]

    def profile(self) -> Profile:
        return self._profile

    def digests(self) -> list[bytes]:
        digests = self.whole.digests()
        return [digests[row] for row in self.rows]

    def windows(self, starts: Indices, window: int, part: slice) -> NDArray[Any]:
        return self.whole.windows(starts, window, part)[:, self.rows]

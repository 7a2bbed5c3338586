"""Judging trackers: estimated against measured wear, and alarms early or late."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone

from ..models import WearTracker
from ..signals import Recording, check_wear, wear_states
from ._baselines import CUT_NUMBER
from ._runs import (
    Run,
    Trial,
    gather_estimators,
    gather_predictions,
    gather_times,
    seconds_a_repeat,
)
from ._splits import make_folds


def tracker_trials(
    trackers: Mapping[str, Any],
    recordings: list[Recording],
    y: ArrayLike,
    groups: NDArray[Any],
    cv: Any,
    *,
    baselines: bool,
) -> dict[str, Trial]:
    """Return a trial for each tracker, and for one that knows only the cut number."""
    if not all(isinstance(tracker, WearTracker) for tracker in trackers.values()):
        raise TypeError(
            "estimators mixes trackers, which take wear, with classifiers, which take "
            "states; evaluate them in two calls."
        )
    wear = check_wear(y, len(recordings))
    tools = np.array([recording.tool for recording in recordings], object)
    if (pd.Series(groups).groupby(tools).nunique() > 1).any():
        raise ValueError("For a tracker, groups must keep each tool whole.")
    folds = make_folds(cv, recordings, np.zeros(len(wear), int), groups)
    if baselines:
        blind = {"features": None, "amplitudes": False, "cut_number": True}
        first = next(iter(trackers.values()))
        trackers = {**trackers, CUT_NUMBER: clone(first).set_params(**blind)}
    return {
        name: Trial(tracker, recordings, wear, groups, folds)
        for name, tracker in trackers.items()
    }


class WearEvaluation:
    """The result of :func:`evaluate` for trackers. Printing it shows the summary.

    Attributes
    ----------
    summary : DataFrame
        For each method, over the pooled measurements: ``mean_absolute_error``, the
        ``coverage`` and mean ``width`` of the interval, the ``balanced_accuracy`` of
        the states (NaN without thresholds), and the seconds of ``fit_time`` and
        ``predict_time`` for all folds.
    by_group : DataFrame
        The same scores for each ``method`` and ``group``, and: ``worn_cut``, the first
        measured at or past the last threshold; ``alarm_cut``; and ``alarm_delay``, the
        cuts by which the alarm was late, or early if negative. Each is NaN where that
        never happened.
    predictions : DataFrame
        For each ``method``, ``repeat``, ``fold`` and ``recording``: its ``group``, the
        ``true`` wear, and the columns of :meth:`WearTracker.track` with the estimate as
        ``predicted``.
    times, estimators
        As for :class:`Evaluation`.
    thresholds : dict
        Each method's thresholds.
    """

    def __init__(
        self, runs: Mapping[str, Sequence[Run]], thresholds: Mapping[str, Any]
    ) -> None:
        self.thresholds = dict(thresholds)
        self.predictions = gather_predictions(runs)
        self.times, self.estimators = gather_times(runs), gather_estimators(runs)
        summary = self._tabulate(["method"], _scores)
        self.summary = summary.join(seconds_a_repeat(self.times))
        by_group = [self._tabulate(["method", "group"], f) for f in (_scores, _alarm)]
        self.by_group = pd.concat(by_group, axis=1)

    def __repr__(self) -> str:
        return str(self.summary.to_string(float_format="{:.3g}".format))

    def _tabulate(self, keys: list[str], score: Any) -> pd.DataFrame:
        """Score each repeat of each part, and average over the repeats."""
        parts = self.predictions.groupby([*keys, "repeat"])
        rows = {key: score(part, self.thresholds[key[0]]) for key, part in parts}
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(
            [*keys, "repeat"]
        )
        return table.groupby(keys).mean().loc[list(self.thresholds)]


def _scores(table: pd.DataFrame, thresholds: Any) -> dict[str, float]:
    table = table.dropna(subset="true")
    balanced_accuracy = np.nan
    if thresholds is not None:
        true, predicted = (
            wear_states(table[c], thresholds) for c in ("true", "predicted")
        )
        balanced_accuracy = pd.Series(true == predicted).groupby(true).mean().mean()
    return {
        "mean_absolute_error": (table["predicted"] - table["true"]).abs().mean(),
        "coverage": table["true"].between(table["low"], table["high"]).mean(),
        "width": (table["high"] - table["low"]).mean(),
        "balanced_accuracy": balanced_accuracy,
    }


def _alarm(table: pd.DataFrame, thresholds: Any) -> dict[str, float]:
    worn = alarm = np.nan
    if thresholds is not None:
        worn = table["order"][table["true"] >= np.max(thresholds)].min()
        alarm = table["order"][table["alarm"].astype(bool)].min()
    return {"worn_cut": worn, "alarm_cut": alarm, "alarm_delay": alarm - worn}

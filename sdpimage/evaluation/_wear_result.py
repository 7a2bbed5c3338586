"""The result of evaluating regressors and trackers."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..signals import wear_states
from ._alarms import count_alarms, score_cuts_left, time_alarms, trade_alarms
from ._runs import (
    Run,
    gather_estimators,
    gather_predictions,
    gather_times,
    seconds_a_repeat,
)
from ._tables import Tabular

_SHOWN = {
    "mean_absolute_error": "MAE",
    "root_mean_squared_error": "RMSE",
    "r2": "R²",
    "coverage": "coverage",
    "balanced_accuracy": "balanced accuracy",
    "withheld": "withheld",
}
_ALARM_FORMATS = {
    "alarms_in_time": ("in time", "{:g}"),
    "alarms_late": ("late", "{:g}"),
    "alarms_missed": ("MISSED", "{:g}"),
    "alarms_false": ("false alarms", "{:g}"),
    "life_given_up": ("life given up", "{:.1%}"),
    "cuts_left_error": ("error of cuts left", "{:.1f}"),
    "median_life_error": ("by median life", "{:.1f}"),
}
_TIMING = ["worn_cut", "alarm_cut", "alarm_delay", "life_given_up"]
_NO_ALARM = "A tracker without thresholds has no alarm."


class WearEvaluation(Tabular):
    """The result of :func:`evaluate` for wear. Printing it shows the main tables.

    Only measured wear is scored. Interpolated wear, and measurements that a tracker was
    told, are not. A score that a method cannot have is NaN.

    Attributes
    ----------
    summary : DataFrame
        For each method, over the pooled measurements: ``mean_absolute_error``,
        ``root_mean_squared_error``, ``r2``, the ``coverage`` and mean ``width`` of the
        interval, the states' ``accuracy`` and ``balanced_accuracy``, the share
        ``withheld`` as not "ok", and the seconds of ``fit_time`` and ``predict_time``.

        Where a method has an alarm, also the counts ``alarms_in_time``,
        ``alarms_late``, ``alarms_missed`` and ``alarms_false``, the mean
        ``life_given_up`` of the worn tools, ``cuts_left_error``,
        ``cuts_left_coverage``, and ``median_life_error``, which is the error of
        counting down from the other folds' median life.
    by_group : DataFrame
        The scores of the wear for each ``method`` and ``group``, and the means of
        `alarms`' numbers over its tools.
    by_class : DataFrame
        The ``recall``, ``precision`` and ``support`` of each ``method`` and ``state``,
        numbered from the least worn.
    alarms : DataFrame
        For each ``method``, ``repeat``, ``fold`` and ``tool``: ``worn_cut``, the first
        measured at or past the last threshold; ``alarm_cut``; ``alarm_delay``, the cuts
        by which it was late, or early if negative; the ``outcome``, which is "in time",
        "late", "MISSED", "false alarm" or "never worn"; and the share of a worn tool's
        life that stopping at the alarm gives up, ``life_given_up``.
    trade : DataFrame
        For each ``method`` and some values of ``max_risk``: the counts of alarms, and
        the life given up.
    predictions : DataFrame
        For each ``method``, ``repeat``, ``fold`` and ``recording``: its ``group``,
        ``tool`` and ``order``, the ``true`` wear, whether that was ``measured`` and
        ``scored``, the estimate as ``predicted``, and the model's other columns.
    times, estimators
        As for :class:`Evaluation`.
    thresholds : dict
        Each method's thresholds.

    See Also
    --------
    WearDisplay : Draws each tool's estimates and measurements.
    """

    def __init__(
        self,
        runs: Mapping[str, Sequence[Run]],
        cuts: pd.DataFrame,
        thresholds: Mapping[str, ArrayLike | None],
    ) -> None:
        self.thresholds = dict(thresholds)
        self.predictions = gather_predictions(runs).join(cuts, on="recording")
        self.times, self.estimators = gather_times(runs), gather_estimators(runs)
        alarms, trade, foresight, classes = {}, {}, {}, {}
        for name, table in self.predictions.groupby("method", sort=False):
            if (limits := self.thresholds[name]) is None:
                continue
            classes[name] = _by_class(table[table["scored"]], limits)
            if "alarm" in table and table["alarm"].notna().all():
                limit = float(np.max(limits))
                alarms[name] = time_alarms(table, limit, table["alarm"].astype(bool))
                trade[name] = trade_alarms(table, limit)
                foresight[name] = count_alarms(alarms[name])
                foresight[name] |= score_cuts_left(table, limit)
        self._has_silent_tracker = any(
            "message" in own[0].predictions and "state" not in own[0].predictions
            for own in runs.values()
        )
        self.by_class, self.trade = _by_method(classes), _by_method(trade)
        self.alarms = _by_method(alarms).reset_index(0).reset_index(drop=True)
        self.summary = (
            self._tabulate(["method"])
            .join(pd.DataFrame.from_dict(foresight, orient="index"))
            .join(seconds_a_repeat(self.times))
            .rename_axis("method")
        )
        timing = self.alarms.reindex(columns=["method", "group", *_TIMING])
        self.by_group = self._tabulate(["method", "group"])
        means = timing.groupby(["method", "group"]).mean()
        self.by_group[_TIMING] = means.reindex(self.by_group.index)

    def _tabulate(self, keys: list[str]) -> pd.DataFrame:
        """Score each repeat of each part, and average over the repeats."""
        parts = self.predictions.groupby([*keys, "repeat"])
        rows = {key: _scores(part, self.thresholds[key[0]]) for key, part in parts}
        table = pd.DataFrame.from_dict(rows, orient="index")
        table = table.rename_axis([*keys, "repeat"])
        return table.groupby(keys).mean().loc[list(self.thresholds)]

    def table(self, digits: int = 3) -> pd.DataFrame:
        """Return the main scores of the wear as text.

        Parameters
        ----------
        digits : int, default=3
            Significant digits.

        Returns
        -------
        DataFrame
        """
        text = f"{{:.{digits}g}}"
        return _as_text(self.summary, {k: (name, text) for k, name in _SHOWN.items()})

    def alarm_tables(self) -> dict[str, pd.DataFrame]:
        """Return, by title and as text, the alarms and the first tracker's trade.

        Returns
        -------
        dict of DataFrame
            Empty if no method has an alarm.
        """
        if self.alarms.empty:
            return {}
        methods = self.alarms["method"].unique()
        tables = {
            "Alarms, counted by tool": self.summary.loc[methods],
            f"{methods[0]} with another max_risk": self.trade.loc[methods[0]],
        }
        return {k: _as_text(table, _ALARM_FORMATS) for k, table in tables.items()}

    def __repr__(self) -> str:
        tables = self.alarm_tables().items()
        parts = [f"{title}\n{table.to_string()}" for title, table in tables]
        notes = [_NO_ALARM] * self._has_silent_tracker
        return "\n\n".join([super().__repr__(), *parts, *notes])

    def _repr_html_(self) -> str:
        tables = self.alarm_tables().values()
        notes = f"<p>{_NO_ALARM}</p>" * self._has_silent_tracker
        return super()._repr_html_() + "".join(t.to_html() for t in tables) + notes


def _scores(table: pd.DataFrame, thresholds: ArrayLike | None) -> dict[str, float]:
    table = table.reindex(columns=table.columns.union(["low", "high", "withheld"]))
    withheld = table["withheld"].astype(float).mean()
    table = table[table["scored"]]
    true, errors = table["true"], table["predicted"] - table["true"]
    is_held = true.between(table["low"], table["high"])[table["low"].notna()]
    scores = {
        "mean_absolute_error": errors.abs().mean(),
        "root_mean_squared_error": np.sqrt((errors**2).mean()),
        "r2": 1 - (errors**2).mean() / (true.var(ddof=0) or np.nan),
        "coverage": is_held.mean(),
        "width": (table["high"] - table["low"]).mean(),
        "accuracy": np.nan,
        "balanced_accuracy": np.nan,
        "withheld": withheld,
    }
    if thresholds is not None:
        states, predicted = _states(table, thresholds)
        scores["accuracy"] = (states == predicted).mean()
        scores["balanced_accuracy"] = (
            (states == predicted).groupby(states).mean().mean()
        )
    return scores


def _states(table: pd.DataFrame, thresholds: ArrayLike) -> list[pd.Series]:
    return [pd.Series(wear_states(table[c], thresholds)) for c in ("true", "predicted")]


def _by_class(table: pd.DataFrame, thresholds: ArrayLike) -> pd.DataFrame:
    true, predicted = _states(table, thresholds)
    is_right = true == predicted
    columns = {
        "recall": is_right.groupby(true).mean(),
        "precision": is_right.groupby(predicted).mean(),
        "support": true.value_counts() / table["repeat"].nunique(),
    }
    states = pd.RangeIndex(np.size(thresholds) + 1, name="state")
    return pd.DataFrame(columns, states).fillna({"support": 0})


def _by_method(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    if not tables:
        return pd.DataFrame(index=pd.Index([], name="method"))
    return pd.concat(tables, names=["method"])


def _as_text(
    table: pd.DataFrame, formats: Mapping[str, tuple[str, str]]
) -> pd.DataFrame:
    """Rename and format those of the columns that hold anything."""
    table = table.dropna(axis=1, how="all")
    columns = {
        name: table[key].map(text.format).where(table[key].notna(), "")
        for key, (name, text) in formats.items()
        if key in table
    }
    return pd.DataFrame(columns, table.index)

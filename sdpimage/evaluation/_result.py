"""The tables of an evaluation."""

from collections.abc import Mapping, Sequence
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._validation import check_option
from ._baselines import CHANCE
from ._runs import (
    Run,
    gather_estimators,
    gather_predictions,
    gather_times,
    seconds_a_repeat,
)
from ._scores import (
    Floats,
    class_scores,
    count_confusions,
    draw_groups,
    interval,
    overall_scores,
    resampled_balanced_accuracy,
)
from ._tables import Tabular

_METRICS = ("accuracy", "balanced_accuracy", "precision", "recall", "f1")


class Evaluation(Tabular):
    """The result of :func:`evaluate`. Printing it shows the main scores.

    Every score comes from a repeat's pooled out-of-fold predictions, since a group may
    lack a class, and is then averaged over the repeats.

    Attributes
    ----------
    summary : DataFrame
        For each method: ``accuracy``, ``balanced_accuracy`` and the macro
        ``precision``, ``recall`` and ``f1``, each with its ``_std`` over repeats (NaN
        for one); ``interval_low`` and ``interval_high``, a 95% interval of the balanced
        accuracy from resampling groups (NaN below five tested groups); the seconds of
        ``fit_time`` and ``predict_time`` for all folds; the share of the recordings
        that were scored but whose verdict ``judge`` would have ``withheld``; and
        whether it is ``leakage``. Leakage appears in no other table.
    differences : DataFrame
        For each ``method`` and ``rival``: the ``difference`` in balanced accuracy, and
        its interval from resampling the same groups for both.
    by_group : DataFrame
        For each ``method`` and ``group``: ``accuracy``, ``balanced_accuracy`` over the
        classes it has, and ``support``.
    by_class : DataFrame
        For each ``method`` and ``class``: ``precision``, ``recall``, ``f1`` and
        ``support``.
    predictions : DataFrame
        For each ``method``, ``repeat``, ``fold`` and ``recording``: its ``group``,
        the ``true`` and the ``predicted`` class, any ``proba_<class>``, and whether it
        would be ``withheld``.
    times : DataFrame
        ``fit_time`` and ``predict_time`` for each ``method``, ``repeat`` and ``fold``.
    estimators : dict of list
        With ``return_estimators=True``, each method's fitted clones, in the order of
        `times`.
    labels : ndarray
        The classes, in the order of the tables.
    is_ordered : bool
        Whether `labels` run from least to most worn.
    n_unlabelled : int
        The recordings that were skipped for lack of a label.

    See Also
    --------
    make_report : The result as a page.
    """

    def __init__(
        self,
        runs: Mapping[str, Sequence[Run]],
        leaked: Mapping[str, Sequence[Run]],
        labels: NDArray[Any],
        *,
        guess_among: NDArray[Any] | None,
        is_ordered: bool,
        n_unlabelled: int,
    ) -> None:
        self.labels, self.is_ordered, self.n_unlabelled = (
            labels,
            is_ordered,
            n_unlabelled,
        )
        self.predictions = gather_predictions(runs)
        self.times, self.estimators = gather_times(runs), gather_estimators(runs)
        self._counts = _counts(self.predictions, labels)
        first = next(iter(self._counts.values()))
        if guess_among is not None:
            # What a uniform guess gives on average.
            support = first.sum(axis=-1, keepdims=True)
            occurs = np.isin(labels, guess_among)
            self._counts[CHANCE] = support * occurs / occurs.sum()

        draws = draw_groups(first.shape[1])
        resampled = {
            name: resampled_balanced_accuracy(counts, draws)
            for name, counts in self._counts.items()
        }
        self.summary = _summarise(self._counts, resampled, self.times)
        if leaked:
            counts = _counts(gather_predictions(leaked), labels)
            self.summary = pd.concat(
                [self.summary, _summarise(counts, {}, gather_times(leaked))]
            )
        withheld = self.predictions.reindex(columns=["withheld"])["withheld"].astype(
            float
        )
        self.summary["withheld"] = withheld.groupby(self.predictions["method"]).mean()
        self.summary["leakage"] = self.summary.index.isin(list(leaked))
        self.differences = _differences(self.summary["balanced_accuracy"], resampled)
        self.by_group = self._by_group()
        self.by_class = self._by_class()

    def confusion(self, name: str | None = None) -> pd.DataFrame:
        """Return a method's confusion matrix, summed over the repeats.

        Parameters
        ----------
        name : str, default=None
            The method. None means the first.

        Returns
        -------
        DataFrame
            A row for each true class and a column for each predicted one.
        """
        name = self.summary.index[0] if name is None else name
        check_option(name, "name", self._counts)
        counts = self._counts[name].sum(axis=(0, 1))
        return pd.DataFrame(
            counts if name == CHANCE else counts.astype(int),
            index=pd.Index(self.labels, name="true"),
            columns=pd.Index(self.labels, name="predicted"),
        )

    def table(self, digits: int = 3) -> pd.DataFrame:
        """Return the summary as text, to print or to publish.

        Parameters
        ----------
        digits : int, default=3
            Decimal places.

        Returns
        -------
        DataFrame
            Each score as "mean ± standard deviation", and the interval if there is one.
        """

        def text(column: str, prefix: str = "") -> pd.Series:
            return self.summary[column].map(
                lambda value: "" if np.isnan(value) else f"{prefix}{value:.{digits}f}"
            )

        table = pd.DataFrame({m: text(m) + text(f"{m}_std", " ± ") for m in _METRICS})
        if self.summary["interval_low"].notna().any():
            bounds = text("interval_low") + text("interval_high", " to ")
            table.insert(2, "95% interval", bounds)
        if self.summary["withheld"].gt(0).any():
            table["withheld"] = text("withheld")
        return table

    def __repr__(self) -> str:
        note = f"\n{self.n_unlabelled} recordings without a label were skipped."
        return super().__repr__() + (note if self.n_unlabelled else "")

    def _by_group(self) -> pd.DataFrame:
        groups = pd.Index(np.unique(self.predictions["group"]), name="group")
        tables = {}
        for name, counts in self._counts.items():
            scores = overall_scores(counts.mean(axis=0))
            columns = {key: scores[key] for key in ("accuracy", "balanced_accuracy")}
            support = counts[0].sum(axis=(1, 2)).round().astype(int)
            tables[name] = pd.DataFrame({**columns, "support": support}, groups)
        return pd.concat(tables, names=["method"])

    def _by_class(self) -> pd.DataFrame:
        tables = {}
        for name, counts in self._counts.items():
            scores = class_scores(counts.sum(axis=1))
            means = {key: score.mean(axis=0) for key, score in scores.items()}
            means["support"] = means["support"].round().astype(int)
            tables[name] = pd.DataFrame(means, pd.Index(self.labels, name="class"))
        return pd.concat(tables, names=["method"])


def _counts(predictions: pd.DataFrame, labels: NDArray[Any]) -> dict[str, Floats]:
    by_method = predictions.groupby("method", sort=False)
    return {name: count_confusions(table, labels) for name, table in by_method}


def _summarise(
    counts: Mapping[str, Floats], resampled: Mapping[str, Floats], times: pd.DataFrame
) -> pd.DataFrame:
    rows = {}
    for name in counts:
        scores = pd.DataFrame(overall_scores(counts[name].sum(axis=1)))
        rows[name] = {
            **scores.mean(),
            **scores.std().add_suffix("_std"),
            **interval(resampled.get(name, np.empty(0))),
        }
    summary = pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")
    return summary.join(seconds_a_repeat(times))


def _differences(scores: pd.Series, resampled: Mapping[str, Floats]) -> pd.DataFrame:
    rows = [
        (a, b, scores[a] - scores[b], *interval(resampled[a] - resampled[b]).values())
        for a, b in permutations(resampled, 2)
    ]
    columns = ["method", "rival", "difference", "interval_low", "interval_high"]
    return pd.DataFrame(rows, columns=columns).set_index(["method", "rival"])

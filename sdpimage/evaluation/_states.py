"""Classifiers, regressors and trackers side by side, by the states that they give."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..signals import wear_states
from ._baselines import CHANCE
from ._result import Evaluation
from ._runs import Run
from ._wear_result import WearEvaluation

#: Follows the name of a method of wear that a classifier has too.
AS_WEAR = " as wear"

_COLUMNS = ["repeat", "fold", "recording", "group", "true", "predicted", "withheld"]


def compare_states(
    evaluation: Evaluation | None,
    tracking: WearEvaluation | None,
    states: Sequence[Any] | None = None,
) -> Evaluation | None:
    """Return all the methods that give states, on the cuts that all were scored on.

    Those of `tracking` count only if their thresholds give `evaluation`'s classes.
    """
    limits = next(iter(tracking.thresholds.values())) if tracking else None
    if tracking is None or limits is None:
        return evaluation
    labels = np.asarray(states or _state_names(evaluation, tracking, limits))
    tables = {}
    if evaluation:
        tables = dict(list(evaluation.predictions.groupby("method", sort=False)))
    for name, table in tracking.predictions.groupby("method", sort=False):
        own = tracking.thresholds[name]
        if name != CHANCE and own is not None and np.array_equal(own, limits):
            table = table[table["scored"]]
            as_states = {
                column: labels[wear_states(table[column], limits)]
                for column in ("true", "predicted")
            }
            tables[name + AS_WEAR * (name in tables)] = table.assign(**as_states)
    truth = pd.concat(tables.values()).groupby("recording")["true"]
    shared = list(set.intersection(*(set(t["recording"]) for t in tables.values())))
    if not shared or (truth.nunique() > 1).any():
        return evaluation
    runs = {
        name: _as_runs(table[table["recording"].isin(shared)])
        for name, table in tables.items()
    }
    guess_among = np.unique(truth.first()[shared].to_numpy(labels.dtype))
    return Evaluation(
        runs, {}, labels, guess_among=guess_among, is_ordered=True, n_unlabelled=0
    )


def _state_names(
    evaluation: Evaluation | None, tracking: WearEvaluation, limits: Any
) -> list[Any]:
    count = np.size(limits) + 1
    if evaluation and len(evaluation.labels) == count:
        return evaluation.labels.tolist()
    table = tracking.predictions.reindex(columns=["predicted", "state"]).dropna()
    places = wear_states(table["predicted"], limits).tolist()
    names = dict(zip(places, table["state"], strict=True))
    return [str(names.get(place, f"state {place}")) for place in range(count)]


def _as_runs(table: pd.DataFrame) -> list[Run]:
    parts = table.reindex(columns=_COLUMNS).groupby(["repeat", "fold"])
    return [
        Run(repeat, fold, part, np.nan, np.nan, None) for (repeat, fold), part in parts
    ]

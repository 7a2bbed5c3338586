"""The trials of regressors and trackers: the methods and their baselines."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from .._numeric import Floats, Indices, Mask
from .._routing import refitted
from .._validation import check_count
from ..features import SettingsCompensator, SignalFeatures
from ..models import ERROR, OK, RecordingRegressor, WearTracker
from ..signals import Recording, check_wear, is_measured
from ._baselines import (
    CHANCE,
    CUT_NUMBER,
    FEATURES,
    SETTINGS,
    cut_numbers,
    find_model,
    settings_and_cuts,
    window_options,
)
from ._runs import Run, Trial, judge_all, take
from ._splits import make_folds
from ._wear_result import WearEvaluation

#: Estimators by name, each with the data that it takes.
Entries = dict[str, tuple[Any, Any]]


def evaluate_wear(
    methods: Mapping[str, Any],
    X: Any,
    recordings: list[Recording] | None,
    y: ArrayLike,
    groups: NDArray[Any],
    cv: Any,
    run: Callable[[Mapping[str, Trial]], dict[str, list[Run]]],
    *,
    baselines: bool,
    measure_every: int | None,
) -> WearEvaluation:
    """Run the regressors, the trackers and their rivals on the same folds."""
    wear = check_wear(y, len(groups))
    has_wear = ~np.isnan(wear)
    models = {name: find_model(method) for name, method in methods.items()}
    trackers = [model for model in models.values() if isinstance(model, WearTracker)]
    if recordings:
        places = [(recording.tool, recording.order) for recording in recordings]
        cuts = pd.DataFrame(places, columns=["tool", "order"])
    else:
        cuts = X.reindex(columns=["tool", "order"]).reset_index(drop=True)
    cuts["measured"] = has_wear & (is_measured(recordings) if recordings else True)
    is_told = np.zeros(len(wear), bool)
    if measure_every is not None:
        if not trackers:
            raise ValueError("measure_every is for a WearTracker.")
        is_told = _every(check_count(measure_every, "measure_every", low=2), cuts)
    cuts["scored"] = cuts["measured"] & ~is_told

    entries: Entries = {name: (method, X) for name, method in methods.items()}
    if baselines and trackers:
        entries |= _blind_trackers(trackers[0], X, recordings, cuts)
    elif baselines and recordings:
        entries |= _plain_regressors(recordings, next(iter(models.values())))

    folds = make_folds(cv, X, np.zeros(len(wear), int), groups)
    # Only a tracker has a use for cuts without wear.
    with_wear = [
        (a[has_wear[a]], b[has_wear[b]]) for a, b in folds if has_wear[b].any()
    ]
    predict = partial(_predict, told=np.where(is_told, wear, np.nan))
    trials = {}
    for name, (estimator, data) in entries.items():
        own = folds if isinstance(find_model(estimator), WearTracker) else with_wear
        trials[name] = Trial(estimator, data, wear, groups, own, predict)
    limits = {name: getattr(m, "thresholds", None) for name, m in models.items()}
    first = next(iter(limits.values()))
    return WearEvaluation(run(trials), cuts, dict.fromkeys(trials, first) | limits)


def _every(count: int, cuts: pd.DataFrame) -> Mask:
    """Mark each tool's first measurement, and every `count`-th from there."""
    ranks = cuts[cuts["measured"]].groupby("tool")["order"].rank("first") - 1
    return (ranks.reindex(cuts.index) % count == 0).to_numpy()


def _blind_trackers(
    like: WearTracker, X: Any, recordings: list[Recording] | None, cuts: pd.DataFrame
) -> Entries:
    """Return trackers that hear no signal, with tables that hold none."""
    names = ("thresholds", "names", "max_risk", "coverage", "patience")
    options = {name: getattr(like, name) for name in names}
    places = cuts[["tool", "order"]]
    entries = {CUT_NUMBER: (WearTracker(**options), places)}
    if recordings:
        settings = pd.DataFrame([recording.settings or {} for recording in recordings])
    else:
        settings = X.filter(like.settings or []).reset_index(drop=True)
    if len(settings.columns):
        settings = settings.add_prefix("setting ")
        tracker = WearTracker(**options, settings=list(settings))
        entries[SETTINGS] = tracker, places.join(settings)
    return entries


def _plain_regressors(recordings: list[Recording], like: Any) -> Entries:
    """Return the rivals of an estimate from one cut."""
    trees = make_pipeline(
        SignalFeatures(), SettingsCompensator(), ExtraTreesRegressor()
    )
    options = window_options(recordings, like)
    entries: Entries = {FEATURES: (RecordingRegressor(trees, **options), recordings)}
    ridge = make_pipeline(StandardScaler(), Ridge())
    blind = TransformedTargetRegressor(ridge, func=np.sqrt, inverse_func=np.square)
    orders = cut_numbers(recordings)
    if orders is not None:
        entries[CUT_NUMBER] = blind, np.hstack([orders, np.sqrt(orders.clip(0))])
    if (columns := settings_and_cuts(recordings)) is not None:
        entries[SETTINGS] = blind, columns
    nothing = np.zeros((len(recordings), 1))
    return entries | {CHANCE: (DummyRegressor(strategy="median"), nothing)}


def _predict(
    estimator: Any, trial: Trial, test: Indices, *, told: Floats
) -> dict[str, Any]:
    X, model = take(trial.X, test), refitted(estimator)
    if isinstance(model, WearTracker):
        table = model.track(X, told[test])
        for cut in table[table["status"] == ERROR].itertuples():
            raise ValueError(
                f"Cut {cut.order:g} of tool {cut.tool!r} cannot be scored: "
                f"{cut.message}"
            )
        table = table.drop(columns=["tool", "order"])
    elif isinstance(model, RecordingRegressor):
        table = judge_all(model, X).drop(columns=["name", "cutting"])
        table = table.rename(columns={"verdict": "state"})
    else:
        return {"predicted": np.ravel(estimator.predict(X))}
    table = table.rename(columns={"wear": "predicted"})
    table["withheld"] = table["status"] != OK
    return {str(name): column.to_numpy() for name, column in table.items()}

"""Fitting one estimator on one fold."""

from dataclasses import dataclass
from numbers import Integral
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from .._groups import fit_with_groups
from ..models._recording_classifier import RecordingClassifier
from ._splits import Fold


@dataclass(frozen=True)
class Trial:
    """An estimator with the data and the folds that it is judged on."""

    estimator: Any
    X: Any
    y: NDArray[Any]
    groups: NDArray[Any]
    folds: list[Fold]


@dataclass(frozen=True)
class Run:
    """What one fold of a trial gave."""

    repeat: int
    fold: int
    #: A row for each tested recording.
    predictions: pd.DataFrame
    fit_time: float
    predict_time: float
    estimator: Any


def run_fold(trial: Trial, repeat: int, fold: int, *, keep_estimator: bool) -> Run:
    """Fit a clone on the fold's training rows, and predict its test rows."""
    train, test = trial.folds[fold]
    estimator = _reseed(clone(trial.estimator), repeat)
    started = perf_counter()
    fit_with_groups(
        estimator, _take(trial.X, train), trial.y[train], trial.groups[train]
    )
    fitted = perf_counter()
    columns = _predict(estimator, _take(trial.X, test), np.unique(trial.y))
    finished = perf_counter()
    truth = {"recording": test, "group": trial.groups[test], "true": trial.y[test]}
    return Run(
        repeat,
        fold,
        pd.DataFrame({"repeat": repeat, "fold": fold, **truth, **columns}),
        fitted - started,
        finished - fitted,
        estimator if keep_estimator else None,
    )


def _reseed(estimator: Any, repeat: int) -> Any:
    """Add the repeat to every seed, counting from 0 where none is set."""
    seeds = {
        name: repeat + (int(seed) if isinstance(seed, Integral) else 0)
        for name, seed in estimator.get_params(deep=True).items()
        if name.rpartition("__")[2] == "random_state"
    }
    return estimator.set_params(**seeds)


def _take(X: Any, rows: NDArray[np.intp]) -> Any:
    if isinstance(X, list):
        return [X[row] for row in rows]
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def _predict(estimator: Any, X: Any, classes: NDArray[Any]) -> dict[str, Any]:
    if not hasattr(estimator, "predict_proba"):
        return {"predicted": estimator.predict(X)}
    probabilities = pd.DataFrame(estimator.predict_proba(X), columns=estimator.classes_)
    # Ours predicts the most probable class, which spares a second pass of the network.
    refitted = getattr(estimator, "best_estimator_", estimator)
    is_ours = isinstance(refitted, RecordingClassifier)
    predicted = probabilities.idxmax(axis=1) if is_ours else estimator.predict(X)
    # A training fold may lack a class.
    probabilities = probabilities.reindex(columns=classes, fill_value=0.0)
    return {
        "predicted": np.asarray(predicted),
        **{
            f"proba_{c}": probabilities.iloc[:, i].to_numpy()
            for i, c in enumerate(classes)
        },
    }

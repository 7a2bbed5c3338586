"""Fitting estimators fold by fold, and gathering what they gave."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from numbers import Integral
from operator import attrgetter
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.parallel import delayed

from .._progress import run_jobs
from .._routing import fit_with_metadata
from .._validation import check_count, check_n_jobs
from ..models import ERROR, DoubtWarning, RecordingModel
from ._splits import Fold


@dataclass(frozen=True)
class Trial:
    """An estimator with the data and the folds that it is judged on."""

    estimator: Any
    X: Any
    y: NDArray[Any]
    groups: NDArray[Any]
    folds: list[Fold]
    #: Gives the columns of the predictions, from the fitted clone and the test rows.
    predict: Callable[[Any, "Trial", NDArray[np.intp]], dict[str, Any]]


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


def run_trials(
    trials: Mapping[str, Trial],
    n_repeats: int,
    *,
    keep_estimators: bool,
    n_jobs: int | None,
    verbose: int,
) -> dict[str, list[Run]]:
    """Return the runs of each trial, repeat by repeat and fold by fold."""
    repeats = range(check_count(n_repeats, "n_repeats"))
    jobs = [
        (name, delayed(_run_fold)(trial, repeat, fold, keep_estimator=keep_estimators))
        for name, trial in trials.items()
        for repeat, fold in product(repeats, range(len(trial.folds)))
    ]
    calls = [job for _, job in jobs]
    done = run_jobs(calls, "evaluate", n_jobs=check_n_jobs(n_jobs), verbose=verbose)
    runs: dict[str, list[Run]] = {name: [] for name in trials}
    for (name, _), run in zip(jobs, done, strict=True):
        runs[name].append(run)
    return runs


def judge_all(model: RecordingModel, X: Any) -> pd.DataFrame:
    """Return `judge`'s table with an estimate for every recording, or raise."""
    table = model.judge(X, withhold=False)
    for row in table[table["status"] == ERROR].itertuples():
        raise ValueError(f"{row.name} cannot be scored: {row.message}")
    return table


def gather_predictions(runs: Mapping[str, Sequence[Run]]) -> pd.DataFrame:
    """Return every run's predictions in one table."""
    tables = {name: pd.concat(run.predictions for run in runs[name]) for name in runs}
    return pd.concat(tables, names=["method"]).reset_index(0).reset_index(drop=True)


def gather_times(runs: Mapping[str, Sequence[Run]]) -> pd.DataFrame:
    """Return every run's times in one table."""
    columns = ["repeat", "fold", "fit_time", "predict_time"]
    rows = [(name, *attrgetter(*columns)(run)) for name in runs for run in runs[name]]
    return pd.DataFrame(rows, columns=["method", *columns])


def seconds_a_repeat(times: pd.DataFrame) -> pd.DataFrame:
    """Return each method's time for all the folds of one repeat."""
    seconds = times.groupby("method")[["fit_time", "predict_time"]].sum()
    return seconds / times["repeat"].nunique()


def gather_estimators(runs: Mapping[str, Sequence[Run]]) -> dict[str, list[Any]]:
    """Return the fitted estimators, where they were kept."""
    kept = [name for name in runs if runs[name][0].estimator is not None]
    return {name: [run.estimator for run in runs[name]] for name in kept}


def _run_fold(trial: Trial, repeat: int, fold: int, *, keep_estimator: bool) -> Run:
    """Fit a clone on the fold's training rows, and predict its test rows."""
    train, test = trial.folds[fold]
    estimator = _reseed(clone(trial.estimator), repeat)
    started = perf_counter()
    X, y, groups = take(trial.X, train), trial.y[train], trial.groups[train]
    with warnings.catch_warnings():
        # What would be withheld is counted in the result instead.
        warnings.simplefilter("ignore", DoubtWarning)
        fit_with_metadata(estimator, X, y, groups=groups)
        fitted = perf_counter()
        columns = trial.predict(estimator, trial, test)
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


def take(X: Any, rows: NDArray[np.intp]) -> Any:
    """Return rows of a list, an array or a table."""
    if isinstance(X, list):
        return [X[row] for row in rows]
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]

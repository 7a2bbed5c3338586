"""The trials of classifiers: the methods, their baselines and the leakage."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import StratifiedKFold

from .._numeric import Indices
from .._routing import refitted
from .._validation import as_target, encode_labels
from ..models import OK, RecordingClassifier
from ..signals import Recording, is_measured, keep_labelled, make_windows, order_states
from ._baselines import (
    CUT_NUMBER,
    FEATURES,
    SETTINGS,
    blind_baseline,
    cut_numbers,
    feature_baseline,
    find_model,
    settings_and_cuts,
    window_options,
)
from ._result import Evaluation
from ._runs import Run, Trial, judge_all, take
from ._splits import Fold, make_folds

_SHUFFLED_FOLDS = 5


def evaluate_classes(
    methods: Mapping[str, Any],
    X: Any,
    recordings: list[Recording],
    y: ArrayLike,
    groups: NDArray[Any],
    cv: Any,
    run: Callable[[Mapping[str, Trial]], dict[str, list[Run]]],
    *,
    labels: ArrayLike | None,
    leakage: bool,
    baselines: bool,
) -> Evaluation:
    """Run the classifiers and their rivals on the same folds."""
    rows, known = keep_labelled(_blank_for_missing(as_target(y)), len(recordings))
    classes, codes = encode_labels(known, len(rows), "recording")
    states = order_states(recordings, y if len(rows) == len(recordings) else known)
    order = _check_labels(states if labels is None else labels, classes)
    # Unlabelled rows keep their numbers, and lie in no fold.
    targets = np.full(len(recordings), classes[0], classes.dtype)
    targets[rows] = classes[codes]
    folds = _labelled_folds(cv, X, targets, groups, rows, is_measured(recordings))

    def trial(estimator: Any, data: Any) -> Trial:
        return Trial(estimator, data, targets, groups, folds, _predict)

    trials = {name: trial(method, X) for name, method in methods.items()}
    shuffled = {
        f"{name} (leakage: shuffled windows)": _shuffle_windows(each, recordings, rows)
        for name, each in trials.items()
        if leakage
    }
    if baselines:
        like = next(filter(None, map(find_model, methods.values())), None)
        trials[FEATURES] = trial(feature_baseline(recordings, like), recordings)
        blind = {CUT_NUMBER: cut_numbers, SETTINGS: settings_and_cuts}
        for name, find_columns in blind.items():
            if (columns := find_columns(recordings)) is not None:
                trials[name] = trial(blind_baseline(), columns)
    runs = run(trials | shuffled)
    leaked = {name: runs.pop(name) for name in shuffled}
    return Evaluation(
        runs,
        leaked,
        order,
        guess_among=classes if baselines else None,
        is_ordered=labels is not None or states is not None,
        n_unlabelled=len(recordings) - len(rows),
    )


def _blank_for_missing(y: ArrayLike) -> ArrayLike:
    values = np.asarray(y, object)
    return np.where(missing, "", values) if (missing := pd.isna(values)).any() else y


def _labelled_folds(
    cv: Any,
    X: Any,
    y: NDArray[Any],
    groups: NDArray[Any],
    rows: Indices,
    is_scored: NDArray[np.bool_],
) -> list[Fold]:
    """Return folds that train on the labelled rows, and test the measured ones."""
    if np.iterable(cv):  # Such folds number all the rows.
        given = make_folds(cv, X, y, groups)
        folds = [(a[np.isin(a, rows)], b[np.isin(b, rows)]) for a, b in given]
    else:
        found = make_folds(cv, take(X, rows), y[rows], groups[rows])
        folds = [(rows[a], rows[b]) for a, b in found]
    return [(a, b[is_scored[b]]) for a, b in folds if is_scored[b].any()]


def _check_labels(labels: ArrayLike | None, classes: NDArray[Any]) -> NDArray[Any]:
    order = classes if labels is None else np.asarray(labels)
    listed = order.tolist() if order.ndim == 1 else []
    if len(set(listed)) < len(listed) or not set(classes.tolist()) <= set(listed):
        raise ValueError(
            f"labels must list each class of y once, {classes.tolist()}; "
            f"got {labels!r}."
        )
    return order


def _predict(estimator: Any, trial: Trial, test: Indices) -> dict[str, Any]:
    X, model = take(trial.X, test), refitted(estimator)
    if isinstance(model, RecordingClassifier):
        table = judge_all(model, X)
        predicted = table["verdict"].to_numpy(trial.y.dtype)
        columns = {
            "predicted": predicted,
            "withheld": (table["status"] != OK).to_numpy(),
        }
    else:
        table, columns = pd.DataFrame(), {"predicted": np.asarray(estimator.predict(X))}
        if hasattr(estimator, "predict_proba"):
            names = [f"proba_{label}" for label in estimator.classes_]
            table = pd.DataFrame(estimator.predict_proba(X), columns=names)
    if hasattr(estimator, "predict_proba"):
        # A training fold may lack a class.
        for name in (f"proba_{label}" for label in np.unique(trial.y)):
            columns[name] = np.asarray(table.get(name, np.zeros(len(test))))
    return columns


def _shuffle_windows(
    trial: Trial, recordings: Sequence[Recording], rows: Indices
) -> Trial:
    """Return the trial with each window as a recording, and folds blind to groups."""
    X, y, groups = take(trial.X, rows), trial.y[rows], trial.groups[rows]
    if (model := find_model(trial.estimator)) is not None:
        w = make_windows(X, y, groups, **window_options(recordings, model))
        X = [
            Recording(window, sample_rate=source.sample_rate, settings=source.settings)
            for window, source in zip(
                w.X, take(recordings, rows[w.recording]), strict=True
            )
        ]
        y, groups = w.y, w.groups
    folds = StratifiedKFold(_SHUFFLED_FOLDS, shuffle=True, random_state=0).split(y, y)
    return replace(trial, X=X, y=y, groups=groups, folds=list(folds))

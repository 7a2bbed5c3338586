"""Folds that keep every group on one side."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import LeaveOneGroupOut, StratifiedGroupKFold, check_cv

from .._validation import check_count

Fold = tuple[NDArray[np.intp], NDArray[np.intp]]

_DEFAULT_FOLDS = 5
_N_SHUFFLES = 20


def make_folds(cv: Any, X: Any, y: NDArray[Any], groups: NDArray[Any]) -> list[Fold]:
    """Return the training and the test rows of each fold."""
    if len(np.unique(groups)) < 2:
        raise ValueError(
            "groups must hold at least two groups, so one can be left out."
        )
    if cv is None or isinstance(cv, Integral):
        return _folds_with_every_class(cv, y, groups)
    rows = np.arange(len(y))
    folds = [(rows[a], rows[b]) for a, b in check_cv(cv).split(X, y, groups)]
    if not folds or not all(len(train) and len(test) for train, test in folds):
        raise ValueError("cv must give at least one fold, with rows on both its sides.")
    for number, (train, test) in enumerate(folds):
        if shared := np.intersect1d(groups[train], groups[test]).tolist():
            raise ValueError(
                f"cv puts group {shared[0]!r} on both sides of fold {number}, which "
                "would flatter the scores. Use a grouped splitter such as GroupKFold; "
                "leakage=True shows what shuffling would have given."
            )
    return folds


def _folds_with_every_class(
    cv: Any, y: NDArray[Any], groups: NDArray[Any]
) -> list[Fold]:
    classes, n_groups = np.unique(y), len(np.unique(groups))
    for label in classes.tolist():
        if len(holders := np.unique(groups[y == label]).tolist()) == 1:
            raise ValueError(
                f"Class {label!r} occurs only in group {holders[0]!r}, so no model "
                "that is tested on that group can have learned it. Record it in "
                "another group, merge it with a neighbour, or pass "
                "cv=LeaveOneGroupOut() to accept that."
            )
    n_folds = (
        _DEFAULT_FOLDS if cv is None else check_count(cv, "cv", low=2, high=n_groups)
    )
    # The splitter needs a class with as many rows as there are folds.
    if n_folds < n_groups and n_folds <= np.unique(y, return_counts=True)[1].max():
        for seed in range(_N_SHUFFLES):
            splitter = StratifiedGroupKFold(n_folds, shuffle=True, random_state=seed)
            with warnings.catch_warnings():
                # Scores are pooled, so a test fold may lack a rare class.
                warnings.filterwarnings("ignore", "The least populated class")
                folds = list(splitter.split(y, y, groups))
            if all(len(b) and len(np.unique(y[a])) == len(classes) for a, b in folds):
                return folds
    if cv is not None and n_folds < n_groups:
        raise ValueError(
            f"Found no split into cv={cv} folds that always trains on every class; "
            "use more folds, or cv=None."
        )
    return list(LeaveOneGroupOut().split(y, y, groups))

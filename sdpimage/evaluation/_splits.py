"""Folds that keep every group on one side."""

import warnings
from collections.abc import Iterator
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import (
    BaseCrossValidator,
    LeaveOneGroupOut,
    StratifiedGroupKFold,
    check_cv,
)

from .._numeric import Indices
from .._validation import check_count, check_one_each
from ..signals import as_recordings, refuse_spellings, resolve_groups

Fold = tuple[Indices, Indices]

_DEFAULT_FOLDS = 5
_N_SHUFFLES = 20


class ToolKFold(BaseCrossValidator):
    """Folds that read each recording's group, and keep it on one side.

    An integer ``cv`` makes scikit-learn ignore the tools, which flatters every score.
    Give this to ``GridSearchCV`` or ``cross_validate`` instead; it needs no ``groups``.
    The folds have similar shares of each class, and every class is left to train on.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds. With no more groups than that, or if no such folds train on
        every class, one group is left out at a time.

    See Also
    --------
    evaluate : Uses these folds by default.
    hold_out_groups : Gives a single split.

    Examples
    --------
    >>> from sdpimage import Recording, ToolKFold
    >>> cuts = [Recording([0, 1], tool=tool) for tool in "AABB"]
    >>> [test.tolist() for _, test in ToolKFold().split(cuts)]
    [[0, 1], [2, 3]]
    """

    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(self, n_splits: int = _DEFAULT_FOLDS) -> None:
        self.n_splits = n_splits

    def split(
        self, X: Any, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Iterator[Fold]:
        """Yield the training and the test rows of each fold.

        Parameters
        ----------
        X : list of Recording, or DataFrame with a column ``group`` or ``tool``
            The cuts.
        y : array-like of shape (n_recordings,), default=None
            Their classes or their wear.
        groups : array-like of shape (n_recordings,), default=None
            None means the recordings' own.

        Yields
        ------
        train, test : ndarray
        """
        n_folds = check_count(self.n_splits, "n_splits", low=2)
        groups = find_groups(X, groups)
        is_classes = y is not None and np.asarray(y).dtype.kind != "f"
        strata = (
            pd.factorize(np.asarray(y))[0] if is_classes else np.zeros(len(groups), int)
        )
        yield from _stratified(n_folds, strata, groups) or _one_out(groups)

    def get_n_splits(
        self, X: Any = None, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> int:
        """Return the number of folds.

        Parameters
        ----------
        X, y, groups : default=None
            As for `split`. Without `X`, the answer is `n_splits`.

        Returns
        -------
        int
        """
        return self.n_splits if X is None else len(list(self.split(X, y, groups)))


def is_cut_table(X: Any) -> bool:
    """Tell whether `X` has a row of features for each cut, and is not signals."""
    return isinstance(X, pd.DataFrame) and "tool" in X


def find_groups(X: Any, groups: ArrayLike | None) -> NDArray[Any]:
    """Return `groups`, or else those that the cuts carry; there must be two."""
    if is_cut_table(X):
        own = X.get("group", X["tool"])
        groups = check_one_each(
            own if groups is None else groups, "groups", len(X), "cut"
        )
        refuse_spellings(X["tool"], "tool")
        if (pd.Series(groups).groupby(X["tool"].to_numpy()).nunique() > 1).any():
            raise ValueError("groups must keep each tool whole.")
    else:
        recordings = as_recordings(X)
        if groups is None and any(recording.group is None for recording in recordings):
            raise ValueError(
                "groups must hold one value for each recording, unless every recording "
                "has a tool, so that no tool reaches both sides of a split."
            )
        groups = resolve_groups(recordings, groups)
    if len(np.unique(groups)) < 2:
        raise ValueError(
            "groups must hold at least two groups, so one can be left out."
        )
    return groups


def make_folds(cv: Any, X: Any, y: NDArray[Any], groups: NDArray[Any]) -> list[Fold]:
    """Return the training and the test rows of each fold."""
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
                "would flatter the scores. Use a grouped splitter such as ToolKFold; "
                "leakage=True shows what shuffling would have given."
            )
    return folds


def _folds_with_every_class(
    cv: Any, y: NDArray[Any], groups: NDArray[Any]
) -> list[Fold]:
    n_groups = len(np.unique(groups))
    for label in np.unique(y).tolist():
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
    folds = _stratified(n_folds, pd.factorize(y)[0], groups)
    if not folds and cv is not None and n_folds < n_groups:
        raise ValueError(
            f"Found no split into cv={cv} folds that always trains on every class; "
            "use more folds, or cv=None."
        )
    return folds or _one_out(groups)


def _stratified(n_folds: int, strata: Indices, groups: NDArray[Any]) -> list[Fold]:
    """Return folds that each train on every stratum, or none if none are found."""
    names, codes = np.unique(groups, return_inverse=True)
    # The splitter needs a class with as many rows as there are folds.
    if n_folds >= len(names) or n_folds > np.bincount(strata).max():
        return []
    for seed in range(_N_SHUFFLES):
        # The splitter's own shuffling did not stratify before scikit-learn 1.8.
        shuffled = np.random.RandomState(seed).permutation(len(names))[codes]
        with warnings.catch_warnings():
            # Scores are pooled, so a test fold may lack a rare class.
            warnings.filterwarnings("ignore", "The least populated class")
            folds = list(StratifiedGroupKFold(n_folds).split(strata, strata, shuffled))
        if all(len(b) and len(set(strata[a])) > strata.max() for a, b in folds):
            return folds
    return []


def _one_out(groups: NDArray[Any]) -> list[Fold]:
    return list(LeaveOneGroupOut().split(groups, groups=groups))

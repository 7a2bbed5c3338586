"""A linear head that is hard to mislead by differences between tools."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
)
from sklearn.linear_model import ridge_regression
from sklearn.model_selection import GroupKFold
from sklearn.utils.validation import check_is_fitted, validate_data

from .._fitting import all_or_nothing
from .._pooling import mean_by, number_rows
from .._validation import check_number, encode_labels

Floats = NDArray[np.float64]

_MIN_GROUPS_TO_CALIBRATE = 3
_CALIBRATION_FOLDS = 5
# Between the values learned on two milling sets with enough tools, on the safe side.
_FIXED_SHARPNESS = 8.0
_SHARPNESS_BOUNDS = (0.1, 50.0)


class GroupRidgeClassifier(ClassifierMixin, BaseEstimator):
    """A ridge classifier that learns from how each tool changes as it wears.

    With few tools, a plain model learns which tool it hears. This one fits each
    recording's mean features, with classes weighing alike, and discounts the
    differences between the groups' means. Its probabilities are calibrated on
    held-out groups, for equally likely classes.

    Parameters
    ----------
    alpha : float, default=0.3
        The penalty, as a share of the features' total variance.
    between_groups : float, default=0.1
        The weight, up to 1, of errors in a group's mean against errors within a group.
        1 gives ordinary ridge.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (n_classes, n_features)
    intercept_ : ndarray of shape (n_classes,)
    sharpness_ : float
        The factor on the scores before the softmax: the one with the least log loss on
        held-out groups, or 8 with fewer than three groups.

    Examples
    --------
    >>> from sdpimage import GroupRidgeClassifier
    >>> X, y = [[0], [1], [0.2], [1.3]], ["new", "worn", "new", "worn"]
    >>> GroupRidgeClassifier().fit(X, y, groups=[1, 1, 2, 2]).predict([[1.1]]).tolist()
    ['worn']
    """

    __metadata_request__fit: ClassVar = {"groups": True, "recording": True}

    def __init__(self, *, alpha: float = 0.3, between_groups: float = 0.1) -> None:
        self.alpha = alpha
        self.between_groups = between_groups

    @all_or_nothing
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        recording: ArrayLike | None = None,
    ) -> Self:
        """Fit the ridge, and calibrate it.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_features)
            The features.
        y : array-like of shape (n_windows,)
            The class of each window.
        groups : array-like of shape (n_windows,), default=None
            The tool of each window. None makes each recording a group.
        recording : array-like of shape (n_windows,), default=None
            The recording of each window. None makes each window a recording.

        Returns
        -------
        self
        """
        check_number(self.alpha, "alpha")
        check_number(self.between_groups, "between_groups", high=1, closed="right")
        X = validate_data(self, X, dtype=np.float64)
        self.classes_, labels = encode_labels(y, len(X), "window")
        source = number_rows(recording, "recording", len(X))
        tools = source if groups is None else number_rows(groups, "groups", len(X))
        # From here on, a row is a recording.
        first = np.unique(source, return_index=True)[1]
        if np.any(labels != labels[first][source]) or np.any(
            tools != tools[first][source]
        ):
            raise ValueError(
                "The windows of a recording must share their class and group."
            )
        pooled, labels, tools = mean_by(source, X), labels[first], tools[first]

        self.coef_, self.intercept_ = self._solve(pooled, labels, tools)
        self.sharpness_ = self._calibrate(X, source, pooled, labels, tools)
        return self

    def _solve(
        self, X: Floats, labels: NDArray[np.intp], tools: NDArray[np.intp]
    ) -> tuple[Floats, Floats]:
        weights = _balanced(labels)
        table = np.hstack([np.eye(len(self.classes_))[labels], X])
        centre = weights @ table
        table -= centre
        n_classes = len(self.classes_)
        variance = np.sum(weights @ table[:, n_classes:] ** 2) or 1.0
        tools = np.unique(tools, return_inverse=True)[1]
        table -= (1 - np.sqrt(self.between_groups)) * mean_by(tools, table, weights)[
            tools
        ]
        table *= np.sqrt(weights)[:, np.newaxis]
        targets, features = np.hsplit(table, [n_classes])
        coef = ridge_regression(
            features, targets, self.alpha * variance, solver="cholesky"
        )
        return coef, -coef @ centre[n_classes:]

    def _calibrate(
        self, X: Floats, source: Any, pooled: Floats, labels: Any, tools: Any
    ) -> float:
        """Return the sharpness under which held-out recordings are most probable."""
        n_groups = tools.max() + 1
        if n_groups < _MIN_GROUPS_TO_CALIBRATE:
            return _FIXED_SHARPNESS
        scores = np.zeros((len(X), len(self.classes_)))
        scored = np.zeros(len(pooled), bool)
        folds = GroupKFold(min(n_groups, _CALIBRATION_FOLDS))
        for train, held_out in folds.split(pooled, groups=tools):
            if len(np.unique(labels[train])) == len(self.classes_):
                coef, intercept = self._solve(
                    pooled[train], labels[train], tools[train]
                )
                windows = np.isin(source, held_out)
                scores[windows], scored[held_out] = (
                    X[windows] @ coef.T + intercept,
                    True,
                )
        if not scored.any():
            return _FIXED_SHARPNESS
        weights = _balanced(labels[scored])

        def log_loss(log_sharpness: float) -> float:
            verdicts = mean_by(source, softmax(np.exp(log_sharpness) * scores, axis=1))
            return -weights @ np.log(verdicts[scored, labels[scored]].clip(1e-12))

        return float(
            np.exp(minimize_scalar(log_loss, bounds=np.log(_SHARPNESS_BOUNDS)).x)
        )

    def predict_proba(self, X: Any) -> Floats:
        """Return each window's probabilities, in the order of `classes_`.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_windows, n_classes)
        """
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return softmax(self.sharpness_ * (X @ self.coef_.T + self.intercept_), axis=1)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each window's most probable class.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_windows,)
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


def _balanced(labels: NDArray[np.intp]) -> Floats:
    """Return weights that sum to 1, and to the same for each class."""
    weights = 1 / np.bincount(labels)[labels]
    return weights / weights.sum()

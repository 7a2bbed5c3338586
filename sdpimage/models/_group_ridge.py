"""A linear head that is hard to mislead by differences between tools."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import ridge_regression
from sklearn.model_selection import GroupKFold
from sklearn.utils.validation import check_is_fitted, validate_data

from .._fitting import all_or_nothing
from .._numeric import Floats, Indices
from .._pooling import mean_by
from .._validation import check_number, encode_labels
from ..features import Sources
from ._calibration import balance, fit_sharpness

_MIN_GROUPS_TO_CALIBRATE = 3
_CALIBRATION_FOLDS = 5
# Between the values learned on two milling sets with enough tools, on the safe side.
_FIXED_SHARPNESS = 8.0


def solve_group_ridge(
    X: Floats,
    targets: Floats,
    weights: Floats,
    tools: Indices,
    *,
    alpha: float,
    between_groups: float,
) -> tuple[Floats, Floats]:
    """Return the coefficients, and the intercept for centred targets."""
    n_targets = targets.shape[1]
    table = np.hstack([targets, X])
    centre = weights @ table
    table -= centre
    variance = np.sum(weights @ table[:, n_targets:] ** 2) or 1.0
    tools = np.unique(tools, return_inverse=True)[1]
    table -= (1 - np.sqrt(between_groups)) * mean_by(tools, table, weights)[tools]
    table *= np.sqrt(weights)[:, np.newaxis]
    targets, features = np.hsplit(table, [n_targets])
    coef = ridge_regression(features, targets, alpha * variance, solver="cholesky")
    return coef, -coef @ centre[n_targets:]


class BaseGroupRidge(BaseEstimator):
    """The parameters of a ridge that discounts the differences between groups."""

    __metadata_request__fit: ClassVar = {"groups": True, "recording": True}

    alpha: float
    between_groups: float

    def _check_params(self) -> None:
        check_number(self.alpha, "alpha")
        check_number(self.between_groups, "between_groups", high=1, closed="right")


class GroupRidgeClassifier(ClassifierMixin, BaseGroupRidge):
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

    See Also
    --------
    GroupKernelClassifier : The non-linear head of the default classifier.
    GroupRidgeRegressor : The same idea for wear as a number.

    Examples
    --------
    >>> from sdpimage import GroupRidgeClassifier
    >>> X, y = [[0], [1], [0.2], [1.3]], ["new", "worn", "new", "worn"]
    >>> GroupRidgeClassifier().fit(X, y, groups=[1, 1, 2, 2]).predict([[1.1]]).tolist()
    ['worn']
    """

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
        self._check_params()
        X = validate_data(self, X, dtype=np.float64)
        self.classes_, labels = encode_labels(y, len(X), "window")
        sources = Sources.of(labels, groups, recording)
        pooled, labels = mean_by(sources.recording, X), labels[sources.first]
        targets = np.eye(len(self.classes_))[labels]

        def solve(rows: NDArray[np.intp]) -> tuple[Floats, Floats]:
            weights, tools = balance(labels[rows]), sources.group[rows]
            return solve_group_ridge(
                pooled[rows],
                targets[rows],
                weights,
                tools,
                alpha=self.alpha,
                between_groups=self.between_groups,
            )

        self.coef_, self.intercept_ = solve(np.arange(len(pooled)))
        scores = np.full((len(X), len(self.classes_)), np.nan)
        if (n_groups := sources.group.max() + 1) >= _MIN_GROUPS_TO_CALIBRATE:
            folds = GroupKFold(min(n_groups, _CALIBRATION_FOLDS))
            for train, held_out in folds.split(pooled, groups=sources.group):
                if targets[train].any(axis=0).all():
                    coef, intercept = solve(train)
                    windows = np.isin(sources.recording, held_out)
                    scores[windows] = X[windows] @ coef.T + intercept
        self.sharpness_ = fit_sharpness(
            scores, sources.recording, labels, _FIXED_SHARPNESS
        )
        return self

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

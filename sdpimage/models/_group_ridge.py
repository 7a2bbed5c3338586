"""Linear heads that are hard to mislead by differences between tools."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.linear_model import ridge_regression
from sklearn.model_selection import GroupKFold
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._fitting import all_or_nothing
from .._pooling import mean_by
from .._validation import check_number, encode_labels
from ..features import Sources, ViewScaler
from ._calibration import balance, fit_sharpness

Floats = NDArray[np.float64]

_MIN_GROUPS_TO_CALIBRATE = 3
_CALIBRATION_FOLDS = 5
# Between the values learned on two milling sets with enough tools, on the safe side.
_FIXED_SHARPNESS = 8.0


class _BaseGroupRidge(BaseEstimator):
    """A ridge regression that discounts the differences between groups."""

    __metadata_request__fit: ClassVar = {"groups": True, "recording": True}

    alpha: float
    between_groups: float

    def _check_params(self) -> None:
        check_number(self.alpha, "alpha")
        check_number(self.between_groups, "between_groups", high=1, closed="right")

    def _solve(
        self, X: Floats, targets: Floats, weights: Floats, tools: NDArray[np.intp]
    ) -> tuple[Floats, Floats]:
        """Return the coefficients, and the intercept for centred targets."""
        n_targets = targets.shape[1]
        table = np.hstack([targets, X])
        centre = weights @ table
        table -= centre
        variance = np.sum(weights @ table[:, n_targets:] ** 2) or 1.0
        tools = np.unique(tools, return_inverse=True)[1]
        discount = 1 - np.sqrt(self.between_groups)
        table -= discount * mean_by(tools, table, weights)[tools]
        table *= np.sqrt(weights)[:, np.newaxis]
        targets, features = np.hsplit(table, [n_targets])
        penalty = self.alpha * variance
        coef = ridge_regression(features, targets, penalty, solver="cholesky")
        return coef, -coef @ centre[n_targets:]


class GroupRidgeClassifier(ClassifierMixin, _BaseGroupRidge):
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
            return self._solve(pooled[rows], targets[rows], weights, tools)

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


class GroupRidgeRegressor(RegressorMixin, _BaseGroupRidge):
    """A ridge regression of wear that learns from how each tool changes.

    It fits the square root of wear to each recording's mean features, and discounts
    the differences between the groups' means. Each feature is standardised and then
    weighted by its squared correlation with that root, so the features need no scaling
    and many idle ones do little harm.

    Being linear, it follows a cut that is more worn than any in training. Each feature
    is followed for at most the width of its training range beyond that range, so that
    one wild value cannot decide the estimate.

    Parameters
    ----------
    alpha : float, default=0.1
        The penalty, as a share of the weighted features' total variance.
    between_groups : float, default=0.1
        The weight, up to 1, of errors in a group's mean against errors within a group.
        1 gives ordinary ridge.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float
        The square root of wear is ``X @ coef_ + intercept_``, and at least 0.
    min_, max_ : ndarray of shape (n_features,)
        The bounds to which features are clipped.

    See Also
    --------
    GroupRidgeClassifier : The same idea for classes.
    make_regressor : A ready model of recordings with this head.

    Examples
    --------
    >>> from sdpimage import GroupRidgeRegressor
    >>> force, wear = [[10], [20], [12], [22]], [0.1, 0.4, 0.1, 0.4]
    >>> model = GroupRidgeRegressor().fit(force, wear, groups=[1, 1, 2, 2])
    >>> model.predict([[11], [27]]).round(1)
    array([0.1, 0.6])
    """

    def __init__(self, *, alpha: float = 0.1, between_groups: float = 0.1) -> None:
        self.alpha = alpha
        self.between_groups = between_groups

    @all_or_nothing
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        recording: ArrayLike | None = None,
    ) -> Self:
        """Fit the ridge.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_features)
            The features.
        y : array-like of shape (n_windows,)
            The wear at each window, 0 or more.
        groups : array-like of shape (n_windows,), default=None
            The tool of each window. None gives ordinary ridge.
        recording : array-like of shape (n_windows,), default=None
            The recording of each window. None makes each window a recording.

        Returns
        -------
        self
        """
        self._check_params()
        features, wear = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        if wear.min() < 0:
            raise ValueError(f"y must hold wear of 0 or more; got {wear.min()}.")
        sources = Sources.of(wear, groups, recording)
        low, high = features.min(axis=0), features.max(axis=0)
        self.min_, self.max_ = 2 * low - high, 2 * high - low

        pooled = mean_by(sources.recording, features)
        root = np.sqrt(wear[sources.first], dtype=np.float64)
        scale = ViewScaler().fit(pooled).scale_
        scale *= ((root - root.mean()) @ (pooled - pooled.mean(axis=0)) * scale) ** 2
        tools = sources.group
        if tools.max() + 1 == len(tools):  # Nothing changes within a group of one.
            tools = np.zeros_like(tools)
        weights = np.full(len(root), 1 / len(root))
        coef, offset = self._solve(pooled * scale, root[:, np.newaxis], weights, tools)
        self.coef_ = coef.ravel() * scale
        self.intercept_ = offset.item() + float(root.mean())
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Return each window's wear.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_windows,)
        """
        check_is_fitted(self)
        features = validate_data(self, X, dtype=np.float64, reset=False)
        root = features.clip(self.min_, self.max_) @ self.coef_ + self.intercept_
        return root.clip(0) ** 2

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags

"""A linear head for wear, which follows a tool beyond the training range."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._fitting import all_or_nothing
from .._numeric import Floats, Indices, divide_or_zero
from .._pooling import mean_by
from ..features import Sources, ViewScaler
from ._group_ridge import BaseGroupRidge, solve_group_ridge

_N_FOLDS = 5
# Features that cancel each other need larger coefficients, and so less of the penalty.
_BROAD_PENALTY = 0.3


class GroupRidgeRegressor(RegressorMixin, BaseGroupRidge):
    """A ridge regression of wear that learns from how each tool changes.

    It fits the square root of wear to each recording's mean features, which need no
    scaling. Two ridges are blended, in the shares that do best on held-out groups:

    - The focused one weighs each feature by its squared correlation with that root, and
      discounts the differences between the groups' means. It suits tools on like jobs.
    - The broad one is an ordinary ridge on all features alike. It can use features that
      say nothing of wear to allow for the job, when no settings describe that.

    Being linear, it follows a cut that is more worn than any in training. Each feature
    is followed for at most the width of its training range beyond that range, so that
    one wild value cannot decide the estimate.

    Parameters
    ----------
    alpha : float, default=0.1
        The focused ridge's penalty, as a share of its features' total variance. The
        broad one has 0.3 of it.
    between_groups : float, default=0.1
        The weight, up to 1, that the focused ridge gives to errors in a group's mean,
        against errors within a group.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float
        The square root of wear is ``X @ coef_ + intercept_``, and at least 0.
    broad_share_ : float
        The broad ridge's share of the blend, from 0 to 1.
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
            The tool of each window. None makes each recording a group.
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
        held_out = np.zeros((len(root), 2))
        for rows in sources.folds(_N_FOLDS):
            known = pooled[~rows], root[~rows], sources.group[~rows]
            coefs, intercepts = self._solve_both(*known)
            held_out[rows] = pooled[rows] @ coefs + intercepts
        focused, gap = held_out[:, 0], held_out[:, 1] - held_out[:, 0]
        share = divide_or_zero(gap @ (root - focused), gap @ gap)
        self.broad_share_ = float(np.clip(share, 0, 1))

        shares = [1 - self.broad_share_, self.broad_share_]
        coefs, intercepts = self._solve_both(pooled, root, sources.group)
        self.coef_, self.intercept_ = coefs @ shares, float(intercepts @ shares)
        return self

    def _solve_both(
        self, X: Floats, root: Floats, tools: Indices
    ) -> tuple[Floats, Floats]:
        """Return the coefficients and intercepts of the focused and the broad ridge."""
        mean, scale = X.mean(axis=0), ViewScaler().fit(X).scale_
        relevance = ((root - root.mean()) @ (X - mean) * scale) ** 2
        # Nothing changes within groups of one, so those are not discounted.
        between = self.between_groups if len(set(tools)) < len(tools) else 1
        ridges = [
            (scale * relevance, self.alpha, between),
            (scale, _BROAD_PENALTY * self.alpha, 1),
        ]
        targets, weights = root[:, np.newaxis], np.full(len(root), 1 / len(root))
        coefs = np.empty((X.shape[1], 2))
        for column, (factors, alpha, weight) in enumerate(ridges):
            coef, _ = solve_group_ridge(
                X * factors, targets, weights, tools, alpha=alpha, between_groups=weight
            )
            coefs[:, column] = factors * coef.ravel()
        return coefs, root.mean() - mean @ coefs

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

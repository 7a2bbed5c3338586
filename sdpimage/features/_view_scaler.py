"""Weighing the views of a signal alike."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    OneToOneFeatureMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_is_fitted, validate_data

from .._fitting import all_or_nothing
from .._numeric import Floats
from .._pooling import mean_by, number_rows
from .._validation import check_option


class ViewScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Centre a set of features and scale it to a total variance of 1.

    At the end of each branch of a ``FeatureUnion``, it makes a view of twenty features
    count as much as one of a thousand. Values are clipped to the range seen in `fit`,
    so that one wild feature cannot decide a verdict.

    Parameters
    ----------
    per_feature : bool, default=True
        Give every feature the same variance first. False suits features in one unit,
        such as the bands of a spectrum, where the large ones should count more.

    Attributes
    ----------
    mean_, scale_, min_, max_ : ndarray of shape (n_features,)
        Features are clipped to `min_` and `max_`, less `mean_`, times `scale_`.

    See Also
    --------
    ViewWeighter : Also weighs the view by its skill on held-out groups.

    Examples
    --------
    >>> from sdpimage import ViewScaler
    >>> ViewScaler().fit_transform([[0, 0, 0, 0], [1, 2, 4, 8]])
    array([[-0.5, -0.5, -0.5, -0.5],
           [ 0.5,  0.5,  0.5,  0.5]])
    """

    __metadata_request__fit: ClassVar = {"recording": True}

    def __init__(self, *, per_feature: bool = True) -> None:
        self.per_feature = per_feature

    def _check_params(self) -> None:
        check_option(self.per_feature, "per_feature", (False, True))

    @all_or_nothing
    def fit(self, X: Any, y: Any = None, recording: ArrayLike | None = None) -> Self:
        """Learn the mean, the scale and the range.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_features)
            The features.
        y : None
            Ignored.
        recording : array-like of shape (n_windows,), default=None
            The recording of each window. Variance is then taken between recordings.

        Returns
        -------
        self
        """
        self._check_params()
        X = validate_data(self, X, dtype=[np.float64, np.float32])
        pooled = mean_by(number_rows(recording, "recording", len(X)), X)
        self.min_, self.max_ = X.min(axis=0), X.max(axis=0)
        self.mean_, spread = pooled.mean(axis=0), pooled.std(axis=0)
        # What differs only by rounding is constant.
        varies = spread > 100 * np.finfo(X.dtype).eps * np.abs(X).max(axis=0)
        if not self.per_feature and varies.any():
            spread = np.sqrt(np.mean(spread[varies] ** 2))
        self.scale_ = 1 / np.where(varies, spread * np.sqrt(varies.sum()), np.inf)
        return self

    def transform(self, X: Any) -> Floats:
        """Clip, centre and scale.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_windows, n_features)
        """
        check_is_fitted(self)
        scaled = validate_data(self, X, dtype=np.float64, copy=True, reset=False)
        scaled.clip(self.min_, self.max_, out=scaled)
        scaled -= self.mean_
        scaled *= self.scale_
        return scaled

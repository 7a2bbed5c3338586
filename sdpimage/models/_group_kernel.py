"""A non-linear head for single windows, calibrated on held-out tools."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .._fitting import all_or_nothing
from .._validation import check_count, check_number, encode_labels
from ..features import Sources
from ._calibration import fit_sharpness
from ._kernel_ridge import KernelRidge, kernel

# What few groups show is noisy, so a usual value counts as two more of them.
_USUAL_SHARPNESS, _USUAL_GROUPS = 5.0, 2
_MAX_LANDMARKS = 8192


class GroupKernelClassifier(ClassifierMixin, BaseEstimator):
    """A kernel ridge classifier whose probabilities are calibrated on held-out groups.

    It scores a window by its likeness to training windows, so one class may have
    several looks, such as the two directions of a pass. The kernel is a Gaussian plus a
    small linear part. Beyond the training data the Gaussian fades and the linear part
    goes on, so a window that lies far past one class is given that class.

    Classes weigh alike, and so do the recordings of a class. Nothing is random, and the
    time of `fit` is linear in the number of windows.

    Parameters
    ----------
    alpha : float, default=0.003
        The penalty, against the mean squared error.
    gamma : float, default=1.0
        The Gaussian is ``exp(-gamma * distance**2)``, after the features are scaled
        together to a total variance of 1.
    n_landmarks : int, default=512
        The most training windows to keep and compare with, up to 8192. All windows
        count in the fit.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    mean_ : ndarray of shape (n_features,)
    scale_ : float
        Features are taken less `mean_`, times `scale_`.
    landmarks_ : ndarray of shape (n_landmarks, n_features)
    dual_coef_ : ndarray of shape (n_landmarks, n_classes)
    sharpness_ : float
        The factor on the scores before the softmax. It is chosen so that the mean of a
        held-out recording's window probabilities has the least log loss, and is drawn
        towards 5 where groups are few.

    See Also
    --------
    GroupRidgeClassifier : A linear head on the mean features of each recording.
    ViewWeighter : Prepares each set of features for this head.

    References
    ----------
    .. [1] C. Williams and M. Seeger, "Using the Nyström method to speed up kernel
       machines", Advances in Neural Information Processing Systems 13, 2001.

    Examples
    --------
    >>> from sdpimage import GroupKernelClassifier
    >>> X, y = [[-1], [0], [1]] * 2, ["chipped", "sound", "chipped"] * 2
    >>> model = GroupKernelClassifier().fit(X, y, groups=[1, 1, 1, 2, 2, 2])
    >>> model.predict([[-0.9], [0.1], [1.2]]).tolist()
    ['chipped', 'sound', 'chipped']
    """

    __metadata_request__fit: ClassVar = {"groups": True, "recording": True}

    def __init__(
        self, *, alpha: float = 0.003, gamma: float = 1.0, n_landmarks: int = 512
    ) -> None:
        self.alpha = alpha
        self.gamma = gamma
        self.n_landmarks = n_landmarks

    def _check_params(self) -> None:
        check_number(self.alpha, "alpha")
        check_number(self.gamma, "gamma")
        check_count(self.n_landmarks, "n_landmarks", low=2, high=_MAX_LANDMARKS)

    @all_or_nothing
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        recording: ArrayLike | None = None,
    ) -> Self:
        """Fit the kernel ridge, and calibrate it.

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
        features = validate_data(self, X, dtype=np.float64, copy=True)
        self.classes_, labels = encode_labels(y, len(features), "window")
        sources = Sources.of(labels, groups, recording)
        self.mean_ = features.mean(axis=0)
        features -= self.mean_
        self.scale_ = float(np.sqrt(len(features)) / (np.linalg.norm(features) or 1))
        features *= self.scale_
        ridge = KernelRidge(
            features,
            labels,
            sources,
            alpha=self.alpha,
            gamma=self.gamma,
            n_landmarks=self.n_landmarks,
        )
        self.landmarks_, self.dual_coef_ = ridge.landmarks, ridge.solve()
        learned = fit_sharpness(
            ridge.held_out_scores(), sources.recording, ridge.labels, _USUAL_SHARPNESS
        )
        trust = sources.group.max() / (sources.group.max() + _USUAL_GROUPS)
        self.sharpness_ = float(learned**trust * _USUAL_SHARPNESS ** (1 - trust))
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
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
        features = validate_data(self, X, dtype=np.float64, reset=False)
        scaled = (features - self.mean_) * self.scale_
        scores = kernel(scaled, self.landmarks_, self.gamma) @ self.dual_coef_
        return softmax(self.sharpness_ * scores, axis=1)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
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

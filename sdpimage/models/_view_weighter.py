"""Weighing each view of a signal by how well it carries over to other tools."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags

from .._fitting import all_or_nothing
from .._pooling import mean_by
from .._validation import check_number, encode_labels
from ..features import Sources, ViewScaler
from ._calibration import balance
from ._kernel_ridge import KernelRidge

# A smaller correlation is noise, and views that show no more than that weigh alike.
_LEAST_SKILL = 0.1


class ViewWeighter(ViewScaler):
    """Scale a set of features by how well it tells the classes on held-out groups.

    Which view of a signal carries over to a new tool differs between machines. At the
    end of each branch of a ``FeatureUnion``, this step scales its view to a variance of
    1, as :class:`ViewScaler` does, and tries a small kernel ridge on that view alone.
    The view's skill is the correlation between the classes and the scores of recordings
    whose group was held out. Its variance then becomes ``skill ** power``.

    Parameters
    ----------
    power : float, default=4.0
        How strongly the better views are favoured. 0 weighs all views alike.
    per_feature : bool, default=True
        See :class:`ViewScaler`.

    Attributes
    ----------
    skill_ : float
        From 0.1 to 1. It is 0.1 if no group can be held out without losing a class.
    mean_, scale_, min_, max_ : ndarray of shape (n_features,)
        Features are clipped to `min_` and `max_`, less `mean_`, times `scale_`.

    See Also
    --------
    GroupKernelClassifier : The head that takes the weighted views.

    Examples
    --------
    >>> import numpy as np
    >>> from sdpimage import ViewWeighter
    >>> y, noise = np.arange(200) % 2, np.random.default_rng(0).normal(size=(200, 1))
    >>> round(ViewWeighter().fit(noise + 9 * y[:, np.newaxis], y).skill_, 1)
    1.0
    >>> round(ViewWeighter().fit(noise, y).skill_, 1)
    0.1
    """

    __metadata_request__fit: ClassVar = {"groups": True, "recording": True}

    def __init__(self, *, power: float = 4.0, per_feature: bool = True) -> None:
        super().__init__(per_feature=per_feature)
        self.power = power

    def _check_params(self) -> None:
        super()._check_params()
        check_number(self.power, "power", high=32, closed="both")

    @all_or_nothing
    def fit(  # type: ignore[override]
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        recording: ArrayLike | None = None,
    ) -> Self:
        """Learn the view's scale and its skill.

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
        super().fit(X)
        features = np.asarray(self.transform(X))
        labels = encode_labels(y, len(features), "window")[1]
        sources = Sources.of(labels, groups, recording)
        self.skill_ = max(_skill(features, labels, sources), _LEAST_SKILL)
        self.scale_ *= self.skill_ ** (self.power / 2)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _skill(X: NDArray[np.float64], labels: NDArray[np.intp], sources: Sources) -> float:
    ridge = KernelRidge(X, labels, sources, alpha=0.003, gamma=1, n_landmarks=192)
    scores = mean_by(sources.recording, ridge.held_out_scores())
    scored = np.isfinite(scores[:, 0])
    roots = np.sqrt(balance(ridge.labels[scored]))[:, np.newaxis]
    scores, truth = roots * scores[scored], roots * ridge.targets[sources.first][scored]
    lengths = np.linalg.norm(scores) * np.linalg.norm(truth)
    return float(np.vdot(scores, truth) / (lengths or 1))

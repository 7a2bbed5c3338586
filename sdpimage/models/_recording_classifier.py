"""A verdict for each recording, from a classifier of windows."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._fitting import all_or_nothing
from .._groups import fit_with_metadata
from .._validation import check_step, encode_labels
from ..signals import Order, as_recordings, cut_windows, make_windows
from ._sensors_mixin import SensorsMixin

# Windows scored at once, which bounds the memory that their images take.
BATCH = 256


def _scores_with(method: str) -> Callable[["RecordingClassifier"], bool]:
    return lambda classifier: classifier._scoring_method() == method


class RecordingClassifier(
    SensorsMixin, MetaEstimatorMixin, ClassifierMixin, BaseEstimator
):
    """Classify whole recordings by the mean of their windows' scores.

    Windows are cut inside `fit`, so no split can part the windows of a recording and
    ``GridSearchCV`` can tune `window`.

    Parameters
    ----------
    estimator : estimator
        A classifier of windows, usually a ``Pipeline``. Its probabilities are
        averaged or, if it has none, its decision values, or else its votes. A step
        whose ``fit`` takes ``groups`` or ``recording`` gets each window's.
    window, step, max_windows : int
        See :func:`make_windows`.

    Attributes
    ----------
    estimator_ : estimator
        The fitted classifier of windows.
    classes_ : ndarray of shape (n_classes,)
    sensors_ : object
        The ``n_channels``, ``channels`` and ``sample_rate`` seen in `fit`. Later
        recordings must agree, though named channels may come in any order.

    Examples
    --------
    >>> from sklearn.linear_model import RidgeClassifier
    >>> from sklearn.pipeline import make_pipeline
    >>> from sdpimage import RecordingClassifier, SDPTransformer, make_milling
    >>> simulated = make_milling(n_tools=2, random_state=0)
    >>> steps = SDPTransformer(image_size=32, flatten=True), RidgeClassifier()
    >>> model = RecordingClassifier(make_pipeline(*steps))
    >>> model.fit(simulated.recordings, simulated.y).predict(simulated.recordings[:1])
    array(['initial'], dtype='<U7')
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        estimator: Any,
        *,
        window: int = 512,
        step: int | None = None,
        max_windows: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.window = window
        self.step = step
        self.max_windows = max_windows

    @all_or_nothing
    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Cut the recordings into windows and fit the estimator on them.

        Parameters
        ----------
        X : list of Recording or array-like
            The recordings. An array holds one in each row.
        y : array-like of shape (n_recordings,)
            The class of each recording.
        groups : array-like of shape (n_recordings,), default=None
            Handed to every step that takes groups. None means ``Recording.tool`` or,
            for a recording without one, a group of its own.

        Returns
        -------
        self
        """
        check_step(self.estimator, "estimator", "get_params")
        recordings = as_recordings(X)
        classes, labels = encode_labels(y, len(recordings), "recording")
        w = make_windows(
            recordings,
            classes[labels],
            groups,
            window=self.window,
            step=self.step,
            max_windows=self.max_windows,
        )
        self.estimator_ = fit_with_metadata(
            clone(self.estimator), w.X, w.y, groups=w.groups, recording=w.recording
        )
        self.classes_ = np.asarray(getattr(self.estimator_, "classes_", classes))
        self._learn_sensors(recordings)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class of each recording.

        Parameters
        ----------
        X : list of Recording or array-like
            The recordings.

        Returns
        -------
        ndarray of shape (n_recordings,)
        """
        return self._decide(self._mean_scores(X))

    @available_if(_scores_with("predict_proba"))
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return the mean of each recording's window probabilities.

        Parameters
        ----------
        X : list of Recording or array-like
            The recordings.

        Returns
        -------
        ndarray of shape (n_recordings, n_classes)
        """
        return self._mean_scores(X)

    @available_if(_scores_with("decision_function"))
    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Return the mean decision values, for an estimator without probabilities.

        Parameters
        ----------
        X : list of Recording or array-like
            The recordings.

        Returns
        -------
        ndarray of shape (n_recordings, n_classes) or, for two classes, (n_recordings,)
        """
        return self._mean_scores(X)

    def _scoring_method(self) -> str:
        estimator = getattr(self, "estimator_", self.estimator)
        methods = ("predict_proba", "decision_function")
        return next((name for name in methods if hasattr(estimator, name)), "predict")

    def _score_windows(self, windows: NDArray[Any]) -> NDArray[Any]:
        method = self._scoring_method()
        scores = np.asarray(getattr(self.estimator_, method)(windows))
        return scores[:, np.newaxis] == self.classes_ if method == "predict" else scores

    def _decide(self, scores: NDArray[Any]) -> NDArray[Any]:
        best = scores > 0 if scores.ndim == 1 else scores.argmax(axis=1)
        return self.classes_[best.astype(np.intp)]

    def _mean_scores(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        recordings = as_recordings(X)
        pieces = cut_windows(
            recordings, self.sensors_, self.window, self.step, self.max_windows
        )
        sums: Any = None
        counts = np.zeros(len(recordings))
        for windows, source in _batches(pieces):
            scores = self._score_windows(windows)
            if sums is None:
                sums = np.zeros((len(recordings), *scores.shape[1:]))
            np.add.at(sums, source, scores)
            np.add.at(counts, source, 1)
        return (sums.T / counts).T

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


def _batches(
    pieces: Iterable[tuple[NDArray[Any], Order]],
) -> Iterator[tuple[NDArray[Any], NDArray[np.intp]]]:
    """Regroup each recording's windows into batches, with each one's recording."""
    windows: list[NDArray[Any]] = []
    source: list[int] = []
    for index, (piece, order) in enumerate(pieces):
        while len(piece):
            taken, piece = np.split(piece, [BATCH - len(source)])
            windows.append(taken[:, order])
            source += [index] * len(taken)
            if len(source) == BATCH:
                yield np.concatenate(windows), np.array(source)
                windows, source = [], []
    if source:
        yield np.concatenate(windows), np.array(source)

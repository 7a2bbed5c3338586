"""A verdict for each recording, from a classifier of windows."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.utils.metaestimators import available_if

from .._fitting import all_or_nothing
from .._numeric import Floats
from .._routing import call_with_metadata, last_step
from .._validation import as_target, check_step, encode_labels
from ..signals import (
    MaxWindows,
    Window,
    as_recordings,
    keep_labelled,
    order_states,
    resolve_groups,
)
from ._window_model import WindowModel


def _scores_with(method: str) -> Callable[["RecordingClassifier"], bool]:
    return lambda classifier: classifier._scoring_method() == method


class RecordingClassifier(ClassifierMixin, WindowModel):
    """Classify whole recordings by the mean of their windows' scores.

    Windows are cut inside `fit`, so no split can part the windows of a recording and
    ``GridSearchCV`` can tune `window`. Prefer :meth:`judge` to :meth:`predict` for
    new cuts: it withholds a verdict that cannot be trusted, and says why.

    Parameters
    ----------
    estimator : estimator
        A classifier of windows, usually a ``Pipeline``. Its probabilities are
        averaged or, if it has none, its decision values, or else its votes. A step
        whose ``fit`` takes ``groups``, ``recording`` or ``settings`` gets each
        window's.
    window, step, max_windows : int or "auto", default=512, None and None
        See :func:`make_windows`.
    find_cutting : bool, default=True
        Leave out idle stretches, and those in which a sensor is flat.

    Attributes
    ----------
    estimator_ : estimator
        The fitted classifier of windows.
    classes_ : ndarray of shape (n_classes,)
    states_ : list or None
        The classes from least to most worn, if the training data gave their order.
    by_vote_ : bool
        Whether the verdict is the windows' majority, because the estimator decides by a
        rule of its own, as ``FixedThresholdClassifier`` does.
    window_ : int
        The samples in a window.
    sensors_ : object
        The ``n_channels``, ``channels``, ``units`` and ``sample_rate`` seen in `fit`.
        Later recordings must agree, though named channels may come in any order and in
        any unit that can be converted.
    reading_ : object
        The options with which the training files were read.

    See Also
    --------
    make_classifier : Ready recipes.
    RecordingRegressor : Estimates the wear itself.
    evaluate : Scores it on unseen tools.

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

    def __init__(
        self,
        estimator: Any,
        *,
        window: Window = 512,
        step: int | None = None,
        max_windows: MaxWindows = None,
        find_cutting: bool = True,
    ) -> None:
        self.estimator = estimator
        self.window = window
        self.step = step
        self.max_windows = max_windows
        self.find_cutting = find_cutting

    def _check_params(self) -> None:
        check_step(self.estimator, "estimator", "get_params")

    @all_or_nothing
    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Cut the recordings into windows and fit the estimator on them.

        Parameters
        ----------
        X : list of Recording or array-like
            The recordings. An array holds one in each row.
        y : array-like of shape (n_recordings,)
            The class of each recording. Those labelled "" are left out.
        groups : array-like of shape (n_recordings,), default=None
            Handed to every step that takes groups. None means ``Recording.group`` or,
            for a recording without one, a group of its own.

        Returns
        -------
        self
        """
        self._check_params()
        recordings = as_recordings(X)
        groups = resolve_groups(recordings, groups)
        rows, labels = keep_labelled(as_target(y), len(recordings))
        classes, codes = encode_labels(labels, len(rows), "recording")
        windows, metadata = self._gather_windows(
            [recordings[r] for r in rows], groups[rows], codes
        )
        self._fit_estimator(windows, classes[codes], **metadata)
        self.classes_ = np.asarray(getattr(self.estimator_, "classes_", classes))
        self.states_ = order_states(recordings, y)
        self.by_vote_ = self._has_own_rule()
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

        Raises
        ------
        ValueError
            For a recording that :meth:`judge` calls "error" or "not cutting".

        Warns
        -----
        DoubtWarning
            For recordings that it calls "flagged".
        """
        return self._decide(self._predict_scores(X))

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
        return self._own_scores(self._predict_scores(X))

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
        return self._own_scores(self._predict_scores(X))

    def score(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the accuracy, with a warning if `fit` saw any of these tools.

        Parameters
        ----------
        X : list of Recording or array-like
            The recordings.
        y, sample_weight : array-like of shape (n_recordings,)
            The class of each recording, and optionally its weight.

        Returns
        -------
        float
        """
        accuracy = super().score(X, y, sample_weight)
        self._warn_of_known_groups(X)
        return float(accuracy)

    @property
    def _states(self) -> Sequence[Any] | None:
        return self.states_

    @property
    def _n_scores(self) -> int:
        return len(self.classes_) * (1 + self.by_vote_)

    def _scoring_method(self) -> str:
        estimator = getattr(self, "estimator_", self.estimator)
        methods = ("predict_proba", "decision_function")
        return next((name for name in methods if hasattr(estimator, name)), "predict")

    def _call(
        self, method: str, windows: NDArray[Any], settings: pd.DataFrame | None
    ) -> Floats:
        """Return a column for each class, or the one of a binary decision."""
        scores = np.asarray(
            call_with_metadata(self.estimator_, method, windows, settings=settings)
        ).reshape(len(windows), -1)
        return (scores == self.classes_ if method == "predict" else scores).astype(
            float
        )

    def _has_own_rule(self) -> bool:
        """Tell whether the estimator predicts otherwise than by its highest score."""
        last = last_step(self.estimator_)
        if isinstance(last, FixedThresholdClassifier | TunedThresholdClassifierCV):
            return True
        is_pairwise = getattr(last, "decision_function_shape", None) == "ovo"
        return is_pairwise and self._scoring_method() == "decision_function"

    def _score_windows(
        self, windows: NDArray[Any], settings: pd.DataFrame | None
    ) -> Floats:
        methods = [self._scoring_method(), *["predict"] * self.by_vote_]
        return np.hstack([self._call(method, windows, settings) for method in methods])

    def _own_scores(self, scores: Floats) -> Floats:
        own = scores[:, : -len(self.classes_)] if self.by_vote_ else scores
        return own[:, 0] if own.shape[1] == 1 else own

    def _decide(self, scores: Floats) -> NDArray[Any]:
        deciding = scores[:, -len(self.classes_) :] if self.by_vote_ else scores
        is_binary = deciding.shape[1] == 1
        best = deciding[:, 0] > 0 if is_binary else deciding.argmax(axis=1)
        return self.classes_[best.astype(np.intp)]

    def _interpret(self, scores: Floats) -> dict[str, NDArray[Any]]:
        columns = {"verdict": self._decide(scores)}
        if self._scoring_method() == "predict_proba":
            for index, label in enumerate(self.classes_.tolist()):
                columns[f"proba_{label}"] = scores[:, index]
        return columns

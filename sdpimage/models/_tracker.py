"""Following a tool's wear from its first cuts on."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold
from sklearn.utils.validation import check_is_fitted

from .._fitting import all_or_nothing
from .._validation import check_count, check_number, check_option
from ..signals import (
    Recording,
    as_recordings,
    check_wear,
    cut_windows,
    refuse_settings,
    wear_states,
)
from ._history import Floats, Histories
from ._image_features import image_features
from ._sensors_mixin import SensorsMixin
from ._tracker_views import TrackerViews

_INTERVAL_FOLDS = 10


class WearTracker(SensorsMixin, RegressorMixin, BaseEstimator):
    """Estimate a tool's wear at each cut, from its history up to that cut.

    A ridge regression weighs five views alike: the change in the image features and in
    the amplitudes since the tool's earliest recording, the amplitudes themselves, their
    sum over the cuts so far, and the cut number. The estimate never decreases, and no
    later recording changes it. Recordings need a ``tool`` and an ``order``, and each
    call needs the tool's history: the tracker keeps none between calls.

    Parameters
    ----------
    thresholds : array-like, default=None
        The wear at which each later state begins, as for :func:`wear_states`. The last
        one sets off the alarm.
    names : sequence, default=None
        The names of the states. None numbers them.
    coverage : float, default=0.9
        The share of held-out tools' measurements that the interval is made to hold.
    patience : int, default=2
        The alarm sounds once this many recordings in a row each point past the last
        threshold, and stays on.
    max_first_cut : float, default=3
        A tool whose earliest recording is later than this cut is refused.
    features : "images", transformer or None, default="images"
        The features of windows whose change is followed. "images" are those of the
        default recipe.
    amplitudes, cut_number : bool, default=True
        Whether to use these. Their sum over the cuts needs both.
    alpha : float, default=0.01
        The penalty, as a share of the features' total variance.
    window, max_windows : int, default=512 and 16
        See :func:`make_windows`.
    random_state : int, RandomState or None, default=None
        If given, it seeds a `features` transformer. The default is not random.

    Attributes
    ----------
    margin_ : float
        The interval is ``wear ± margin_ * (wear + typical_wear_)``, and not below 0.
    typical_wear_ : float
        The mean wear in `fit`.
    sensors_ : object
        As for :class:`RecordingClassifier`.

    Examples
    --------
    >>> from sdpimage import WearTracker, make_milling
    >>> simulated = make_milling(n_tools=5, duration=0.1, random_state=0)
    >>> tracker = WearTracker([0.5], names=["good", "worn"])
    >>> _ = tracker.fit(simulated.recordings[10:], simulated.wear[10:])
    >>> tracker.track(simulated.recordings[:10])[["order", "state", "alarm"]][::9]
       order state  alarm
    0      1  good  False
    9     10  worn   True
    """

    def __init__(
        self,
        thresholds: ArrayLike | None = None,
        *,
        names: Sequence[Any] | None = None,
        coverage: float = 0.9,
        patience: int = 2,
        max_first_cut: float = 3,
        features: Any = "images",
        amplitudes: bool = True,
        cut_number: bool = True,
        alpha: float = 0.01,
        window: int = 512,
        max_windows: int | None = 16,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.thresholds = thresholds
        self.names = names
        self.coverage = coverage
        self.patience = patience
        self.max_first_cut = max_first_cut
        self.features = features
        self.amplitudes = amplitudes
        self.cut_number = cut_number
        self.alpha = alpha
        self.window = window
        self.max_windows = max_windows
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Learn from the lives of at least two tools.

        Parameters
        ----------
        X : list of Recording
            The recordings, in any order.
        y : array-like of shape (n_recordings,)
            The measured wear, in any unit; NaN where it was not measured.

        Returns
        -------
        self
        """
        self._check_params()
        recordings = as_recordings(X)
        wear = check_wear(y, len(recordings))
        histories = Histories(recordings, self.max_first_cut)
        measured = ~np.isnan(wear)
        n_tools = len(np.unique(histories.tool[measured]))
        if n_tools < 2:
            raise ValueError(
                f"y must hold measured wear of at least two tools, so that one can be "
                f"held out for the interval; got {n_tools}."
            )
        self._learn_sensors(recordings)
        refuse_settings(recordings, self.sensors_)
        pieces = self._cut(recordings)
        self.views_ = TrackerViews(
            pieces,
            self._features(),
            amplitudes=self.amplitudes,
            cut_number=self.cut_number,
        )
        design = self.views_(pieces, histories)
        ridge = self._fit_ridge(design[measured], wear[measured])
        self.coef_, self.intercept_ = ridge.coef_, float(ridge.intercept_)

        rows, held_out = np.flatnonzero(measured), np.zeros(len(wear))
        folds = GroupKFold(min(n_tools, _INTERVAL_FOLDS))
        for train, test in folds.split(rows, groups=histories.tool[rows]):
            ridge = self._fit_ridge(design[rows[train]], wear[rows[train]])
            unseen = np.isin(histories.tool, histories.tool[rows[test]])
            held_out[unseen] = ridge.predict(design[unseen])
        held_out = histories.highest(held_out.clip(0))[rows]
        self.typical_wear_ = float(wear[rows].mean())
        # Errors grow with the wear.
        errors = np.abs(wear[rows] - held_out) / (held_out + self.typical_wear_)
        self.margin_ = float(np.quantile(errors, self.coverage, method="higher"))
        return self

    def predict(self, X: Any) -> Floats:
        """Return the estimated wear at each recording.

        Parameters
        ----------
        X : list of Recording
            Each tool's recordings from its earliest cuts on, in any order.

        Returns
        -------
        ndarray of shape (n_recordings,)
        """
        return self.track(X)["wear"].to_numpy(copy=True)

    def track(self, X: Any) -> pd.DataFrame:
        """Return the estimate, its interval, the state and the alarm at each recording.

        Parameters
        ----------
        X : list of Recording
            Each tool's recordings from its earliest cuts on, in any order.

        Returns
        -------
        DataFrame
            A row for each recording: ``tool``, ``order``, ``wear``, ``low``, ``high``
            and, with `thresholds`, ``state`` and ``alarm``.
        """
        check_is_fitted(self)
        recordings = as_recordings(X)
        histories = Histories(recordings, self.max_first_cut)
        design = self.views_(self._cut(recordings), histories)
        # Row by row, since a matrix product's rounding depends on the other rows.
        evidence = (design * self.coef_).sum(axis=1) + self.intercept_
        wear = histories.highest(evidence.clip(0))
        margin = self.margin_ * (wear + self.typical_wear_)
        table = {
            "tool": [recording.tool for recording in recordings],
            "order": [recording.order for recording in recordings],
            "wear": wear,
            "low": (wear - margin).clip(0),
            "high": wear + margin,
        }
        if self.thresholds is not None:
            table["state"] = wear_states(wear, self.thresholds, self.names)
            is_past = evidence >= np.max(self.thresholds)
            table["alarm"] = histories.has_lasted(is_past, self.patience)
        return pd.DataFrame(table)

    def _check_params(self) -> None:
        if self.thresholds is not None:
            wear_states([], self.thresholds, self.names)
        check_number(self.coverage, "coverage", high=1)
        check_count(self.patience, "patience")
        check_number(self.max_first_cut, "max_first_cut", closed="left")
        check_number(self.alpha, "alpha")
        check_option(self.amplitudes, "amplitudes", (False, True))
        check_option(self.cut_number, "cut_number", (False, True))
        if not hasattr(self.features, "transform"):
            check_option(
                self.features, "features, if not a transformer,", ("images", None)
            )
        if self.features is None and not (self.amplitudes or self.cut_number):
            raise ValueError(
                "Keep at least one of features, amplitudes and cut_number."
            )

    def _cut(self, recordings: Sequence[Recording]) -> list[NDArray[Any]]:
        options = self.window, None, self.max_windows
        pieces = cut_windows(recordings, self.sensors_, *options)
        return [windows[:, order] for windows, order in pieces]

    def _features(self) -> Any:
        if self.features is None:
            return None
        features = (
            image_features() if self.features == "images" else clone(self.features)
        )
        if self.random_state is not None:
            seeds = [
                name for name in features.get_params() if name.endswith("random_state")
            ]
            features.set_params(**dict.fromkeys(seeds, self.random_state))
        return features

    def _fit_ridge(self, design: Floats, wear: Floats) -> Ridge:
        return Ridge(self.alpha * len(wear)).fit(design, wear)

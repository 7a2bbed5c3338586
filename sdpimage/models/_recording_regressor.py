"""The wear at each recording, from a regressor of windows."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin

from .._fitting import all_or_nothing
from .._numeric import Floats
from .._pooling import mean_by
from .._routing import call_with_metadata
from .._validation import as_target, check_number, check_step
from ..signals import (
    MaxWindows,
    Window,
    as_recordings,
    check_wear,
    list_states,
    resolve_groups,
    wear_states,
)
from ._held_out import fit_and_hold_out
from ._wear_errors import error_spread, state_probabilities, wear_interval
from ._window_model import WindowModel


class RecordingRegressor(RegressorMixin, WindowModel):
    """Estimate the wear at each recording, as the mean of its windows' estimates.

    :meth:`judge` adds an interval, which is calibrated on five folds of held-out
    training groups. With `thresholds` it also gives the state in which the estimate
    lies, and each state's probability.

    Parameters
    ----------
    estimator : estimator
        A regressor of windows, usually a ``Pipeline``. A step whose ``fit`` takes
        ``groups``, ``recording`` or ``settings`` gets each window's. The encoders,
        frozen networks and features at the start of a pipeline run once. Later steps
        are fitted for each fold too.
    thresholds : array-like of shape (n_states - 1,), default=None
        The wear at which each later state begins.
    names : sequence of length n_states, default=None
        The states, least worn first. None numbers them from 0.
    coverage : float, default=0.9
        The share of the measurements on new tools that the interval should hold.
    window, step, max_windows, find_cutting
        See :class:`RecordingClassifier`.

    Attributes
    ----------
    estimator_ : estimator
        The fitted regressor of windows.
    states_ : list or None
        The states from least to most worn, given `thresholds`.
    held_out_ : ndarray of shape (n_recordings,)
        Each training recording's estimate from a fit without its group. It is NaN for
        those that were not trained on.
    spread_ : float
        The scale of the logistic distribution that describes the errors of the square
        root of wear.
    window_, sensors_, reading_
        See :class:`RecordingClassifier`.

    See Also
    --------
    make_regressor : A ready recipe.
    RecordingClassifier : Learns from labels instead.
    WearTracker : Also uses a tool's earlier cuts.

    References
    ----------
    .. [1] V. Vovk, "Cross-conformal predictors", Annals of Mathematics and Artificial
       Intelligence 74, 2015.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.pipeline import make_pipeline
    >>> from sdpimage import RecordingRegressor, SignalFeatures, make_milling
    >>> simulated = make_milling(n_tools=4, random_state=0)
    >>> steps = make_pipeline(SignalFeatures(log=True), Ridge())
    >>> model = RecordingRegressor(steps, thresholds=[0.5], names=["sound", "worn"])
    >>> model = model.fit(simulated.recordings, simulated.wear)
    >>> model.judge(simulated.recordings[:10:9]).verdict.tolist()
    ['sound', 'worn']
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        *,
        thresholds: ArrayLike | None = None,
        names: Sequence[Any] | None = None,
        coverage: float = 0.9,
        window: Window = 512,
        step: int | None = None,
        max_windows: MaxWindows = None,
        find_cutting: bool = True,
    ) -> None:
        self.estimator = estimator
        self.thresholds = thresholds
        self.names = names
        self.coverage = coverage
        self.window = window
        self.step = step
        self.max_windows = max_windows
        self.find_cutting = find_cutting

    def _check_params(self) -> None:
        check_step(self.estimator, "estimator", "get_params")
        check_number(self.coverage, "coverage", high=1)
        if self.thresholds is None and self.names is not None:
            raise ValueError(
                "names needs thresholds, which say where each state begins."
            )

    @all_or_nothing
    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit the estimator on the recordings' windows, and calibrate the interval.

        Parameters
        ----------
        X : list of Recording or array-like
            The recordings. An array holds one in each row.
        y : array-like of shape (n_recordings,)
            The wear at each recording. Those with NaN are left out.
        groups : array-like of shape (n_recordings,), default=None
            What the calibration holds out together. None means ``Recording.group`` or,
            for a recording without one, a group of its own.

        Returns
        -------
        self
        """
        self._check_params()
        recordings = as_recordings(X)
        groups = resolve_groups(recordings, groups)
        wear = check_wear(as_target(y), len(recordings))
        rows = np.flatnonzero(~np.isnan(wear))
        if np.ptp(wear[rows]) == 0:
            raise ValueError(
                "y must hold at least two different values of wear; more than 1 sample "
                "is needed to learn how a signal changes."
            )
        self.states_ = self._check_states(wear[rows])
        windows, metadata = self._gather_windows(
            [recordings[row] for row in rows], groups[rows]
        )
        if len(set(metadata["groups"])) == 1:
            warnings.warn(
                "All recordings are of one group, so the interval is calibrated on "
                "its own cuts, and will be too narrow for another tool.",
                stacklevel=3,
            )
        source = rows[metadata["recording"]]
        self.estimator_, estimates = fit_and_hold_out(
            self.estimator, windows, wear[source], **metadata
        )
        trained, place = np.unique(source, return_inverse=True)
        self.held_out_ = np.full(len(wear), np.nan)
        self.held_out_[trained] = mean_by(place, estimates).clip(0)
        self.spread_ = error_spread(wear, self.held_out_, self.coverage)
        return self

    def _check_states(self, wear: Floats) -> list[Any] | None:
        """Return the states, unless the wear does not fit their thresholds."""
        if self.thresholds is None:
            return None
        states = list_states(self.thresholds, self.names)
        counts = np.bincount(wear_states(wear, self.thresholds), minlength=len(states))
        if not counts.all():
            tally = ", ".join(f"{n} {s}" for n, s in zip(counts, states, strict=True))
            found = (
                f"The training wear, {wear.min():g} to {wear.max():g}, gives {tally}"
            )
            spanned = np.trim_zeros(counts)
            if len(spanned) < 2 or not spanned.all():
                raise ValueError(f"{found}. Are thresholds in the unit of the wear?")
            warnings.warn(f"{found}, so an empty state is extrapolated.", stacklevel=4)
        return states

    def predict(self, X: Any) -> Floats:
        """Return the wear at each recording.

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
        return self._predict_scores(X)[:, 0].clip(0)

    def score(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return R², with a warning if `fit` saw any of these tools.

        Parameters
        ----------
        X : list of Recording or array-like
            The recordings.
        y, sample_weight : array-like of shape (n_recordings,)
            The wear at each recording, NaN where it was not measured, and optionally
            its weight.

        Returns
        -------
        float
        """
        wear = np.asarray(y, np.float64)
        weights = ~np.isnan(wear) * np.asarray(
            1.0 if sample_weight is None else sample_weight
        )
        r2 = super().score(X, np.nan_to_num(wear), weights)
        self._warn_of_known_groups(X)
        return float(r2)

    @property
    def _states(self) -> Sequence[Any] | None:
        return self.states_

    @property
    def _n_scores(self) -> int:
        return 1

    def _score_windows(
        self, windows: NDArray[Any], settings: pd.DataFrame | None
    ) -> Floats:
        wear = call_with_metadata(
            self.estimator_, "predict", windows, settings=settings
        )
        return np.asarray(wear, np.float64).reshape(len(windows), 1)

    def _interpret(self, scores: Floats) -> dict[str, NDArray[Any]]:
        wear = scores[:, 0].clip(0)
        columns = {"verdict": np.full(len(wear), None)}
        if self.thresholds is not None and self.states_:
            columns["verdict"] = wear_states(wear, self.thresholds, self.names)
            shares = state_probabilities(wear, self.spread_, self.thresholds)
            columns |= {f"proba_{s}": shares[:, i] for i, s in enumerate(self.states_)}
        low, high = wear_interval(wear, self.spread_, self.coverage)
        return columns | {"wear": wear, "low": low, "high": high}

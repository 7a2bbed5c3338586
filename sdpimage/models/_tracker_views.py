"""Boiling each cut's features down to the few numbers that its history needs."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge

from .._numeric import Floats
from ..features import SettingsCompensator, SignalFeatures, ViewScaler
from ._history import Histories
from ._ridge_regressor import GroupRidgeRegressor
from ._screen import Screening

#: Matrices with a row a cut, each optional: what the "single" cut's estimate reads,
#: "features" whose change is followed, and "levels", which also count as they are.
Views = Mapping[str, Floats]

# The share of a value that may be rounding, in a network's float32.
_ROUNDING = 1e-6


class Amplitudes(SignalFeatures):
    """The mean, standard deviation and RMS of :class:`SignalFeatures` alone."""

    def _describe(self, windows: NDArray[Any]) -> dict[str, NDArray[Any]]:
        features = super()._describe(windows)
        return {name: features[name] for name in ("mean", "std", "rms")}


class CutScorer(BaseEstimator):
    """Two estimates of wear: from a cut alone, and from its tool's history.

    The second is a ridge regression on views of equal weight: the change in the
    features and in the levels since the tool's first cut, the levels, the sums of
    the levels and of the settings over the cuts so far, and the cut number. As it is
    linear, each cut can be scored once, and `combine` only adds and subtracts.

    Parameters
    ----------
    alpha, cut_number
        See :class:`WearTracker`.

    Attributes
    ----------
    compensator_ : SettingsCompensator or None
    head_ : GroupRidgeRegressor or None
        The estimate from a cut alone.
    scalers_ : dict of ViewScaler
        Those of the "level", "load" and "jobs" views. One for "change" keeps each of
        its features apart until `combine`, as version 1 model files need.
    coef_ : dict of ndarray
    intercept_, power_ : float
        The history's estimate is the regression's result to this power.
    bounds_ : ndarray of shape (2, n_features)
        The range in which features are followed.
    """

    def __init__(self, *, alpha: float = 0.01, cut_number: bool = True) -> None:
        self.alpha = alpha
        self.cut_number = cut_number

    def fit(
        self, tools: Histories, views: Views, settings: pd.DataFrame, wear: Floats
    ) -> Self:
        """Learn from whole histories, whose wear is NaN where it was not measured."""
        known = ~np.isnan(wear)
        self.compensator_ = self.head_ = None
        if len(settings.columns):
            self.compensator_ = SettingsCompensator().fit(
                _join(views, len(wear))[known],
                wear[known],
                groups=tools.tool[known],
                settings=settings[known],
            )
        steady = self._compensate(views, settings)
        if "single" in views:
            self.head_ = GroupRidgeRegressor().fit(
                steady["single"][known], wear[known], groups=tools.tool[known]
            )
        followed = _followed(steady, len(wear))
        low, high = followed.min(axis=0), followed.max(axis=0)
        self.bounds_ = np.array([2 * low - high, 2 * high - low])

        self.scalers_: dict[str, ViewScaler] = {}
        design = {}
        for name in ("features", "levels"):
            if name in steady:
                change = steady[name] - steady[name][tools.first]
                is_real = np.abs(change) > _ROUNDING * np.abs(steady[name]).max(axis=0)
                design[name] = change * is_real.any(axis=0)
        for name, values in self._plain_views(views, steady, settings).items():
            self.scalers_[name] = ViewScaler().fit(values)
            scaled = np.asarray(self.scalers_[name].transform(values))
            design[name] = scaled if name == "level" else tools.accumulate(scaled)
        if self.cut_number:
            design["age"] = _ages(tools.order)
        self._regress(design, wear)
        return self

    def _regress(self, design: Views, wear: Floats) -> None:
        """Fit the ridge on scaled views, and keep its weights for unscaled ones."""
        known, self.power_ = ~np.isnan(wear), 2
        scalers = [ViewScaler().fit(view) for view in design.values()]
        mean = np.concatenate([scaler.mean_ for scaler in scalers])
        scale = np.concatenate([scaler.scale_ for scaler in scalers])
        scaled = (_join(design, len(wear))[known, 1:] - mean) * scale
        ridge = Ridge(self.alpha * len(scaled) * len(design))
        coef = ridge.fit(scaled, np.sqrt(wear[known])).coef_ * scale
        self.intercept_ = float(ridge.intercept_ - mean @ coef)
        self.coef_ = _split(coef, design)
        changes = [self.coef_.pop(k) for k in ("features", "levels") if k in design]
        self.coef_["change"] = np.concatenate([[], *changes])

    @property
    def columns(self) -> list[str]:
        """The names of what `transform` gives."""
        apart = [f"change{i}" for i in range(len(self.coef_["change"]))]
        changes = apart if "change" in self.scalers_ else ["change"]
        return ["single", "level", "load", *changes]

    def jobs(self, settings: pd.DataFrame) -> Floats:
        """Return the settings as centred numbers."""
        if self.compensator_ is None:
            return np.empty((len(settings), 0))
        return self.compensator_.encode(settings, len(settings))

    def transform(
        self, order: Floats, views: Views, settings: pd.DataFrame
    ) -> dict[str, Floats]:
        """Return each cut's ``single`` estimate, ``level``, ``load`` and ``change``."""
        steady = self._compensate(views, settings)
        parts = {
            name: np.asarray(self.scalers_[name].transform(values)) @ self.coef_[name]
            for name, values in self._plain_views(views, steady, settings).items()
        }
        zeros = np.zeros(len(order))
        age = _ages(order) @ self.coef_["age"] if self.cut_number else zeros
        single = self.head_.predict(steady["single"]) if self.head_ else zeros + np.nan
        level = self.intercept_ + age + parts.get("level", 0)
        scores = single, level, zeros + parts.get("load", 0) + parts.get("jobs", 0)
        followed = _followed(steady, len(order))
        if "change" in self.scalers_:
            changes = list(followed.T)
        else:
            followed = followed.clip(*self.bounds_) - self.bounds_.mean(axis=0)
            changes = [rounded(followed @ self.coef_["change"])]
        return dict(zip(self.columns, [*map(rounded, scores), *changes], strict=True))

    def combine(
        self, cuts: pd.DataFrame, tools: Histories, screening: Screening
    ) -> Floats:
        """Return the history's estimate at each believed cut of `transform`'s."""
        values = cuts[self.columns[3:]].to_numpy(np.float64)
        changes = np.nan_to_num(values - values[screening.references])
        if "change" in self.scalers_:
            changes = self.scalers_["change"].transform(changes) * self.coef_["change"]
        change = np.asarray(changes).sum(axis=1)
        load = tools.accumulate(cuts["load"].to_numpy(), screening.used)
        return (cuts["level"].to_numpy() + load + change).clip(0) ** self.power_

    def _compensate(self, views: Views, settings: pd.DataFrame) -> Views:
        if self.compensator_ is None:
            return views
        joined = self.compensator_.transform(_join(views, len(settings)), settings)
        return _split(np.asarray(joined, np.float64)[:, 1:], views)

    def _plain_views(
        self, views: Views, steady: Views, settings: pd.DataFrame
    ) -> Views:
        """Return the views that need no first cut. All but "level" get summed."""
        plain = {"level": steady.get("levels")}
        if self.cut_number:
            # A heavy job does load the edge, so here the settings' part stays in.
            plain |= {"load": views.get("levels"), "jobs": self.jobs(settings)}
        return {k: view for k, view in plain.items() if view is not None and view.size}


def rounded(values: Floats) -> Floats:
    """Drop the last digits, which depend on the batch or get lost in a text file."""
    return np.asarray(values, np.float32).astype(np.float64)


def _join(views: Views, n_cuts: int) -> Floats:
    """Set views side by side, after a column of zeros, so that none is a matrix too."""
    return np.hstack([np.zeros((n_cuts, 1)), *views.values()])


def _split(joined: Floats, views: Views) -> dict[str, Floats]:
    ends = np.cumsum([view.shape[1] for view in views.values()], dtype=int)
    return dict(zip(views, np.split(joined, ends, axis=-1), strict=False))


def _followed(views: Views, n_cuts: int) -> Floats:
    return _join({k: views[k] for k in ("features", "levels") if k in views}, n_cuts)[
        :, 1:
    ]


def _ages(order: Floats) -> Floats:
    return np.column_stack([order, np.sqrt(order)])

"""Taking the effect of the cutting settings out of features."""

from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._fitting import all_or_nothing
from .._numeric import Floats, divide_or_zero
from .._pooling import mean_by
from .._validation import check_number
from ._sources import Sources

Settings: TypeAlias = pd.DataFrame | dict[str, ArrayLike] | None

_N_FOLDS = 20
# An effect counts for little until it is this share of the variance it should explain.
_NEGLIGIBLE = 0.01


class SettingsCompensator(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Subtract from each feature the part that the cutting settings explain.

    A deeper cut raises the force just as a blunt edge does. This step regresses each
    feature on the settings and the target together, and then subtracts the settings'
    part alone, so that the features read as if every cut had the average settings.

    Each feature's correction is scaled by how much of it came true on held-out
    training groups. Settings that explain nothing there, or are too few to learn from,
    change little or nothing. Without settings the features pass unchanged.

    Parameters
    ----------
    alpha : float, default=1.0
        The ridge penalty on the standardised settings, in recordings.

    Attributes
    ----------
    ranges_ : dict
        The least and the greatest value of each numeric setting. A later value is
        followed for at most the width of that range beyond it.
    categories_ : dict
        The values of each other setting. An unseen one counts as their average.
    mean_ : ndarray of shape (n_terms,)
        The average of each term: the numeric settings, and then each category.
    coef_ : ndarray of shape (n_terms, n_features)
        What is subtracted for each unit of a term above its average.
    strength_ : ndarray of shape (n_features,)
        The share of each feature's fitted correction that is used, from 0 to 1.

    See Also
    --------
    make_classifier, make_regressor : Ready models that include this step.

    Examples
    --------
    Force is wear plus depth. Afterwards, equal wear reads the same at any depth:

    >>> import numpy as np
    >>> from sdpimage import SettingsCompensator
    >>> wear, depth = np.tile([0.0, 1.0], 6), np.repeat([1.0, 2.0, 3.0], 4)
    >>> force, settings = (wear + depth)[:, np.newaxis], {"depth": depth}
    >>> step = SettingsCompensator()
    >>> step.fit_transform(force, wear, settings=settings).ravel().round()
    array([2., 3., 2., 3., 2., 3., 2., 3., 2., 3., 2., 3.])
    """

    __metadata_request__fit: ClassVar = dict.fromkeys(
        ["groups", "recording", "settings"], True
    )
    __metadata_request__transform: ClassVar = {"settings": True}

    def __init__(self, *, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def _check_params(self) -> None:
        check_number(self.alpha, "alpha")

    @all_or_nothing
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        recording: ArrayLike | None = None,
        settings: Settings = None,
    ) -> Self:
        """Learn what the settings do to each feature.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_features)
            The features.
        y : array-like of shape (n_windows,)
            Floats are taken for wear, and anything else for classes.
        groups : array-like of shape (n_windows,), default=None
            The tool of each window. None makes each recording a group.
        recording : array-like of shape (n_windows,), default=None
            The recording of each window. None makes each window a recording.
        settings : DataFrame or dict of columns, default=None
            A row for each window. Columns that are not numeric are categories.

        Returns
        -------
        self
        """
        self._check_params()
        features, target = validate_data(self, X, y, dtype=[np.float64, np.float32])
        sources = Sources.of(target, groups, recording)
        table = pd.DataFrame(settings)
        self.ranges_: dict[str, tuple[float, float]] = {}
        self.categories_: dict[str, list[str]] = {}
        for name, column in table.items():
            if pd.api.types.is_numeric_dtype(column):
                self.ranges_[name] = float(column.min()), float(column.max())
            else:
                self.categories_[name] = sorted(set(map(str, column)))

        terms = self._terms(table, len(features))[sources.first]
        self.mean_ = terms.mean(axis=0)
        self.strength_ = np.zeros(features.shape[1])
        self.coef_ = np.zeros((terms.shape[1], features.shape[1]))
        if np.ptp(terms, axis=0).any():
            pooled = mean_by(sources.recording, features)
            self._learn(pooled, terms, target[sources.first], sources)
        return self

    def _learn(
        self, X: Floats, terms: Floats, y: NDArray[Any], sources: Sources
    ) -> None:
        """Set `coef_` and `strength_`, from one row a recording."""
        scale = divide_or_zero(np.ptp(terms, axis=0) > 0, terms.std(axis=0))
        target = y if y.dtype.kind == "f" else pd.get_dummies(y)
        design = np.column_stack([terms * scale, target]).astype(np.float64)
        n_terms = terms.shape[1]

        agreement, size = np.zeros((2, X.shape[1]))
        for held_out in sources.folds(_N_FOLDS):
            rows, known = design[held_out], design[~held_out]
            centre, mean = known.mean(axis=0), X[~held_out].mean(axis=0)
            rows, known, seen = rows - centre, known - centre, X[~held_out] - mean
            without = rows[:, n_terms:] @ (self._solver(known[:, n_terms:], 0) @ seen)
            left = X[held_out] - mean - without
            predicted = rows @ (self._solver(known, n_terms) @ seen) - without
            agreement += (predicted * left).sum(axis=0)
            size += (predicted**2 + _NEGLIGIBLE * left**2).sum(axis=0)
        # The slope of what was left to explain on what the settings predicted.
        slope = divide_or_zero(agreement, size)
        # Below a half, the correction raised the held-out error instead of lowering it.
        self.strength_ = np.where(slope > 0.5, slope.clip(max=1), 0)

        solver = self._solver(design - design.mean(axis=0), n_terms)[:n_terms]
        effects = solver @ (X - X.mean(axis=0))
        self.coef_ = scale[:, np.newaxis] * effects * self.strength_

    def _solver(self, design: Floats, n_terms: int) -> Floats:
        """Return the map from features to coefficients, with the terms penalised."""
        penalty = np.sqrt(self.alpha) * np.eye(n_terms, design.shape[1])
        inverse = np.linalg.pinv(np.vstack([design, penalty]), 1e-10)
        return inverse[:, : len(design)]

    def _terms(self, table: pd.DataFrame, n_rows: int) -> Floats:
        """Return the settings as numbers, with NaN for an unseen category."""
        terms = [np.empty((n_rows, 0))]
        for name in (*self.ranges_, *self.categories_):
            if name not in table or len(table) != n_rows or table[name].isna().any():
                raise ValueError(
                    f"settings must give {name!r} for each of the {n_rows} rows of X."
                )
        for name, (low, high) in self.ranges_.items():
            values = pd.to_numeric(table[name], errors="coerce").to_numpy(np.float64)
            if not np.isfinite(values).all():
                raise ValueError(f"The setting {name!r} must hold finite numbers.")
            terms.append(values.clip(2 * low - high, 2 * high - low))
        for name, categories in self.categories_.items():
            matches = table[name].to_numpy(str)[:, np.newaxis] == categories
            terms.append(np.where(matches.any(axis=1, keepdims=True), matches, np.nan))
        return np.column_stack(terms)

    def encode(self, settings: Settings, n_rows: int) -> Floats:
        """Return the settings as numbers, less their averages in `fit`.

        Parameters
        ----------
        settings : DataFrame, dict of columns or None
            At least the columns seen in `fit`.
        n_rows : int
            The length that each column must have.

        Returns
        -------
        ndarray of shape (n_rows, n_terms)
        """
        check_is_fitted(self)
        return np.nan_to_num(self._terms(pd.DataFrame(settings), n_rows) - self.mean_)

    def transform(
        self, X: ArrayLike, settings: Settings = None
    ) -> NDArray[np.floating]:
        """Return the features as they would be at the average settings of `fit`.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_features)
            The features.
        settings : DataFrame or dict of columns, default=None
            A row for each window, with at least the columns seen in `fit`.

        Returns
        -------
        ndarray of shape (n_windows, n_features)
        """
        check_is_fitted(self)
        features = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        if not self.mean_.size:
            return features
        effects = self.encode(settings, len(features)) @ self.coef_
        return features - effects.astype(features.dtype, copy=False)

    def fit_transform(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        recording: ArrayLike | None = None,
        settings: Settings = None,
    ) -> NDArray[np.floating]:
        """Fit, and compensate the same rows.

        Parameters
        ----------
        X, y, groups, recording, settings
            See `fit`.

        Returns
        -------
        ndarray of shape (n_windows, n_features)
        """
        return self.fit(X, y, groups, recording, settings).transform(X, settings)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

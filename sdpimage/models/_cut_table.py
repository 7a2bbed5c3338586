"""Tables with one row a cut, as controllers log them."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from .._numeric import Floats
from ..signals import Recording, describe, refuse_repeated_cuts
from ._settings import KnownSettings
from ._status import ERROR, OK, Inspection

_IDENTITY = ("tool", "order", "group", "name")
# A row is unlike training if this share of its features is far out of their range.
_FAR_SHARE = 1 / 3
# A logarithm is not taken of less than this share of the least value in training.
_FLOOR = 1e-3


class CutTable(TransformerMixin, BaseEstimator):
    """Read the features of a table's rows, as logarithms where they are all positive.

    Parameters
    ----------
    settings : sequence of str, default=()
        The columns that are cutting settings, and so not features.

    Attributes
    ----------
    columns_ : list
        The features.
    floor_ : ndarray of shape (n_features,)
        The least value whose logarithm is taken, or 0 to leave the feature as it is.
    bounds_ : ndarray of shape (2, n_features)
        Beyond these, a transformed feature is far from all that training had.
    """

    def __init__(self, *, settings: Sequence[str] = ()) -> None:
        self.settings = settings

    def fit(self, X: pd.DataFrame, y: Floats) -> Self:
        """Note the features, and refuse one that is not numbers or is the wear."""
        self.columns_ = [c for c in X.columns if c not in (*_IDENTITY, *self.settings)]
        values, known = self._numbers(X), ~np.isnan(y)
        for name, column in zip(self.columns_, values.T, strict=True):
            if (bad := np.flatnonzero(~np.isfinite(column))).size:
                raise ValueError(
                    f"The column {name!r} must hold finite numbers, but row {bad[0]} "
                    f"has {X[name].iloc[bad[0]]!r}. Mend it, drop the column, or name "
                    "it in settings= if it is a cutting setting."
                )
            if str(name).casefold() == "wear" or np.array_equal(
                column[known], y[known]
            ):
                raise ValueError(
                    f"The column {name!r} is the wear itself, which a new tool's table "
                    "will not have; drop it from X."
                )
        self.floor_ = _FLOOR * values.min(axis=0).clip(0)
        features = self.transform(X)
        low, high = features.min(axis=0), features.max(axis=0)
        self.bounds_ = np.array([2 * low - high, 2 * high - low])
        return self

    def transform(self, X: pd.DataFrame) -> Floats:
        """Return the features, with NaN for what is not a finite number."""
        values = self._numbers(X)
        values[np.isinf(values)] = np.nan
        is_logged = self.floor_ > 0
        values[:, is_logged] = np.log(np.maximum(values, self.floor_)[:, is_logged])
        return values

    def inspect(
        self, X: pd.DataFrame, features: Floats, known: KnownSettings | None
    ) -> Iterator[Inspection]:
        """Yield the status and the settings of each row."""
        is_far = (features < self.bounds_[0]) | (features > self.bounds_[1])
        is_far &= self.bounds_[0] < self.bounds_[1]
        names = np.array(self.columns_, object)
        for cut, row, far in zip(self.cuts(X), features, is_far, strict=True):
            try:
                if np.isnan(row).any():
                    raise ValueError(f"It has no number for {names[np.isnan(row)][0]}.")
                settings = known.read(cut, "It") if known else {}
            except ValueError as error:
                yield Inspection(cut.name, ERROR, str(error))
                continue
            doubts = known.doubts(settings) if known else []
            if far.sum() > _FAR_SHARE * len(far):
                doubts.append(
                    f"{far.sum()} of its {len(far)} features are far out of the "
                    f"training range, such as {names[far][0]}"
                )
            yield Inspection(cut.name, OK, settings=settings).doubted(*doubts)

    def cuts(self, X: pd.DataFrame) -> list[Recording]:
        """Return for each row a recording that has all but a signal."""
        _require(X, ["tool", "order", *self.settings])
        about = X.reindex(columns=list(dict.fromkeys([*_IDENTITY, *self.settings])))
        about["order"] = pd.to_numeric(about["order"], errors="coerce")
        rows = (
            {key: value for key, value in row.items() if pd.notna(value)}
            for row in about.to_dict("records")
        )
        return [
            Recording(
                [0.0],
                tool=row.get("tool"),
                order=row.get("order"),
                name=str(row.get("name", f"row {index}")),
                group=row.get("group"),
                settings={name: row[name] for name in self.settings if name in row},
            )
            for index, row in enumerate(rows)
        ]

    def _numbers(self, X: pd.DataFrame) -> Floats:
        _require(X, self.columns_)
        table = X[self.columns_]
        if not all(map(pd.api.types.is_numeric_dtype, table.dtypes)):
            table = table.map(str).apply(pd.to_numeric, errors="coerce")
        return table.to_numpy(np.float64, copy=True, na_value=np.nan)


def identify(cuts: Sequence[Recording]) -> pd.DataFrame:
    """Return the ``tool`` and the ``order`` of cuts that must each have their own."""
    for index, cut in enumerate(cuts):
        if not is_placed(cut):
            raise ValueError(
                f"{describe(cut, index)} needs a tool and an order of 0 or more to be "
                "tracked; pass Recording(signal, tool=..., order=...), or fill those "
                "columns."
            )
    refuse_repeated_cuts(cuts)
    return pd.DataFrame([(c.tool, c.order) for c in cuts], columns=["tool", "order"])


def is_placed(cut: object) -> bool:
    """Tell whether an item says which cut of which tool it is."""
    tool, order = getattr(cut, "tool", None), getattr(cut, "order", None)
    return tool is not None and order is not None and 0 <= order < np.inf


def _require(X: pd.DataFrame, columns: Sequence[str]) -> None:
    if missing := [name for name in columns if name not in X.columns]:
        raise ValueError(f"The table of cuts lacks the columns {missing[:5]}.")
    if X.columns.has_duplicates or X.empty:
        raise ValueError("The table of cuts needs rows, and a name for each column.")

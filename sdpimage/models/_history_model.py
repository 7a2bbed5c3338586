"""What follows from a tool's track: verdicts, predictions and a score."""

import os
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from .._numeric import Floats
from ..signals import Recording, Setting, as_items
from ._alarm import state_probabilities
from ._cut_model import CutModel
from ._cut_table import is_placed
from ._status import ERROR, NOT_CUTTING, OK, Inspection, warn_of_doubts
from ._wear_filter import WearFilter

_UNPLACED = "It needs a tool and an order to be tracked."
_TEXT = ["name", "status", "verdict", "message"]


class HistoryModel(RegressorMixin, CutModel):
    """Answers as the other models of recordings do, but from each tool's history."""

    names: Sequence[Any] | None
    filter_: WearFilter

    @abstractmethod
    def track(self, X: Any, measured: ArrayLike | None = None) -> pd.DataFrame:
        """Return the wear, its interval, the state and the status at each cut."""

    def judge(
        self,
        X: Any,
        *,
        settings: Mapping[str, Setting] | None = None,
        withhold: bool = True,
        verbose: int = 0,
        **reading: Any,
    ) -> pd.DataFrame:
        """Give a verdict on each cut from its history, or say why there is none.

        Parameters
        ----------
        X : list of Recording, or DataFrame
            The cuts of each tool so far, as in `fit`.
        settings, withhold, verbose, **reading
            See :meth:`RecordingClassifier.judge`.

        Returns
        -------
        DataFrame
            The columns of :meth:`RecordingRegressor.judge`. :meth:`track` also gives
            the cuts left and the alarm, and estimates for cuts that are not "ok".
        """
        check_is_fitted(self)
        if isinstance(X, pd.DataFrame):
            items, rows = X, list(range(len(X)))
        else:
            items = as_items([X] if isinstance(X, str | os.PathLike | Recording) else X)
            rows = [row for row, item in enumerate(items) if is_placed(item)]
            X = [items[row] for row in rows]
        table = pd.DataFrame(columns=[*_TEXT, "cutting"])
        if rows:
            cuts = self.observe(X, settings=settings, verbose=verbose, **reading)
            table = self._verdicts(cuts, withhold=withhold).set_axis(rows)
        table = table.reindex(range(len(items))).astype(dict.fromkeys(_TEXT, object))
        for row in table.index.difference(rows):
            name = getattr(items[row], "name", None) or f"recording {row}"
            table.loc[row, _TEXT] = name, ERROR, None, _UNPLACED
        return table

    def _verdicts(self, cuts: pd.DataFrame, *, withhold: bool) -> pd.DataFrame:
        track = self.track(cuts)
        estimates = track[["wear", "low", "high"]]
        if self.thresholds is not None:
            options = self.thresholds, self.names, self.filter_.coverage
            estimates = state_probabilities(track, *options).join(estimates)
        is_given = track["status"] == OK if withhold else track["status"] != ERROR
        states = pd.Series(track.get("state"), track.index, object)
        table = cuts[["name", "cutting"]].assign(
            status=track["status"],
            verdict=states.where(is_given & states.notna(), None),
            message=track["message"],
        )
        return table[[*_TEXT, "cutting"]].join(estimates[is_given])

    def predict(self, X: Any) -> Floats:
        """Return the wear at each cut, warning of flagged ones and refusing the rest.

        Parameters
        ----------
        X : list of Recording, or DataFrame
            See :meth:`track`.

        Returns
        -------
        ndarray of shape (n_cuts,)
        """
        track = self.track(X)
        doubted = [
            Inspection(
                f"cut {cut.order:g} of tool {cut.tool!r}", cut.status, cut.message
            )
            for cut in track.itertuples()
        ]
        for cut in doubted:
            if cut.status in (ERROR, NOT_CUTTING):
                raise ValueError(
                    f"There is no estimate for {cut.name} ({cut.status}): "
                    f"{cut.message.rstrip('.')}. Leave it out, or call track, which "
                    "gives each cut a status."
                )
        warn_of_doubts(doubted)
        return track["wear"].to_numpy(copy=True)

    def score(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return R² over the cuts that have wear, warning of tools seen in `fit`.

        Parameters
        ----------
        X, y
            See :meth:`fit`.
        sample_weight : array-like of shape (n_cuts,), default=None

        Returns
        -------
        float
        """
        estimate = self.predict(X)
        wear = check_measured(y, len(estimate), "y")
        self._warn_of_known_groups(self.table_.cuts(X) if self.table_ else X)
        weights = np.where(
            np.isnan(wear), 0, 1 if sample_weight is None else sample_weight
        )
        return float(r2_score(np.nan_to_num(wear), estimate, sample_weight=weights))


def check_measured(wear: ArrayLike | None, count: int, name: str) -> Floats:
    """Return wear for each cut, which unlike that for `fit` may be all NaN or 0."""
    values = np.asarray(np.full(count, np.nan) if wear is None else wear, np.float64)
    if values.shape != (count,) or np.any(np.isinf(values) | (values < 0)):
        raise ValueError(
            f"{name} must hold a value for each of the {count} cuts: wear of 0 or "
            "more, or NaN where it was not measured."
        )
    return values

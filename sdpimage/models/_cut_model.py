"""The tracker's work on each cut: from a signal or a table's row to a few numbers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from .._numeric import Floats
from .._progress import progress
from ..signals import (
    Recording,
    Setting,
    as_items,
    as_recordings,
    check_wear,
    is_measured,
    resolve_groups,
)
from ._base import RecordingModel
from ._cut_table import CutTable, identify
from ._history import Histories
from ._image_features import image_features
from ._life import ToolLife
from ._recipes import make_regressor
from ._settings import KnownSettings
from ._status import ERROR, NOT_CUTTING, OK, Inspection, tabulate_statuses
from ._tracker_views import Amplitudes, CutScorer, Views, rounded


class CutModel(RecordingModel):
    """Learns to score each cut on its own, which is all of a tracker's signal work."""

    thresholds: ArrayLike | None
    settings: Sequence[str] | None
    features: Any
    amplitudes: bool
    cut_number: bool
    alpha: float
    random_state: int | np.random.RandomState | None

    def _learn_cuts(
        self, X: Any, y: ArrayLike, groups: ArrayLike | None
    ) -> tuple[pd.DataFrame, Floats]:
        """Fit, and return rows scored with their tool held out, and measured wear."""
        is_table = isinstance(X, pd.DataFrame)
        self.table_ = CutTable(settings=list(self.settings or ())) if is_table else None
        recordings = self.table_.cuts(X) if self.table_ else as_recordings(X)
        cuts, wear = identify(recordings), check_wear(y, len(recordings))
        groups = resolve_groups(recordings, groups)
        if self.table_:
            inspections, views = self._learn_table(self.table_, X, recordings, wear)
        else:
            inspections, views = self._learn_signals(recordings, groups)
        rows = [row for row, i in enumerate(inspections) if i.status != NOT_CUTTING]
        cuts, wear, groups = cuts.iloc[rows], wear[rows], groups[rows]
        settings = _settings_of(inspections[row] for row in rows)
        tools = Histories(cuts)
        highest = [wear[known].max() for _, known in tools.measured(wear)]
        if len(highest) < 2:
            raise ValueError(
                "y must hold measured wear of at least two tools, so that one can be "
                f"held out for the interval; got {len(highest)}."
            )
        limit = np.max(highest if self.thresholds is None else self.thresholds)

        def part(mask: NDArray[Any]) -> tuple[Views, pd.DataFrame]:
            return {name: view[mask] for name, view in views.items()}, settings[mask]

        def fit(mask: NDArray[Any]) -> tuple[CutScorer, ToolLife]:
            own = Histories(cuts[mask])
            scorer = CutScorer(alpha=self.alpha, cut_number=self.cut_number)
            jobs = scorer.fit(own, *part(mask), wear[mask]).jobs(settings[mask])
            return scorer, ToolLife().fit(own, jobs, wear[mask], float(limit))

        self.scorer_, self.life_ = fit(np.ones(len(cuts), bool))
        held_out = pd.concat(
            cuts[test].assign(**_score(*fit(~test), tools.order[test], *part(test)))
            for test in tools.folds(wear, groups)
        )
        measured = pd.Series(wear, cuts.index).where(is_measured(recordings)[rows])
        return held_out.assign(status=OK), measured[held_out.index].to_numpy()

    def _learn_table(
        self, table: CutTable, X: pd.DataFrame, cuts: list[Recording], wear: Floats
    ) -> tuple[list[Inspection], Views]:
        features = table.fit(X, wear).transform(X)
        self.settings_, self.n_recordings_ = KnownSettings.of(cuts), len(cuts)
        self.groups_ = sorted({str(cut.group) for cut in cuts})
        views = self._table_views(features)
        if not (views or self.cut_number):
            raise ValueError("Without the cut number, the table must have features.")
        return list(table.inspect(X, features, self.settings_)), views

    def _table_views(self, features: Floats) -> Views:
        is_used = self.amplitudes and features.size
        return {"single": features, "levels": features} if is_used else {}

    def _learn_signals(
        self, recordings: list[Recording], groups: NDArray[Any]
    ) -> tuple[list[Inspection], Views]:
        inspections = self._learn_recordings(recordings, groups, use_settings=True)
        cutting = [i for i in inspections if i.status != NOT_CUTTING]
        windows, source = self.windowing_.gather([i.cut for i in cutting if i.cut])
        self.views_ = {name: view.fit(windows) for name, view in self._views().items()}
        each = np.split(windows, np.flatnonzero(np.diff(source)) + 1)
        return inspections, _stack([self._means([part]) for part in each])

    def _views(self) -> dict[str, Any]:
        """Return the transformers of windows, by the names that `CutScorer` reads."""
        views = {}
        if self.amplitudes:
            single = make_regressor().estimator["views"]
            views = {"single": single, "levels": Amplitudes(n_bands=0, log=True)}
        if self.features is not None:
            is_named = isinstance(self.features, str)
            views["features"] = image_features() if is_named else clone(self.features)
            if self.random_state is not None:
                names = views["features"].get_params()
                seeds = [name for name in names if name.endswith("random_state")]
                views["features"].set_params(**dict.fromkeys(seeds, self.random_state))
        return views

    def _means(self, batches: Iterable[NDArray[Any]]) -> dict[str, Floats]:
        """Return each view's mean over one cut, whose rounding no other cut affects."""
        parts: dict[str, list[Floats]] = {name: [] for name in self.views_}
        for windows in batches:
            for name, view in self.views_.items():
                parts[name].append(np.asarray(view.transform(windows), np.float64))
        return {name: np.concatenate(part).mean(axis=0) for name, part in parts.items()}

    def observe(
        self,
        X: Any,
        *,
        settings: Mapping[str, Setting] | None = None,
        verbose: int = 0,
        **reading: Any,
    ) -> pd.DataFrame:
        """Do the signal work on each cut, and return a row that :meth:`track` takes.

        A cut's row does not depend on any other cut. So observe each new cut once, keep
        the rows, even in a CSV file, and give all of a tool's rows to :meth:`track`.
        The result is the same as from the recordings, in a small part of the time.

        Parameters
        ----------
        X : list of Recording, or DataFrame
            Cuts, each with its ``tool`` and ``order``, of the kind that `fit` had.
        settings, verbose, **reading
            See :meth:`judge`.

        Returns
        -------
        DataFrame
            A row for each cut: ``tool``, ``order``, ``name``, ``status``, ``message``,
            ``cutting``, the ``single`` cut's estimate of wear, and a few more numbers
            that mean something to this fitted tracker only.
        """
        check_is_fitted(self)
        if isinstance(X, pd.DataFrame) != (self.table_ is not None):
            kind = (
                "a table with one row a cut" if self.table_ else "a list of recordings"
            )
            raise TypeError(f"This tracker was fitted on {kind}, so X must be one too.")
        if self.table_:
            X = X.assign(**{k: v for k, v in (settings or {}).items() if k not in X})
            return self._observe_table(self.table_, X)
        items = as_items([X] if isinstance(X, Recording) else X)
        cuts, shown = identify(items), progress(items, "observing", verbose=verbose)
        # One at a time, so that each file is let go of before the next is read.
        rows = [
            tabulate_statuses([seen]).join(self._estimate([seen]))
            for seen in self._inspect_each(shown, settings, reading)
        ]
        return cuts.join(pd.concat(rows, ignore_index=True))

    def _observe_table(self, table: CutTable, X: pd.DataFrame) -> pd.DataFrame:
        cuts, features = identify(table.cuts(X)), table.transform(X)
        inspections = list(table.inspect(X, features, self.settings_))
        rows = [row for row, i in enumerate(inspections) if i.status != ERROR]
        scores = self._tabulate_scores(
            cuts["order"].to_numpy(np.float64)[rows],
            self._table_views(features[rows]),
            [inspections[row] for row in rows],
        )
        return cuts.join(tabulate_statuses(inspections)).join(scores.set_axis(rows))

    def _estimate(self, inspections: list[Inspection]) -> pd.DataFrame:
        """Return the scores of the cuts that are cutting, which `judge` builds on."""
        heard = {i.cut: i for i in inspections if i.cut and i.status != NOT_CUTTING}
        means = [
            self._means(windows for windows, _ in self.windowing_.batches([cut]))
            for cut in heard
        ]
        order = np.array([cut.recording.order for cut in heard], np.float64)
        return self._tabulate_scores(order, _stack(means), list(heard.values()))

    def _tabulate_scores(
        self, order: Floats, views: Views, inspections: list[Inspection]
    ) -> pd.DataFrame:
        if not inspections:
            return pd.DataFrame(columns=[*self.scorer_.columns, "pace"], dtype=float)
        settings = _settings_of(inspections)
        return pd.DataFrame(_score(self.scorer_, self.life_, order, views, settings))


def _score(
    scorer: CutScorer,
    life: ToolLife,
    order: Floats,
    views: Views,
    settings: pd.DataFrame,
) -> dict[str, Floats]:
    pace = life.pace(scorer.jobs(settings))
    return scorer.transform(order, views, settings) | {"pace": rounded(pace)}


def _settings_of(inspections: Iterable[Inspection]) -> pd.DataFrame:
    settings = [inspection.settings for inspection in inspections]
    return pd.DataFrame(settings, range(len(settings)))


def _stack(means: list[dict[str, Floats]]) -> Views:
    return {name: np.array([m[name] for m in means]) for name in (means or [{}])[0]}

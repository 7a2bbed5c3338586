"""The base of models whose estimate for a recording is the mean of its windows'."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils import Tags

from .._numeric import Floats, Indices
from .._routing import fit_with_metadata, takes
from ..signals import Recording
from ._base import RecordingModel
from ._change import find_change
from ._status import OK, Inspection, warn_of_doubts

_SETTLED = 2 / 3
# Times the loudest training cut. Without an order, the worn state is withheld too.
_LOUDER, _LOUDER_WITHOUT_ORDER = 1.15, 1.5


class WindowModel(MetaEstimatorMixin, RecordingModel):
    """Fits an estimator of windows, and pools its scores for each recording."""

    estimator: Any
    step: int | None

    __metadata_request__fit: ClassVar = {"groups": True}

    @abstractmethod
    def _score_windows(
        self, windows: NDArray[Any], settings: pd.DataFrame | None
    ) -> Floats:
        """Return a row for each window. Their mean stands for a recording."""

    @abstractmethod
    def _interpret(self, scores: Floats) -> dict[str, NDArray[Any]]:
        """Return the ``verdict`` and the later columns of `judge` for mean scores."""

    @property
    @abstractmethod
    def _states(self) -> Sequence[Any] | None:
        """The verdicts from least to most worn, if their order is known."""

    @property
    @abstractmethod
    def _n_scores(self) -> int:
        """The length of a row of `_score_windows`."""

    def _gather_windows(
        self,
        recordings: Sequence[Recording],
        groups: NDArray[Any],
        labels: NDArray[Any] | None = None,
    ) -> tuple[NDArray[Any], dict[str, Any]]:
        """Learn the recordings, and return their windows with each one's metadata.

        A recording that is not cutting gives no windows.
        """
        inspections = self._learn_recordings(
            recordings,
            groups,
            use_settings=takes(self.estimator, "settings"),
            labels=labels,
        )
        cuts = {
            row: i.cut for row, i in enumerate(inspections) if i.cut and i.status == OK
        }
        windows, places = self.windowing_.gather(list(cuts.values()))
        source = np.array(list(cuts))[places]
        settings = self._settings_of(inspections, source)
        return windows, {
            "groups": groups[source],
            "recording": source,
            "settings": settings,
        }

    def _fit_estimator(
        self, windows: NDArray[Any], y: NDArray[Any], **metadata: Any
    ) -> None:
        """Fit a clone on the windows, given a target for each recording."""
        targets = y[metadata["recording"]]
        self.estimator_ = fit_with_metadata(
            clone(self.estimator), windows, targets, **metadata
        )

    def _settings_of(
        self, inspections: Sequence[Inspection], source: Indices
    ) -> pd.DataFrame | None:
        if self.settings_ is None:
            return None
        return pd.DataFrame([inspections[index].settings for index in source])

    def _mean_scores(self, inspections: list[Inspection]) -> Floats:
        """Return each recording's mean scores, and doubt those that change state."""
        if not inspections:
            return np.empty((0, self._n_scores))
        cuts = [inspection.cut for inspection in inspections if inspection.cut]
        scores = np.concatenate(
            [
                self._score_windows(windows, self._settings_of(inspections, source))
                for windows, source in self.windowing_.batches(cuts)
            ]
        )
        each = np.split(
            scores, np.cumsum([len(cut.starts) for cut in cuts[:-1]], dtype=int)
        )
        inspections[:] = map(self._note_change, inspections, each)
        means = np.array([part.mean(axis=0) for part in each])
        verdicts = self._interpret(means)["verdict"].tolist()
        inspections[:] = map(self._note_loudness, inspections, verdicts)
        return means

    def _note_loudness(self, inspection: Inspection, verdict: Any) -> Inspection:
        """Beyond the loudest training cut, trust only the most worn state."""
        states = self._states
        is_safe = verdict is None or (states and verdict == states[-1])
        limit = _LOUDER if states else _LOUDER_WITHOUT_ORDER
        if inspection.status != OK or is_safe or inspection.loudness <= limit:
            return inspection
        return inspection.doubted("it is louder than any training cut")

    def _note_change(self, inspection: Inspection, scores: Floats) -> Inspection:
        at = find_change(scores) if inspection.status == OK else None
        if at is None or inspection.cut is None:
            return inspection
        parts = np.array(
            [part.mean(axis=0) for part in (scores[:at], scores[at:], scores)]
        )
        before, after, overall = self._interpret(parts)["verdict"].tolist()
        tail, states = self._interpret(scores[at:])["verdict"], self._states
        # Classes without an order are no steps of wear, so the tail must settle on one.
        if before == after or (not states and np.mean(tail == after) < _SETTLED):
            return inspection
        share = inspection.cut.starts[at] / inspection.cut.recording.n_times
        change = (
            f"it changes from {before} to {after} about {share:.0%} of the way through"
        )
        if states and overall == max(before, after, overall, key=states.index):
            return inspection.remarked(change)
        return inspection.doubted(change)

    def _estimate(self, inspections: list[Inspection]) -> pd.DataFrame:
        return pd.DataFrame(self._interpret(self._mean_scores(inspections)))

    def _predict_scores(self, X: Any) -> Floats:
        inspections = self._inspect_strictly(X)
        scores = self._mean_scores(inspections)
        warn_of_doubts(inspections)
        return scores

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

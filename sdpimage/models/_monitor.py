"""Verdicts on a signal while it arrives."""

from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from .._numeric import Floats
from ..signals import BATCH, Profile, Recording, Setting, as_recording, slide
from ._change import find_change
from ._guard import Look
from ._status import FLAGGED, NOT_CUTTING, OK, Inspection, inspect_signal
from ._window_model import WindowModel

# This many flagged windows in a row withdraw the verdict.
_N_FLAGGED = 2
# A change of state is looked for in this many windows, and must have lasted this many.
_N_LATEST, _N_LASTING = 32, 4


class LiveMonitor:
    """Judge a stream, in chunks of any size and in constant memory.

    Each window gets a status, as a recording does from ``judge``, and only those
    that are "ok" have a vote. `verdict` follows the current pass: it starts anew when
    cutting resumes after idle or flagged windows, and when the windows change
    state for good.

    Parameters
    ----------
    model : RecordingClassifier or RecordingRegressor
        A fitted model, such as one from :func:`make_classifier`.
    settings : mapping, default=None
        The cutting settings, if the model uses any. Assign new ones for a new job.

    Attributes
    ----------
    n_windows : int
        The windows seen since the last `reset`.
    status : str or None
        That of the latest window.

    See Also
    --------
    WearTracker : Follows a tool from cut to cut.

    Examples
    --------
    >>> from sdpimage import LiveMonitor, make_classifier, make_milling
    >>> simulated = make_milling(n_tools=3, n_cuts=2, duration=0.1, random_state=0)
    >>> monitor = LiveMonitor(make_classifier().fit(simulated.recordings, simulated.y))
    >>> signal = simulated.recordings[0].signal
    >>> len(monitor.push(signal[:, :400])), len(monitor.push(signal[:, 400:]))
    (0, 2)
    >>> print(monitor.verdict)
    initial
    """

    def __init__(
        self, model: WindowModel, *, settings: Mapping[str, Setting] | None = None
    ) -> None:
        if not isinstance(model, WindowModel):
            raise TypeError(
                "model must be a fitted RecordingClassifier or RecordingRegressor, "
                f"which knows its windows and channels; got {type(model).__name__}."
            )
        check_is_fitted(model)
        self.model, self.settings = model, settings
        self.reset()

    def reset(self) -> None:
        """Forget every sample and score, as at a tool change."""
        self.n_windows, self._n_samples = 0, 0
        self.status: str | None = None
        self._pending: list[NDArray[Any]] = []
        self._begin_pass()

    def _begin_pass(self) -> None:
        self._total: Any = 0.0
        self._n_votes = self._n_flagged = 0
        self._latest: deque[tuple[Any, Floats]] = deque(maxlen=_N_LATEST)

    @property
    def scores(self) -> Floats | None:
        """The mean probabilities or scores of the pass's windows, or None.

        There are none before the first sound window, or while windows are flagged.
        """
        if not self._n_votes or self._n_flagged >= _N_FLAGGED:
            return None
        return self._total / self._n_votes

    @property
    def verdict(self) -> Any:
        """The state of the current pass or, while idle, of the last; or None."""
        scores = self.scores
        if scores is None:
            return None
        return self.model._interpret(scores[np.newaxis])["verdict"][0]

    def push(self, samples: Any) -> pd.DataFrame:
        """Take the next samples, and judge the windows that they complete.

        A chunk that is refused changes nothing.

        Parameters
        ----------
        samples : array-like of shape (n_times,) or (n_channels, n_times), or Recording
            The next samples.

        Returns
        -------
        DataFrame
            A row for each new window, indexed by its first sample: its ``status``, its
            ``predicted`` class, a ``message`` and the model's other columns, such as
            ``proba_<class>``. A window that is not "ok" has no prediction.
        """
        window = self.model.window_
        step = self.model.step or window
        chunks, settings = self._read(samples)
        n_samples = self._n_samples + sum(chunk.shape[-1] for chunk in chunks)
        start, pending = self.n_windows * step, self._pending
        windows = np.empty((0, self.model.sensors_.n_channels, window))
        if chunks:
            # With a step above the window, the next one may start in a later chunk.
            stream = np.concatenate(pending + chunks, axis=-1)
            stream = stream[..., start - (n_samples - stream.shape[-1]) :]
            if stream.shape[-1] >= window:
                windows = slide(stream, window, step)
            pending = [stream[..., len(windows) * step :].copy()]
        inspections = [self._inspect(one, settings) for one in windows]
        scores = self._score(windows, inspections)
        columns = self.model._interpret(scores)
        inspections = list(
            map(self.model._note_loudness, inspections, columns["verdict"])
        )

        self._n_samples, self._pending = n_samples, pending
        self.n_windows += len(windows)
        for inspection, verdict, row in zip(
            inspections, columns["verdict"], scores, strict=True
        ):
            self._count(inspection.status, verdict, row)
        return _tabulate(
            inspections, columns, range(start, self.n_windows * step, step)
        )

    def _read(self, samples: Any) -> tuple[list[NDArray[Any]], dict[str, Setting]]:
        if not isinstance(samples, Recording) and np.size(samples) == 0:
            return [], {}
        chunk = as_recording(samples)
        if self.settings:
            chunk = chunk.replace(settings={**self.settings, **(chunk.settings or {})})
        alignment, _ = self.model.sensors_.match(chunk, "The chunk")
        settings = self.model._read_settings(chunk, "The chunk")
        return [alignment.apply(np.atleast_2d(chunk.signal))], settings

    def _inspect(
        self, window: NDArray[Any], settings: dict[str, Setting]
    ) -> Inspection:
        model, look = self.model, Look.of_windows(window[np.newaxis])
        inspection = inspect_signal(
            model.guard_, model.sensors_.names, Profile.of(window), look, single=True
        )
        doubts = model.settings_.doubts(settings) if model.settings_ else []
        return replace(inspection.doubted(*doubts), settings=settings)

    def _score(self, windows: NDArray[Any], inspections: list[Inspection]) -> Floats:
        model = self.model
        windows = windows if model.sensors_.has_channel_axis else windows[:, 0]
        batches = np.split(np.arange(len(windows)), range(BATCH, len(windows), BATCH))
        scores = [
            model._score_windows(windows[rows], model._settings_of(inspections, rows))
            for rows in batches
            if len(rows)
        ]
        return np.concatenate(scores) if scores else np.empty((0, model._n_scores))

    def _count(self, status: str, verdict: Any, scores: Floats) -> None:
        has_paused = self.status == NOT_CUTTING or self._n_flagged >= _N_FLAGGED
        if has_paused and status == OK:
            self._begin_pass()
        self.status = status
        if status == FLAGGED:
            self._n_flagged += 1
        if status != OK:
            return
        self._total, self._n_votes, self._n_flagged = (
            self._total + scores,
            self._n_votes + 1,
            0,
        )
        self._latest.append((verdict, scores))
        verdicts, rows = zip(*self._latest, strict=True)
        if (
            verdicts[-_N_LASTING:].count(verdict) == _N_LASTING
            and verdict != self.verdict
        ):
            # A slow drift has no step, but in the end all the latest windows agree.
            at = (
                0
                if verdicts.count(verdict) == _N_LATEST
                else find_change(np.array(rows))
            )
            if at is not None:
                self._total, self._n_votes = np.sum(rows[at:], axis=0), len(rows) - at


def _tabulate(
    inspections: list[Inspection], columns: dict[str, NDArray[Any]], starts: range
) -> pd.DataFrame:
    statuses = [inspection.status for inspection in inspections]
    is_ok, index = np.array(statuses, str) == OK, pd.Index(starts, name="start")
    predicted = columns.pop("verdict").astype(object)
    predicted[~is_ok] = None
    table = {
        "status": statuses,
        "predicted": pd.Series(predicted, index, dtype=object),
        "message": [inspection.message for inspection in inspections],
        **{name: np.where(is_ok, column, np.nan) for name, column in columns.items()},
    }
    return pd.DataFrame(table, index)

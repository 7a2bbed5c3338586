"""Verdicts on a signal while it arrives."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from ..signals import Recording, slide
from ._recording_classifier import BATCH, RecordingClassifier


class LiveMonitor:
    """Classify a stream, in chunks of any size and in constant memory.

    It scores every window, so its results are those of ``model`` with
    ``max_windows=None`` on all the samples since the last `reset`.

    Parameters
    ----------
    model : RecordingClassifier
        A fitted classifier, such as one from :func:`make_classifier`.

    Attributes
    ----------
    n_windows : int
        The windows scored since the last `reset`.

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

    def __init__(self, model: RecordingClassifier) -> None:
        if not isinstance(model, RecordingClassifier):
            raise TypeError(
                "model must be a fitted RecordingClassifier, which knows its windows "
                f"and channels; got {type(model).__name__}."
            )
        check_is_fitted(model)
        self.model = model
        self.reset()

    def reset(self) -> None:
        """Forget every sample and score, as at a tool change or a new cut."""
        self.n_windows = 0
        self._n_samples = 0
        self._pending: list[NDArray[Any]] = []
        self._total: Any = 0.0

    @property
    def scores(self) -> NDArray[np.float64] | None:
        """The mean of the windows' probabilities or scores so far; None before any."""
        return self._total / self.n_windows if self.n_windows else None

    @property
    def verdict(self) -> Any:
        """The class of the stream so far; None before the first window."""
        scores = self.scores
        return None if scores is None else self.model._decide(np.array([scores]))[0]

    def push(self, samples: Any) -> pd.DataFrame:
        """Take the next samples, and score the windows that they complete.

        A chunk that is refused changes nothing.

        Parameters
        ----------
        samples : array-like of shape (n_times,) or (n_channels, n_times), or Recording
            The next samples.

        Returns
        -------
        DataFrame
            A row for each new window, indexed by its first sample: its ``predicted``
            class and, if the model has them, its ``proba_<class>``.
        """
        model = self.model
        step = model.step or model.window
        chunks = self._read(samples)
        n_samples = self._n_samples + sum(chunk.shape[-1] for chunk in chunks)
        start, scores, pending = self.n_windows * step, [], self._pending
        if chunks:
            # With a step above the window, the next one may start in a later chunk.
            stream = np.concatenate(pending + chunks, axis=-1)
            stream = stream[..., start - (n_samples - stream.shape[-1]) :]
            if stream.shape[-1] >= model.window:
                windows = slide(stream, model.window, step)
                batches = np.split(windows, range(BATCH, len(windows), BATCH))
                scores = [model._score_windows(batch.copy()) for batch in batches]
                stream = stream[..., len(windows) * step :]
            pending = [stream.copy()]

        self._n_samples, self._pending = n_samples, pending
        self._total = self._total + sum(batch.sum(axis=0) for batch in scores)
        self.n_windows += sum(map(len, scores))
        return self._table(scores, range(start, self.n_windows * step, step))

    def _read(self, samples: Any) -> list[NDArray[Any]]:
        if not isinstance(samples, Recording):
            if np.size(samples) == 0:
                return []
            samples = Recording(samples)
        signal, order = self.model.sensors_.match(samples, "The chunk")
        return [signal[order]]

    def _table(self, batches: list[NDArray[Any]], starts: range) -> pd.DataFrame:
        classes = self.model.classes_
        scores = np.concatenate(batches) if batches else np.empty((0, len(classes)))
        columns = {"predicted": self.model._decide(scores)}
        if hasattr(self.model, "predict_proba"):
            columns |= {f"proba_{c}": scores[:, i] for i, c in enumerate(classes)}
        return pd.DataFrame(columns, index=pd.Index(starts, name="start"))

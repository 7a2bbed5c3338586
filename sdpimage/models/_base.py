"""What every model of recordings does between a file and its estimate."""

import math
import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._progress import progress
from ..datasets import Listing, resample_recording
from ..signals import (
    Cutting,
    MaxWindows,
    Reading,
    Recording,
    Setting,
    Window,
    Windowing,
    as_items,
    as_recording,
    as_recordings,
    describe,
    refuse_settings,
    trim_idle,
)
from ._guard import N_WINDOWS, Guard, Look
from ._settings import KnownSettings
from ._status import (
    ERROR,
    FLAGGED,
    NOT_CUTTING,
    OK,
    Inspection,
    inspect_signal,
    is_quiet,
    tabulate_statuses,
)

# Files are let go of once this many of their samples have been judged.
_HELD_SAMPLES = 2**25
_MAX_LISTED = 3


class RecordingModel(BaseEstimator, ABC):
    """Learns how files are read and cut, and what training cuts look like.

    A subclass calls `_learn_recordings` in `fit`, and supplies `_estimate`.
    """

    window: Window
    max_windows: MaxWindows
    find_cutting: bool

    @abstractmethod
    def _estimate(self, inspections: list[Inspection]) -> pd.DataFrame:
        """Return the columns of `judge` that follow ``cutting``, and ``verdict``.

        Every inspection has a cut. This may replace them in the list, to add doubts.
        """

    @property
    def windowing_(self) -> Windowing:
        """How this model turns recordings into windows."""
        check_is_fitted(self, "window_")
        cutting = self.guard_.cutting if self.find_cutting else None
        step = getattr(self, "step", None)
        return Windowing(self.sensors_, self.window_, step, self.max_windows, cutting)

    def _learn_recordings(
        self,
        recordings: Sequence[Recording],
        groups: NDArray[Any],
        *,
        use_settings: bool,
        labels: NDArray[Any] | None = None,
    ) -> list[Inspection]:
        """Learn all but the estimate, and return each recording's cut and settings.

        An air cut that strayed into the training data is "not cutting".
        """
        windowing, cuts = Windowing.learn(
            recordings,
            window=self.window,
            step=getattr(self, "step", None),
            max_windows=self.max_windows,
            find_cutting=self.find_cutting,
            labels=labels,
        )
        refuse_settings(cuts, windowing.sensors)
        profiles = [cut.profile for cut in cuts]
        cutting = windowing.cutting or Cutting.learn(profiles, windowing.window, labels)
        are_quiet = np.array([is_quiet(cutting, profile) for profile in profiles])
        have_dead = np.array([cutting.dead_channels(p).any() for p in profiles])
        looks = [Look.of_windows(windowing.sample(cut, N_WINDOWS)) for cut in cuts]
        self.guard_ = Guard.learn(cutting, looks, groups, ~(are_quiet | have_dead))
        self.sensors_, self.window_ = windowing.sensors, windowing.window
        self.reading_ = next((r.reading for r in recordings if r.reading), Reading())
        self.settings_ = KnownSettings.of(recordings) if use_settings else None
        if hasattr(self, "training_"):  # What train_model noted of an earlier fit.
            del self.training_
        self.n_recordings_ = len(recordings)
        self.groups_ = sorted({str(r.group) for r in recordings if r.group is not None})
        return [
            Inspection(
                r.name,
                NOT_CUTTING if self.find_cutting and quiet else OK,
                cut=cut,
                settings=self._read_settings(r, ""),
            )
            for r, cut, quiet in zip(recordings, cuts, are_quiet, strict=True)
        ]

    def judge(
        self,
        X: Any,
        *,
        settings: Mapping[str, Setting] | None = None,
        withhold: bool = True,
        verbose: int = 0,
        **reading: Any,
    ) -> pd.DataFrame:
        """Give a verdict on each recording, or say why there is none.

        One bad recording or file does not stop the rest.

        =============== ==============================================================
        ``status``      Meaning
        =============== ==============================================================
        ok              Like the training cuts. ``message`` may add a remark
        flagged         Unlike any training cut: a dead sensor, another gain, an unseen
                        setting, or a change of state during the cut
        not cutting     Idle or in the air throughout
        error           Unreadable, too short, or with another channel, unit or rate
        =============== ==============================================================

        Parameters
        ----------
        X : list of Recording, array-like or path-like
            The recordings. A path is read as the training files were.
        settings : mapping, default=None
            The cutting settings of the recordings that do not have their own.
        withhold : bool, default=True
            False gives an estimate for every recording but an error, to study what the
            guard holds back. Only those with the status "ok" can be trusted.
        verbose : int, default=0
            Above 0, show a progress bar on a terminal.
        **reading : dict
            ``sep``, ``decimal``, ``encoding``, ``sample_rate`` or ``resample``, for
            files that were saved otherwise than the training files.

        Returns
        -------
        DataFrame
            A row for each recording: ``name``, ``status``, ``verdict``, ``message``,
            the share of it that is ``cutting``, each ``proba_<class>`` and, for wear,
            ``wear``, ``low`` and ``high``.
        """
        check_is_fitted(self)
        is_one = isinstance(X, str | os.PathLike | Recording) or (
            isinstance(X, pd.DataFrame) and set(self.sensors_.names) <= set(X.columns)
        )
        items = as_items([X] if is_one else X)
        inspected = self._inspect_each(
            progress(items, "judging", verbose=verbose), settings, reading
        )
        tables = [
            self._tabulate(chunk, withhold=withhold) for chunk in _chunks(inspected)
        ]
        return pd.concat(tables, ignore_index=True)

    def doubts(self, X: Any) -> list[str]:
        """Say of each recording why a prediction for it is unsafe.

        Parameters
        ----------
        X : list of Recording, array-like or path-like
            The recordings.

        Returns
        -------
        list of str
            The ``message`` of `judge`, or "" where the status is "ok".
        """
        table = self.judge(X)
        return table["message"].where(table["status"] != OK, "").tolist()

    def _tabulate(
        self, inspections: list[Inspection], *, withhold: bool
    ) -> pd.DataFrame:
        rows = [i for i, inspection in enumerate(inspections) if inspection.cut]
        usable = [inspections[row] for row in rows]
        estimates = self._estimate(usable).set_axis(rows)
        for row, inspection in zip(rows, usable, strict=True):
            inspections[row] = inspection
        table = tabulate_statuses(inspections)
        if withhold:
            estimates = estimates[table["status"][rows] == OK]
        verdicts = estimates.pop("verdict").to_dict()
        table.insert(
            2, "verdict", pd.Series(map(verdicts.get, table.index), dtype=object)
        )
        return table.join(estimates)

    def _inspect_each(
        self,
        items: Iterable[Any],
        settings: Mapping[str, Setting] | None = None,
        reading: Mapping[str, Any] | None = None,
    ) -> Iterator[Inspection]:
        """Read and inspect each item, with an error as a status."""
        given = {
            key: value for key, value in (reading or {}).items() if value is not None
        }
        given.setdefault("channels", self.sensors_.channels or self.reading_.channels)
        options = replace(self.reading_, **given)
        for index, item in enumerate(items):
            if isinstance(item, str | os.PathLike):
                item = Listing(Path(item), os.fspath(item))
            name = item.name if isinstance(item, Listing | Recording) else None
            try:
                recording = self._read(item, options)
                if settings:
                    own = recording.settings or {}
                    recording = recording.replace(settings={**settings, **own})
                inspection = self._inspect(recording, "It")
            except (ImportError, OSError, TypeError, ValueError) as error:
                inspection = Inspection(None, ERROR, str(error))
            yield replace(inspection, name=name or f"recording {index}")

    def _read(self, item: Any, reading: Reading) -> Recording:
        if not isinstance(item, Listing):
            return as_recording(item)
        try:
            recording = item.read(reading)
        except ValueError:
            # The file may say "Fx [kN]" where the training files said "Fx [N]".
            if (
                bare := self.sensors_.names_without_units
            ) == reading.channels or not bare:
                raise
            recording = item.read(replace(reading, channels=bare))
        names = self.sensors_.channels
        # A name may have matched in another letter case, or as a pattern.
        is_whole = names and len(names) == recording.n_channels
        return recording.replace(channels=names) if is_whole else recording

    def _inspect(self, recording: Recording, title: str) -> Inspection:
        """Return a recording's status, cut and settings, or raise for an error."""
        if self.reading_.resample:
            recording = resample_recording(recording, self.reading_.resample)
        if self.reading_.trim and not (recording.reading and recording.reading.trim):
            recording = trim_idle(recording)
        settings, windowing = self._read_settings(recording, title), self.windowing_
        cut = windowing.locate(recording, title)
        look = Look.of_windows(windowing.sample(cut, N_WINDOWS)).pooled()
        inspection = inspect_signal(self.guard_, self.sensors_.names, cut.profile, look)
        if inspection.status == NOT_CUTTING and recording.samples.is_marked:
            remark = "yet its start and end say that it is cutting"
            inspection = replace(inspection, status=FLAGGED).remarked(remark)
        if self.settings_:
            inspection = inspection.doubted(*self.settings_.doubts(settings))
        return replace(inspection, name=title, cut=cut, settings=settings)

    def _inspect_strictly(self, X: Any) -> list[Inspection]:
        """Inspect recordings for `predict`, which must answer for each or raise."""
        check_is_fitted(self)
        inspections = [
            self._inspect(recording, describe(recording, index))
            for index, recording in enumerate(as_recordings(X))
        ]
        if idle := next((i for i in inspections if i.status == NOT_CUTTING), None):
            raise ValueError(
                f"{idle.name} is not cutting: {idle.message}. Leave it out, or call "
                "judge, which gives each recording a status."
            )
        return inspections

    def _read_settings(self, recording: Recording, title: str) -> dict[str, Setting]:
        return self.settings_.read(recording, title) if self.settings_ else {}

    def _warn_of_known_groups(self, X: Any) -> None:
        groups = {str(r.group) for r in as_recordings(X) if r.group is not None}
        if known := sorted(groups.intersection(self.groups_)):
            warnings.warn(
                f"The model was trained on {', '.join(known[:_MAX_LISTED])}, so this "
                "score flatters it. Split by tool, as with cv=ToolKFold().",
                stacklevel=3,
            )


def _chunks(inspections: Iterable[Inspection]) -> Iterator[list[Inspection]]:
    chunk, n_samples = [], 0
    for inspection in inspections:
        chunk.append(inspection)
        n_samples += math.prod(inspection.cut.recording.shape) if inspection.cut else 0
        if n_samples >= _HELD_SAMPLES:
            yield chunk
            chunk, n_samples = [], 0
    if chunk:
        yield chunk

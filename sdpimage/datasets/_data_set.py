"""Recordings with their labels, groups and wear."""

from collections import Counter
from collections.abc import Sequence
from html import escape
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Bunch

from ..signals import Labelling, Recording


class Manifest(Bunch):
    """A data set, as :func:`read_manifest` and :func:`make_milling` return it.

    Parameters
    ----------
    recordings : list of Recording
        The recordings, each with its ``tool`` or ``group``.
    y : array-like of shape (n_recordings,)
        The label of each, and "" where there is none.
    wear : array-like of shape (n_recordings,), default=None
        The wear at each, and NaN where it is not known.
    measured : array-like of bool, default=None
        False where the wear was interpolated or is missing. None means wherever there
        is wear.
    classes : sequence, default=None
        The states from least to most worn. None takes their order from the wear.
    thresholds : array-like, default=None
        The wear at which each later state begins. None takes each later state's lowest
        wear, provided that the states do not overlap in wear.
    wear_unit : str, default=""
        The unit of the wear, for figures and reports.
    likely_settings : sequence of str, default=()
        The manifest's other columns that look like cutting settings.

    Attributes
    ----------
    groups : ndarray of shape (n_recordings,)
        The group of each recording.
    classes : list
        The labels, from least to most worn if `is_ordered`, and otherwise sorted.
    is_ordered : bool
        Whether the order of the classes is known.
    thresholds : list of float or None

    See Also
    --------
    read_manifest : Reads one from a table of files.

    Examples
    --------
    >>> from sdpimage import Manifest, Recording
    >>> cuts = [Recording([0, 1], tool=tool) for tool in "AAB"]
    >>> data = Manifest(cuts, ["sharp", "dull", "dull"], wear=[0.1, 0.5, 0.4])
    >>> data.classes, data.thresholds
    (['sharp', 'dull'], [0.4])
    """

    recordings: list[Recording]

    def __init__(
        self,
        recordings: Sequence[Recording] = (),
        y: ArrayLike = (),
        *,
        wear: ArrayLike | None = None,
        measured: ArrayLike | None = None,
        classes: Sequence[Any] | None = None,
        thresholds: ArrayLike | None = None,
        wear_unit: str = "",
        likely_settings: Sequence[str] = (),
    ) -> None:
        labels, count = np.asarray(y), len(recordings)
        values = np.full(count, np.nan) if wear is None else np.asarray(wear, float)
        has_wear = ~np.isnan(values)
        is_measured = has_wear if measured is None else np.asarray(measured, bool)
        if not count == len(labels) == len(values) == len(is_measured):
            raise ValueError(
                f"y and wear must each hold {count} values, one a recording."
            )
        ranges = _wear_by_class(labels, values)
        is_ordered = classes is not None or bool(ranges.notna().all(axis=None))
        if classes is None:
            classes = (
                ranges.sort_values("median") if is_ordered else ranges
            ).index.tolist()
        if thresholds is None and is_ordered:
            thresholds = _thresholds_between(ranges.reindex(classes))
        states = tuple(classes) if is_ordered else None
        super().__init__(
            recordings=[
                recording.replace(labelling=Labelling(states, not is_interpolated))
                for recording, is_interpolated in zip(
                    recordings, has_wear & ~is_measured, strict=True
                )
            ],
            y=labels,
            groups=np.array([recording.group for recording in recordings]),
            wear=values,
            measured=is_measured,
            classes=list(classes),
            is_ordered=is_ordered,
            thresholds=None if thresholds is None else np.ravel(thresholds).tolist(),
            wear_unit=wear_unit,
            likely_settings=list(likely_settings),
        )

    @property
    def counts(self) -> dict[Any, int]:
        """The number of recordings in each class."""
        counts = Counter(self.y.tolist())
        return {label: counts[label] for label in self.classes}

    def load(self) -> Self:
        """Read every signal into memory, so that the files are no longer needed.

        Returns
        -------
        self
        """
        self.recordings = [recording.load() for recording in self.recordings]
        return self

    def _facts(self) -> dict[str, str]:
        first, n_unlabelled = (
            self.recordings[0],
            len(self.y) - sum(self.counts.values()),
        )
        classes = [f"{label} ({count})" for label, count in self.counts.items()]
        rate = f" at {first.sample_rate:g} Hz" if first.sample_rate else ""
        facts = {
            "recordings": f"{len(self.y)} in {len(set(self.groups))} groups",
            "channels": _shorten(first.channels or [str(first.n_channels)]) + rate,
            "classes": _shorten(classes),
            "unlabelled": str(n_unlabelled or ""),
            "settings": _shorten(list(first.settings or ())),
        }
        if self.measured.any():
            facts["wear"] = (
                f"{np.nanmin(self.wear):g} to {np.nanmax(self.wear):g} {self.wear_unit}"
            ).strip() + f", measured at {self.measured.sum()} cuts"
        return {name: fact for name, fact in facts.items() if fact}

    def __repr__(self) -> str:
        lines = (f"  {name}: {fact}" for name, fact in self._facts().items())
        return "\n".join(["Manifest", *lines])

    def _repr_html_(self) -> str:
        rows = (
            f"<tr><th>{name}</th><td>{escape(fact)}</td></tr>"
            for name, fact in self._facts().items()
        )
        return f"<table><caption>Manifest</caption>{''.join(rows)}</table>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))  # IPython would print it as the dict that it also is.


def _shorten(items: Sequence[str], most: int = 10) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def _wear_by_class(labels: ArrayLike, wear: ArrayLike) -> pd.DataFrame:
    table = pd.DataFrame({"label": np.asarray(labels, object), "wear": wear})
    return (
        table[table["label"] != ""]
        .groupby("label")["wear"]
        .agg(["min", "median", "max"])
    )


def _thresholds_between(ranges: pd.DataFrame) -> list[float] | None:
    """Return where the states begin, if the labels part the wear cleanly."""
    low, high = ranges["min"].to_numpy(), ranges["max"].to_numpy()
    return low[1:].tolist() if len(low) > 1 and all(high[:-1] < low[1:]) else None

"""Reading a table that lists recordings, one a row."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Bunch
from tqdm.auto import tqdm

from ..signals import Recording, trim_idle, wear_states
from ._manifest_table import HOW_TO_MAP, Row, read_rows
from ._read import Channels, as_selectors, read_recording


def read_manifest(
    path: str | os.PathLike[str],
    *,
    columns: Mapping[str, str] | None = None,
    channels: Channels = None,
    thresholds: ArrayLike | None = None,
    names: Sequence[Any] | None = None,
    interpolate: bool = False,
    trim: bool = False,
    require_labels: bool = True,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sample_rate: float | None = None,
    verbose: int = 0,
) -> Bunch:
    """Read the recordings that a manifest lists.

    The manifest is delimited text or a workbook, with a row for each recording and
    these columns, in any letter case and with or without a unit in brackets:

    - ``file``, relative to the manifest;
    - ``group`` or ``tool``: whatever must not reach both sides of a split;
    - ``label``, or ``wear`` for `thresholds` to turn into one;
    - optionally ``sample_rate`` in Hz, the cut's number ``order``, and the ``start``
      and ``end`` of the part to keep, in seconds.

    Parameters
    ----------
    path : path-like
        The manifest, or a folder that holds ``manifest.csv`` or ``manifest.xlsx``.
    columns : dict, default=None
        The manifest's own names for those columns, as in ``{"wear": "VB (mm)"}``.
    channels : str, int or sequence of them, default=None
        See :func:`read_recording`. If names differ between files, the channels are
        named after the patterns that chose them.
    thresholds, names : array-like, default=None
        See :func:`wear_states`. They label every row that has wear.
    interpolate : bool, default=False
        Fill gaps in wear linearly in ``order``, between two measurements of one tool.
    trim : bool, default=False
        Apply :func:`trim_idle` to rows without ``start`` and ``end``.
    require_labels : bool, default=True
        False accepts rows without a label, whose label is then "".
    sep, decimal, encoding, sample_rate : default=None
        For the recordings; see :func:`read_recording`. A row's own rate comes first.
    verbose : int, default=0
        Above 0, show a progress bar on stderr.

    Returns
    -------
    Bunch
        ``recordings``, and for each its label ``y``, its group in ``groups`` and its
        ``wear``, which is NaN where there is none.

    Raises
    ------
    ValueError
        Listing every faulty row.
    """
    manifest = find_manifest(path)
    rows = read_rows(manifest, columns or {})
    if not any(row.group for row in rows):
        raise ValueError(
            f"{manifest} needs a column 'group' or 'tool' that says which tool made "
            "each cut, so that no tool reaches both sides of a split. "
            f"{HOW_TO_MAP.format('tool')}."
        )
    wear = _wear(rows, interpolate=interpolate)
    labels = _labels(rows, wear, thresholds, names)
    if require_labels and all(label == "" for label in labels):
        _explain_lack_of_labels(manifest, rows, wear)
    _check_rows(manifest, rows, labels if require_labels else None)

    options = {"sep": sep, "decimal": decimal, "encoding": encoding}
    recordings = []
    for row in tqdm(rows, "reading", disable=not verbose):
        try:
            if row.file:
                recordings.append(
                    read_row(
                        manifest,
                        row,
                        channels,
                        trim,
                        sample_rate=sample_rate,
                        **options,
                    )
                )
        except (OSError, ValueError) as error:
            row.faults.append(str(error))
    faults = [
        f"  row {r.number} ({r.file}): {'; '.join(r.faults)}" for r in rows if r.faults
    ]
    if faults:
        raise ValueError("\n".join([f"{manifest} has faulty rows:", *faults]))
    return Bunch(
        recordings=_name_alike(recordings, channels),
        y=np.array(labels),
        groups=np.array([row.group for row in rows]),
        wear=wear,
    )


def find_manifest(path: str | os.PathLike[str]) -> Path:
    """Return the manifest that a path stands for."""
    if not Path(path).is_dir():
        return Path(path)
    text, workbook = Path(path, "manifest.csv"), Path(path, "manifest.xlsx")
    return workbook if workbook.exists() and not text.exists() else text


def find_file(manifest: Path, name: str) -> Path:
    """Return the file that a manifest names, with either kind of slash."""
    return manifest.parent / name.replace("\\", "/")


def read_row(
    manifest: Path, row: Row, channels: Channels, trim: bool, **options: Any
) -> Recording:
    """Return the cutting part of a row's recording."""
    if "sample_rate" in row.numbers:
        options["sample_rate"] = row.numbers["sample_rate"]
    recording = replace(
        read_recording(find_file(manifest, row.file), channels, **options),
        tool=row.group or None,
        order=row.numbers.get("order"),
        name=row.file,
    )
    start, end = row.numbers.get("start"), row.numbers.get("end")
    if start is None and end is None:
        return trim_idle(recording) if trim else recording
    rate = recording.sample_rate
    if rate is None:
        raise ValueError("start and end are in seconds, so they need a sample_rate")
    first = 0 if start is None else round(start * rate)
    last = recording.n_times if end is None else round(end * rate)
    if not 0 <= first < last <= recording.n_times:
        raise ValueError(
            f"start and end must lie in order within the recording's "
            f"{recording.n_times / rate:g} s; got {start} and {end}"
        )
    return replace(recording, signal=recording.signal[:, first:last].copy())


def _wear(rows: list[Row], *, interpolate: bool) -> NDArray[np.float64]:
    table = pd.DataFrame(
        [row.numbers for row in rows], columns=["order", "wear"], dtype=float
    )
    wear = table["wear"].to_numpy(copy=True)
    if interpolate:
        if table["order"].hasnans:
            raise ValueError("interpolate needs an order in every row of the manifest.")
        for _, cuts in table.groupby(np.array([row.group for row in rows])):
            known = cuts.dropna().groupby("order")["wear"].mean()
            gaps = cuts["order"][cuts["wear"].isna()]
            if len(known):
                wear[gaps.index] = np.interp(gaps, known.index, known, np.nan, np.nan)
    return wear


def _labels(
    rows: list[Row], wear: NDArray[Any], thresholds: Any, names: Any
) -> list[Any]:
    if thresholds is None:
        if names is not None:
            raise ValueError("names are for the states between thresholds; give both.")
        return [row.label for row in rows]
    every = wear_states(np.append(-1e300, thresholds), thresholds, names).tolist()
    by_text = {str(state): state for state in every}
    labels = []
    for row, value in zip(rows, wear, strict=True):
        if not np.isnan(value):
            labels.append(wear_states([value], thresholds, names).item())
            continue
        labels.append(by_text.get(row.label, ""))
        if row.label and row.label not in by_text:
            row.faults.append(f"it has no wear, and its label is not one of {every}")
    return labels


def _explain_lack_of_labels(manifest: Path, rows: list[Row], wear: Any) -> None:
    """Say once what would be said of every row, unless rows have other faults."""
    if not np.isnan(wear).all():
        raise ValueError(
            f"{manifest} has wear from {np.nanmin(wear):g} to {np.nanmax(wear):g} but "
            "no labels, so thresholds are needed: the wear at which each later state "
            "begins, as in thresholds=[0.2, 0.45] or --thresholds 0.2,0.45."
        )
    if not any(row.faults for row in rows):
        raise ValueError(
            f"{manifest} needs a column 'label' or 'wear'. {HOW_TO_MAP.format('wear')}."
        )


def _check_rows(manifest: Path, rows: list[Row], labels: list[Any] | None) -> None:
    first_use: dict[Path, Row] = {}
    for index, row in enumerate(rows):
        row.faults += [
            f"no {name} is given"
            for name in ("file", "group")
            if not getattr(row, name)
        ]
        if labels is not None and labels[index] == "" and not row.label:
            hint = (
                "thresholds are needed to make one"
                if "wear" in row.numbers
                else "no wear"
            )
            row.faults.append(f"no label is given, and {hint}")
        if row.numbers.get("wear", 0) < 0:
            row.faults.append("wear is negative")
        if not (row.file and row.group):
            continue
        earlier = first_use.setdefault(find_file(manifest, row.file).resolve(), row)
        if earlier.group != row.group:
            row.faults.append(
                f"row {earlier.number} puts the same file in group {earlier.group!r}, "
                "so it could reach both sides of a split"
            )


def _name_alike(recordings: list[Recording], channels: Channels) -> list[Recording]:
    """Give one name to channels that differ only by letter case or by their file."""
    spelling: dict[str, str] = {}
    named = []
    for recording in recordings:
        own = recording.channels or ()
        names = [spelling.setdefault(name.casefold(), name) for name in own]
        is_safe = names and len(set(names)) == len(names)
        named.append(replace(recording, channels=names) if is_safe else recording)
    selectors = as_selectors(channels)
    differ = len({r.channels for r in named}) > 1
    if differ and all(r.n_channels == len(selectors) for r in named):
        are_patterns = all(isinstance(selector, str) for selector in selectors)
        patterns = list(map(str, selectors)) if are_patterns else None
        return [replace(recording, channels=patterns) for recording in named]
    return named

"""Reading a table that lists recordings, one a row."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike

from .._progress import progress
from ..signals import Reading, Recording, refuse_spellings
from ._data_set import Manifest
from ._labels import find_labels, find_wear
from ._listing import Listing, find_manifest
from ._manifest_table import HOW_TO_MAP, Row, find_column, read_rows
from ._read import Channels, as_selectors
from ._stored import Scratch, StoredSamples

_MAX_LEVELS = 12


def read_manifest(
    path: str | os.PathLike[str],
    *,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    channels: Channels = None,
    settings: Sequence[str] | None = None,
    thresholds: ArrayLike | None = None,
    names: Sequence[Any] | None = None,
    interpolate: bool = False,
    trim: bool = False,
    require_labels: bool = True,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sample_rate: float | None = None,
    resample: float | None = None,
    verbose: int = 0,
) -> Manifest:
    """Read the recordings that a manifest lists.

    The manifest is delimited text or a workbook, with a row for each recording and
    these columns, in any letter case and with or without a unit in brackets:

    - ``file``, relative to the manifest;
    - ``tool``, whose life the cut belongs to, or ``group``, which must not reach both
      sides of a split, or both;
    - ``label``, or ``wear`` for `thresholds` to turn into one;
    - optionally ``sample_rate`` in Hz, the cut's number ``order``, and the ``start``
      and ``end`` of the part to keep, in seconds.

    Every file is read once, on all cores, to find its faults. Its signal is not held,
    but read again when it is needed.

    Parameters
    ----------
    path : path-like
        The manifest, or a folder that holds ``manifest.csv`` or ``manifest.xlsx``.
    columns : dict, default=None
        The manifest's own names for those columns, as in ``{"wear": "VB (mm)"}``.
    channels : str, int or sequence of them, default=None
        See :func:`read_recording`. If names differ between files, the channels are
        named after the patterns that chose them.
    settings : sequence of str, default=None
        The columns that hold cutting settings. None are taken unasked, since another
        column may give the label away.
    thresholds, names : array-like, default=None
        See :func:`wear_states`. They label every row that has wear.
    interpolate : bool, default=False
        Fill gaps in wear linearly in ``order``, between two measurements of one tool.
        Such cuts are trained on, and never scored.
    trim : bool, default=False
        Apply :func:`trim_idle` to rows without ``start`` and ``end``.
    require_labels : bool, default=True
        False accepts rows without a label, whose label is then "". With `thresholds`,
        rows whose wear was not measured are always accepted.
    sep, decimal, encoding, sample_rate, resample : default=None
        See :func:`read_recording`. `encoding` is the manifest's too. A row's own rate
        comes before the file's, and :func:`check_recordings` lists where they differ.
    verbose : int, default=0
        Above 0, show a progress bar on stderr.

    Returns
    -------
    Manifest
        ``recordings``, and for each its label ``y``, its group in ``groups`` and its
        ``wear``, which is NaN where there is none.

    Raises
    ------
    ValueError
        Listing every faulty row.

    See Also
    --------
    read_recording : Reads one file.
    check_recordings : Lists what looks wrong with the signals.
    """
    manifest = find_manifest(path)
    rows = read_rows(manifest, columns or {}, encoding=encoding)
    settings = [settings] if isinstance(settings, str) else list(settings or ())
    _check_columns(manifest, rows, settings)
    listings = [Listing.of_row(manifest, row, settings) for row in rows]
    _check_rows(rows, listings, settings)
    wear = find_wear(listings, interpolate=interpolate)
    y, classes = find_labels(
        manifest, rows, wear, thresholds, names, require_labels=require_labels
    )
    selectors = None if channels is None else tuple(as_selectors(channels))
    reading = Reading(selectors, trim, sep, decimal, encoding, sample_rate, resample)
    recordings = _read_files(rows, listings, reading, verbose)
    if faults := [
        f"  {row.place} ({row.file}): {'; '.join(row.faults)}"
        for row in rows
        if row.faults
    ]:
        raise ValueError("\n".join([f"{manifest} has faulty rows:", *faults]))
    return Manifest(
        _name_alike(recordings, channels),
        y,
        wear=wear,
        measured=[listing.wear is not None for listing in listings],
        classes=classes,
        thresholds=thresholds,
        wear_unit=max(row.wear_unit for row in rows),
        likely_settings=_likely_settings(rows, listings, y, settings),
    )


def _check_columns(manifest: Path, rows: list[Row], settings: list[str]) -> None:
    if not any(row.group or row.tool for row in rows):
        raise ValueError(
            f"{manifest} needs a column 'group' or 'tool' that says which tool made "
            "each cut, so that no tool reaches both sides of a split. "
            f"{HOW_TO_MAP.format('tool')}."
        )
    others = list({name: None for row in rows for name in row.others})
    if absent := [name for name in settings if find_column(others, name) is None]:
        raise ValueError(
            f"{manifest} has no columns {absent} to take settings from; its other "
            f"columns are {others}."
        )
    if len(units := {row.wear_unit for row in rows} - {""}) > 1:
        raise ValueError(f"{manifest} has wear in {sorted(units)}; keep to one unit.")
    for column in ("tool", "group", "label"):
        refuse_spellings((getattr(row, column) for row in rows), column)


def _check_rows(rows: list[Row], listings: list[Listing], settings: list[str]) -> None:
    first_of: dict[Any, tuple[Row, Listing]] = {}
    for row, own in zip(rows, listings, strict=True):
        given: dict[str, object] = {"file": row.file, "group": own.group}
        given |= {name: name in own.settings for name in settings}
        row.faults += [f"no {name} is given" for name in given if not given[name]]
        if (own.wear or 0) < 0:
            row.faults.append("wear is negative")
        if not (row.file and own.group):
            continue
        for what, key in [("file", own.file.resolve()), ("tool", own.tool)]:
            other_row, other = first_of.setdefault(key, (row, own))
            if other.group != own.group:
                row.faults.append(
                    f"{other_row.place} puts the same {what} in group {other.group!r}, "
                    "so it could reach both sides of a split"
                )
        other_row, _ = first_of.setdefault((own.tool, own.order), (row, own))
        if own.order is not None and other_row is not row:
            row.faults.append(
                f"{other_row.place} is also cut {own.order:g} of tool {own.tool!r}"
            )


def _read_files(
    rows: list[Row], listings: list[Listing], reading: Reading, verbose: int
) -> list[Recording]:
    """Return the recordings that can be read, and note the others' faults."""
    scratch = Scratch()

    def look_at(row: Row, listing: Listing) -> Recording | None:
        read = partial(listing.without_faults().read, reading)
        try:
            first = read()
        except (OSError, ValueError) as error:
            row.faults.append(str(error))
            return None
        return first.replace(signal=StoredSamples(listing.file, read, first, scratch))

    pairs = [pair for pair in zip(rows, listings, strict=True) if pair[0].file]
    threads = Parallel(-1, backend="threading", return_as="generator")
    found = threads(delayed(look_at)(*pair) for pair in pairs)
    return list(filter(None, progress(found, "reading", len(pairs), verbose=verbose)))


def _likely_settings(
    rows: list[Row], listings: list[Listing], y: ArrayLike, chosen: list[str]
) -> list[str]:
    """Return the other columns that have a few values, and do not restate the label."""
    table = pd.DataFrame([row.others for row in rows]).dropna(axis=1)
    taken = {find_column(list(table), name) for name in chosen}
    tools = np.array([listing.tool for listing in listings])
    labels, likely = pd.Series(y).loc[lambda labels: labels != ""], []
    for name, values in table.items():
        n_levels = values.nunique()
        stays_with_tool = (values.groupby(tools).nunique() == 1).all()
        tells_label = labels.nunique() > 1 == labels.groupby(values).nunique().max()
        is_few = n_levels <= min(_MAX_LEVELS, len(values) / 3)
        # Text that differs for each tool is its name or serial number.
        names_tool = values.dtype.kind != "f" and n_levels == len(set(tools)) > 3
        is_ruled_out = n_levels < 2 or name in taken or tells_label or names_tool
        if (is_few or stays_with_tool) and not is_ruled_out:
            likely.append(name)
    return likely


def _name_alike(recordings: list[Recording], channels: Channels) -> list[Recording]:
    """Give one name to channels that differ only by letter case or by their file."""
    spelling: dict[str, str] = {}
    named = []
    for recording in recordings:
        own = recording.channels or ()
        names = [spelling.setdefault(name.casefold(), name) for name in own]
        is_safe = names and len(set(names)) == len(names)
        named.append(recording.replace(channels=names) if is_safe else recording)
    selectors = as_selectors(channels)
    differ = len({frozenset(r.channels or ()) for r in named}) > 1
    if differ and all(r.n_channels == len(selectors) for r in named):
        are_patterns = all(isinstance(selector, str) for selector in selectors)
        patterns = list(map(str, selectors)) if are_patterns else None
        return [recording.replace(channels=patterns) for recording in named]
    return named

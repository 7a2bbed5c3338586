"""Reading a table that lists recordings, one a row."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from ..signals._recording import Recording
from ..signals._sensors import Sensors
from ._npz import read_npz

_REQUIRED = ("file", "group", "label")
_NUMERIC = ("sample_rate", "order", "wear", "start", "end")


def read_manifest(path: str | os.PathLike[str]) -> Bunch:
    """Read the recordings that a manifest lists.

    The manifest is a comma-separated UTF-8 table with a row for each recording:

    - ``file``: an ``.npz`` file with one array a channel, relative to the manifest;
    - ``group``: the tool, or whatever else must not reach both sides of a split;
    - ``label``: the class;
    - optionally ``sample_rate`` in Hz, the cut's number ``order``, measured ``wear``,
      and the ``start`` and ``end`` of the part to keep, in seconds.

    Parameters
    ----------
    path : path-like
        The manifest, or a folder that holds ``manifest.csv``.

    Returns
    -------
    Bunch
        ``recordings``, and for each its label ``y`` and its group in ``groups``, both
        as text, and its ``wear``, which is NaN where none is given.

    Raises
    ------
    ValueError
        Listing every faulty row.
    """
    manifest = Path(path) / "manifest.csv" if Path(path).is_dir() else Path(path)
    recordings, labels, wear, faults = [], [], [], []
    first_use: dict[Path, tuple[int, str]] = {}
    for number, row in _read_rows(manifest).items():
        try:
            numbers = _parse_row(row)
            file = (manifest.parent / row["file"].replace("\\", "/")).resolve()
            earlier, group = first_use.setdefault(file, (number, row["group"]))
            if group != row["group"]:
                raise ValueError(
                    f"row {earlier} puts the same file in group {group!r}, so it could "
                    "reach both sides of a split"
                )
            recording = replace(
                read_npz(file),
                sample_rate=numbers.get("sample_rate"),
                tool=row["group"],
                order=numbers.get("order"),
                name=row["file"],
            )
            recording = _trim(recording, numbers.get("start"), numbers.get("end"))
            Sensors.of([recording]).read(recording, "the signal")
        except (TypeError, ValueError) as error:
            faults.append(f"  row {number} ({row['file']}): {error}")
        else:
            recordings.append(recording)
            labels.append(row["label"])
            wear.append(numbers.get("wear", np.nan))
    if faults:
        raise ValueError("\n".join([f"{manifest} has faulty rows:", *faults]))
    return Bunch(
        recordings=recordings,
        y=np.array(labels),
        groups=np.array([recording.tool for recording in recordings]),
        wear=np.array(wear),
    )


def _read_rows(manifest: Path) -> dict[int, dict[str, str]]:
    """Return the rows that are not blank, by the number a spreadsheet would show."""
    # As text, or tools 1.1 and 1.10 would merge and the label "None" go missing.
    try:
        table = pd.read_csv(
            manifest, header=None, dtype=str, na_filter=False, skip_blank_lines=False
        )
    except ValueError as error:
        raise ValueError(
            f"{manifest} must be a comma-separated UTF-8 table with its column names "
            f"in the first row: {error}"
        ) from error
    table = table.fillna("").map(str.strip)
    names = [name.lower() for name in table.iloc[0]]
    for name in _REQUIRED + _NUMERIC:
        if names.count(name) > 1:
            raise ValueError(f"{manifest} has two columns named {name!r}; keep one.")
    if missing := [name for name in _REQUIRED if name not in names]:
        raise ValueError(
            f"{manifest} lacks the columns {missing}. Its first row must name them, "
            f"separated by commas; it holds {names}."
        )
    rows = {
        index + 1: dict(zip(names, cells, strict=True))
        for index, *cells in table.iloc[1:].itertuples()
        if any(cells)
    }
    if not rows:
        raise ValueError(f"{manifest} has no rows; list one recording a row.")
    return rows


def _parse_row(row: Mapping[str, str]) -> dict[str, float]:
    """Check that the required cells are filled, and return the numbers given."""
    if empty := [name for name in _REQUIRED if not row[name]]:
        raise ValueError(f"no {' and no '.join(empty)} is given")
    numbers = {}
    for name in filter(row.get, _NUMERIC):
        numbers[name] = float(pd.to_numeric(row[name], errors="coerce"))
        if not math.isfinite(numbers[name]):
            raise ValueError(
                f"{name} must be empty or a number with a decimal point; "
                f"got {row[name]!r}"
            )
    return numbers


def _trim(recording: Recording, start: float | None, end: float | None) -> Recording:
    if start is None and end is None:
        return recording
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

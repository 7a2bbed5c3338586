"""What a shop's models learn from: a manifest of recordings, or a log of cuts."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._numeric import Floats, Mask
from ..datasets import (
    Manifest,
    Row,
    find_column,
    find_file,
    find_manifest,
    read_manifest,
    read_rows,
)
from ..signals import list_states, wear_states

_MAX_FAULTS = 20


@dataclass(frozen=True, eq=False)
class CutLog:
    """A table with a row of numbers for each cut, as :func:`read_cut_log` returns it.

    Attributes
    ----------
    table : DataFrame
        ``tool``, ``order``, ``group``, ``name``, the settings and the features, as
        :class:`WearTracker` takes them.
    wear : ndarray of shape (n_cuts,)
        The measured wear, and NaN where there is none.
    settings : list of str
        The columns that are cutting settings.
    thresholds, classes, wear_unit, likely_settings
        As for :class:`Manifest`.

    See Also
    --------
    Manifest : Holds signals instead.
    """

    table: pd.DataFrame = field(repr=False)
    wear: Floats = field(repr=False)
    settings: list[str]
    thresholds: list[float] | None
    classes: list[Any]
    wear_unit: str
    likely_settings: list[str]

    @property
    def groups(self) -> NDArray[Any]:
        """The group of each cut."""
        return self.table["group"].to_numpy(str)

    @property
    def measured(self) -> Mask:
        """Whether each cut's wear was measured."""
        return ~np.isnan(self.wear)

    @property
    def counts(self) -> dict[Any, int]:
        """The number of measured cuts in each state."""
        if self.thresholds is None:
            return {}
        counts = Counter(wear_states(self.wear[self.measured], self.thresholds))
        return {state: counts[place] for place, state in enumerate(self.classes)}


Data = Manifest | CutLog


def read_cut_log(
    path: str | os.PathLike[str],
    *,
    columns: Mapping[str, str] | None = None,
    channels: Sequence[str | int] | None = None,
    settings: Sequence[str] | None = None,
    thresholds: Sequence[float] | None = None,
    names: Sequence[Any] | None = None,
    encoding: str | None = None,
) -> CutLog:
    r"""Read a table with a row for each cut, as machine controllers log them.

    It is laid out like a manifest, with ``tool``, ``order`` and ``wear``, but has no
    ``file``. Its other columns of numbers, such as the spindle load, are the features.

    Parameters
    ----------
    path : path-like
        Delimited text or a workbook.
    channels : sequence of str or int, default=None
        The features to keep, by name, pattern or index. None keeps all.
    columns, settings, thresholds, names, encoding : default=None
        See :func:`read_manifest`.

    Returns
    -------
    CutLog

    See Also
    --------
    compare_models, train_model : Take the result in place of a manifest.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from sdpimage import read_cut_log
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "log.csv")
    ...     _ = path.write_text("tool;order;wear;load\nA;1;0,1;31\nA;2;;35")
    ...     log = read_cut_log(path)
    >>> log.table["load"].tolist(), log.wear.tolist()
    ([31.0, 35.0], [0.1, nan])
    """
    rows = read_rows(Path(path), columns or {}, encoding=encoding, key="order")
    for row in rows:
        given = {"tool": row.tool or row.group, "order": "order" in row.numbers}
        row.faults += [f"no {name} is given" for name in given if not given[name]]
    refuse_faults(path, rows)
    others = pd.DataFrame([row.others for row in rows], range(len(rows)))
    chosen = {name: find_column(list(others), name) for name in settings or ()}
    numbers = others.drop(columns=list(filter(None, chosen.values())))
    # A column without any number is a note or a date, and no feature.
    is_text = numbers.apply(pd.to_numeric, errors="coerce").isna().all()
    features = numbers.loc[:, ~is_text]
    table = pd.DataFrame(
        {
            "tool": [row.tool or row.group for row in rows],
            "order": [row.numbers["order"] for row in rows],
            "group": [row.group or row.tool for row in rows],
            "name": [row.place for row in rows],
            **{name: others[column] for name, column in chosen.items() if column},
        }
    ).join(features[_choose(list(features), channels)].rename(columns=_apart))
    if thresholds is None and names is not None:
        raise ValueError("names are for the states between thresholds; give both.")
    texts = numbers.loc[:, is_text].dropna(axis=1)
    return CutLog(
        table,
        np.array([row.numbers.get("wear", np.nan) for row in rows]),
        list(chosen),
        None if thresholds is None else list(thresholds),
        [] if thresholds is None else list_states(thresholds, names),
        rows[0].wear_unit,
        [name for name in texts if 1 < texts[name].nunique() <= len(rows) / 10],
    )


def _apart(name: str) -> str:
    return "name (feature)" if name == "name" else name


def _choose(names: list[str], channels: Sequence[str | int] | None) -> list[str]:
    chosen = []
    for channel in channels or ():
        found = [
            name
            for place, name in enumerate(names)
            if channel in (place, name)
            or fnmatchcase(name.casefold(), str(channel).casefold())
        ]
        if not found:
            raise ValueError(f"The table has no column of numbers like {channel!r}.")
        chosen += found
    return list(dict.fromkeys(chosen)) or names


def refuse_faults(path: str | os.PathLike[str], rows: Sequence[Row]) -> None:
    """Raise an error that lists a table's faulty rows, if it has any."""
    if faults := [f"  {r.place}: {'; '.join(r.faults)}" for r in rows if r.faults]:
        raise ValueError("\n".join([f"{path} has faulty rows:", *faults[:_MAX_FAULTS]]))


def is_cut_log(path: Path, columns: Mapping[str, str], encoding: str | None) -> bool:
    """Tell whether a table's rows hold numbers about their cuts, and name no files."""
    try:
        rows = read_rows(path, columns, encoding=encoding, key="order")
    except ValueError:
        return False
    cells = rows[0].others.values()
    return (
        not any(row.file for row in rows)
        and any(isinstance(cell, float) for cell in cells)
        and not any(os.path.isfile(find_file(path, str(cell))) for cell in cells)  # noqa: PTH113
    )


def read_data(path: str | os.PathLike[str], **options: Any) -> Data:
    """Read a manifest or a log of cuts, given the options of `read_manifest`."""
    path = find_manifest(path)
    if not is_cut_log(path, options.get("columns") or {}, options.get("encoding")):
        return read_manifest(path, **options)
    names = ("columns", "channels", "settings", "thresholds", "names", "encoding")
    return read_cut_log(path, **{name: options.get(name) for name in names})


def describe_data(data: Data) -> list[str]:
    """Say how much there is to learn from, and what is left out."""
    noun = "cuts" if isinstance(data, CutLog) else "recordings"
    lines = [f"{len(data.wear)} {noun} in {len(set(data.groups))} groups."]
    if data.counts:
        listed = ", ".join(f"{count} {state}" for state, count in data.counts.items())
        lines.append(f"States: {listed}.")
        if n_skipped := len(data.wear) - sum(data.counts.values()):
            lines.append(
                f"{n_skipped} {noun} have no state, so they are not scored, and only a "
                "tracker learns from them."
            )
    if data.measured.any():
        span = f"{np.nanmin(data.wear):g} to {np.nanmax(data.wear):g} {data.wear_unit}"
        lines.append(f"Wear: {span.strip()}, measured at {data.measured.sum()} cuts.")
    return lines

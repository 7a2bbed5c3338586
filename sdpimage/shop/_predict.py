"""Verdicts on new files, from any model."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from glob import glob
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._validation import check_number
from ..datasets import Listing, find_column, list_manifest
from ..models import ERROR, OK, RecordingModel
from ..signals import Setting
from ._data import CutLog, read_cut_log
from ._describe import check_model
from ._join import match_files
from ._outputs import PathLike, is_output
from ._pattern import EVERY_FILE, Pattern
from ._sheet import Cells, WearSheet

Cuts = list[Listing] | CutLog

_NUMBERS = ("order", "sample_rate", "start", "end", "wear")


def list_cuts(
    model: RecordingModel,
    files: Iterable[PathLike] | PathLike = (),
    *,
    manifest: PathLike | None = None,
    pattern: str | None = None,
    wear: PathLike | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> Cuts:
    """List the cuts that :func:`judge_cuts` is to judge, without reading their signals.

    Parameters
    ----------
    model : RecordingClassifier, RecordingRegressor or WearTracker
        The fitted model, which says what settings to look for.
    files : path-like or list of them, default=()
        Recordings, or folders of them. For a tracker that was fitted on a log of cuts,
        one such log.
    manifest : path-like, default=None
        A manifest, in place of `files`.
    pattern, wear : default=None
        For folders: what the files' names say, and a spreadsheet of measurements and
        settings, as for :func:`make_manifest`. None takes every file.
    columns, encoding : default=None
        Of the manifest or the spreadsheet; see :func:`read_manifest`.

    Returns
    -------
    list or CutLog

    See Also
    --------
    judge_cuts : Has an example.
    """
    check_model(model)
    paths = [files] if isinstance(files, str | os.PathLike) else list(files)
    if (manifest is None) == (not paths):
        raise ValueError("Give either recordings or manifest=.")
    if (pattern or wear) and not (pattern and paths and all(map(os.path.isdir, paths))):
        raise ValueError("pattern= is for a folder, and wear= needs a pattern.")
    names = setting_names(model)
    if getattr(model, "table_", None):
        if len(paths) > 1:
            raise ValueError("This tracker takes one table, with a row for each cut.")
        table = manifest or paths[0]
        return read_cut_log(table, columns=columns, settings=names, encoding=encoding)
    if manifest is not None:
        return list_manifest(
            manifest, columns=columns, settings=names, encoding=encoding
        )
    sheet = WearSheet(wear, columns, encoding)
    listings = []
    for path in (each for given in paths for each in _expand(os.fspath(given))):
        if not (folder := Path(path)).is_dir():
            listings.append(Listing(Path(path), path))
            continue
        skip = [wear, folder / "manifest.csv", folder / "manifest.xlsx"]
        found, others = match_files(folder, Pattern(pattern or EVERY_FILE), skip)
        if others := [name for name in others if not _is_ours(folder / name)]:
            warnings.warn(
                f"{len(others)} files in {folder}, such as {others[0]}, do not fit the "
                "pattern and are not judged.",
                stacklevel=2,
            )
        listings += [
            describe_cut(folder / name, str(folder / name), fields, sheet, names)
            for name, fields in found.items()
            if not _is_ours(folder / name)
        ]
    return listings


def _expand(path: str) -> list[str]:
    """Return the files that a wildcard stands for, which not every shell does."""
    return [path] if Path(path).exists() else sorted(glob(path)) or [path]  # noqa: PTH207


def _is_ours(file: Path) -> bool:
    if file.suffix in (".safetensors", ".html", ".png"):
        return True
    return any(is_output(file, f"{kind} of verdicts") for kind in ("table", "log"))


def describe_cut(
    file: Path, name: str, fields: Cells, sheet: WearSheet, settings: Sequence[str]
) -> Listing:
    """Return what a file's name and the spreadsheet say about its cut."""
    cells: dict[str, Any] = dict(fields)
    if "tool" in cells:
        cells = sheet.look_up(cells["tool"], cells.get("order")) | cells
    columns = {setting: find_column(list(cells), setting) for setting in settings}
    return Listing(
        file,
        name,
        tool=cells.get("tool"),
        settings={setting: cells[c] for setting, c in columns.items() if c},
        **{key: cells[key] for key in _NUMBERS if key in cells},
    )


def judge_cuts(
    model: RecordingModel,
    cuts: Cuts,
    *,
    settings: Mapping[str, Setting] | None = None,
    max_risk: float | None = None,
    use_wear: bool = True,
    verbose: int = 0,
    **reading: Any,
) -> pd.DataFrame:
    """Return the table of ``sdpimage predict``: a verdict on each cut, or why not.

    Parameters
    ----------
    model : RecordingClassifier, RecordingRegressor or WearTracker
        The fitted model.
    cuts : list or CutLog
        From :func:`list_cuts`. A tracker needs each tool's earlier cuts too.
    settings, verbose, **reading
        See :meth:`RecordingClassifier.judge`.
    max_risk : float, default=None
        Another than the tracker's own; see :class:`WearTracker`.
    use_wear : bool, default=True
        Let the measured wear that came with the cuts correct a tracker.

    Returns
    -------
    DataFrame
        The columns of ``judge`` with ``file`` for ``name``. For a tracker, those of
        :meth:`WearTracker.track`, its ``verdict`` where the status is "ok", and the
        wear that it was told was ``measured``.

    See Also
    --------
    FolderWatcher : Judges files as they appear.

    Examples
    --------
    >>> from sdpimage import judge_cuts, list_cuts, make_milling, make_regressor
    >>> simulated = make_milling(n_tools=3, duration=0.1, random_state=0)
    >>> model = make_regressor().fit(simulated.recordings, simulated.wear)
    >>> judge_cuts(model, list_cuts(model, "lost.csv"))["message"].tolist()
    ['There is no file lost.csv.']
    """
    check_model(model)
    settings = check_settings(model, settings)
    options = {"settings": settings, "verbose": verbose, **reading}
    tracker = with_risk(model, max_risk)
    if isinstance(cuts, CutLog):
        seen, wear = tracker.observe(cuts.table, **options), cuts.wear
        return arrange(follow(tracker, seen, wear if use_wear else None))
    if not hasattr(model, "track"):
        return arrange(model.judge(cuts, **options))
    if not any(cut.tool and cut.order is not None for cut in cuts):
        raise ValueError(
            "A tracker needs each cut's tool and order: give manifest=, or a folder "
            "with a pattern= that has {tool} and {order}."
        )
    faults = _find_misplaced(cuts)
    rows = [row for row in range(len(cuts)) if row not in faults]
    placed = [cuts[row] for row in rows]
    wear = np.array([cut.wear if use_wear else None for cut in placed], float)
    wear[wear < 0] = np.nan
    table = follow(tracker, tracker.observe(placed, **options), wear).set_axis(rows)
    errors = [(cuts[row].name, ERROR, fault) for row, fault in faults.items()]
    if errors:
        unplaced = pd.DataFrame(errors, list(faults), ["name", "status", "message"])
        table = pd.concat([table, unplaced]).sort_index()
    return arrange(table)


def _find_misplaced(cuts: list[Listing]) -> dict[int, str]:
    """Say of each cut that has no place in a tool's history why not."""
    faults: dict[int, str] = {}
    first: dict[Any, int] = {}
    for row, cut in enumerate(cuts):
        if cut.tool is None or cut.order is None or cut.order < 0:
            faults[row] = "It needs a tool and an order of 0 or more to be tracked."
        elif (other := first.setdefault((cut.tool, cut.order), row)) != row:
            faults[row] = f"{cuts[other].name} is the same cut of this tool."
    return faults


def follow(tracker: Any, observed: pd.DataFrame, wear: Any) -> pd.DataFrame:
    """Return a tracker's table for rows of its `observe`, with verdicts."""
    table = tracker.track(observed, wear)
    states = pd.Series(table.get("state"), table.index, object)
    table.insert(0, "verdict", states.where(table["status"] == OK))
    return table.assign(
        name=observed["name"],
        measured=np.nan if wear is None else wear,
        cutting=observed["cutting"],
    )


def arrange(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table of verdicts with the file first and the message last."""
    table = table.rename(columns={"name": "file"})
    first, last = ["file", "status", "verdict"], ["cutting", "message"]
    table = table[[*first, *(c for c in table if c not in (*first, *last)), *last]]
    return table.assign(
        verdict=[None if pd.isna(state) else str(state) for state in table["verdict"]],
        message=table["message"].where(table["message"] != ""),
    )


def find_alarms(table: pd.DataFrame) -> list[str]:
    """Return the tools whose alarm is on at their latest cut in a table of verdicts."""
    if "alarm" not in table:
        return []
    latest = table.sort_values("order").groupby("tool")["alarm"].last().dropna()
    return latest.index[latest.astype(bool)].tolist()


def with_risk(model: RecordingModel, max_risk: float | None) -> Any:
    """Return the model, or a copy whose alarm accepts that risk."""
    if hasattr(model, "track") and getattr(model, "thresholds", None) is None:
        warnings.warn("This tracker has no thresholds, and so no alarm.", stacklevel=3)
    if max_risk is None:
        return model
    if not hasattr(model, "track"):
        raise ValueError("max_risk= sets a tracker's alarm, and this is no tracker.")
    return copy(model).set_params(max_risk=check_number(max_risk, "max_risk", high=1))


def setting_names(model: RecordingModel) -> list[str]:
    """Return the settings that a model needs."""
    return model.settings_.names if model.settings_ else []


def check_settings(
    model: RecordingModel, settings: Mapping[str, Setting] | None
) -> dict[str, Setting]:
    """Return the settings under the model's names, and refuse one it does not use."""
    names, found = setting_names(model), {}
    for given, value in (settings or {}).items():
        if (name := find_column(names, given)) is None:
            uses = f"only {', '.join(names)}" if names else "none"
            raise ValueError(f"The model has no setting {given!r}; it uses {uses}.")
        found[name] = value
    return found

"""A manifest, from the names of a folder's files and a spreadsheet of wear."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.utils import Bunch

from .._progress import progress
from ..datasets import read_recording
from ..signals import locate_passes
from ._outputs import PathLike, check_outputs, defuse, write_csv
from ._pattern import Pattern, natural, tool_key, walk
from ._sheet import Cells, WearSheet

_FIRST = ("file", "tool", "group", "order", "label", "wear", "start", "end")


def make_manifest(
    folder: PathLike,
    pattern: str,
    *,
    wear: PathLike | None = None,
    out: PathLike | None = None,
    columns: Mapping[str, str] | None = None,
    split: bool = False,
    force: bool = False,
    verbose: int = 0,
    **reading: Any,
) -> Bunch:
    """Join the names of a folder's files to a spreadsheet of wear, by tool and cut.

    Parameters
    ----------
    folder : path-like
        The folder that holds the recordings, in any subfolders.
    pattern : str
        Their paths within it, as in ``"{tool}/{tool}_cut{order}.csv"``. Each field in
        braces becomes a column, and ``{tool}`` is needed. ``*`` stands for any text
        within a name, and ``**/`` for any subfolders.
    wear : path-like, default=None
        Delimited text or a workbook, with the columns ``tool``, ``cut`` (or ``order``)
        and ``wear`` (or ``VB``). Its other columns are carried along. A value that all
        of a tool's rows share, or that stands in a row without a cut, goes to every cut
        of that tool. Tools match in any letter case, and T3 matches T03.
    out : path-like, default=None
        Write the manifest here, with its files named relative to this one.
    columns : dict, default=None
        The spreadsheet's own names for its columns, as in ``{"order": "Part no."}``.
    split : bool, default=False
        Make a row for each pass that :func:`find_passes` finds in a file. The passes'
        orders rise from the file's in fractions, and its wear goes to the last. Without
        ``{order}``, a tool's passes are its cuts, numbered from 1.
    force : bool, default=False
        Replace `out` even if this function did not write it.
    verbose : int, default=0
        Above 0, show a progress bar on a terminal.
    **reading : dict
        Options of :func:`read_recording`, for `split`. ``encoding`` is the
        spreadsheet's too.

    Returns
    -------
    Bunch
        The manifest as a ``table``, whose column ``joined_from`` names each cut's row
        in the spreadsheet, and what matched nothing: ``unmatched_files``,
        ``unmatched_rows`` and the ``unmeasured_tools`` that have no wear or label.

    See Also
    --------
    read_manifest : Reads the result.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from sdpimage import make_manifest
    >>> with TemporaryDirectory() as folder:
    ...     Path(folder, "T03_cut012.csv").touch()
    ...     joined = make_manifest(folder, "{tool}_cut{order}.csv")
    >>> joined.table[["tool", "order"]].values.tolist()
    [['T03', 12]]
    """
    folder, names = Path(folder), Pattern(pattern)
    if "tool" not in names.fields:
        raise ValueError(
            f"The pattern {pattern} needs {{tool}}, so that no tool reaches both sides "
            "of a split."
        )
    found, unmatched = match_files(folder, names, skip=[wear, out])
    inputs = [wear, *(folder / name for name in found)]
    if out is not None and names.match(os.path.relpath(out, folder)) is not None:
        inputs.append(out)
    check_outputs({"joined manifest": out}, inputs, force=force)
    sheet = WearSheet(wear, columns, reading.get("encoding"))
    _refuse_clashes(found)

    cuts, n_passes = [], dict.fromkeys((f["tool"] for f in found.values()), 0)
    for name, fields in progress(found.items(), "splitting", verbose=verbose * split):
        cut = {"file": _relative(folder / name, out), **fields}
        passes = list(_passes(folder / name, reading)) if split else [{}]
        for number, span in enumerate(passes, start=1):
            if split and "order" not in fields:
                n_passes[cut["tool"]] += 1
                cuts.append(_join(cut | {"order": n_passes[cut["tool"]]}, sheet) | span)
                continue
            joined = _join(cut, sheet) | span
            if number < len(passes):
                joined.pop("wear", None)
            if split:
                joined["order"] += (number - 1) / len(passes)
            cuts.append(joined)
    result = _tabulate(cuts, sheet)
    result.unmatched_files = unmatched
    if out is not None:
        write_csv(out, result.table)
    return result


def match_files(
    folder: Path, pattern: Pattern, skip: list[PathLike | None]
) -> tuple[dict[str, Cells], list[str]]:
    """Return the fields of the files that match, by tool and cut, and the others."""
    root = folder.resolve()
    skipped = {Path(path).resolve() for path in skip if path is not None}
    files = [n for n in sorted(walk(folder), key=natural) if root / n not in skipped]
    found = {n: fields for n in files if (fields := pattern.match(n)) is not None}
    if not found:
        holds = f"it holds {', '.join(files[:3])}" if files else "it is empty"
        raise ValueError(f"No file in {folder} matches {pattern.text}; {holds}.")
    in_order = sorted(found, key=lambda name: by_cut(found[name]))
    return {n: found[n] for n in in_order}, [n for n in files if n not in found]


def by_cut(fields: Cells) -> tuple[Any, ...]:
    """Return a key that sorts files by their tool and their cut."""
    return natural(str(fields.get("tool", ""))), fields.get("order", 0)


def _refuse_clashes(found: Mapping[str, Cells]) -> None:
    tools: dict[str, str] = {}
    cuts: dict[Any, str] = {}
    for name, fields in found.items():
        tool, order = str(fields["tool"]), fields.get("order")
        if (other := tools.setdefault(tool_key(tool), tool)) != tool:
            raise ValueError(
                f"The files have the tools {other!r} and {tool!r}, which look alike. "
                "Spell each tool in one way, or give them clearly different names."
            )
        if (
            order is not None
            and (other := cuts.setdefault((tool, order), name)) != name
        ):
            raise ValueError(
                f"{other} and {name} are both cut {order:g} of tool {tool!r}. Move one "
                "away, or use a pattern that tells them apart."
            )


def _relative(file: Path, out: PathLike | None) -> str:
    file = file.parent.resolve() / file.name
    if out is None or file.anchor != Path(out).resolve().anchor:
        return file.as_posix()
    name = Path(os.path.relpath(file, Path(out).parent.resolve())).as_posix()
    return name if defuse(name) == name else f"./{name}"


def _passes(file: Path, reading: Mapping[str, Any]) -> Iterator[dict[str, float]]:
    recording = read_recording(file, **reading)
    if (rate := recording.sample_rate) is None:
        raise ValueError(
            f"{file} gives no sample rate, and a pass's start and end are in seconds; "
            "give sample_rate=."
        )
    for start, stop in locate_passes(recording) or [(0, recording.n_times)]:
        yield {"start": start / rate, "end": stop / rate, "sample_rate": rate}


def _join(cut: dict[str, Any], sheet: WearSheet) -> dict[str, Any]:
    tool, order = cut["tool"], cut.get("order")
    row = sheet.rows.get((tool_key(tool), order))
    return sheet.look_up(tool, order) | cut | {"joined_from": row and row.place}


def _tabulate(cuts: list[dict[str, Any]], sheet: WearSheet) -> Bunch:
    table = pd.DataFrame(cuts)
    first = [name for name in _FIRST if name in table]
    rest = [name for name in table if name not in (*first, "joined_from")]
    table = table[[*first, *rest, "joined_from"]]
    if "order" in table and (table["order"] % 1 == 0).all():
        table = table.astype({"order": int})
    tools, joined = set(map(tool_key, table["tool"])), set(table["joined_from"])
    is_known = table.filter(["wear", "label"]).notna().any(axis=1)
    has_any = is_known.groupby(table["tool"], sort=False).any()
    return Bunch(
        table=table.rename(
            columns={"wear": f"wear ({sheet.unit})"} if sheet.unit else {}
        ),
        n_measured=int(table.filter(["wear"]).count().sum()),
        unmatched_rows=[
            f"{row.place} ({row.tool}{'' if order is None else f', cut {order:g}'})"
            for (tool, order), row in sheet.rows.items()
            if row.place not in joined and (order is not None or tool not in tools)
        ],
        unmeasured_tools=has_any.index[~has_any].tolist(),
    )

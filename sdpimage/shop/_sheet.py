"""A spreadsheet of occasional wear measurements, looked up by tool and cut."""

import warnings
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from unicodedata import normalize

from ..datasets import Row, find_column, read_rows
from ..signals import Setting
from ._data import refuse_faults
from ._outputs import PathLike
from ._pattern import tool_key

Cells = dict[str, Setting]
#: A tool's key and a cut's number, or None for all its cuts.
Place = tuple[str, float | None]

_OTHER_NAMES = {
    "order": ("cut", "cut no", "cut no.", "cut number", "cut #", "run", "pass", "part"),
    "wear": ("VB", "VB max", "flank wear"),
}
_OF_ONE_CUT = ("wear", "label", "start", "end")


class WearSheet:
    """The rows of a table with ``tool``, ``order`` or ``cut``, and other columns."""

    def __init__(
        self,
        path: PathLike | None,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> None:
        rows = _read(Path(path), dict(columns or {}), encoding) if path else []
        self.unit = rows[0].wear_unit if rows else ""
        self.rows: dict[Place, Row] = {}
        for row in rows:
            place = tool_key(row.tool), row.numbers.get("order")
            first = self.rows.setdefault(place, row)
            if not row.tool:
                row.faults.append("no tool is given")
            elif place[1] is None and "wear" in row.numbers:
                row.faults.append("it has wear, but not the number of the cut")
            elif row.numbers.get("wear", 0) < 0:
                row.faults.append("wear is negative")
            elif _cells(first) != _cells(row):
                row.faults.append(f"{first.place} is about the same cut, and differs")
        if path:
            refuse_faults(path, rows)
        self._of_tool = _share_among_cuts(self.rows)

    def look_up(self, tool: str, order: float | None) -> Cells:
        """Return what the sheet says of a cut, or of all the cuts of its tool."""
        row = self.rows.get((tool_key(tool), order))
        return self._of_tool.get(tool_key(tool), {}) | (_cells(row) if row else {})


def _read(path: Path, columns: dict[str, str], encoding: str | None) -> list[Row]:
    # A new machine's sheet has only its header.
    rows = read_rows(path, columns, encoding=encoding, key="tool", allow_empty=True)
    others = list({name: None for row in rows for name in row.others})
    found = {
        known: name
        for known, names in _OTHER_NAMES.items()
        if known not in columns and not any(known in row.numbers for row in rows)
        for name in reversed(names)
        if find_column(others, name)
    }
    if found:
        rows = read_rows(path, columns | found, encoding=encoding, key="tool")
    has = {name for row in rows for name in row.numbers}
    if "wear" in has and "order" not in has:
        raise ValueError(
            f"{path} needs a column 'cut' or 'order' that says after which cut each "
            f"wear was measured; its other columns are {others}. If it has another "
            "name, map it as in columns={'order': 'My name'}."
        )
    others = list({name: None for row in rows for name in row.others})
    is_said = "wear" in has or any(row.label or row.faults for row in rows)
    if "order" in has and others and not is_said:
        warnings.warn(
            f"{path} holds no wear; its other columns are {others}. If one of them is "
            "the wear, map it as in columns={'wear': 'My name'}.",
            stacklevel=4,
        )
    return rows


def _cells(row: Row) -> Cells:
    texts = {"group": row.group if row.group != row.tool else "", "label": row.label}
    cells = {k: text for k, text in texts.items() if text} | row.numbers | row.others
    cells.pop("order", None)
    return {
        name: " ".join(normalize("NFC", cell).split())
        if isinstance(cell, str)
        else cell
        for name, cell in cells.items()
    }


def _share_among_cuts(rows: Mapping[Place, Row]) -> dict[str, Cells]:
    """Return what all of a tool's rows agree on, and what its row for no cut says."""
    by_tool = defaultdict(list)
    for (tool, order), row in rows.items():
        if order is not None:
            by_tool[tool].append(_cells(row))
    shared = {
        tool: {
            name: value
            for name, value in own[0].items()
            if name not in _OF_ONE_CUT and all(c.get(name) == value for c in own)
        }
        for tool, own in by_tool.items()
    }
    # One row cannot show that a column stays the same, so the other tools must.
    steady = {n for tool, own in by_tool.items() if len(own) > 1 for n in shared[tool]}
    if any(len(own) > 1 for own in by_tool.values()):
        shared = {t: {n: c[n] for n in c if n in steady} for t, c in shared.items()}
    for (tool, order), row in rows.items():
        if order is None:
            shared[tool] = shared.get(tool, {}) | _cells(row)
    return shared

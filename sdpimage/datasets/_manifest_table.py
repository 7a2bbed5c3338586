"""The rows of a manifest, or of any table that is laid out like one."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from ._cells import ERROR, SUMMARY, is_number, split_unit
from ._columns import name_apart
from ._manifest_sheets import Sheet, decimal_mark, find_sheets, places_of, plain
from ._workbook import as_text

TEXT_COLUMNS = ("file", "tool", "group", "label")
NUMBER_COLUMNS = ("sample_rate", "order", "wear", "start", "end")
HOW_TO_MAP = "If it has another name, map it as in columns={{'{0}': 'My name'}}"

# Wear may be in any unit.
_UNITS = {
    "sample_rate": ("Hz", "S/s", "1/s"),
    "start": ("s", "sec"),
    "end": ("s", "sec"),
}
_NOT_MEASURED = ("", "na", "n/a", "nan")
_FLUTE = r"(flute|edge|tooth|insert|f|z)?#?\d+"

Columns = Mapping[str, str | Sequence[str]]


@dataclass
class Row:
    """One line of a manifest."""

    #: As a spreadsheet would show it.
    number: int
    #: For messages: "row 7", or "sheet 'B', row 7".
    place: str
    file: str
    tool: str
    group: str
    label: str
    numbers: dict[str, float] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    #: Every other filled cell, by the name of its column.
    others: dict[str, float | str] = field(default_factory=dict)
    wear_unit: str = ""


def read_rows(
    manifest: Path,
    columns: Columns,
    *,
    encoding: str | None = None,
    key: str = "file",
    allow_empty: bool = False,
) -> list[Row]:
    """Return the rows under each header that names `key`, but for blanks and totals.

    Text stays text: 1.1 and 1.10 differ.
    """
    known = TEXT_COLUMNS + NUMBER_COLUMNS
    if unknown := set(columns) - set(known):
        raise ValueError(
            f"columns must map some of {known} to the manifest's own names; got the "
            f"keys {sorted(unknown)}."
        )
    if several := [
        k for k, v in columns.items() if k != "wear" and not isinstance(v, str)
    ]:
        raise ValueError(f"columns must map {several[0]!r} to one name.")
    if not manifest.is_file():
        raise FileNotFoundError(f"There is no file {manifest}.")

    def count_known(header: list[str]) -> int:
        if not places_of(header, str(columns.get(key, key))):
            return 0
        return sum(bool(_find(header, name, columns)) for name in known)

    try:
        sheets = find_sheets(manifest, encoding, count_known)
        if not sheets:
            raise ValueError(
                f"no row names a column {columns.get(key, key)!r}. "
                + HOW_TO_MAP.format(key)
            )
        rows = [row for sheet in sheets for row in _read_sheet(sheet, columns, key)]
    except PermissionError:
        raise
    except Exception as error:  # Each format's library has errors of its own.
        raise ValueError(f"Cannot read the manifest {manifest}: {error}.") from error
    if not (rows or allow_empty):
        raise ValueError(f"{manifest} has no rows; list one recording a row.")
    return rows


def find_column(names: Sequence[str], wanted: str) -> str | None:
    """Return the name that `wanted` stands for, in any letter case or before a unit."""
    places = places_of(names, wanted)
    if len(places) > 1:
        raise ValueError(f"it has two columns named {wanted!r}; keep one")
    return names[places[0]] if places else None


def _find(header: list[str], known: str, columns: Columns) -> list[int]:
    """Return the places of a known column. Wear may have one for each flute."""
    wanted = columns.get(known, known)
    if not isinstance(wanted, str):
        found = [places_of(header, name) for name in wanted]
        return [place for places in found for place in places] if all(found) else []
    if (places := places_of(header, wanted)) or known != "wear":
        return places
    stem = re.escape(plain(wanted))
    return [
        place
        for place, cell in enumerate(header)
        if re.fullmatch(f"{stem}{_FLUTE}|{_FLUTE}{stem}", plain(split_unit(cell)[0]))
        or fnmatchcase(cell.casefold(), wanted.casefold())
    ]


def _place_columns(sheet: Sheet, columns: Columns) -> dict[str, list[int]]:
    header = sheet.header
    places = {
        name: _find(header, name, columns) for name in TEXT_COLUMNS + NUMBER_COLUMNS
    }
    where = sheet.title.rstrip(", ") or "it"
    if absent := [columns[name] for name in columns if not places[name]]:
        raise ValueError(f"{where} lacks the columns {absent}; it has {header}")
    for name, found in places.items():
        if isinstance(wanted := columns.get(name, name), str):
            find_column(header, wanted)
        for place in found:
            unit = plain(sheet.units[place])
            if name in _UNITS and unit and unit not in map(plain, _UNITS[name]):
                raise ValueError(
                    f"its column {header[place]!r} must be in {_UNITS[name][0]}, not "
                    f"{sheet.units[place]}"
                )
    if len(units := {sheet.units[place] for place in places["wear"]} - {""}) > 1:
        raise ValueError(f"its wear columns are in {sorted(units)}; use one unit")
    return places


def _read_sheet(sheet: Sheet, columns: Columns, key: str) -> list[Row]:
    places, width = _place_columns(sheet, columns), len(sheet.header)
    taken = {place for found in places.values() for place in found}
    cells = sheet.read(taken)
    cells = cells.loc[_is_entry(cells, sheet.header, places[key][0], places["tool"])]
    texts = [_read_texts(cells, name, places[name]) for name in TEXT_COLUMNS]
    unit = max((sheet.units[place] for place in places["wear"]), default="")
    rows = [
        Row(
            number,
            f"{sheet.title}row {number}",
            file,
            tool,
            group,
            label,
            wear_unit=unit,
        )
        for number, file, tool, group, label in zip(
            cells.index.tolist(), *texts, strict=True
        )
    ]
    for index in np.flatnonzero(cells.iloc[:, width:].notna().any(axis=1)):
        rows[index].faults.append(f"it has more cells than the {width} names")
    for name, column in zip(TEXT_COLUMNS, texts, strict=True):
        for row, cell in zip(rows, column, strict=True):
            if ERROR.fullmatch(cell):
                row.faults.append(f"{name} holds the error {cell}")
    numeric = [(name, place) for name in NUMBER_COLUMNS for place in places[name]]
    rest = [i for i in range(width) if i not in taken and sheet.header[i]]
    mark = _decimal_mark(cells, [p for _, p in numeric]) or _decimal_mark(cells, rest)
    for name, place in numeric:
        _add_numbers(rows, name, cells[place].tolist(), mark or ".")
    names = name_apart(sheet.header[place] for place in rest)
    _add_others(rows, names, [cells[place] for place in rest], mark or ".")
    return rows


def _read_texts(cells: pd.DataFrame, name: str, places: list[int]) -> list[str]:
    texts = list(map(_text, cells[places[0]].tolist())) if places else [""] * len(cells)
    # An accent may be typed in two ways, which only a file system tells apart.
    return texts if name == "file" else [normalize("NFC", text) for text in texts]


def _text(cell: Any) -> str:
    return "" if pd.isna(cell) else as_text(cell)


def _is_entry(
    cells: pd.DataFrame, header: list[str], key: int, tool: list[int]
) -> list[bool]:
    """Mark the rows that are not blank, a total, or the header again."""
    is_filled = cells.notna().to_numpy()
    last = max(np.flatnonzero(is_filled.any(axis=1)), default=0)
    marks = []
    for row, cell in enumerate(map(_text, cells[key].tolist())):
        if cell:
            marks.append(cell != header[key] and not SUMMARY.fullmatch(cell))
        else:
            filled = [_text(cells.iat[row, i]) for i in np.flatnonzero(is_filled[row])]
            # A last row of bare numbers is a total without a label.
            is_bare = all(map(is_number, filled)) and not is_filled[row, tool].any()
            is_last = is_bare and row == last
            marks.append(any(filled) and not (is_last or SUMMARY.fullmatch(filled[0])))
    return marks


def _decimal_mark(cells: pd.DataFrame, places: list[int]) -> str | None:
    """Return the mark of the numbers that are written as text, if they show one."""
    written = [
        cell.strip()
        for place in places
        if cells[place].dtype.kind == "O"
        for cell in cells[place].unique()
        if isinstance(cell, str) and is_number(cell.strip())
    ]
    return decimal_mark(written)


def _to_number(cell: Any, mark: str) -> float | None:
    """Return a cell's number, NaN if it was not measured, or None if it is none."""
    if isinstance(cell, float):
        return cell
    text = as_text(cell)
    if is_number(text) and ("," if mark == "." else ".") not in text:
        value = float(text.replace(",", "."))
        return value if math.isfinite(value) else None
    return math.nan if text.lower() in _NOT_MEASURED else None


def _add_numbers(rows: list[Row], name: str, cells: list[Any], mark: str) -> None:
    for row, cell in zip(rows, cells, strict=True):
        if (value := _to_number(cell, mark)) is None:
            row.faults.append(
                f"{name} must be empty or a number with the decimal mark {mark!r}; "
                f"got {as_text(cell)!r}"
            )
        elif not math.isnan(value):
            # The most worn flute counts, unless one is negative and must be refused.
            both = value, row.numbers.get(name, value)
            row.numbers[name] = min(both) if min(both) < 0 else max(both)


def _add_others(
    rows: list[Row], names: list[str], columns: list[pd.Series], mark: str
) -> None:
    table = np.empty((len(rows), len(names)), object)
    is_empty = np.empty(table.shape, bool)
    for place, column in enumerate(columns):
        if column.dtype.kind in "iuf":
            values = column.to_numpy(np.float64)
        else:
            codes, distinct = pd.factorize(column)
            read: list[Any] = [_to_number(cell, mark) for cell in distinct]
            if None in read:
                read = [as_text(cell) or math.nan for cell in distinct]
            values = np.array([*read, math.nan], object)[codes]
        table[:, place], is_empty[:, place] = values, pd.isna(values)
    for row, cells in zip(rows, table, strict=True):
        row.others = dict(zip(names, cells.tolist(), strict=True))
    for index, place in zip(*np.nonzero(is_empty), strict=True):
        del rows[index].others[names[place]]

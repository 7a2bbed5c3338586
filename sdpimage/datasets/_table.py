"""Turning the cells of a table, from text or from a workbook, into columns."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress, groupby, zip_longest
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._cells import GROUPED, kind_of
from ._columns import Column
from ._header import Header
from ._layout import Layout, Rows
from ._rates import rates_in_header
from ._stamps import read_stamps

_MAY_BE_EMPTY = re.compile(
    r"$|[ck]omment|note|remark|bemerkung|event|marker|untitled|x_value", re.IGNORECASE
)


@dataclass(frozen=True)
class Table:
    """The cells of a table, and the means to say where a bad one lies."""

    layout: Layout
    header: Header
    #: One array a column, with NaN or no bytes if empty, and each row's number.
    cells: list[NDArray[Any]]
    numbers: Sequence[int]
    decimal: str
    #: "line" or "row", and what returns the rows from a number on, as they are written.
    noun: str
    rows_from: Callable[[int], Rows]


def to_columns(table: Table) -> list[Column]:
    """Return the columns that hold numbers or times."""
    layout, header = table.layout, table.header
    width = len(header.names)
    table = _without_blank_rows(table)
    for index in set(range(width, len(table.cells))) - layout.margin:
        if (extra := ~_is_empty(table.cells[index])).any():
            number = table.numbers[int(extra.argmax())]
            raise ValueError(f"{table.noun} {number} has more than {width} fields")
    beside = [
        [cell if i in layout.margin else "" for i, cell in enumerate(row)]
        for row in (layout.top if layout.margin else [])
    ]
    rates = rates_in_header(layout.above, width)
    shared = rates_in_header([list(filter(None, row))[:3] for row in beside], 1)[0]
    last_row = next((row for row in reversed(layout.above) if any(row)), [])
    columns = {
        index: replace(
            column,
            rates=rates[index] or shared,
            alias="".join(last_row[index : index + 1]),
        )
        for index in range(width)
        if index not in layout.margin and (column := _read_column(table, index))
    }
    return _mark_faults(table, columns)


def detect_decimal(rows: Rows) -> str | None:
    """Return the decimal mark of the first rows, or None if they show none."""
    marks = {".": 0, ",": 0}
    for cells in zip_longest(*rows, fillvalue=""):
        numbers = [cell for cell in cells if kind_of(cell) == "n"]
        _refuse_grouped_digits(numbers)
        for mark in marks:
            marks[mark] += "".join(numbers).count(mark)
    return max(marks, key=marks.__getitem__) if any(marks.values()) else None


def _refuse_grouped_digits(cells: list[str]) -> None:
    """Refuse a column like 251 and 2.058, which may count in thousands."""
    whole = [cell.lstrip("+-") for cell in cells if cell.lstrip("+-").isdecimal()]
    if any(len(cell) == 3 for cell in whole):
        grouped = [cell for cell in cells if GROUPED.fullmatch(cell)]
        if grouped and len(grouped) + len(whole) == len(cells):
            raise ValueError(
                f"{grouped[0]} among whole numbers may have a thousands separator; "
                "export it without, or state decimal if that is a decimal mark"
            )


def _is_empty(cells: NDArray[Any]) -> NDArray[np.bool_]:
    return cells == b"" if cells.dtype.kind == "S" else pd.isna(cells)


def _without_blank_rows(table: Table) -> Table:
    is_blank = np.ones(len(table.numbers), bool)
    for cells in table.cells:
        is_blank &= _is_empty(cells)
        if not is_blank.any():
            return table
    kept = [cells[~is_blank] for cells in table.cells]
    return replace(table, cells=kept, numbers=list(compress(table.numbers, ~is_blank)))


def _read_column(table: Table, index: int) -> Column | None:
    """Return a column as numbers, or None if it is unused or holds only words."""
    cells, header = table.cells[index], table.header
    name = header.names[index]
    column = Column(name or None, cells, header.units[index])
    if header.keys:
        column = replace(column, role="clock" if index in header.keys else "sensor")
    if cells.dtype.kind == "b" or name.lower() == "comment":
        return None
    if _is_empty(cells[:1]).all() and _is_empty(cells).all():
        empty = replace(column, values=np.full(len(cells), np.nan))
        return None if _MAY_BE_EMPTY.match(name) else empty
    if cells.dtype.kind in "iuf":
        return column
    if table.layout.shape[index : index + 1] == "t":
        return replace(column, values=read_stamps(cells), unit="s", role="clock")
    # Each distinct cell is read once, since words repeat.
    codes, distinct = pd.factorize(cells)
    swapped = str.maketrans(",.", ".,") if table.decimal == "," else {}
    numbers = [
        cell.strip().translate(swapped) if isinstance(cell, str) else cell
        for cell in distinct
    ]
    is_worded = table.layout.shape[index : index + 1] != "n"
    if is_worded and not any(re.match(r"\W*(?!0x)\d", str(cell)) for cell in numbers):
        return None
    values = pd.to_numeric(pd.Series([*numbers, np.nan], dtype=object), errors="coerce")
    return replace(column, values=values.to_numpy(np.float64)[codes])


def _mark_faults(table: Table, columns: dict[int, Column]) -> list[Column]:
    """Shorten the columns that end with a clock of their own, and fault the rest."""

    def length(index: int) -> int:
        cells = table.cells[index]
        is_whole = not _is_empty(cells[-1:]).all()
        return len(cells) - (0 if is_whole else int(_is_empty(cells[::-1]).argmin()))

    marked = []
    for n_rows, run in groupby(columns, length):
        indices = list(run)
        is_short = n_rows < len(table.numbers) and len(indices) > 1
        has_clock = is_short and _rises(columns[indices[0]].values[:n_rows])
        for index in indices:
            column = columns[index]
            if has_clock:
                column = replace(column, values=column.values[:n_rows])
            is_date = table.layout.shape[index : index + 1] == "t"
            is_finite = np.isfinite(column.values)
            if not (is_finite.all() or (is_date and not is_finite.any())):
                column = replace(column, fault=_describe(table, index, is_finite))
            marked.append(column)
    return marked


def _rises(values: NDArray[Any]) -> bool:
    return bool(values[-1] > values[0] and np.all(np.diff(values) >= 0))


def _describe(table: Table, index: int, is_finite: NDArray[np.bool_]) -> str:
    """Say why the first bad cell of a column is no sample."""
    row, names = int(is_finite.argmin()), table.header.row
    number, cell = table.numbers[row], table.cells[index][row]
    place = f"{table.noun} {number}"
    channel = table.header.names[index] or f"column {index + 1}"
    following = table.rows_from(number)
    for offset, cells in enumerate(following):
        if names and cells[: len(names)] == names:
            while kind_of("".join(table.rows_from(number - 1)[0][:1])) == "w":
                number -= 1
            return (
                f"a second table starts at {table.noun} {number}; save each in a file "
                "of its own"
            )
        if offset and cells and kind_of(cells[0]) == "n":
            break
    if not _is_empty(table.cells[index])[row]:
        shown = cell.decode(errors="ignore") if isinstance(cell, bytes) else str(cell)
        return f"{place}, channel {channel}: {shown!r} is not a number"
    if (count := len(following[0])) <= index:
        return f"{place} has {count} of {table.layout.width} fields, so no {channel}"
    if not is_finite.any():
        return f"{channel} is empty from {place} to the end, so choose other channels"
    if not is_finite[row:].any():
        share = f"{len(is_finite) - row} of {len(is_finite)} rows"
        return f"{channel} is empty from {place} ({share})"
    return f"{place}, channel {channel}: the cell is empty"

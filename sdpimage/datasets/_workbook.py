"""Reading the cells of a workbook."""

from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

import numpy as np
from numpy.typing import NDArray
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from ._columns import Column, check_unpacked_size
from ._header import find_header
from ._layout import Layout, Rows, count_footer, find_layout
from ._table import Table, detect_decimal, to_columns

Sheet = list[list[Any]]


def is_workbook(path: Path) -> bool:
    """Tell whether a file is a workbook. Instruments often call their text .xls."""
    if path.suffix.lower() == ".xls":
        with path.open("rb") as file:
            return file.read(2) in (b"\xd0\xcf", b"PK")
    return path.suffix.lower() in (".xlsx", ".xlsm", ".xlsb", ".ods")


def read_sheets(path: Path, *, fill_merged: bool = False) -> dict[str, Sheet]:
    """Return the cells of each visible sheet that has any, by its name."""
    if is_zipfile(path):
        with ZipFile(path) as archive:
            check_unpacked_size(archive)
            # calamine stops at a sheet's last cell, short of its checksum.
            if archive.testzip() is not None:
                raise ValueError("it is damaged")
    fill_merged &= path.suffix.lower() != ".ods"
    sheets = {}
    with CalamineWorkbook.from_path(path) as book:
        for about in book.sheets_metadata:
            is_shown = about.visible == SheetVisibleEnum.Visible
            if not is_shown or about.typ != SheetTypeEnum.WorkSheet:
                continue
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=fill_merged)
            rows: Sheet = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            merged = sheet.merged_cell_ranges if fill_merged else []
            for (top, left), (bottom, _) in merged:
                for row in rows[top + 1 : bottom + 1]:
                    row[left : left + 1] = rows[top][left : left + 1]
            if rows:
                sheets[about.name] = rows
    return sheets


def as_text(cell: Any) -> str:
    """Return a cell as the sheet shows it."""
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return cell.value if isinstance(cell, CellError) else str(cell).strip()


def read_workbook(path: Path, decimal: str | None) -> list[Column]:
    """Return the columns of the one visible sheet that holds samples."""
    sheets, layouts = read_sheets(path), {}
    for name, rows in sheets.items():
        with suppress(*[ValueError] * (len(sheets) > 1)):
            layouts[name] = find_layout(map(_as_texts, rows))
    # A sheet of settings starts its rows with words.
    names = [name for name in layouts if layouts[name].shape.lstrip()[0] != "w"]
    if len(names := names or list(layouts)) != 1:
        raise ValueError(
            f"it has {len(names)} visible sheets of numbers {names}; keep one a file"
        )
    return _read_sheet(sheets[names[0]], layouts[names[0]], decimal)


def _as_texts(row: list[Any]) -> list[str]:
    return [as_text(cell) for cell in row]


def _read_sheet(rows: Sheet, layout: Layout, decimal: str | None) -> list[Column]:
    first = len(layout.above)
    last = len(rows) - count_footer(map(_as_texts, reversed(rows[first:])), layout)
    cells = [_as_array(column) for column in zip(*rows[first:last], strict=True)]
    # Only numbers that were typed as text have a decimal mark.
    typed = [
        [c if isinstance(c, str) else "" for c in row] for row in rows[first:][:60]
    ]
    decimal = decimal or detect_decimal(typed) or "."

    def rows_from(number: int) -> Rows:
        return [_as_texts(row) for row in rows[number - 1 : number + 99]]

    numbers = range(first + 1, last + 1)
    table = Table(
        layout, find_header(layout), cells, numbers, decimal, "row", rows_from
    )
    return to_columns(table)


def _as_array(cells: tuple[Any, ...]) -> NDArray[Any]:
    if set(map(type, cells)) <= {int, float}:
        return np.array(cells, np.float64)
    kept = [c if type(c) in (int, float) else as_text(c) or np.nan for c in cells]
    return np.array(kept, object)

"""Finding a manifest's header, in text or on each sheet of a workbook."""

import csv
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ._cells import GROUPED, bare_unit, is_number, looks_like_unit, split_unit
from ._layout import Rows
from ._lines import Text, load_text
from ._workbook import as_text, is_workbook, read_sheets

_MAX_BYTES = 512 * 2**20
_MAX_TITLE_ROWS = 100


@dataclass(frozen=True)
class Sheet:
    """A header, and the means to read the rows under it."""

    #: What goes before a row's number in a message.
    title: str
    header: list[str]
    units: list[str]
    #: How many known columns the header names.
    n_known: int
    #: Takes the columns that must stay text, and returns the cells by row number.
    read: Callable[[Collection[int]], pd.DataFrame]


def plain(name: str) -> str:
    """Return a name without letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", name.casefold())


def places_of(header: Sequence[str], name: str) -> list[int]:
    """Return the columns of that name, or else of that name before a unit."""
    wanted = plain(name)
    return [i for i, cell in enumerate(header) if plain(cell) == wanted] or [
        i for i, cell in enumerate(header) if plain(split_unit(cell)[0]) == wanted
    ]


def decimal_mark(numbers: Sequence[str]) -> str | None:
    """Return the decimal mark of numbers that are written as text, if they show one."""
    # "12,000" alone may be twelve thousand; "0,25" shows that commas are decimal.
    if any("," in cell and not GROUPED.fullmatch(cell) for cell in numbers):
        return ","
    return "." if any("." in cell for cell in numbers) else None


def find_sheets(
    manifest: Path, encoding: str | None, count_known: Callable[[list[str]], int]
) -> list[Sheet]:
    """Return the text's table, or that of each visible sheet that is a manifest."""
    if manifest.stat().st_size > _MAX_BYTES:
        raise ValueError(f"it is past the limit of {_MAX_BYTES // 2**20} MiB")
    found = []
    if not is_workbook(manifest):
        text = load_text(manifest, encoding)
        for sep in ",;\t|":
            reader = csv.reader(text.lines(), delimiter=sep, skipinitialspace=True)
            head: Rows = []
            with suppress(csv.Error):  # Under another delimiter, a field may not end.
                head += (
                    [c.strip() for c in r] for r in islice(reader, _MAX_TITLE_ROWS)
                )
            read = partial(_read_text, text, sep, head)
            if sheet := _find_header("", head, count_known, read):
                found.append(sheet)
        return sorted(found, key=lambda sheet: -len(sheet.header))[:1]
    sheets = read_sheets(manifest, fill_merged=True)
    for name, rows in sheets.items():
        head = [list(map(as_text, row)) for row in rows[:_MAX_TITLE_ROWS]]
        title = f"sheet {name!r}, " if len(sheets) > 1 else ""
        if sheet := _find_header(title, head, count_known, partial(_read_cells, rows)):
            found.append(sheet)
    # A sheet of notes may mention the key, but has no other known column beside it.
    return [sheet for sheet in found if sheet.n_known > 1] or found


def _find_header(
    title: str,
    head: Rows,
    count_known: Callable[[list[str]], int],
    read: Callable[[int, Collection[int]], pd.DataFrame],
) -> Sheet | None:
    """Return the sheet whose header is the first row with the most known columns."""
    counts = list(map(count_known, head))
    if not any(counts):
        return None
    top = counts.index(max(counts))
    header = [" ".join(cell.split()) for cell in head[top]]
    units = [bare_unit(split_unit(name)[1]) for name in header]
    # A name that is merged over both rows stands in both.
    below = [
        "" if cell == name else cell
        for row in head[top + 1 : top + 2]
        for cell, name in zip(row, head[top], strict=False)
    ]
    if _are_units(below):
        top += 1
        units[: len(below)] = [
            bare_unit(c) or u for c, u in zip(below, units, strict=False)
        ]
    return Sheet(title, header, units, max(counts), partial(read, top + 1))


def _are_units(row: list[str]) -> bool:
    filled = [cell for cell in row if cell]
    # A row of cuts has a number, a tool such as A1, or a file's name.
    is_entry = any(re.search(r"^\w*[.,]?\d+$|\w\.\w{2,}$", cell) for cell in filled)
    n_units = sum(map(looks_like_unit, filled))
    return not is_entry and 2 * n_units > len(filled)


def _read_cells(rows: list[list[Any]], first: int, _: Collection[int]) -> pd.DataFrame:
    kept = [
        [cell if isinstance(cell, float) else as_text(cell) or np.nan for cell in row]
        for row in rows[first:]
    ]
    numbers = range(first + 1, len(rows) + 1)
    return pd.DataFrame(kept, numbers, range(len(rows[0]))).infer_objects()


def _read_text(
    text: Text, sep: str, head: Rows, first: int, as_written: Collection[int]
) -> pd.DataFrame:
    lines = text.lines()
    list(islice(csv.reader(lines, delimiter=sep, skipinitialspace=True), first))
    body = list(lines)
    width = max(*map(len, head), *(line.count(sep) + 1 for line in body), 0)
    # A guess that only saves time: a column that it does not fit is left as text.
    numbers = [cell for row in head[first:] for cell in row if is_number(cell)]
    has_commas = sep != "," and decimal_mark(numbers) == ","
    cells = pd.read_csv(
        BytesIO("".join(body).encode()),
        sep=sep,
        decimal="," if has_commas else ".",
        header=None,
        names=range(width),
        index_col=False,
        dtype=dict.fromkeys(as_written, object),
        skip_blank_lines=False,
        skipinitialspace=True,
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
    )
    return cells.set_axis(range(first + 1, first + 1 + len(cells)))

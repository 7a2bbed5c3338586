"""Reading delimited text, LabVIEW's LVM files and spreadsheets."""

import codecs
import re
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from ._columns import Column, check_unpacked_size
from ._layout import GROUPED, Layout, find_layout, is_number, split

EXCEL_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")

_MAY_BE_EMPTY = re.compile(r"$|comment|note|remark|untitled|x_value", re.IGNORECASE)
_STATED_RATE = re.compile(
    r"(?:sampl\w*[ _](?:rate|freq\w*)|\bfs\b)(\D*)(\d+(?:\.\d+)?)(?![\d.]|,\d)(.*)",
    re.IGNORECASE,
)


def decode(path: Path, encoding: str | None) -> str:
    """Return a file's text, with a line feed at the end of each line."""
    data = path.read_bytes()
    if encoding is not None:
        text = codecs.decode(data, encoding)
    elif (
        best := from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    ) is None:
        raise ValueError("it is not UTF-8, UTF-16 or cp1252 text; state its encoding")
    else:
        text = str(best)
    # pandas would take the digits before one for the whole number.
    if (nul := text.find("\0")) >= 0:
        line = text.count("\n", 0, nul) + 1
        raise ValueError(
            f"line {line} holds a NUL: it is damaged, or state its encoding"
        )
    text = text.removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_sheets(path: Path) -> list[pd.DataFrame]:
    """Return the cells of each sheet that has any, as text."""
    if is_zipfile(path):
        with ZipFile(path) as archive:
            check_unpacked_size(archive)
            # calamine stops at a sheet's last cell, short of its checksum.
            if archive.testzip() is not None:
                raise ValueError("it is damaged")
    options = {"header": None, "dtype": str, "na_filter": False, "engine": "calamine"}
    return [s for s in pd.read_excel(path, None, **options).values() if not s.empty]


def read_excel(path: Path) -> list[Column]:
    """Return the columns of a workbook's only sheet."""
    sheets = read_sheets(path)
    if len(sheets) != 1:
        raise ValueError(f"it has {len(sheets)} filled sheets; keep one a file")
    text = sheets[0].to_csv(sep="\t", header=False, index=False, lineterminator="\n")
    return read_table(text, "\t", None)


def read_table(text: str, sep: str | None, decimal: str | None) -> list[Column]:
    """Return the columns of the one table in the text."""
    layout = find_layout(text, sep)
    body = text[layout.start : layout.stop]
    if sep is None and layout.sep == "," and not any(layout.names):
        _refuse_commas_in_two_roles(body)
    if decimal is None:
        _refuse_grouped_digits(body, layout.sep)
        mark = r'"[+-]?\d+,\d' if layout.sep == "," else r"\d(?<!:\d\d),\d"
        is_possible = ('"' if layout.sep == "," else ",") in body
        decimal = "," if is_possible and re.search(mark, body) else "."
    table = _parse(body, layout, decimal)
    rates = _stated_rates(layout)
    columns = [
        _to_column(table, index, layout, body, decimal, rates[index])
        for index in range(layout.width)
    ]
    return [column for column in columns if column is not None]


def _refuse_commas_in_two_roles(body: str) -> None:
    pair = r"[+-]?\d+,\d+"
    lines = body[:10_000].split("\n")[:50]
    if all(
        re.fullmatch(rf"{pair}(,{pair})*", line)
        for line in lines[: len(lines) - 1 or 1]
    ):
        raise ValueError(
            "its commas may be delimiters or decimal marks; state sep=',' if they are "
            "all delimiters, or sep=';' for a single column of decimals"
        )


def _refuse_grouped_digits(body: str, sep: str) -> None:
    """Refuse a column like 251 and 2.058, which may count in thousands."""
    rows = [split(line, sep) for line in body[:20_000].split("\n")[:-1][:100]]
    for cells in zip(*filter(None, rows), strict=False):
        grouped = [cell for cell in cells if GROUPED.fullmatch(cell)]
        n_small = sum(
            re.fullmatch(r"[+-]?[1-9]\d\d", cell) is not None for cell in cells
        )
        is_whole = all(c in grouped or c.lstrip("+-").isdecimal() for c in cells)
        if grouped and n_small and is_whole:
            raise ValueError(
                f"{grouped[0]} among whole numbers may have a thousands separator; "
                "export it without, or state decimal if that is a decimal mark"
            )


def _parse(body: str, layout: Layout, decimal: str) -> pd.DataFrame:
    """Return the rows that are not blank, indexed by line number."""
    try:
        table = pd.read_csv(
            BytesIO(body.encode()),
            sep=r"\s+" if layout.sep == " " else layout.sep,
            decimal=decimal,
            header=None,
            names=range(layout.padded_width + 1),
            index_col=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        cause = re.sub(
            r"(?<=line )\d+|(?<=row )\d+",
            lambda number: str(int(number[0]) + layout.first_line - 1),
            str(error).strip(),
        )
        raise ValueError(f"a row does not fit the table: {cause}") from None
    table.index += layout.first_line
    if (extra := table.iloc[:, layout.width :].notna().any(axis=1)).any():
        raise ValueError(f"line {extra.idxmax()} has more than {layout.width} fields")
    table = table.iloc[:, : layout.width]
    return table.dropna(how="all") if table[0].hasnans else table


def _to_column(
    table: pd.DataFrame, index: int, layout: Layout, body: str, decimal: str, rate: Any
) -> Column | None:
    """Return a column as numbers, or None if it is unused or holds only words."""
    cells, name, unit = table[index], layout.names[index] or None, layout.units[index]
    is_unused = not cells.count() and _MAY_BE_EMPTY.match(name or "")
    if cells.dtype.kind == "b" or (name or "").lower() == "comment" or is_unused:
        return None
    values = cells
    if cells.dtype.kind not in "iuf":
        words = cells.astype(object).fillna("").astype(str).str.strip()
        if not is_number(words.iloc[0]) and (seconds := _read_clock(words)) is not None:
            return Column(name, seconds, is_clock=True)
        if not words.str.match(r"\W*(\d|(?i:nan|inf)$)").any():
            return None
        swapped = str.maketrans(",.", ".,") if decimal == "," else {}
        values = pd.to_numeric(words.str.translate(swapped), errors="coerce")
    numbers, fault = values.to_numpy(np.float64), None
    if not (is_finite := np.isfinite(numbers)).all():
        fault = _describe_fault(
            cells, is_finite, name or f"column {index + 1}", layout, body
        )
    return Column(name, numbers, rate, unit, fault)


def _read_clock(words: pd.Series) -> Any:
    """Return dates or times of day as seconds from the first; None if neither."""
    if not re.match(r"\d+([-/.]\d+[-/.]\d+|:\d\d)", words.iloc[0]):
        return None
    # Only the time of day is read, so the order of day and month cannot matter.
    clock = words.str.extract(r"(\d+):(\d\d):(\d\d(?:[.,]\d+)?)")
    seconds = clock.apply(lambda part: part.str.replace(",", ".")).astype(float) @ [
        3600,
        60,
        1,
    ]
    return np.unwrap(seconds.to_numpy() - seconds.iloc[0], period=86_400)


def _describe_fault(
    cells: pd.Series, is_finite: Any, channel: str, layout: Layout, body: str
) -> str:
    row = int(np.argmin(is_finite))
    line, cell = cells.index[row], cells.iloc[row]
    before, repeated, _ = body.partition(f"\n{layout.header}\n")
    if layout.header and repeated:
        lines = before.split("\n")
        while lines and not re.match(r'[\s"]*[-+.\d]', lines[-1]):
            lines.pop()
        line = layout.first_line + len(lines)
        return f"a second table starts at line {line}; save each in a file of its own"
    if not pd.isna(cell):
        return f"line {line}, channel {channel}: {str(cell)!r} is not a number"
    fields = split(
        body.split("\n")[line - layout.first_line], layout.sep, keep_empty_end=True
    )
    if len(fields) < layout.width:
        return (
            f"line {line} has {len(fields)} of {layout.width} fields, so no {channel}"
        )
    if not is_finite[row:].any():
        share = f"{len(cells) - row} of {len(cells)} rows"
        return f"{channel} is empty from line {line} ({share})"
    return f"line {line}, channel {channel}: the cell is empty"


def _stated_rates(layout: Layout) -> list[float | None]:
    """Return the sample rate that the lines above the table give for each column."""
    rates: list[float | None] = [None] * layout.width
    for line in layout.metadata:
        if line.startswith("Delta_X"):
            steps = [cell.replace(",", ".") for cell in split(line, layout.sep)]
            for index, step in enumerate(steps[: layout.width]):
                rates[index] = (
                    1 / float(step) if is_number(step) and float(step) else None
                )
        elif stated := _STATED_RATE.search(line):
            factor = (
                1000 if re.search("k(hz|s/s)", (stated[1] + stated[3]).lower()) else 1
            )
            if factor > 1 or not GROUPED.fullmatch(stated[2]):
                rates = [factor * float(stated[2]) or None] * layout.width
    return rates

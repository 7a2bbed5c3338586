"""Reading delimited text."""

import codecs
import csv
import gzip
import re
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes
from clevercsv import Detector
from numpy.typing import NDArray

from ._columns import Column, check_size
from ._header import Header, find_header
from ._layout import MAX_HEAD_LINES, Layout, Rows, count_footer, find_layout
from ._table import Table, detect_decimal, to_columns

_MAX_LINE_LENGTH = 2**16
_SNIFFED_LINES = 20
_CELLS_A_CHUNK = 2**18
_ARCHIVES = (".zip", ".7z", ".rar", ".bz2", ".xz", ".zst", ".tar", ".tgz")
_CONTROLS = re.compile(rb"[\x01-\x08\x0e-\x19]|\0\0\0")


def decode(path: Path, encoding: str | None) -> str:
    """Return a file's text, with a line feed at the end of each line."""
    data = _unpack(path) if path.suffix.lower() == ".gz" else path.read_bytes()
    _refuse_binary(data[:4096], path.suffix.lower())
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
        raise ValueError(f"line {line} holds a NUL: it is damaged, or is not text")
    text = text.removeprefix("\ufeff")
    if re.search("\r[^\n]", text[:_MAX_LINE_LENGTH]):
        return re.sub("\r*\n|\r", "\n", text)
    return text


def _unpack(path: Path) -> bytes:
    data = BytesIO()
    with gzip.open(path) as file:
        while data.write(file.read(2**24)):
            check_size(data.tell())
    return data.getvalue()


def _refuse_binary(head: bytes, suffix: str) -> None:
    if suffix in _ARCHIVES:
        raise ValueError(f"it is a {suffix} archive, which is not read; unpack it")
    is_wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if not is_wide and len(_CONTROLS.findall(head)) > max(4, len(head) / 50):
        raise ValueError(
            f"it is in a binary format ({suffix or 'without a suffix'}) that is not "
            "read; export it as text, such as CSV, from the program that wrote it"
        )


def lines_of(text: str, start: int = 0) -> Iterator[str]:
    """Yield the lines one by one, with their ends."""
    while start < len(text):
        stop = text.find("\n", start) + 1 or len(text)
        yield text[start:stop]
        start = stop


def split(line: str, sep: str) -> list[str]:
    """Return a line's cells. A `sep` of " " stands for any run of spaces."""
    if len(line) > _MAX_LINE_LENGTH:
        raise ValueError("it has a very long line; put one sample in each row")
    line = line.rstrip("\r\n")
    if sep == " ":
        # A unit in brackets belongs to the name before it.
        cells = re.findall(r'"[^"]*"|[^\s\[(]\S* [\[(]\S*[\])]|\S+', line)
    else:
        cells = next(csv.reader([line], delimiter=sep, skipinitialspace=True), [])
    return [cell.strip().strip('"') for cell in cells]


def read_text(text: str, sep: str | None, decimal: str | None) -> list[Column]:
    """Return the columns of the one table in the text."""
    mark = sep or _sniff(text)
    layout = find_layout(_rows_of(text, mark))
    lines = list(islice(lines_of(text), len(layout.above)))
    if mark == " ":
        layout = replace(layout, above=[_split_names(x, layout.width) for x in lines])
    header = find_header(layout)
    _check_header(header, layout, mark)
    start = sum(map(len, lines))
    body = text[start : _end_of_rows(text, start, layout, mark)]
    if sep is None and mark == "," and not header.row:
        _refuse_commas_in_two_roles(body)
    decimal = decimal or detect_decimal(layout.top) or _later_decimal(body, mark)
    width = max(len(header.names), *map(len, layout.top))
    cells = _parse(body, mark, decimal, width, layout)

    def rows_from(number: int) -> Rows:
        following = text.split("\n", number - 1)[-1]
        return [split(line, mark) for line in islice(lines_of(following), 100)]

    numbers = np.arange(len(lines) + 1, len(lines) + 1 + len(cells[0]))
    return to_columns(Table(layout, header, cells, numbers, decimal, "line", rows_from))


def _rows_of(text: str, sep: str) -> Iterator[list[str]]:
    """Yield a row for each line. A name with a line break goes to its last line."""
    lines = lines_of(text)
    for line in lines:
        parts = [line]
        if line.count('"') % 2 and re.search(
            rf'(^|{re.escape(sep)})"[^"\d][^"]*$', line
        ):
            while "".join(parts).count('"') % 2 and len(parts) < _SNIFFED_LINES:
                parts.append(next(lines, ""))
        if "".join(parts).count('"') % 2:
            yield from (split(part, sep) for part in parts if part)
        else:
            yield from ([] for _ in parts[1:])
            yield split("".join(parts), sep)


def _split_names(line: str, width: int) -> list[str]:
    """Split a line whose names may hold spaces, as in "Acc X (g)  Acc Y (g)"."""
    for pattern in (r"\s{2,}|\t", r"(?<=[\])])\s+"):
        if len(cells := re.split(pattern, line.strip("#% \r\n"))) == width > 1:
            return [cell.strip('"') for cell in cells]
    cells = split(line.lstrip("#% "), " ")
    is_note = len(cells) != width and (line[0] in "#%" or width == 1 or ":" in line)
    return [line.strip()] if is_note and cells else cells


def _sniff(text: str) -> str:
    """Return the delimiter of the lines that are most likely to be samples."""
    head = text[: 8 * _MAX_LINE_LENGTH].split("\n", MAX_HEAD_LINES)[:MAX_HEAD_LINES]
    lines = head[: max(1, len(head) - 1)]
    digits = (line for line in reversed(lines) if re.match(r'[\s,;|"+.-]*\d', line))
    sample = list(islice(digits, _SNIFFED_LINES))
    if len(sample) < _SNIFFED_LINES:  # The table is short, or starts with words.
        others = [line for line in head if re.search(r"\d", line)][-_SNIFFED_LINES:]
        sample = sample if 4 * len(sample) > len(others) else others
    joined = "\n".join(line[:1000].strip(" \r") for line in sample)
    # A tab or a semicolon is never part of a number or a time, unlike the other two.
    common = [c for c in "\t;|" if 2 * sum(c in line for line in sample) > len(sample)]
    candidates = common or [c for c in ", " if c in joined]
    if not common and re.search(r"\d +[-+.\d]", joined) and ":" not in joined:
        return " "
    if len(candidates) > 1:
        dialect = Detector().detect(joined, delimiters=candidates)
        return (dialect and dialect.delimiter) or candidates[0]
    return candidates[0] if candidates else ";"


def _check_header(header: Header, layout: Layout, sep: str) -> None:
    last = next((row for row in reversed(layout.above) if any(row)), [""])
    if len(layout.above) > 1 and re.fullmatch(r'[-+.,\d"]*"[-+.,\d"]*', last[0]):
        raise ValueError(f"its first row is damaged: {sep.join(last)[:80]!r}")
    if 0 < (count := len(header.row)) < layout.width:
        hint = (
            "the comma seems to be both the delimiter and the decimal mark; export it "
            "again with ; or tab"
            if sep == "," and layout.width <= 2 * count
            else "give every column a name, or state sep"
        )
        raise ValueError(
            f"it has {count} names but {layout.width} fields a row: {hint}"
        )


def _end_of_rows(text: str, start: int, layout: Layout, sep: str) -> int:
    """Return where the last sample ends, before blank lines and any footer."""
    stops = [len(text)]

    def rows_from_the_end() -> Iterator[list[str]]:
        while (stop := stops[-1]) > start:
            stops.append(text.rfind("\n", 0, stop - 1) + 1)
            yield split(text[stops[-1] : stop][:_MAX_LINE_LENGTH], sep)

    return stops[count_footer(rows_from_the_end(), layout)]


def _refuse_commas_in_two_roles(body: str) -> None:
    pairs = re.compile(r"[+-]?\d+,\d+(,[+-]?\d+,\d+)*\s*")
    if all(map(pairs.fullmatch, islice(lines_of(body), 50))):
        raise ValueError(
            "its commas may be delimiters or decimal marks; state sep=',' if they are "
            "all delimiters, or sep=';' for a single column of decimals"
        )


def _later_decimal(body: str, sep: str) -> str:
    """Return the decimal mark of a table that starts with whole numbers."""
    if ('"' if sep == "," else ",") not in body:
        return "."
    edge = '"' if sep == "," else rf'[\s"{re.escape(sep)}]'
    return "," if re.search(rf"(^|{edge})[+-]?\d+,\d[\deE+-]*({edge}|$)", body) else "."


def _parse(
    body: str, sep: str, decimal: str, width: int, layout: Layout
) -> list[NDArray[Any]]:
    """Return the cells of each column, and of one more that should be empty."""
    # As bytes, time stamps need no object each. Later ones may have more digits.
    stamps = {
        i: f"S{len(layout.top[-1][i].encode()) + 16}"
        for i, kind in enumerate(layout.shape)
        if kind == "t"
    }
    try:
        # Chunks stay in the processor's cache, and one bad cell slows only its own.
        chunks = [
            [np.asarray(column, stamps.get(i)) for i, column in chunk.items()]
            for chunk in pd.read_csv(
                BytesIO(body.encode()),
                sep=r"\s+" if sep == " " else sep,
                decimal=decimal,
                header=None,
                names=range(width + 1),
                index_col=False,
                dtype=stamps,
                skip_blank_lines=False,
                skipinitialspace=" " in body,
                keep_default_na=False,
                na_values=[""],
                low_memory=False,
                chunksize=max(2048, _CELLS_A_CHUNK // width),
            )
        ]
    except pd.errors.ParserError as error:
        cause = re.sub(
            r"(?<=line )\d+|(?<=row )\d+",
            lambda number: str(int(number[0]) + len(layout.above)),
            str(error).strip(),
        )
        raise ValueError(f"a row does not fit the table: {cause}") from None
    return [np.concatenate(parts) for parts in zip(*chunks, strict=True)]

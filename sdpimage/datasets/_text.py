"""Reading delimited text."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from ._columns import Column
from ._header import Header, find_header
from ._layout import MAX_HEAD_LINES, Layout, Rows, count_footer, find_layout
from ._lines import Text
from ._parse import parse_rows
from ._table import Table, detect_decimal, to_columns

_MAX_LINE_LENGTH = 2**16
_SNIFFED_LINES = 20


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


def read_text(text: Text, sep: str | None, decimal: str | None) -> list[Column]:
    """Return the columns of the one table in the text."""
    mark = sep or _sniff(text)
    layout = find_layout(_rows_of(text, mark))
    *above, (start, _) = islice(text.spans(), len(layout.above) + 1)
    if mark == " ":
        rows = [_split_names(text.part(*span), layout.width) for span in above]
        layout = replace(layout, above=rows)
    header = find_header(layout)
    _check_header(header, layout, mark)
    stop = _end_of_rows(text, start, layout, mark)
    if sep is None and mark == "," and not header.row:
        _refuse_commas_in_two_roles(text, start, stop)
    decimal = decimal or detect_decimal(layout.top) or _later_decimal(text, start, mark)
    width = max(len(header.names), *map(len, layout.top))
    cells = parse_rows(text, (start, stop), mark, decimal, width, layout)

    def rows_from(number: int) -> Rows:
        offset = len(text.data) - len(text.data[:].split(b"\n", number - 1)[-1])
        return [split(line, mark) for line in islice(text.lines(offset), 100)]

    numbers = range(len(above) + 1, len(above) + 1 + len(cells[0]))
    return to_columns(Table(layout, header, cells, numbers, decimal, "line", rows_from))


def _rows_of(text: Text, sep: str) -> Iterator[list[str]]:
    """Yield a row for each line. A name with a line break goes to its last line."""
    lines = text.lines()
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


def _sniff(text: Text) -> str:
    """Return the delimiter of the lines that are most likely to be samples."""
    start = text.data[: 8 * _MAX_LINE_LENGTH].decode("ascii", "replace")
    head = start.split("\n", MAX_HEAD_LINES)[:MAX_HEAD_LINES]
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
        from clevercsv import Detector  # It is slow to load, and seldom needed.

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


def _end_of_rows(text: Text, start: int, layout: Layout, sep: str) -> int:
    """Return where the last sample ends, before blank lines and any footer."""
    stops = [len(text.data)]

    def rows_from_the_end() -> Iterator[list[str]]:
        while (stop := stops[-1]) > start:
            stops.append(text.data.rfind(b"\n", 0, stop - 1) + 1)
            yield split(text.part(stops[-1], stop)[:_MAX_LINE_LENGTH], sep)

    return stops[count_footer(rows_from_the_end(), layout)]


def _refuse_commas_in_two_roles(text: Text, start: int, stop: int) -> None:
    pairs = re.compile(r"[+-]?\d+,\d+(,[+-]?\d+,\d+)*\s*")
    spans = [span for span in islice(text.spans(start), 50) if span[0] < stop]
    if all(pairs.fullmatch(text.part(*span)) for span in spans):
        raise ValueError(
            "its commas may be delimiters or decimal marks; state sep=',' if they are "
            "all delimiters, or sep=';' for a single column of decimals"
        )


def _later_decimal(text: Text, start: int, sep: str) -> str:
    """Return the decimal mark of a table that starts with whole numbers."""
    if text.data.find(b'"' if sep == "," else b",", start) < 0:
        return "."
    edge = '"' if sep == "," else rf'[\s"{re.escape(sep)}]'
    number = re.compile(rf"{edge}[+-]?\d+,\d[\deE+-]*({edge}|$)".encode())
    return "," if number.search(text.data, start) else "."

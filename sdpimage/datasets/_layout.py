"""Finding the table among the titles, metadata, units and footers of an export."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from clevercsv import Detector

_MAX_HEAD_LINES = 2000
_MAX_LINE_LENGTH = 2**16
_SNIFFED_LINES = 20
#: A number whose mark may be a thousands separator.
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_STARTS_A_ROW = re.compile(r"$|[-+]?(\.?\d[\d.,:/ eE+-]*|nan|inf)$", re.IGNORECASE)
_UNIT = re.compile(
    r"[\[(].*[\])]|[-%]?|[kmµμun]?(s|n|n[ .·]?m|v|a|w|g|m|pa|hz|m/s(\^?2|²)?)|"
    r"°?c|rpm|db|sec(onds?)?|volts?|newtons?|counts?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Layout:
    """Where a table's rows lie in the text, and what stands above them."""

    sep: str
    #: The first row's line number, and the span of all the rows in the text.
    first_line: int
    start: int
    stop: int
    width: int
    #: The most fields in a row, empty ones at its end included.
    padded_width: int
    names: list[str]
    units: list[str]
    header: str
    metadata: list[str]


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number, with either decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def split(line: str, sep: str, *, keep_empty_end: bool = False) -> list[str]:
    """Return a line's cells. A `sep` of " " stands for any run of spaces."""
    if sep == " ":
        # A unit in brackets belongs to the name before it.
        cells = re.findall(r'"[^"]*"|\S+(?: [\[(]\S*[\])])?', line)
    else:
        cells = next(csv.reader([line], delimiter=sep, skipinitialspace=True), [])
    cells = [cell.strip().strip('"') for cell in cells]
    while cells and not cells[-1] and not keep_empty_end:
        cells.pop()
    return cells


def find_layout(text: str, sep: str | None) -> Layout:
    """Return the layout of text whose lines end in a line feed."""
    head = list(islice(re.finditer(r"^.*$", text, re.MULTILINE), _MAX_HEAD_LINES))
    lines = [match.group() for match in head]
    if max(map(len, lines)) > _MAX_LINE_LENGTH:
        raise ValueError("it has a very long line; put one sample in each row")
    # LabVIEW's header is full of numbers, but marks where it ends.
    skipped = next((i for i, line in enumerate(lines) if line.startswith("X_Value")), 0)
    sep = sep or _sniff(lines[skipped:])
    rows = [split(line, sep) for line in lines]
    first, width = _first_row(rows, skipped)
    above = [i for i in range(first) if rows[i]]
    names, units, header = _header([lines[i] for i in above[-2:]], sep, width)
    stop = _end_of_rows(text, head[first].end(), rows[first], sep)
    body = (split(line, sep, keep_empty_end=True) for line in lines[first : first + 50])
    width = max(width, len(names))
    return Layout(
        sep=sep,
        first_line=first + 1,
        start=head[first].start(),
        stop=stop,
        width=width,
        padded_width=max(width, *map(len, body)),
        names=names + [""] * (width - len(names)),
        units=units + [""] * (width - len(units)),
        header=header,
        metadata=[lines[i] for i in above],
    )


def _is_mostly_digits(line: str) -> bool:
    return sum(map(str.isdigit, line)) > sum(map(str.isalpha, line))


def _sniff(lines: list[str]) -> str:
    with_digits = [line for line in lines if re.search(r"\d", line)]
    data = [line for line in with_digits if _is_mostly_digits(line)] or with_digits
    middle = max(0, len(data) // 2 - _SNIFFED_LINES // 2)
    sample = "\n".join(
        line.strip(" ") for line in data[middle : middle + _SNIFFED_LINES]
    )
    # A tab or a semicolon is never part of a number or a time, unlike the other two.
    candidates = [c for c in "\t;|" if c in sample] or [",", " "]
    if " " in candidates and re.search(r"\d +[-+.\d]", sample) and ":" not in sample:
        candidates = [" "]
    dialect = Detector().detect(sample, delimiters=candidates) if sample else None
    return (dialect and dialect.delimiter) or next(
        (c for c in candidates if c in sample), ";"
    )


def _is_void(row: list[str]) -> bool:
    """Tell whether a row is a sample without values, as in OVER,OVER or NaN,NaN."""
    return len(row) > 1 and len(set(row)) == 1 and not _UNIT.fullmatch(row[0])


def _first_row(rows: list[list[str]], skipped: int) -> tuple[int, int]:
    """Return the index of the table's first row, and the table's width."""
    shapes = [tuple(map(is_number, row)) for row in rows]
    # Of equally common shapes the last wins, since metadata comes first.
    counts = Counter(shape for shape in reversed(shapes[skipped:]) if any(shape))
    if not counts:
        raise ValueError(
            f"it has no row of numbers in its first {_MAX_HEAD_LINES} lines"
        )
    usual = counts.most_common(1)[0][0]
    first = shapes.index(usual, skipped)
    # A damaged row is part of the table, so that it is refused and not skipped.
    for index in range(first - 1, skipped - 1, -1):
        row, shape = rows[index], shapes[index]
        # With no names above it, a row of equal words is the names.
        is_void = _is_void(row) and (
            row[0].lower() == "nan" or len(row) in map(len, rows[:index])
        )
        if row and (row[0].endswith(":") or not (any(shape) or is_void)):
            break
        if row and not (len(row) == len(usual) or shape[0] or not row[0]):
            break
        first = index if row else first
    if sum(all(shape) for shape in shapes[skipped:first] if len(shape) > 1) > 2:
        raise ValueError(
            f"a second table starts at line {first + 1}; save each in a file of its own"
        )
    # A saved array has its columns' numbers for names.
    cells = [cell for cell in rows[first] if cell]
    counted = [[str(n + i) for i in range(len(cells))] for n in (0, 1)]
    following = "".join(rows[first + 1]) if first + 1 < len(rows) else ""
    if len(cells) > 1 and cells in counted and re.search("[.,]", following):
        rows[first] = []
        first += 1
    return first, len(usual)


def _header(lines: list[str], sep: str, width: int) -> tuple[list[str], list[str], str]:
    """Return the names, the units and the names' line, from those above the rows."""
    rows = [split(line.lstrip("#% "), sep) for line in lines]
    if not rows or not rows[-1]:
        return [], [], ""
    names, line = rows[-1], lines[-1]
    if sep == " " and len(spaced := re.split(r" {2,}", line.strip("#% "))) == width:
        names = spaced
    are_units = all(_UNIT.fullmatch(cell) for cell in names)
    if len(rows) == 2 and are_units and len(rows[0]) >= max(width, len(names)):
        return rows[0], names, lines[0]
    is_note = (
        len(names) == 1 or line.startswith(("#", "%")) or any(map(is_number, names))
    )
    if names[0].endswith(":") or (len(names) != width and is_note):
        is_under_names = len(rows[0]) >= width > 1 and not any(map(is_number, rows[0]))
        if is_under_names and line[0] in '+-.0123456789"' and _is_mostly_digits(line):
            raise ValueError(f"its first row is damaged: {line[:80]!r}")
        return [], [], ""
    if len(names) < width:
        hint = (
            "the comma seems to be both the delimiter and the decimal mark; export it "
            "again with ; or tab"
            if sep == "," and width <= 2 * len(names)
            else "give every column a name, or state sep"
        )
        raise ValueError(f"it has {len(names)} names but {width} fields a row: {hint}")
    return names, [], line


def _end_of_rows(text: str, least: int, first_row: list[str], sep: str) -> int:
    """Return where the last row ends, before blank lines and any footer."""
    stop = len(text)
    while stop > least:
        start = text.rfind("\n", 0, stop) + 1
        row = split(text[start:stop][:_MAX_LINE_LENGTH], sep)
        is_whole = len(row) >= len(first_row) and (
            any(map(is_number, row)) or _is_void(row)
        )
        if (
            row
            and not row[0].endswith(":")
            and (is_whole or _STARTS_A_ROW.match(row[0]))
        ):
            break
        stop = start - 1
    return max(stop, least)

"""Finding the table among the titles, settings and footers of an export."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, pairwise

from ._cells import SUMMARY, is_number, kind_of, shape_of
from ._rates import is_rate_key

MAX_HEAD_LINES = 2000
_ENOUGH_ROWS = 60
#: The most rows of numbers in a header, such as a dynamometer's calibration.
_LARGEST_MATRIX = 12

Rows = list[list[str]]


@dataclass(frozen=True)
class Layout:
    """Where a table starts, and what stands above and beside it."""

    #: The rows above the first sample, and some rows from there on.
    above: Rows
    top: Rows
    #: The kinds of the cells in an ordinary row.
    shape: str
    width: int
    #: The columns that hold notes or settings, and no samples.
    margin: frozenset[int]


def find_layout(lines: Iterable[list[str]]) -> Layout:
    """Return the layout of rows of cells, of which it takes only those it needs."""
    rows, shapes, usual = _read_head(lines)
    first = _first_ordinary_row(rows, shapes, usual)
    last = len(shapes) - shapes[::-1].index(usual)
    first = _include_damaged_rows(rows, shapes, first)
    _refuse_two_tables(shapes, first, usual)
    first += _numbers_the_columns(rows[first : first + 2])
    margin = _margin(shapes[first:last], usual)
    filled = [i for i, k in enumerate(shapes[first]) if k != " " and i not in margin]
    width = max(len(usual), max(filled, default=0) + 1)
    return Layout(rows[:first], rows[first:last], usual, width, margin)


def count_footer(rows_from_the_end: Iterable[list[str]], layout: Layout) -> int:
    """Return how many rows follow the last sample."""
    count = 0
    doubtful: list[tuple[int, str]] = []
    for count, row in enumerate(rows_from_the_end):
        shape = shape_of(row)
        if layout.shape.startswith("  "):
            shape = "  " + shape[2:]  # Settings may run down the side to the end.
        if not shape.strip():
            doubtful.clear()
        elif SUMMARY.fullmatch(next(filter(None, row))):
            continue
        elif _is_labelled(shape, layout.shape):
            if _may_be_sample(row, layout.shape, layout.top):
                doubtful.append((count, row[0]))
        elif _is_void(row):
            doubtful.append((count, row[0]))
        elif not _is_note(shape, layout.shape):
            break
    # Settings have a label each, while a sensor at its limit repeats one word.
    return doubtful[0][0] if len({label for _, label in doubtful}) == 1 else count


def _read_head(lines: Iterable[list[str]]) -> tuple[Rows, list[str], str]:
    """Return the first rows, their shapes, and the shape that a sample has."""
    rows, shapes = [], []
    votes: dict[str, float] = defaultdict(float)
    for row in islice(lines, MAX_HEAD_LINES):
        rows.append(row)
        shapes.append(shape := shape_of(row))
        if "n" in shape:
            # A row that starts with a word is more often a setting.
            votes[shape] += 1 / 16 if shape[0] == "w" else 1
            if votes[shape] >= _ENOUGH_ROWS:
                break
    if not votes:
        raise ValueError(
            f"it has no row of numbers in its first {MAX_HEAD_LINES} lines; if its "
            "delimiter is an unusual one, state sep"
        )
    # Of equally common shapes the last wins, since metadata comes first.
    return rows, shapes, max(reversed(votes), key=votes.__getitem__)


def _first_ordinary_row(rows: Rows, shapes: list[str], usual: str) -> int:
    """Pass over one or two rows of numbers that stand above the names."""

    def is_heading(index: int) -> bool:
        row, shape = rows[index], shapes[index]
        is_wide = shape.count("w") >= max(2, usual.count("n")) and not _is_void(row)
        is_new = "n" not in shape and row not in rows[:index]
        return is_new and (is_wide or "".join(row).endswith(":"))

    ordinary = [index for index, shape in enumerate(shapes) if shape == usual][:3]
    first = ordinary[0]
    for before, after in pairwise(ordinary):
        if any(map(is_heading, range(before + 1, after))):
            first = after
    return first


def _include_damaged_rows(rows: Rows, shapes: list[str], first: int) -> int:
    """Move the start up over damaged rows, so that they are refused and not skipped."""
    usual, below = shapes[first], rows[first:]
    for index in range(first - 1, -1, -1):
        row, shape = rows[index], shapes[index]
        if not shape:
            continue
        higher = next((s for s in reversed(shapes[:index]) if s), "")
        is_under_names = len(higher) >= len(usual) and "n" not in higher
        if _is_void(row):
            # With no names above it, a row of equal words is the names.
            is_sample = is_under_names and row[0].isupper() and len(row[0]) > 3
        elif usual.startswith("  ") and _has_numbers_of(usual, shape):
            is_sample = True  # Settings, or shorter channels, stand beside it.
        elif _is_labelled(shape, usual):
            is_repeat = index > 0 and rows[index - 1][:1] == row[:1]
            has_fraction = any(is_number(c) and not c.isdecimal() for c in row)
            is_sample = (
                index == first - 1
                and _may_be_sample(row, usual, below)
                and (is_under_names or is_repeat or (has_fraction and not higher))
            )
        elif shape[0] == "w":
            is_sample = "n" in shape and len(shape) >= len(usual) and row[0][-1] != ":"
        elif len(shape) < len(usual):
            is_sample = "n" in shape and (is_under_names or higher[:1] == shape[0])
        else:
            is_sample = "n" in shape[: len(usual)]
        if not is_sample:
            break
        first = index
    return first


def _refuse_two_tables(shapes: list[str], first: int, usual: str) -> None:
    """Refuse rows of numbers above the table, unless they are a small matrix."""
    count = sum(len(shape) > 1 and set(shape) == {"n"} for shape in shapes[:first])
    is_long = shapes.count(usual) >= _ENOUGH_ROWS
    if count > (_LARGEST_MATRIX if is_long else 2):
        raise ValueError(
            f"a second table starts at line {first + 1}; save each in a file of its own"
        )


def _is_note(shape: str, usual: str) -> bool:
    """Tell whether a row under the table starts with a word, and is no sample."""
    if shape[0] == usual[0] == "w":
        return len(shape) < len(usual) or "n" not in shape
    return shape.lstrip()[0] == "w" and not _has_numbers_of(usual, shape)


def _is_void(row: list[str]) -> bool:
    """Tell whether a row may be a sample without values, as in OVER,OVER."""
    filled = [cell for cell in row if cell]
    return len(filled) > 1 and len(set(filled)) == 1 and kind_of(row[0]) == "w"


def _has_numbers_of(usual: str, shape: str) -> bool:
    return all(shape[i : i + 1] == "n" for i, kind in enumerate(usual) if kind == "n")


def _is_labelled(shape: str, usual: str) -> bool:
    """Tell whether a row of numbers starts with a word, where samples do not."""
    return shape[0] == "w" != usual[0] and "n" in shape


def _may_be_sample(row: list[str], usual: str, samples: Rows) -> bool:
    """Tell whether a row's first word may stand for a sensor's value."""
    label = row[0]
    if usual[0] != "n" or len(shape_of(row)) != len(usual):
        return False
    if label[-1] in ":=" or SUMMARY.fullmatch(label) or is_rate_key(label):
        return False
    firsts = [float(r[0].replace(",", ".")) for r in samples if r and is_number(r[0])]
    is_clock = len(firsts) > 2 and all(a < b for a, b in pairwise(firsts))
    return not is_clock or re.search(r"(?i)\d|^n/?a$", label) is not None


def _numbers_the_columns(rows: Rows) -> bool:
    """Tell whether the first of two rows is the header of a saved array: 0, 1, 2."""
    cells = [cell for cell in rows[0] if cell]
    counted = [[str(n + i) for i in range(len(cells))] for n in (0, 1)]
    has_fractions = any(mark in cell for cell in rows[-1] for mark in ".,")
    return len(cells) > 1 and cells in counted and has_fractions


def _margin(shapes: list[str], usual: str) -> frozenset[int]:
    """Return the mostly empty columns that hold words, or the values beside those."""
    width = max(map(len, shapes), default=0)
    columns = list(zip(*(shape.ljust(width) for shape in set(shapes)), strict=True))
    margin: set[int] = set()
    for index, kinds in enumerate(columns):
        if usual[index : index + 1].strip() or set(kinds) == {" "}:
            continue
        is_value = index - 1 in margin and all(
            kind == " " or label != " "
            for label, kind in zip(columns[index - 1], kinds, strict=True)
        )
        if is_value or "n" not in kinds:
            margin.add(index)
    return frozenset(margin)

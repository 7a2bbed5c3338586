"""Naming a table's columns from the rows above it."""

import re
from dataclasses import dataclass
from itertools import pairwise

from ._cells import bare_unit, is_symbol, kind_of, looks_like_unit, shape_of, unit_in
from ._layout import Layout, Rows
from ._rates import seconds_in

_NAME_KEY = re.compile(r"((channel|signal|trace) ?)?name:?", re.IGNORECASE)
_UNIT_KEY = re.compile(
    r"((y|v|vertical|channel)[ _]?)?units?(_label)?:?", re.IGNORECASE
)
_SCOPE_KEY = re.compile(r"(sample|start)time", re.IGNORECASE)
_LONGEST_UNIT = 10


@dataclass(frozen=True)
class Header:
    """The name and the unit of each column, and "" where it has none."""

    names: list[str]
    units: list[str]
    #: The row that holds the names, as it is written.
    row: list[str]
    #: In a block of properties, the columns that hold its keys and lie above clocks.
    keys: frozenset[int] = frozenset()


def find_header(layout: Layout) -> Header:
    """Return the names and units of the columns."""
    rows = [_without_end(row) for row in layout.above]
    while rows and not rows[-1]:
        rows.pop()
    is_apart = len(rows) < len(layout.above)
    if header := _read_properties(rows, layout, is_apart):
        return header
    block = _block_above(rows, layout.width)
    names, units = _choose_rows(block, layout.width, is_apart)
    # A name past the table's edge with a number under it is a setting.
    settings = [i for i, cell in enumerate(units) if kind_of(cell) == "n"]
    width = max(layout.width, min([len(names), *settings]))
    units = _fit(units or _keyed_units(rows, layout), width)
    named = list(map(_name_and_unit, _fit(names, width), units))
    return Header([name for name, _ in named], [unit for _, unit in named], names)


def _without_end(row: list[str]) -> list[str]:
    return row[: len(shape_of(row))]


def _fit(row: list[str], width: int) -> list[str]:
    return (row + [""] * width)[:width]


def _name_and_unit(cell: str, unit: str) -> tuple[str, str]:
    """Return a name on one line, without a unit that had a line of its own."""
    *lines, last = cell.splitlines() or [""]
    if lines and looks_like_unit(last.strip()):
        cell, unit = " ".join(lines), unit or last.strip()
    name = " ".join(line.strip() for line in cell.splitlines())
    unit = "" if _UNIT_KEY.fullmatch(unit) else unit
    return name, bare_unit(unit) or unit_in(name)


def _read_properties(rows: Rows, layout: Layout, is_apart: bool) -> Header | None:
    """Read a block of keys and values that starts with the key "Name"."""
    wide = [row for row in rows if len(row) == layout.width > 1]
    names = next((row for row in reversed(wide) if _NAME_KEY.fullmatch(row[0])), None)
    if names is None or layout.shape[0] == "w":
        return None
    is_scope = any(row and _SCOPE_KEY.match(row[0]) for row in rows)
    has_other_names = not is_apart and rows[-1] is not names and _are_names(rows[-1])
    has_key_column = (is_scope or layout.shape[0] == " ") and not has_other_names
    if not has_key_column and names.count(names[0]) == 1:
        return None
    keys = frozenset(i for i, cell in enumerate(names) if cell == names[0])
    units = _fit(_keyed_units(rows, layout), layout.width)
    named = [
        # TwinCAT Scope counts in milliseconds, and does not always say so.
        ("", "ms" if is_scope else "") if i in keys else _name_and_unit(*pair)
        for i, pair in enumerate(zip(names, units, strict=True))
    ]
    return Header([n for n, _ in named], [u for _, u in named], names, keys)


def _keyed_units(rows: Rows, layout: Layout) -> list[str]:
    """Return the units that follow a key such as "Unit", above or beside the table."""
    for row in reversed(rows):
        # In a wide table, one value after the key is not a unit for each column.
        is_wide = len(row) >= min(layout.width, 3) > 1
        if is_wide and _UNIT_KEY.fullmatch(row[0]) and "n" not in shape_of(row):
            return row
    units = [""] * layout.width
    for row in layout.top if layout.margin else []:
        for place in layout.margin & set(range(len(row) - 1)):
            # Settings are followed by their own time and values.
            pair = [
                i for i, kind in enumerate(layout.shape) if kind == "n" and i > place
            ]
            if pair[1:] and _UNIT_KEY.fullmatch(row[place]):
                units[pair[1]] = row[place + 1]
    return units


def _block_above(rows: Rows, width: int) -> Rows:
    """Return the last rows that describe the columns one by one."""
    block: Rows = []
    for row in reversed(rows):
        if not row and len(block) == 1 and _are_units(block[0], []):
            continue
        is_note = len(row) == 1 < width or (row and row[0].endswith(":"))
        if is_note and not block and row[0].startswith(("#", "-", "=", "*")):
            continue  # A rule or a remark under the names.
        if not row or is_note:
            break
        block.insert(0, [row[0].lstrip("#% ") or row[0], *row[1:]])
    return block


def _choose_rows(
    block: Rows, width: int, is_apart: bool
) -> tuple[list[str], list[str]]:
    """Return the row of names and the row of units; either may be empty."""
    if not block:
        return [], []
    pairs = [
        (names, units)
        for names, units in pairwise(block)
        if len(names) >= width
        and _are_units(units[:width], names)
        and (_are_names(names) or _are_numbered(names))
        and not (names is not block[0] and _are_units(names, []))
    ]
    last = block[-1]
    is_named = len(last) >= width and _are_names(last)
    is_named = is_named and not (pairs and "" in last[1:width])
    if pairs and (pairs[-1][1] is last or is_apart or not is_named):
        return pairs[-1]
    is_uniform = len(set(last[1:])) == 1 < len(last) - 1
    if (is_named and not (is_uniform and block[1:])) or (
        len(last) == width > 2 and _are_numbered(last)
    ):
        return last, []
    # Two cells a row are more often a key and its value than two names.
    for row in block:
        if (
            len(row) == width
            and _are_names(row)
            and (width > 2 or "time" in row[0].lower())
        ):
            return row, []
    if _are_names(last) and not last[0].startswith(("#", "%")):
        return last, []
    return [], []


def _are_names(row: list[str]) -> bool:
    shape = shape_of(row)
    is_worded = "t" not in shape and "n" not in shape
    return is_worded and not all("=" in cell or ": " in cell for cell in row if cell)


def _are_numbered(row: list[str]) -> bool:
    """Tell whether channels go by numbers, as in x-axis,1,2."""
    numbers = [int(cell) for cell in row if cell.isdecimal()]
    is_rising = numbers == sorted(set(numbers))
    shape = shape_of(row)
    return is_rising and 0 < len(numbers) == len(shape) - shape.count("w")


def _are_units(row: list[str], names: list[str]) -> bool:
    """Tell units from names: they repeat, or are symbols, or one measures time."""
    cells = [cell for cell in row if cell]
    if not cells or "n" in shape_of(row):
        return False
    symbols = list(filter(is_symbol, cells))
    if _UNIT_KEY.fullmatch(row[0]) or len(set(symbols)) < len(symbols):
        return True
    may_repeat = all(names[1:]) and len(set(names)) == len(names) > 0
    n_units = sum(
        looks_like_unit(cell)
        or (may_repeat and cells.count(cell) > 1 and len(cell) <= _LONGEST_UNIT)
        for cell in cells
    )
    is_short = all(len(cell) <= _LONGEST_UNIT for cell in cells)
    has_time = any(seconds_in(bare_unit(cell)) for cell in (cells[0], cells[-1]))
    # One symbol among short words is enough, unless a word names the time.
    is_likely = bool(names and n_units) and not re.search("(?i)time|^t$", cells[0])
    is_likely &= 2 * n_units >= len(cells) or "time" in "".join(names[:1]).lower()
    return 2 * n_units > len(cells) or (is_short and (has_time or is_likely))

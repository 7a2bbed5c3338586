"""The sample rate that a file states, in its header or in a variable."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ._cells import GROUPED, NUMBER, bare_unit

_PREFIXES = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9}
_FREQUENCY = re.compile(r"([kmg]?)(?:hz|hertz|sa?/s(?:ec)?|sps|samples?/s\w*|1/s)")
_SECONDS = {
    "s|secs?|seconds?|sek|sekunden?": 1,
    "ms|msecs?|milli(s|seconds?)": 1e-3,
    "[uµμ]s|[uµμ]secs?|micro(s|seconds?)": 1e-6,
    "ns|nsecs?|nanoseconds?": 1e-9,
    "min|minutes?": 60,
    "h|hours?": 3600,
}
_KEY = re.compile(
    r"""
    (?:
        (?P<rate>
            (sampl(e|ing)?|samp|scan|acquisition)[ _-]?(rate|freq(uency)?)
            | (abtast|mess)(rate|frequenz) | (?<![^\W_])(f_?s|sr|srate|sfreq)
        )
        | (?P<step>
            sampl(e|ing)[ _-]?(interval|period|time) | time[ _]?(step|increment)
            | delta[ _]?[xt] | ^\W*(dt|(wf_|[xt][ ]?)?(increment|interval))
        )
        | ^rate
    )
    (([ _]in)?[ _]?[\[(]?(?P<unit>(?<=[ _\[(])[a-zµμ/]{1,9}|k?hz)[\])]?)?
    \s*([:=\s]\s*(?P<value>[+\d.].*) | [:=]?$)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_QUANTITY = re.compile(rf"({NUMBER.pattern})(?![.,:/]?\d| \d{{3}})\s*([^\s,;]*).*")


class Statement(NamedTuple):
    """A sample rate, and how plainly its key says that it is one."""

    weight: int
    rate: float


def seconds_in(unit: str) -> float | None:
    """Return the length of a unit of time, or None for any other."""
    lengths = (s for names, s in _SECONDS.items() if re.fullmatch(names, unit.lower()))
    return next(lengths, None)


def is_rate_key(text: str) -> bool:
    """Tell whether text names a sample rate, or the time between samples."""
    return _KEY.search(text) is not None


def state_rate(key: str, value: float, unit: str = "") -> Statement | None:
    """Return the rate that a named number states, if it states one."""
    match = _KEY.search(key)
    if match is None or not 0 < value < math.inf:
        return None
    unit = (unit or match["unit"] or "").lower()
    if frequency := _FREQUENCY.fullmatch(unit):
        rate = value * _PREFIXES[frequency[1]]
    elif seconds := seconds_in(unit):
        rate = 1 / (value * seconds)
    elif unit or (match["step"] and value > 1):  # That may be in any unit.
        return None
    else:
        rate = 1 / value if match["step"] else value
    weight = 2 if match["rate"] else 1 if match["step"] else 0
    return Statement(weight, float(f"{rate:.12g}"))


def plainest(statements: Iterable[Statement]) -> tuple[float, ...]:
    """Return the distinct rates among the most plainly stated."""
    listed = list(statements)
    most = max((weight for weight, _ in listed), default=0)
    return tuple(sorted({rate for weight, rate in listed if weight == most}))


def rates_in_header(rows: list[list[str]], width: int) -> list[tuple[float, ...]]:
    """Return the rates that rows of metadata state for each column."""
    stated: list[list[Statement]] = [[] for _ in range(width)]
    for index in range(len(rows)):
        found = list(_statements(rows, index))
        places = {place for place, _ in found}
        for place, statement in found:
            # A row with several values has one for each column.
            for column in stated if len(places) == 1 else stated[place : place + 1]:
                column.append(statement)
    return [plainest(statements) for statements in stated]


def _statements(rows: list[list[str]], index: int) -> Iterator[tuple[int, Statement]]:
    """Yield each value in the cell of a key, or else to its right, or else below."""
    row = [*rows[index], "", ""]
    for place, key in enumerate(row):
        if not (match := _KEY.search(key)):
            continue
        cells = [(place, match["value"], row[place + 1])] if match["value"] else []
        for right in range(place + 1, len(row) - 1):
            if match["value"] or (row[right] and not _QUANTITY.match(row[right])):
                break
            if row[right]:
                cells.append((right, row[right], row[right + 1]))
        for below in [] if cells else rows[index + 1 :]:
            if len(below) <= place or not _QUANTITY.match(below[place]):
                break
            cells.append((place, below[place], ""))
        for column, text, following in cells:
            if statement := _read_quantity(key, text, following):
                yield column, statement


def _read_quantity(key: str, text: str, following: str) -> Statement | None:
    if not (match := _QUANTITY.fullmatch(text)):
        return None
    number, unit = match[1], bare_unit(match[2])
    if not unit and (seconds_in(bare := bare_unit(following)) or "hz" in bare.lower()):
        unit = bare
    value = float(number.replace(",", "."))
    statement = state_rate(key, value, unit)
    # 12.000 Hz may be twelve or twelve thousand, and a comma may have split 12,000.
    is_grouped = GROUPED.fullmatch(number) or (
        following != text and GROUPED.match(f"{number},{following}")
    )
    return None if statement and is_grouped and statement.rate == value else statement

"""Telling clocks and counters from sensors."""

import re
from dataclasses import replace

import numpy as np

from ._cells import is_symbol, split_unit
from ._columns import Column
from ._pace import FEWEST_TICKS, may_rise, measure_pace
from ._rates import seconds_in
from ._spread import join_spread_clock

_TIME = re.compile(
    r"((elapsed|rel(ative)?)[ _]?)?(time([ _]?stamp)?|zeit|temps|tiempo)|x_value",
    re.IGNORECASE,
)
_HINT_OF_TIME = re.compile(
    r"time|zeit|stamp|elapsed|clock|^x.axis$|^(?-i:ts?)$", re.IGNORECASE
)
_HINT_OF_COUNTER = re.compile(
    r"index|idx|sample|count|seq|scan|frame|tick|record|number"
    r"|^(nr?|no\.?|i|#|x|unnamed: 0)$",
    re.IGNORECASE,
)
#: How many of its units a clock has counted by now, since 1970, 1904 or 1601.
_EPOCHS = {1: (1e9, 5e9), 1e-3: (1e12, 3e12), 1e-6: (1e15, 3e15)}
_EPOCHS |= {1e-7: (1.2e17, 1.4e17), 1e-9: (1e18, 3e18)}


def find_clocks(columns: list[Column]) -> tuple[list[Column], list[int]]:
    """Return the columns with their roles, and the clocks that might be sensors."""
    columns = list(join_spread_clock(columns))
    verdicts = [_is_clock(column, column is columns[0]) for column in columns]
    if False not in verdicts:  # Something in the file is its signal.
        verdicts = [
            bool(verdict and (column.role or column.name))
            for verdict, column in zip(verdicts, columns, strict=True)
        ]
    doubtful = [
        index
        for index, verdict in enumerate(verdicts)
        if verdict is None
        and not (index and np.array_equal(columns[index].values, columns[0].values))
    ]
    for index, verdict in enumerate(verdicts):
        column = columns[index]
        columns[index] = replace(
            column,
            role=column.role or ("sensor" if verdict is False else "clock"),
            alias=column.alias if column.name else f"column {index + 1}",
        )
    return columns, doubtful


def seconds_per_tick(clock: Column) -> float | None:
    """Return the length of a clock's unit, if its size, unit or name tells."""
    for seconds, (low, high) in reversed(_EPOCHS.items()):
        if low < clock.values[0] < high and (seconds == 1e-7 or not clock.unit):
            return seconds
    return seconds_in(clock.unit or _name_and_unit(clock)[1])


def is_named_time(column: Column) -> bool:
    """Tell whether a column's name or unit suggests time."""
    name, unit = _name_and_unit(column)
    return bool(_HINT_OF_TIME.search(name) or seconds_in(column.unit or unit))


def _name_and_unit(column: Column) -> tuple[str, str]:
    """Return the name, apart from a unit of time as in "t_ms" or "Zeit in s"."""
    name, unit = split_unit(column.name or "")
    words = re.split(r"[ _/]+(?:in[ _])?|(?<=[a-z])(?=[A-Z])", name)
    # A channel may well be called "S", "AE_min" or "H".
    is_unit = (seconds_in(words[-1]) or 60) < 60 and len(name) > 1
    return (" ".join(words[:-1]), words[-1]) if is_unit else (name, unit)


def _is_clock(column: Column, is_first: bool) -> bool | None:
    """Tell whether a column is a clock; None if it only rises as one does."""
    if column.role:
        return column.role != "sensor"
    name, values = _name_and_unit(column)[0], column.values
    if _TIME.fullmatch(name):
        return True
    if len(values) < 3 or not may_rise(values):
        return False
    is_time = is_named_time(column)
    is_counter = _HINT_OF_COUNTER.search(name) or _HINT_OF_COUNTER.search(column.unit)
    is_measured = is_symbol(column.unit) and not seconds_in(column.unit)
    if (is_measured and not is_counter) or not (pace := measure_pace(values)):
        return False
    is_long, is_rising = len(values) >= FEWEST_TICKS, pace.runs_back_at is None
    is_steady = pace.is_exact or (is_long and pace.is_even)
    is_steady &= len(pace.gaps) <= max(1, len(values) / 20)
    counts = pace.is_exact and pace.step == 1
    is_monotonic = is_steady or (is_long and is_rising and pace.error < 0.5)
    if is_time:
        return is_monotonic
    if is_long and is_monotonic and seconds_per_tick(column):
        return is_first or None  # An encoder may count as high as Unix time.
    if is_counter and counts and (is_long or is_first):
        return True
    if is_first and not name:
        return is_steady and ((is_long and not pace.is_coarse) or None)
    is_ramp = is_steady and (is_first or pace.is_exact) and (is_rising or counts)
    return None if is_long and is_ramp else False

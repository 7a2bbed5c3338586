"""Adding up a clock that is spread over columns: hour, minute, second, microsecond."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ._columns import Column
from ._pace import FEWEST_TICKS, measure_pace

_DATE_PARTS = 3
_RECENT_UNIX_TIME = 1e9


def join_spread_clock(columns: list[Column]) -> list[Column]:
    """Return the columns, with one clock more after any that are its parts."""
    is_slow = [_is_slow(column) for column in columns]
    for start in np.flatnonzero(is_slow).tolist():
        for count in (4, 3, 2):
            stop = start + count
            if stop > len(columns) or not all(is_slow[start : stop - 1]):
                continue
            if (seconds := _add_up(columns[start:stop])) is None:
                continue
            before = slice(max(0, start - _DATE_PARTS), start)
            has_date = all(is_slow[before]) and _is_date(columns[before])
            first = before.start if has_date else start
            parts = [replace(column, role="other") for column in columns[first:stop]]
            whole = Column(None, seconds, "s", "clock", parent=parts[0].parent)
            return [*columns[:first], *parts, whole, *columns[stop:]]
    return columns


def _add_up(parts: list[Column]) -> NDArray[np.float64] | None:
    """Return the seconds that the parts add up to, or None if they are no clock."""
    values = [part.values for part in parts]
    if parts[-1].fault or values[-1].dtype.kind not in "iuf":
        return None
    if len(set(map(len, values))) > 1:
        return None
    fraction = next((f for f in (1e3, 1e6, 1e9) if values[-1].max() <= f), 1)
    scales: dict[int, tuple[list[float], list[float]]] = {
        4: ([3600, 60, 1, 1 / fraction], [23, 59, 60, fraction]),
        3: ([3600, 60, 1], [23, 59, 60]),
        2: ([1, 1 / fraction], [np.inf, fraction]),
    }
    weights, limits = scales[len(parts)]
    if not all(
        0 <= v.min() <= v.max() <= n for v, n in zip(values, limits, strict=True)
    ):
        return None
    ticks = [v.astype(np.float64) - float(v[0]) for v in values]
    carries = np.any((np.diff(ticks[-1]) < 0) & (np.diff(ticks[-2]) != 0))
    if not (carries or _is_likely_without_a_carry(parts)):
        return None
    seconds = np.dot(weights, ticks)
    if len(parts) > 2:
        seconds = np.unwrap(seconds, period=86_400)
    pace = measure_pace(seconds)
    return seconds if pace and pace.is_even and pace.runs_back_at is None else None


def _is_likely_without_a_carry(parts: list[Column]) -> bool:
    """Tell a clock's constant parts from a tool's number or a feed before a counter."""
    *coarse, fine = (part.values for part in parts)
    if len(parts) == 2:
        return coarse[0][0] > _RECENT_UNIX_TIME
    if parts[1].name and parts[2].name:
        return (parts[1].name[0] + parts[2].name[0]).lower() == "ms"
    if not any(values[0] for values in coarse) or fine[1] == fine[0] + 1:
        return False
    return fine[0] > 0 if len(parts) == 3 else fine.max() > 60


def _is_slow(column: Column) -> bool:
    """Tell whether a column starts with whole numbers that mostly stay the same."""
    head = column.values[:64]
    if (
        column.fault
        or column.role in ("sensor", "other")
        or head.dtype.kind not in "iuf"
    ):
        return False
    n_changes = np.count_nonzero(head[1:] != head[:-1])
    is_steady = len(head) >= FEWEST_TICKS and n_changes <= len(head) / 2
    return bool(is_steady and np.all(head == np.round(head)))


def _is_date(columns: list[Column]) -> bool:
    firsts = sorted(column.values[0] for column in columns)
    return (
        len(firsts) == _DATE_PARTS and 1 <= firsts[0] <= 12 < 1970 <= firsts[2] < 2200
    )

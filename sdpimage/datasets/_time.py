"""Telling time from the channels, and the sample rate from time."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._columns import Column

_SECONDS = {
    "s": 1,
    "sec": 1,
    "seconds": 1,
    "ms": 1e-3,
    "us": 1e-6,
    "µs": 1e-6,
    "μs": 1e-6,
    "ns": 1e-9,
    "min": 60,
}
_TIME = re.compile(
    r"(?P<word>(elapsed[ _]?|rel(ative)?[ _]?)?time([ _]?stamp)?"
    r"|t|x_value|zeit|temps|tiempo)"
    rf"[ _/]*([\[(](?P<unit>.*)[\])]|(in )?(?P<suffix>{'|'.join(_SECONDS)}))?",
    re.IGNORECASE,
)
_COUNTER = re.compile(
    r"index|idx|samples?([ _]?(no\.?|number|index))?|no\.?|n|i|#|", re.IGNORECASE
)


def take_out_time(columns: list[Column]) -> list[Column]:
    """Return the channels, each with the rate of the time column before it."""
    is_time = [
        _is_time(column, index, len(columns)) for index, column in enumerate(columns)
    ]
    # Each clock's length, rate and fault, worked out once for all its channels.
    clocks = {
        index: (len(column.values), _rate(column), column.fault or _runs_back(column))
        for index, column in enumerate(columns)
        if is_time[index] and _unit(column)
    }
    channels, clock = [], next(iter(clocks.values()), (None, None, None))
    for index, column in enumerate(columns):
        length, rate, fault = clock = clocks.get(index, clock)
        if is_time[index]:
            continue
        if len(column.values) == length:
            column = replace(column, rate=rate, fault=column.fault or fault)
        channels.append(column)
    return channels


def _is_time(column: Column, index: int, n_columns: int) -> bool:
    match = _TIME.fullmatch(column.name or "")
    if column.is_clock or (match and match["word"].lower() != "t"):
        return True
    is_counter = _COUNTER.fullmatch(column.name or "") and index == 0 and n_columns > 1
    # "T" may be a torque and "X056_DE_time" is a vibration, so their values decide.
    may_be = (
        match or is_counter or re.search("time|zeit", column.name or "", re.IGNORECASE)
    )
    return bool(may_be) and len(column.values) > 2 and _is_ramp(column.values)


def _is_ramp(values: NDArray[Any]) -> bool:
    """Tell whether values rise evenly, to within the rounding of a time stamp."""
    values = values.astype(np.float64)
    if not np.isfinite(values).all():
        return False
    steps, span = np.diff(values), values[-1] - values[0]
    if not (span > 0 and np.all(steps >= 0)):
        return False
    ramp = np.linspace(values[0], values[-1], len(values))
    # A slow switch from 0 to 1 is no clock, though it rises in one rounding step.
    slack = min(steps[steps > 0].min(), 0.1 * span)
    return bool(np.abs(values - ramp).max() <= max(slack, 1e-3 * span))


def _unit(column: Column) -> float | None:
    """Return the seconds in one unit of a time column; None if it only counts."""
    values = column.values
    if column.is_clock:
        return 1 if np.isfinite(values).all() else None
    match = _TIME.fullmatch(column.name or "")
    ending = re.search(r"[\[(_ ](\w+)[\])]?$", column.name or "")
    unit = (match and (match["unit"] or match["suffix"])) or column.unit.strip("[]()-")
    if not unit and ending and ending[1].lower() in _SECONDS:
        unit = ending[1]
    if unit:
        return _SECONDS.get(unit.lower())
    # Whole numbers without a unit may be samples, milliseconds or seconds.
    return None if np.all(values == np.round(values)) else 1


def _rate(clock: Column) -> float | None:
    values = clock.values
    if len(values) < 2 or not _is_ramp(values):
        return None
    seconds = float(values[-1] - values[0]) * (_unit(clock) or 1)
    return float(f"{(len(values) - 1) / seconds:.7g}")


def _runs_back(clock: Column) -> str | None:
    back = np.flatnonzero(clock.values[1:] < clock.values[:-1])
    if not back.size:
        return None
    return (
        f"time runs back at sample {back[0] + 1}, as if a second recording starts; "
        "save each in a file of its own"
    )

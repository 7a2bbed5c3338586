"""Giving each channel the rate, the start and the pauses of its clock."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ._columns import Column
from ._pace import Pace, may_rise, measure_pace
from ._time import is_named_time, seconds_per_tick

#: Seconds without a unit give a higher rate than this; a lower one may be milliseconds.
_LEAST_GUESS = 10
_MOST_TICKS = 1e9
#: Recorders write a step of 1 when they are told none.
_UNSET = (1.0,)


@dataclass(frozen=True)
class Clock:
    """A clock or a counter, with its place among the columns."""

    index: int
    column: Column
    pace: Pace | None
    #: The length of its unit, if that is known.
    seconds: float | None

    @property
    def is_fractional(self) -> bool:
        """Whether it holds fractions, which a counter does not."""
        head = self.column.values[:1000]
        return not self.column.unit and bool(np.any(head != np.round(head)))


def measure_clocks(columns: list[Column], ignored: list[int]) -> list[Clock]:
    """Return the clocks that rise, or that have a fault."""
    clocks = []
    for index, column in enumerate(columns):
        if column.role != "clock" or index in ignored:
            continue
        pace = measure_pace(column.values)
        if column.fault or (
            pace and (may_rise(column.values) or is_named_time(column))
        ):
            clocks.append(Clock(index, column, pace, seconds_per_tick(column)))
    return clocks


def apply_clock(
    column: Column, index: int, clocks: list[Clock], sample_rate: float | None
) -> Column:
    """Return a channel with one rate at most, or with a fault that says why not."""
    clock = _own_clock(column, index, clocks)
    rates = column.rates
    if clock is not None:
        column = replace(column, fault=column.fault or _fault_of(clock))
    if clock is not None and clock.pace is not None:
        rates = _weigh(clock, clock.pace, rates, sample_rate)
        start = column.start
        if start is None and clock.seconds:
            start = (clock.column.start or 0) + clock.column.values[0] * clock.seconds
        column = replace(column, gaps=clock.pace.gaps, start=start)
    if sample_rate is not None and (len(rates) != 1 or rates == _UNSET):
        rates = (float(sample_rate),)
    if len(rates) > 1:
        listed = " and ".join(f"{rate:g}" for rate in rates)
        fault = f"it states the sample rates {listed} Hz; choose one with sample_rate"
        return replace(column, rates=(), fault=column.fault or fault)
    return replace(column, rates=rates)


def _own_clock(column: Column, index: int, clocks: list[Clock]) -> Clock | None:
    """Return the best clock of a channel's length, and of equals the last before it."""

    def merit(clock: Clock) -> tuple[int, ...]:
        return (
            clock.column.parent == column.parent,
            2 if clock.seconds else clock.is_fractional,
            clock.index <= index,
            -abs(clock.index - index),
        )

    fitting = [c for c in clocks if len(c.column.values) == len(column.values)]
    return max(fitting, key=merit, default=None)


def _fault_of(clock: Clock) -> str | None:
    # A counter may wrap around.
    is_time = clock.seconds or clock.is_fractional or is_named_time(clock.column)
    if clock.pace is None or clock.pace.runs_back_at is None or not is_time:
        return clock.column.fault
    return clock.column.fault or (
        f"time runs back at sample {clock.pace.runs_back_at}, as if a second recording "
        "starts; save each in a file of its own"
    )


def _weigh(
    clock: Clock, pace: Pace, stated: tuple[float, ...], sample_rate: float | None
) -> tuple[float, ...]:
    """Return the rate, from what the file states and what its clock shows."""
    shown = _rounded(1 / (pace.step * (clock.seconds or 1)), pace.error)
    # A stated step may be rounded too, so an even clock has the last word.
    tolerance = 0.001 if pace.is_even else 0.02
    if pace.is_even or pace.is_coarse:
        tolerance += min(2 * pace.error, 0.5)

    def is_near(rate: float, factor: float = 1) -> bool:
        return math.isclose(rate, factor * shown, rel_tol=tolerance)

    if clock.seconds:
        agreed = tuple(filter(is_near, stated))[:1]
        return agreed or ((shown,) if pace.is_even else ())
    is_plausible = clock.is_fractional and pace.is_even and shown >= _LEAST_GUESS
    # Spreadsheets and MATLAB count days since long ago, in very small steps.
    is_plausible &= bool(abs(clock.column.values[0]) * shown < _MOST_TICKS)
    if stated and not (is_plausible and stated == _UNSET):
        # An export of every tenth sample still states the recorder's rate.
        factor = round(stated[0] / shown)
        is_thinned = 1 < factor <= 500 and factor != 60 and is_near(stated[0], factor)
        agreed = tuple(filter(is_near, stated))[:1]
        return agreed or ((shown,) if is_plausible and is_thinned else stated)
    # A stated rate can tell the clock's unit, but cannot overrule its steps.
    if sample_rate and any(is_near(sample_rate, f) for f in (1e3, 1e6, 1 / 60)):
        return ()
    return (shown,) if is_plausible else ()


def _rounded(rate: float, error: float) -> float:
    """Return the rate with the fewest digits that rounded time stamps allow."""
    for digits in range(1, 7):
        short = float(f"{rate:.{digits}g}")
        if math.isclose(short, rate, rel_tol=min(error, 0.002)):
            return short
    return float(f"{rate:.7g}")

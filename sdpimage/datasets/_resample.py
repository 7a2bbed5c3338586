"""Bringing channels to one rate, and to the time that all of them cover."""

from dataclasses import replace
from fractions import Fraction
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..signals import Recording
from ._columns import Column, check_size

_MAX_FACTOR = 10_000


def resample_columns(columns: list[Column], rate: float) -> list[Column]:
    """Return the channels at that rate, with one start and one length."""
    if not all(column.rates for column in columns):
        raise ValueError("resample needs its sample rate; state it with sample_rate")
    check_size(sum(round(8 * len(c.values) * rate / c.rates[0]) for c in columns))
    latest = max((c.start for c in columns if c.start is not None), default=0)
    # Lengths may differ by the last sample of the slowest channel.
    slack = 2 * max(1, *(rate / column.rates[0] for column in columns))
    moved = [_resample(column, rate, latest) for column in columns]
    lengths = [len(column.values) for column in moved]
    if not min(lengths):
        raise ValueError("its channels cover no time in common; choose other channels")
    is_placed = all(column.start is not None for column in columns)
    if not is_placed and max(lengths) - min(lengths) > slack + max(lengths) / 100:
        raise ValueError(
            f"its channels last from {min(lengths) / rate:g} to {max(lengths) / rate:g}"
            " s, and it does not say when each starts; choose channels of one duration"
        )
    gaps = [column.gaps for column in moved]
    if len(set(map(len, gaps))) > 1 or np.any(np.ptp(gaps, axis=0) > slack):
        raise ValueError("its channels pause at different times; choose other channels")
    return [replace(column, values=column.values[: min(lengths)]) for column in moved]


def resample_recording(recording: Recording, rate: float) -> Recording:
    """Return a recording at that rate, as its file would have been read."""
    if recording.sample_rate is None or recording.sample_rate == rate:
        return recording
    timing: dict[str, Any] = {"rates": (recording.sample_rate,), "gaps": recording.gaps}
    rows = np.atleast_2d(recording.signal)
    columns = resample_columns([Column(None, row, **timing) for row in rows], rate)
    signal = np.stack([column.values for column in columns])
    return recording.replace(signal=signal, sample_rate=rate, gaps=columns[0].gaps)


def _resample(column: Column, rate: float, start: float) -> Column:
    ratio = Fraction(rate / column.rates[0])
    if not 1 / _MAX_FACTOR <= ratio <= _MAX_FACTOR:
        raise ValueError(
            f"resample={rate:g} is over {_MAX_FACTOR} times from {column.rates[0]:g} Hz"
        )
    ratio = ratio.limit_denominator(int(_MAX_FACTOR / max(1, float(ratio))))
    # The filter must not reach across a pause.
    parts = [_filter(part, ratio) for part in np.split(column.values, column.gaps)]
    early = 0 if column.start is None else round((start - column.start) * rate)
    return replace(
        column,
        values=np.concatenate(parts)[early:],
        rates=(float(rate),),
        start=start,
        gaps=tuple(end - early for end in accumulate(map(len, parts[:-1]))),
    )


def _filter(values: NDArray[Any], ratio: Fraction) -> NDArray[Any]:
    from scipy.signal import resample_poly  # It is slow to import.

    if ratio == 1:
        return values
    # The filter's ripple would turn a large offset into a tone.
    mean = values.mean(dtype=np.float64)
    centred = values.astype(np.float64) - mean
    return resample_poly(centred, *ratio.as_integer_ratio(), padtype="edge") + mean

"""How a series rises: its step, and where it pauses or runs back."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: A shorter series may rise evenly by chance, or because it was typed as a test.
FEWEST_TICKS = 16
#: How far steps may differ, and still count as equal.
_EXACT = 0.01


@dataclass(frozen=True)
class Pace:
    """The steps of a series that might be a clock."""

    #: The mean step between pauses, and its relative uncertainty.
    step: float
    error: float = 0
    #: Whether it keeps to a straight line between pauses, and with equal steps.
    is_even: bool = True
    is_exact: bool = True
    #: Whether it ticks less often than there are samples.
    is_coarse: bool = False
    gaps: tuple[int, ...] = ()
    #: The first sample that is smaller than the one before it.
    runs_back_at: int | None = None


def may_rise(values: NDArray[Any]) -> bool:
    """Tell from a glance at its start whether a series is worth measuring."""
    head = values[:256]
    if len(head) < 2 or values.dtype.kind not in "iuf":
        return False
    return bool(np.count_nonzero(head[1:] < head[:-1]) <= len(head) / 10)


def measure_pace(values: NDArray[Any]) -> Pace | None:
    """Return the pace of a series, or None if it does not rise."""
    # Nanoseconds since 1970 have more digits than a float.
    wide = np.int64 if values.dtype.kind in "biu" else np.float64
    steps = np.diff(values.astype(wide, copy=False))
    if not steps.size:
        return None
    least, most = steps.min(), steps.max()
    if not 0 < most < np.inf:
        return None
    if most - least <= _EXACT * most:
        span = values[-1].item() - values[0].item()
        return Pace(span / len(steps), float(most - least) / span)
    is_back = steps < 0
    is_gap = _find_gaps(steps)
    kept = steps[~(is_gap | is_back)]
    rises = np.flatnonzero(kept)
    is_even = _keeps_to_a_line(kept)
    is_exact = bool(np.ptp(kept) <= _EXACT * kept.max())
    # Stamps that come in bursts say when samples arrived, not when they were taken.
    is_burst = is_gap.sum() > 2 and steps[is_gap].sum() > kept.sum() / 10
    if is_burst and not (is_exact or np.ptp(kept) <= 0.25 * kept.max()):
        is_even, kept = False, steps[~is_back]
        is_gap[:] = False
    elif is_even and len(kept) > 4 * len(rises) > 4:
        kept = kept[
            rises[0] + 1 : rises[-1] + 1
        ]  # A coarse clock is right as it ticks.
    return Pace(
        step=float(kept.mean()),
        error=float(np.ptp(kept) / kept.sum()),
        is_even=is_even,
        is_exact=is_exact,
        is_coarse=not steps.all(),
        gaps=tuple((np.flatnonzero(is_gap) + 1).tolist()),
        runs_back_at=int(is_back.argmax()) + 1 if least < 0 else None,
    )


def _find_gaps(steps: NDArray[Any]) -> NDArray[np.bool_]:
    """Mark the steps that are too long to be jitter or rounding."""
    rises = steps[steps > 0]
    some = rises[:: 1 + len(rises) // 10_000]
    low, usual, high = np.quantile(some, [0.1, 0.5, 0.9], method="lower")
    is_long = steps > usual + max(usual / 2, 4 * (high - low))
    # A clock that is rounded takes a double step at regular times.
    if is_long.sum() > 2 and steps.max() < 2.5 * usual and _keeps_to_a_line(steps, 0):
        is_long[:] = False
    return is_long


def _keeps_to_a_line(steps: NDArray[Any], drift: float = 0.01) -> bool:
    """Tell whether steps add up to a line, within one of them or a share of all."""
    span = steps.sum()
    # A slow switch from 0 to 1 is no clock, though it rises in one step.
    slack = max(min(span / np.count_nonzero(steps), 0.1 * span), drift * span)
    return bool(np.abs(np.cumsum(steps - steps.mean())).max() <= slack)

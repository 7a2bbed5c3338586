"""A tool's cuts in order, and what can be known at each without looking ahead."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold

from .._numeric import Floats, Indices, Mask

_N_FOLDS = 10


class Histories:
    """The rows of each tool in a table of cuts, which has ``tool`` and ``order``."""

    def __init__(self, cuts: pd.DataFrame) -> None:
        #: For each cut, its tool's place in `names` and `rows`.
        self.tool, self.names = pd.factorize(cuts["tool"])
        self.order: Floats = cuts["order"].to_numpy(np.float64)
        ranked = np.lexsort((self.order, self.tool))
        is_valid = (self.tool >= 0) & (self.order >= 0) & np.isfinite(self.order)
        is_repeat = np.diff(self.order[ranked]) == 0
        if not is_valid.all() or (is_repeat & (np.diff(self.tool[ranked]) == 0)).any():
            raise ValueError(
                "Each row needs a tool and an order of 0 or more, and no two rows may "
                "be the same cut of one tool."
            )
        #: For each tool, the indices of its cuts in order.
        self.rows = np.split(ranked, np.flatnonzero(np.diff(self.tool[ranked])) + 1)
        #: For each cut, the index of its tool's earliest.
        self.first: Indices = np.array([rows[0] for rows in self.rows])[self.tool]

    def steps(self, ages: Floats) -> Floats:
        """Return how much `ages` grew since each cut's forerunner, or since 0."""
        steps = np.empty_like(ages)
        for rows in self.rows:
            steps[rows] = np.diff(ages[rows], prepend=0)
        return steps

    def total(self, values: Floats) -> Floats:
        """Return the sum of the values over the tool's cuts so far."""
        totals = np.empty_like(values)
        for rows in self.rows:
            totals[rows] = np.cumsum(values[rows], axis=0)
        return totals

    def age(self, pace: Floats) -> Floats:
        """Sum the paces over the cuts so far, those not recorded included."""
        return self.total(pace * self.steps(self.order))

    def latest(self, flags: Mask) -> Indices:
        """Return the index of the tool's latest flagged cut so far, or else -1."""
        latest = np.empty(len(flags), np.intp)
        for rows in self.rows:
            places = np.where(flags[rows], np.arange(len(rows)), -1)
            latest[rows] = np.append(rows, -1)[np.maximum.accumulate(places)]
        return latest

    def accumulate(self, values: Floats, used: Mask | None = None) -> Floats:
        """Sum the `used` values likewise, but over the root of the cut number.

        That weighs the first cuts most, since edges wear fastest when new.
        """
        roots = np.sqrt(self.order)
        if used is not None:
            roots = np.append(roots, 0)[self.latest(used)]
        return self.total((np.nan_to_num(values).T * self.steps(roots)).T)

    def measured(self, wear: Floats) -> Iterator[tuple[Indices, Indices]]:
        """Yield the cuts of each tool that has any wear, and those that have it."""
        for rows in self.rows:
            if (known := rows[~np.isnan(wear[rows])]).size:
                yield rows, known

    def bound(self, errors: Floats, coverage: float) -> float:
        """Return what that share of a new tool's errors should stay within.

        A tool's cuts err together, so a few tools show less than the whole range, and
        a higher quantile of theirs is taken. Errors of NaN are left out.
        """
        known = ~np.isnan(errors)
        if not known.any():
            return np.nan
        n_tools = len(set(self.tool[known]))
        level = 1 - (1 - coverage) * n_tools / (n_tools + 2)
        return float(np.quantile(errors[known], level, method="higher"))

    def folds(self, wear: Floats, groups: NDArray[Any]) -> Iterator[Mask]:
        """Yield the cuts to hold out in turn: whole groups, or else whole tools."""
        known = ~np.isnan(wear)
        homes = pd.factorize(groups)[0]
        homes = homes if len(set(homes[known])) > 1 else self.tool
        splitter = GroupKFold(min(len(set(homes[known])), _N_FOLDS))
        for _, test in splitter.split(homes[known], groups=homes[known]):
            yield np.isin(homes, homes[known][test])

    def has_lasted(self, flags: Mask, count: int) -> Mask:
        """Tell whether each cut ends a run of `count` flagged ones."""
        places = np.append(self.total(np.ones(len(flags))), 0)
        return places[:-1] - places[self.latest(~flags)] >= count

    def refuse_late_start(self, max_first_cut: float | None) -> None:
        """Refuse a tool whose earliest cut is later than that."""
        for name, rows in zip(self.names, self.rows, strict=True):
            if max_first_cut is not None and self.order[rows[0]] > max_first_cut:
                raise ValueError(
                    f"The history of tool {name!r} starts at cut "
                    f"{self.order[rows[0]]:g}, so how it sounded when fresh is "
                    "unknown. Pass its earlier cuts too, from cut "
                    f"max_first_cut={max_first_cut:g} or before."
                )

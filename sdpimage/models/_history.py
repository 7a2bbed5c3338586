"""A tool's cuts in order, and what can be known at each without looking ahead."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..signals import Recording, describe

Floats = NDArray[np.float64]


class Histories:
    """The recordings of each tool, from its earliest cut on."""

    def __init__(self, recordings: Sequence[Recording], max_first_cut: float) -> None:
        by_tool = defaultdict(list)
        for index, recording in enumerate(recordings):
            order = recording.order
            if recording.tool is None or order is None or not 0 <= order < np.inf:
                raise ValueError(
                    f"{describe(recording, index)} needs a tool and an order of 0 or "
                    "more to be tracked; pass Recording(signal, tool=..., order=...)."
                )
            by_tool[recording.tool].append(index)
        self.order = np.array([recording.order for recording in recordings], np.float64)
        #: For each tool, the indices of its recordings in order.
        self.rows = [
            np.array(rows)[np.argsort(self.order[rows], kind="stable")]
            for rows in by_tool.values()
        ]
        #: For each recording, the index of its tool in `rows`.
        self.tool = np.empty(len(recordings), np.intp)
        for number, (tool, rows) in enumerate(zip(by_tool, self.rows, strict=True)):
            self.tool[rows] = number
            if (first := self.order[rows[0]]) > max_first_cut:
                raise ValueError(
                    f"The history of tool {tool!r} starts at cut {first:g}, so how it "
                    "sounded when fresh is unknown. Pass its earlier recordings too, "
                    f"from cut max_first_cut={max_first_cut:g} or before."
                )

    def each(
        self, function: Callable[..., Any], *columns: NDArray[Any]
    ) -> NDArray[Any]:
        """Apply `function` to each tool's rows in order, and put the results back."""
        parts = [function(*(column[rows] for column in columns)) for rows in self.rows]
        return np.concatenate(parts)[np.argsort(np.concatenate(self.rows))]

    def change(self, values: Floats) -> Floats:
        """Return the values less those of the tool's earliest recording."""
        return self.each(lambda rows: rows - rows[0], values)

    def accumulate(self, values: Floats) -> Floats:
        """Sum the values over the cuts so far, those not recorded included.

        Edges wear fastest when new, so the sum runs over the root of the cut number.
        """

        def integral(rows: Floats, age: Floats) -> Floats:
            return np.cumsum(rows * np.diff(age, prepend=0)[:, np.newaxis], axis=0)

        return self.each(integral, values, np.sqrt(self.order))

    def highest(self, values: Floats) -> Floats:
        """Return the highest value of the tool so far."""
        return self.each(np.maximum.accumulate, values)

    def has_lasted(self, flags: NDArray[np.bool_], count: int) -> NDArray[np.bool_]:
        """Tell whether the tool has had `count` flagged recordings in a row so far."""

        def lasted(rows: NDArray[np.bool_]) -> NDArray[np.bool_]:
            recent = np.convolve(rows, np.ones(count))[: len(rows)]
            return np.logical_or.accumulate(recent == count)

        return self.each(lasted, flags)

"""Where each row of features came from, and folds that keep those sources whole."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._pooling import number_rows


class Sources(NamedTuple):
    """The recordings behind the rows of a table, and the groups behind those."""

    #: Each row's recording, numbered from 0.
    recording: NDArray[np.intp]
    #: Each recording's first row.
    first: NDArray[np.intp]
    #: Each recording's group, numbered from 0.
    group: NDArray[np.intp]

    @classmethod
    def of(
        cls,
        y: NDArray[np.generic],
        groups: ArrayLike | None,
        recording: ArrayLike | None,
    ) -> Self:
        """Read the metadata of `fit`. By default a row is a recording, and a group."""
        source = number_rows(recording, "recording", len(y))
        tools = source if groups is None else number_rows(groups, "groups", len(y))
        first = np.unique(source, return_index=True)[1]
        if any(np.any(column != column[first][source]) for column in (y, tools)):
            raise ValueError(
                "The windows of a recording must share their class and group, or their "
                "wear and group."
            )
        return cls(source, first, tools[first])

    def folds(self, n_folds: int) -> list[NDArray[np.bool_]]:
        """Return which recordings each fold holds out: whole groups, dealt in turn.

        A lone group is cut into stretches of consecutive recordings instead.
        """
        count = len(self.group)
        if self.group.any():
            fold = self.group % n_folds
        else:
            fold = np.arange(count) * n_folds // count
        return [fold == number for number in np.unique(fold)] if count > 1 else []

"""Finding a lasting change in the scores of a recording's windows."""

import numpy as np

from .._numeric import Floats

_LEAST_A_SIDE, _LEAST_WINDOWS = 2, 5
# The step between the two sides: in standard errors, and in standard deviations.
_SURE, _LARGE = 6, 2.5


def find_change(scores: Floats) -> int | None:
    """Return the window from which the scores are clearly others, if there is one."""
    count = len(scores)
    if count < _LEAST_WINDOWS:
        return None
    centred = scores - scores.mean(axis=0)
    sizes = np.arange(_LEAST_A_SIDE, count - _LEAST_A_SIDE + 1)
    sums = centred.cumsum(axis=0)[sizes - 1]
    explained = (sums**2).sum(axis=1) * count / (sizes * (count - sizes))
    at = int(sizes[explained.argmax()])
    along = centred @ sums[explained.argmax()]
    before, after = along[:at], along[at:]
    scatter = np.sqrt((at * before.var() + (count - at) * after.var()) / (count - 2))
    needed = max(_LARGE, _SURE * np.sqrt(1 / at + 1 / (count - at)))
    return at if before.mean() - after.mean() > needed * scatter else None

"""Intervals and state probabilities, from the errors made on held-out groups.

Errors grow with wear, but those of its square root hardly do. They are taken to follow
a logistic distribution, whose tails are heavier than a normal one's.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from .._numeric import Floats


def _root(wear: ArrayLike) -> Floats:
    return np.sqrt(np.maximum(wear, 0, dtype=np.float64))


def _reach(coverage: float) -> float:
    """Return the spreads to each side that hold this share of the errors."""
    return float(logit((1 + coverage) / 2))


def error_spread(wear: ArrayLike, held_out: ArrayLike, coverage: float) -> float:
    """Return the spread at which intervals hold `coverage` of new measurements."""
    errors = np.abs(_root(wear) - _root(held_out))
    errors = errors[np.isfinite(errors)]
    # The conformal rank, which allows for a new error being the largest yet.
    level = min(coverage * (1 + 1 / len(errors)), 1)
    return max(float(np.quantile(errors, level)) / _reach(coverage), 1e-12)


def wear_interval(
    estimate: ArrayLike, spread: float, coverage: float
) -> tuple[Floats, Floats]:
    """Return the low and the high end of each estimate's interval."""
    root, reach = _root(estimate), spread * _reach(coverage)
    return (root - reach).clip(0) ** 2, (root + reach) ** 2


def state_probabilities(
    estimate: ArrayLike, spread: float, thresholds: ArrayLike
) -> Floats:
    """Return the probability of each state, least worn first, for each estimate."""
    below = expit((_root(thresholds) - _root(estimate)[:, np.newaxis]) / spread)
    return np.diff(below, prepend=0, append=1)

"""How long tools last under a job, and how many cuts one has left."""

from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import RidgeCV

from .._numeric import Floats, divide_or_zero
from ._history import Histories
from ._screen import Screening

# The training tools' rate of wear counts as much as this many lives of the tool's own.
_PRIOR_LIVES = 1
# The share of a life that a tool may yet last, however old it is.
_GRACE = 0.1
_PENALTIES = np.logspace(0, 3, 7)
_AGE_WEIGHTS = (0.2, 0.8)
_REACHES = np.geomspace(0.1, 4, 40)
# The doubt in the rate's logarithm that goes with one margin of the wear.
_RATE_DOUBT = 0.25

_Amount = TypeVar("_Amount", float, Floats)


@dataclass(frozen=True)
class Course:
    """What is estimated at each cut of some tools."""

    tools: Histories
    screening: Screening
    pace: Floats
    age: Floats
    #: What the believed cuts say, before it is smoothed.
    evidence: Floats
    wear: Floats
    #: Half the width of the wear's interval.
    margin: Floats


class ToolLife(BaseEstimator):
    """What the training tools say about a tool's life, before its signal is heard.

    A cut's *pace* is the share of a usual life that it takes, which depends on its
    settings. A tool's *age* is the sum of its cuts' paces.

    Attributes
    ----------
    fresh_, limit_ : float
        The usual wear at a tool's first cut, and the wear at which its life ends.
    start_, step_, oldest_ : float
        The usual first cut, the usual distance between cuts, and the latest cut.
    coef_, pace_
        The effect of the encoded settings on the pace's logarithm, and the usual pace.
    age_weight_ : float
        How much the life left follows from the tool's age, and not from its wear.
    reach_ : float
        How many of the wear's margins the interval of the cuts left allows for.
    """

    def fit(self, tools: Histories, jobs: Floats, wear: Floats, limit: float) -> Self:
        """Learn the pace from each cut's encoded settings and its wear, or NaN."""
        order, measured = tools.order, list(tools.measured(wear))
        gaps = np.concatenate([np.diff(order[rows]) for rows in tools.rows])
        self.start_ = float(np.median([order[rows[0]] for rows in tools.rows]))
        self.step_ = float(np.median(gaps)) if gaps.size else 1.0
        self.oldest_ = float(order.max())
        starts = [wear[k[0]] for _, k in measured if order[k[0]] <= self.start_]
        self.fresh_ = min(float(np.median(starts or [0])), limit / 2)
        self.limit_ = limit

        lives = self._lives(tools, wear)
        told = [rows for rows in tools.rows if not np.isnan(lives[rows[0]])]
        paces = -np.log([lives[rows[0]] for rows in told])
        self.coef_, self.pace_ = np.zeros(jobs.shape[1]), float(np.exp(paces.mean()))
        if len(told) > 2 and jobs.any():
            scale = divide_or_zero(np.ptp(jobs, axis=0) > 0, jobs.std(axis=0))
            usual = [jobs[rows].mean(axis=0) * scale for rows in told]
            ridge = RidgeCV(_PENALTIES).fit(usual, paces)
            self.coef_ = ridge.coef_ * scale
            self.pace_ = float(np.exp(ridge.intercept_))
        return self

    def _lives(self, tools: Histories, wear: Floats) -> Floats:
        """Return for each cut the one at which its tool wore out, or NaN if unknown."""
        lives, reached = np.full((2, len(wear)), np.nan)
        for rows, known in tools.measured(wear):
            order = tools.order[rows]
            curve = np.interp(order, tools.order[known], wear[known], left=0)
            share = (curve.max() - self.fresh_) / (self.limit_ - self.fresh_)
            # A tool that was taken out early would have gone on as it had.
            end = order[np.argmax(curve >= min(self.limit_, curve.max()))]
            lives[rows] = max(end, self.step_) / np.clip(share, 0.01, 1)
            reached[rows] = share
        # Only those that got well along tell how long a life is.
        is_far = reached >= min(np.nanmax(reached), 1) / 2
        return np.where(is_far, lives, np.nan) if is_far.any() else lives

    def pace(self, jobs: Floats) -> Floats:
        """Return the share of a life that each cut takes."""
        return self.pace_ * np.exp((jobs * self.coef_).sum(axis=1))

    def rate(self, wear: _Amount, age: _Amount) -> _Amount:
        """Return the wear a life: the tool's own so far, drawn towards the usual."""
        usual = self.limit_ - self.fresh_
        grown = (wear > self.fresh_) * (wear - self.fresh_)
        return (grown + _PRIOR_LIVES * usual) / (age + _PRIOR_LIVES)

    def calibrate(self, course: Course, wear: Floats, coverage: float) -> None:
        """Learn to foretell the cuts left, from the course of held-out tools."""
        true = self._lives(course.tools, wear) - course.tools.order
        true[true < 0] = np.nan

        by_wear, by_age = (
            np.nansum((guess - true * course.pace) ** 2)
            for guess in self._guesses(course.wear, course.age, self.limit_)
        )
        weight = by_wear / (by_wear + by_age or 1)
        self.age_weight_ = float(np.clip(weight, *_AGE_WEIGHTS))
        needed = np.where(np.isnan(true), np.nan, _REACHES[-1])
        for self.reach_ in _REACHES[::-1].tolist():
            _, low, high = self.cuts_left(course, self.limit_)
            needed[(low <= true) & (true <= high)] = self.reach_
        self.reach_ = float(np.fmin(course.tools.bound(needed, coverage), _REACHES[-1]))

    def cuts_left(self, course: Course, limit: float) -> tuple[Floats, Floats, Floats]:
        """Return the cuts like the present one until `limit`, and their interval.

        The interval allows both for more or less wear now, and for another rate.
        """
        left, low, high = (
            self._left(course.wear + reach * course.margin, course.age, limit)
            * np.exp(-reach * _RATE_DOUBT)
            for reach in (0, self.reach_, -self.reach_)
        )
        high += self.reach_ * _GRACE
        pace = np.where(course.pace > 0, course.pace, np.nan)
        return left / pace, low / pace, high / pace

    def _left(self, wear: Floats, age: Floats, limit: float) -> Floats:
        by_wear, by_age = self._guesses(wear, age, limit)
        # A geometric mean, so that a worn tool has nothing left at any age.
        return by_wear * divide_or_zero(by_age, by_wear) ** self.age_weight_

    def _guesses(
        self, wear: Floats, age: Floats, limit: float
    ) -> tuple[Floats, Floats]:
        """Return the lives left, as the wear says and as the age says."""
        life = (limit - self.fresh_) / (self.limit_ - self.fresh_)
        return (limit - wear).clip(0) / self.rate(wear, age), (life - age).clip(_GRACE)

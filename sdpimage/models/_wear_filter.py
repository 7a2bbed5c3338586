"""From the evidence of each cut to a tool's wear, its interval and its risk."""

from math import exp, isnan
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from .._numeric import Floats
from ._history import Histories
from ._life import Course, ToolLife
from ._screen import Finding, screen
from ._tracker_views import CutScorer

# The single cut's share in the evidence, where the tool was recorded from new.
_SINGLE_WEIGHT = 0.5
# The history's share fades over this many lives that went unrecorded at the start.
_LATE_START = 0.25
_LEAST_MARGIN = 1e-6
_GAINS = (1, 0.7, 0.5, 0.3, 0.15)
# As a share of the limit, the least change that is ever odd.
_LEAST_JUMP = 0.15


class WearFilter(BaseEstimator):
    """Follow wear and its rate through the rows of :meth:`WearTracker.observe`.

    The wear grows at its rate from cut to cut, and is then drawn towards the evidence:
    a mix of what the cut alone says and what the history says. A measurement sets the
    wear, and shifts the later evidence by what it was off, less and less as it ages.

    Parameters
    ----------
    coverage : float, default=0.9
        See :class:`WearTracker`.

    Attributes
    ----------
    jump_ : float
        A change in the single cut's estimate needs confirming past
        ``jump_ * (single + typical_wear_)``.
    band_ : float
        The evidence stays within ``band_ * (single + typical_wear_)`` of the single
        cut's estimate, so that neither age nor youth can overrule the signal.
    gain_ : float
        The share of the way to the evidence that the wear goes at each cut.
    margin_, typical_wear_ : float
        The interval is ``wear ± margin_ * (wear + typical_wear_)`` for a whole history.
    narrowing_ : float
        The share of that which is left one cut after a measurement.
    """

    def __init__(self, *, coverage: float = 0.9) -> None:
        self.coverage = coverage

    def fit(
        self,
        cuts: pd.DataFrame,
        wear: Floats,
        scorer: CutScorer,
        life: ToolLife,
        patience: int,
    ) -> Self:
        """Learn how far to trust rows that were scored with their tool held out."""
        tools, known = Histories(cuts), ~np.isnan(wear)
        single, pace = cuts["single"].to_numpy(), cuts["pace"].to_numpy()
        self.typical_wear_ = float(wear[known].mean())
        errors = np.abs(wear - single) / (single + self.typical_wear_)
        self.band_ = tools.bound(errors, 0.9)
        expected = (life.limit_ - life.fresh_) * tools.age(pace)
        scale = single - tools.steps(single).clip(0) + self.typical_wear_
        surprises = np.abs(tools.steps(single - expected)) / scale
        surprises[tools.first] = np.nan
        least = _LEAST_JUMP * life.limit_ / (life.fresh_ + self.typical_wear_)
        self.jump_ = float(np.fmax(2 * tools.bound(surprises, 0.9), least))

        def follow(gain: float, measured: Floats) -> Course:
            self.gain_ = gain
            return self.follow(cuts, measured, scorer, life, patience)

        def errors_of(course: Course) -> Floats:
            return np.abs(wear - course.wear)

        unmeasured = np.full(len(wear), np.nan)
        self.margin_, self.narrowing_ = 1.0, 1.0
        runs = {gain: follow(gain, unmeasured) for gain in _GAINS}
        best = min(runs, key=lambda gain: np.nanmean(errors_of(runs[gain])))
        margin = tools.bound(errors_of(runs[best]) / runs[best].margin, self.coverage)
        self.margin_ = max(margin, _LEAST_MARGIN)
        life.calibrate(follow(best, unmeasured), wear, self.coverage)

        some = unmeasured.copy()
        for _, rows in tools.measured(wear):
            given = rows[:: max(len(rows) // 4, 2)]
            some[given] = wear[given]
        course, drift = follow(best, some), _drift(tools, some, life)
        errors = errors_of(course) / (course.wear + self.typical_wear_) / drift
        errors[~np.isnan(some) | np.isinf(drift)] = np.nan
        narrowing = tools.bound(errors, self.coverage) / self.margin_
        self.narrowing_ = float(np.fmin(max(narrowing, _LEAST_MARGIN), 1))
        return self

    def follow(
        self,
        cuts: pd.DataFrame,
        measured: Floats,
        scorer: CutScorer,
        life: ToolLife,
        patience: int,
    ) -> Course:
        """Return the estimates at each cut, given the wear `measured` or NaN."""
        tools = Histories(cuts)
        single, pace = cuts["single"].to_numpy(), cuts["pace"].to_numpy()
        # A cut that could not be read is taken for one more of the same job.
        pace = np.append(pace, life.pace_)[tools.latest(~np.isnan(pace))]
        age = tools.age(pace)
        screening = screen(
            tools,
            single,
            usable=cuts["level"].notna().to_numpy(),
            doubted=cuts["status"].to_numpy() != "ok",
            measured=~np.isnan(measured),
            expected=(life.limit_ - life.fresh_) * age,
            pace=pace,
            jump=self.jump_,
            typical=self.typical_wear_,
            patience=patience,
        )
        history = scorer.combine(cuts, tools, screening)
        band = self.band_ * (single + self.typical_wear_)
        # A tool may come used, whether its cut number or only its signal says so.
        by_order = (tools.order - life.start_).clip(0) * pace
        by_signal = (single - band - life.fresh_) / (life.limit_ - life.fresh_)
        unseen = np.fmax(by_order, by_signal)[screening.references]
        newness = np.exp(-unseen / _LATE_START)
        pull = (1 - _SINGLE_WEIGHT) * newness * (history - single)
        mixed = single + pull.clip(-band, band)
        evidence = np.where(np.isnan(single), history, mixed)
        evidence[~screening.used] = np.nan

        n_steps = (tools.steps(tools.order) / life.step_).clip(1)
        gains = 1 - (1 - self.gain_) ** n_steps
        gains[screening.findings == Finding.JUMPED] = 1
        is_first = screening.used & (screening.references == np.arange(len(age)))
        columns = evidence, measured, age, gains, is_first
        wear = np.empty(len(age))
        for rows in tools.rows:
            wear[rows] = _follow_tool(life, *(c[rows].tolist() for c in columns))

        # The interval is wider where cuts are missing, and narrower once measured.
        n_due = 1 + (tools.order - life.start_).clip(0) / life.step_
        n_used = tools.total(screening.used.astype(float))
        missing = 1 - np.minimum(n_used / n_due, newness)
        narrowed = self.narrowing_ * _drift(tools, measured, life)
        margin = self.margin_ * (wear + self.typical_wear_)
        margin *= np.minimum(1 + missing / 2, narrowed)
        return Course(tools, screening, pace, age, evidence, wear, margin)


def _follow_tool(
    life: ToolLife,
    evidence: list[float],
    measured: list[float],
    ages: list[float],
    gains: list[float],
    is_first: list[bool],
) -> list[float]:
    """Return one tool's wear. Plain floats, since each cut depends on the last."""
    state = wear = life.fresh_
    offset, last_age, is_measured, wears = 0.0, 0.0, False, []
    for seen, true, age, gain, first in zip(
        evidence, measured, ages, gains, is_first, strict=True
    ):
        growth = life.rate(wear, last_age) * (age - last_age)
        state += growth
        offset *= exp(last_age - age)  # A measurement's say fades over a life.
        if first and not is_measured:
            state = wear = seen
        elif isnan(seen):
            state = max(state, wear + growth)
        elif first or isnan(offset):
            offset = state - seen
        else:
            state += gain * (seen + offset - state)
        if not isnan(true):
            state, wear, offset, is_measured = true, true, true - seen, True
        wear, last_age = max(wear, state), age
        wears.append(wear)
    return wears


def _drift(tools: Histories, measured: Floats, life: ToolLife) -> Floats:
    """Return the root of the cuts since the last measurement, or else infinity."""
    latest = tools.latest(~np.isnan(measured))
    n_steps = (tools.order - tools.order[latest]) / life.step_
    return np.sqrt(np.where(latest < 0, np.inf, n_steps.clip(0.25)))

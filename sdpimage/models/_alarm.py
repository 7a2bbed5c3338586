"""From a tool's course to what its user acts on: the risk, the alarm and the words."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, ndtri

from .._numeric import Floats, Mask
from ..signals import list_states
from ._life import Course, ToolLife
from ._screen import Finding
from ._status import FLAGGED, OK

# A lasting jump of this share of the limit is breakage.
_BREAKAGE = 1 / 3
_HIGH = "its signal jumped, and is set aside until later cuts confirm that"
_LOW = "its signal shows far less wear than the tool's earlier cuts, and is set aside"
_BROKEN = "the signal jumped and has stayed there, as when an edge breaks"
_RESTARTED = "the tool's first cut now looks wild, so its history starts anew here"


def risk_at_next_cut(
    course: Course, life: ToolLife, limit: float, coverage: float
) -> Floats:
    """Return the chance that the wear is at `limit` when the tool is next heard."""
    tools = course.tools
    is_later = tools.order > tools.order[tools.first]
    ahead = np.fmax(tools.steps(tools.order) * is_later, life.step_) * course.pace
    wear = course.wear + life.rate(course.wear, course.age) * ahead
    margin = course.margin * np.sqrt(1 + ahead)
    risk = _chance_past(limit, wear, margin, coverage)
    return np.where(_has_broken(course, limit), 1.0, risk)


def sound_alarm(course: Course, is_due: Mask, is_measured: Mask) -> Mask:
    """Keep the alarm on from a cut where it is due, until its grounds are disproved."""
    starts_anew = course.screening.findings == Finding.RESTARTED
    latest = course.tools.latest(is_due | is_measured | starts_anew)
    return (latest >= 0) & is_due[latest]


def explain(
    cuts: pd.DataFrame, course: Course, life: ToolLife, limit: float
) -> dict[str, NDArray[Any]]:
    """Return each cut's ``status`` and ``message``, with what its history adds."""
    findings = course.screening.findings
    status = cuts["status"].to_numpy(object, copy=True)
    message = cuts["message"].astype(object).to_numpy(copy=True, na_value="")
    status[np.isin(findings, [Finding.HIGH, Finding.LOW]) & (status == OK)] = FLAGGED
    old = f"the tool is older than any in training, which ended by cut {life.oldest_:g}"
    remarks = {
        _HIGH: findings == Finding.HIGH,
        _LOW: findings == Finding.LOW,
        _RESTARTED: findings == Finding.RESTARTED,
        _BROKEN: _has_broken(course, limit),
        old: course.tools.order > life.oldest_,
    }
    for remark, rows in remarks.items():
        message[rows & (message != "")] += "; "
        message[rows] += remark
    return {"status": status, "message": message}


def state_probabilities(
    track: pd.DataFrame,
    thresholds: ArrayLike,
    names: Sequence[Any] | None,
    coverage: float,
) -> pd.DataFrame:
    """Return a ``proba_`` column for each state, from the wear and its interval."""
    wear, high = (track[[name]].to_numpy() for name in ("wear", "high"))
    past = _chance_past(np.ravel(thresholds), wear, high - wear, coverage)
    columns = [f"proba_{state}" for state in list_states(thresholds, names)]
    return pd.DataFrame(np.diff(1 - past, prepend=0, append=1), track.index, columns)


def _has_broken(course: Course, limit: float) -> Mask:
    is_large = course.screening.rises >= _BREAKAGE * limit
    return (course.screening.findings == Finding.JUMPED) & is_large


def _chance_past(
    limit: Floats | float, wear: Floats, margin: Floats, coverage: float
) -> Floats:
    """Return the chance that the true wear is at `limit`, if errors are normal."""
    return ndtr((wear - limit) / margin * ndtri((1 + coverage) / 2))

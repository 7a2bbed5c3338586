"""One self-contained page that says whether to use a model, and then why."""

import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from .. import __version__
from ..datasets import Manifest
from ..evaluation import (
    Advice,
    Evaluation,
    WearEvaluation,
    advise,
    is_baseline,
    state_finding,
    state_tracking,
)
from ._examples import draw_examples
from ._pages import draw_wear, render, with_unit

_LIBRARIES = ("numpy", "scikit-learn", "torch", "timm", "skorch")


def make_report(
    evaluation: Evaluation | WearEvaluation,
    *,
    tracking: WearEvaluation | None = None,
    checks: pd.DataFrame | None = None,
    data: Any = None,
    settings: Mapping[str, Any] | None = None,
    title: str = "Tool wear evaluation",
) -> str:
    """Return an HTML page that says in plain words whether to use a model.

    The advice is about the best of the first classifier and the methods of wear. After
    it come each tool's wear, the comparison, examples, the data's faults and the
    statistics. The page needs no other file and runs no script.

    Parameters
    ----------
    evaluation : Evaluation or WearEvaluation
        The result of :func:`evaluate`.
    tracking : WearEvaluation, default=None
        Beside an evaluation of classifiers, that of trackers or regressors on the same
        recordings.
    checks : DataFrame, default=None
        The result of :func:`check_recordings`.
    data : Manifest or CutLog, default=None
        The data set, which gives the unit of wear and the example signals.
    settings : dict, default=None
        Listed beside the versions of the libraries.
    title : str, default="Tool wear evaluation"
        The heading.

    Returns
    -------
    str

    See Also
    --------
    compare_models : Runs the evaluations for such a page.

    Examples
    --------
    >>> from sdpimage import evaluate, make_milling, make_regressor, make_report
    >>> data = make_milling(n_tools=3, duration=0.1, random_state=0)
    >>> result = evaluate(make_regressor(), data.recordings, data.wear, baselines=False)
    >>> "Wear over each tool" in make_report(result, data=data)
    True
    """
    classes = evaluation if isinstance(evaluation, Evaluation) else None
    if isinstance(evaluation, WearEvaluation):
        if tracking is not None:
            raise TypeError("With tracking, evaluation must be one of classifiers.")
        tracking = evaluation
    advice = advise(classes, tracking, checks, data)
    unit = getattr(data, "wear_unit", "")
    finding = state_finding(advice.states, advice.method) if advice.states else []
    wear: dict[str, Any] = {"alarm_tables": {}}
    if tracking:
        methods = tracking.summary.index
        follower = advice.method if advice.method in methods else methods[0]
        finding.append(state_tracking(tracking, follower, unit))
        wear = {
            "follower": follower,
            "thresholds": tracking.thresholds[follower],
            "curves": _draw_curves(tracking, follower, unit),
            "alarm_tables": tracking.alarm_tables(),
        }
    versions = {"sdpimage": __version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in _LIBRARIES}
    return render(
        "report.html",
        title=title,
        about=data
        and f"{len(data.wear)} cuts in {len(set(data.groups))} tools or groups",
        advice=advice,
        ranking=advice.states and _rank(advice.states),
        finding=finding,
        examples=isinstance(data, Manifest) and draw_examples(data),
        problems=None if checks is None else _count_problems(checks),
        statistics=_statistics(advice, classes, tracking, unit),
        settings={**(settings or {}), **versions},
        **wear,
    )


def _draw_curves(
    tracking: WearEvaluation, method: str, unit: str
) -> list[dict[str, Any]]:
    cuts = tracking.predictions.query("method == @method and repeat == 0")
    cuts = cuts.sort_values("recording").drop_duplicates("recording")
    cuts = cuts.assign(
        tool=cuts["tool"].where(cuts["tool"].notna(), cuts["group"]),
        order=pd.to_numeric(cuts["order"]).fillna(cuts.groupby("group").cumcount() + 1),
        wear=cuts["predicted"],
        measured=cuts["true"].where(cuts["measured"]),
    )
    alarms = tracking.alarms.reindex(
        columns=["method", "tool", "outcome", "alarm_delay"]
    )
    alarms = (
        alarms[alarms["method"] == method].drop_duplicates("tool").set_index("tool")
    )
    span = 0, cuts["measured"].max()
    curves = []
    for tool, own in cuts.groupby("tool", sort=False):
        outcome = alarms["outcome"].get(tool, "")
        delay = alarms["alarm_delay"].get(tool, np.nan)
        chart = draw_wear(
            own.sort_values("order"), tracking.thresholds[method], unit, span
        )
        curves.append(
            {
                "tool": tool,
                "outcome": _say_outcome(outcome, delay),
                "is_bad": outcome in ("late", "MISSED"),
                "chart": chart,
            }
        )
    return curves


def _say_outcome(outcome: str, delay: float) -> str:
    cuts = f"{abs(delay):.3g} {'cut' if abs(delay) == 1 else 'cuts'}"
    return {
        "in time": f"alarm {cuts} ahead" if delay else "alarm just in time",
        "late": f"alarm {cuts} late",
        "false alarm": "alarm, never seen worn",
        "never worn": "never seen worn",
    }.get(outcome, outcome)


def _rank(states: Evaluation) -> list[dict[str, Any]]:
    summary = states.summary[~states.summary["leakage"]]
    return [
        {
            "method": row.Index,
            "is_baseline": is_baseline(row.Index),
            "score": row.balanced_accuracy,
            "low": row.interval_low,
            "high": row.interval_high,
        }
        for row in summary.sort_values(
            "balanced_accuracy", ascending=False
        ).itertuples()
    ]


def _count_problems(checks: pd.DataFrame) -> pd.DataFrame:
    parts = checks.groupby(["problem", "channel"], sort=False, dropna=False)
    columns = {"such as": ("name", "first"), "detail": ("detail", "first")}
    return parts.agg(recordings=("recording", "nunique"), **columns).reset_index()


def _statistics(
    advice: Advice,
    classes: Evaluation | None,
    tracking: WearEvaluation | None,
    unit: str,
) -> dict[str, pd.DataFrame]:
    tables = {}
    if classes:
        table = classes.table(2).rename(columns=lambda name: name.replace("_", " "))
        tables["States from each cut alone"] = table
    if tracking:
        tables[with_unit("Wear", unit)] = tracking.table()
        tables |= dict(list(tracking.alarm_tables().items())[:1])
    if states := advice.states:
        by_group = states.by_group["accuracy"].unstack("method").map("{:.2f}".format)
        by_group.insert(0, "cuts", states.by_group.loc[advice.method, "support"])
        tables |= {
            f"What '{advice.method}' called each state": states.confusion(
                advice.method
            ),
            f"The scores of '{advice.method}' by state": states.by_class.loc[
                advice.method
            ],
            "The share of each tool's cuts that got the right state": by_group,
        }
    return tables

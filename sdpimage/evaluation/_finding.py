"""An evaluation's figures as sentences."""

from collections import defaultdict

import numpy as np

from ._baselines import CHANCE
from ._result import Evaluation
from ._wear_result import WearEvaluation


def state_finding(evaluation: Evaluation, method: str | None = None) -> list[str]:
    """Say how well a method does on unseen groups, and against each rival."""
    method = method or evaluation.summary.index[0]
    row = evaluation.summary.loc[method]
    n_groups = len(evaluation.by_group.loc[method])
    has_interval = not np.isnan(row["interval_low"])
    spread = (
        f" (95% interval {row['interval_low']:.2f} to {row['interval_high']:.2f})."
        if has_interval
        else ". So few give no interval, so take any difference as a hint."
    )
    sentences = [
        f"On {n_groups} tools or groups that it was not trained on, '{method}' has a "
        f"balanced accuracy of {row['balanced_accuracy']:.2f}{spread}"
    ]
    rivals: dict[str, list[str]] = defaultdict(list)
    for (name, rival), gap in evaluation.differences.iterrows():
        if name == method:
            verdict = "above" if gap["difference"] > 0 else "no higher than"
            if has_interval:
                verdict = "not clearly different from"
                verdict = "clearly above" if gap["interval_low"] > 0 else verdict
                verdict = "clearly below" if gap["interval_high"] < 0 else verdict
            score = evaluation.summary.loc[rival, "balanced_accuracy"]
            # Chance leads, since beating it comes before all else.
            place = 0 if rival == CHANCE else len(rivals[verdict])
            rivals[verdict].insert(place, f"{rival} ({score:.2f})")
    comparisons = [f"{verdict} {', '.join(each)}" for verdict, each in rivals.items()]
    return sentences + ([f"That is {'; '.join(comparisons)}."] if comparisons else [])


def state_tracking(
    tracking: WearEvaluation, method: str | None = None, unit: str = ""
) -> str:
    """Say how close a method comes to the measured wear, beside the others."""
    method = method or tracking.summary.index[0]
    errors = {
        name: f"{error:.3g} {unit}".strip()
        for name, error in tracking.summary["mean_absolute_error"].items()
    }
    text = f"The wear from '{method}' is off by {errors.pop(method)} on average"
    if errors:
        text += f" ({'; '.join(f'{name}: {error}' for name, error in errors.items())})"
    row = tracking.summary.loc[method]
    if not np.isnan(row["coverage"]):
        text += f", and its interval holds {row['coverage']:.0%} of the measurements"
    if not np.isnan(row.get("life_given_up", np.nan)):
        text += (
            ". Its alarm was in time for {alarms_in_time:g} worn tools, late for "
            "{alarms_late:g} and MISSED for {alarms_missed:g}, and gave up "
            "{life_given_up:.0%} of their life on average"
        ).format(**row)
    return text + "."

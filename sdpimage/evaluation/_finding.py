"""An evaluation in plain words."""

import numpy as np

from ._result import Evaluation
from ._wear_result import WearEvaluation


def state_finding(evaluation: Evaluation) -> list[str]:
    """Say how well the first method does on unseen groups, and against each rival."""
    method, row = evaluation.summary.index[0], evaluation.summary.iloc[0]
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
    comparisons = []
    for (name, rival), gap in evaluation.differences.iterrows():
        if name == method:
            verdict = "above" if gap["difference"] > 0 else "no higher than"
            if has_interval:
                verdict = "not clearly different from"
                verdict = "clearly above" if gap["interval_low"] > 0 else verdict
                verdict = "clearly below" if gap["interval_high"] < 0 else verdict
            score = evaluation.summary.loc[rival, "balanced_accuracy"]
            comparisons.append(f"{verdict} {rival} ({score:.2f})")
    return sentences + ([f"That is {'; '.join(comparisons)}."] if comparisons else [])


def state_tracking(tracking: WearEvaluation) -> str:
    """Say how close the first method's wear comes, and how timely its alarm is."""
    (method, row), *others = tracking.summary.iterrows()
    rivals = "; ".join(
        f"{k}: {other['mean_absolute_error']:.3g}" for k, other in others
    )
    rivals = rivals and f" ({rivals})"
    sentences = [
        f"On tools that it was not trained on, '{method}' misses the measured wear by "
        f"{row['mean_absolute_error']:.3g} on average{rivals}."
    ]
    optional = {
        "coverage": "Its interval holds {coverage:.0%} of the measurements.",
        "balanced_accuracy": (
            "Its states have a balanced accuracy of {balanced_accuracy:.2f}."
        ),
        "life_given_up": (
            "Of the tools that wore out, its alarm was in time for {alarms_in_time:g}, "
            "late for {alarms_late:g} and MISSED for {alarms_missed:g}, and it gave up "
            "{life_given_up:.0%} of their life on average."
        ),
    }
    sentences += [
        text.format(**row)
        for name, text in optional.items()
        if not np.isnan(row.get(name, np.nan))
    ]
    return " ".join(sentences)

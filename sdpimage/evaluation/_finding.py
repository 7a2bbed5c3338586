"""An evaluation in plain words."""

import numpy as np

from ._result import Evaluation
from ._wear import WearEvaluation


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
    """Say how close the first tracker comes, beside the others."""
    (_, row), *others = tracking.summary.iterrows()
    rivals = "".join(
        f" ({name}: {other['mean_absolute_error']:.3g})" for name, other in others
    )
    text = (
        "Following each tool from its first cuts, the tracker misses the measured wear "
        f"by {row['mean_absolute_error']:.3g} on average{rivals}, and its interval "
        f"holds {row['coverage']:.0%} of the measurements."
    )
    if not np.isnan(row["balanced_accuracy"]):
        text += (
            f" Its states have a balanced accuracy of {row['balanced_accuracy']:.2f}."
        )
    return text

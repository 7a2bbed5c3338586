"""What an evaluation means for a shop: which model, and whether to use it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ._baselines import BASELINES, CHANCE, CUT_NUMBER, SETTINGS
from ._result import Evaluation
from ._states import AS_WEAR, compare_states
from ._wear_result import WearEvaluation

# Only a tracker has an alarm, which is worth this much balanced accuracy.
_FOR_AN_ALARM = 0.05
# Without an interval, a lead over guessing must be this large to count.
_CLEAR_LEAD = 0.1
# The shares of worn tools missed up to which a model is good, and of any use.
_FEW_MISSED, _MANY_MISSED = 0.2, 0.5
_MOSTLY_MEASURED, _MUCH_GIVEN_UP = 0.8, 1 / 3
_LEAST_TOOLS, _ENOUGH_TOOLS, _ENOUGH_WORN = 5, 10, 5


@dataclass(frozen=True)
class Advice:
    """An evaluation in plain words."""

    #: The method to use.
    method: str
    #: "use", "try" or "wait".
    level: str
    headline: str
    reasons: list[str]
    next_steps: list[str]
    #: Every method that gives states, on the same cuts.
    states: Evaluation | None

    def __str__(self) -> str:
        steps = ["What would improve it:"] * bool(self.next_steps)
        steps += [f"- {step}" for step in self.next_steps]
        return "\n".join([self.headline, *(f"- {r}" for r in self.reasons), *steps])


def is_baseline(method: str) -> bool:
    """Tell whether a method is there only to be beaten."""
    return method.removesuffix(AS_WEAR) in BASELINES


def advise(
    evaluation: Evaluation | None,
    tracking: WearEvaluation | None,
    checks: pd.DataFrame | None = None,
    data: Any = None,
) -> Advice:
    """Choose among the first classifier and the methods of wear, and say why."""
    has_names = getattr(data, "thresholds", None) is not None
    states = compare_states(evaluation, tracking, data.classes if has_names else None)
    method = _choose(states, evaluation, tracking)
    wear = tracking if tracking and method in tracking.summary.index else None
    result: Any = states or tracking
    n_tools = len(result.by_group.loc[method])
    missed, reasons = _count_alarms(wear, method) or _count_misses(states, method)
    is_closer = False
    if wear:
        is_closer, sentence = _compare_errors(
            wear, method, getattr(data, "wear_unit", "")
        )
        reasons.append(sentence)
    level, headline = _decide(states, method, missed, n_tools, is_closer=is_closer)
    given_up = wear.summary.loc[method].get("life_given_up", 0) if wear else 0
    if level == "use" and given_up > _MUCH_GIVEN_UP:
        level, headline = "try", "Worth a trial, but its alarm gives up much tool life."
    if states and (rival := _best_count(states)):
        ours, theirs = states.summary["balanced_accuracy"][[method, rival]]
        reasons.append(
            f"It tells the states apart with a score of {ours:.0%}, where counting "
            f"cuts with no sensor gives {theirs:.0%}."
        )
    reasons.append(
        f"These figures are for '{method}', on {n_tools} tools or groups that it had "
        "not been trained on."
    )
    steps = _next_steps(states, tracking, checks, data, method, n_tools)
    return Advice(method, level, headline, reasons, list(steps), states)


def _choose(
    states: Evaluation | None,
    evaluation: Evaluation | None,
    tracking: WearEvaluation | None,
) -> str:
    of_wear = (
        [m for m in tracking.summary.index if not is_baseline(m)] if tracking else []
    )
    if states is None:
        errors: Any = tracking and tracking.summary["mean_absolute_error"]
        return str(errors[of_wear].idxmin())
    # A tie goes to the earlier, and wear says more than a state.
    names = [m for m in of_wear if m in states.summary.index]
    names += evaluation.summary.index[:1].tolist() if evaluation else []
    scores = states.summary["balanced_accuracy"][names]
    alarmed = set(tracking.alarms["method"]) if tracking else set()
    return str((scores + _FOR_AN_ALARM * scores.index.isin(alarmed)).idxmax())


def _count_alarms(
    wear: WearEvaluation | None, method: str
) -> tuple[float, list[str]] | None:
    """Return the share of worn tools without a timely alarm, and sentences about it."""
    if wear is None:
        return None
    row = wear.summary.loc[method]
    counts = row.reindex(["alarms_in_time", "alarms_late", "alarms_missed"])
    if not (n_worn := counts.sum()):
        return None
    sentences = [
        "Of {:g} tools that wore out, the alarm came in time for {:g} and late for "
        "{:g}, and it MISSED {:g}.".format(n_worn, *counts),
        f"Changing a tool at its alarm gives up {row['life_given_up']:.0%} of its life "
        "on average.",
    ]
    if n_false := row["alarms_false"]:
        sentences[1] += f" It also sounded for {n_false:g} never measured as worn."
    share = wear.predictions.query("method == @method")["measured"].mean()
    if share < _MOSTLY_MEASURED:
        sentences.append(
            f"Wear was measured at {share:.0%} of the cuts. A tool may have worn out "
            "before that was seen, so these alarms look earlier than they were."
        )
    return 1 - counts.iloc[0] / n_worn, sentences


def _compare_errors(wear: WearEvaluation, method: str, unit: str) -> tuple[bool, str]:
    """Tell whether the wear is closer than by counting cuts, and say how close."""
    errors = wear.summary["mean_absolute_error"]
    text = f"Its estimate of the wear is off by {_amount(errors[method], unit)}"
    if np.isnan(counted := errors.filter([CUT_NUMBER, SETTINGS]).min()):
        return False, f"{text} on average."
    text += f" on average, and one from counting cuts by {_amount(counted, unit)}."
    return bool(errors[method] < counted), text


def _amount(value: float, unit: str) -> str:
    # The format "g" would give a manager 1.2e+02 µm.
    digits = np.format_float_positional(value, 2, fractional=False, trim="-")
    return f"{digits} {unit}".strip()


def _count_misses(states: Evaluation | None, method: str) -> tuple[float, list[str]]:
    """Return the share of worn cuts that go unnoticed, and sentences about it."""
    if states is None:
        return np.nan, []
    classes = states.by_class.loc[method].query("support > 0")
    watched = classes.iloc[-1:] if states.is_ordered else classes
    sentences = [
        f"It misses {1 - row.recall:.0%} of the {row.support} cuts that are really "
        f"'{row.Index}'."
        for row in watched.itertuples()
    ]
    if states.is_ordered:
        sound = states.confusion(method).drop(index=watched.index)
        worn = watched.index[0]
        sentences.append(
            f"It calls {sound[worn].sum() / sound.to_numpy().sum():.0%} of the other "
            f"cuts '{worn}', which would give up some of a tool's life."
        )
    return 1 - watched["recall"].min(), sentences


def _best_count(states: Evaluation) -> str | None:
    """Return the best of the baselines that count cuts."""
    scores = states.summary["balanced_accuracy"]
    names = [
        m for m in scores.index if m.removesuffix(AS_WEAR) in (CUT_NUMBER, SETTINGS)
    ]
    return scores[names].idxmax() if names else None


def _decide(
    states: Evaluation | None,
    method: str,
    missed: float,
    n_tools: int,
    *,
    is_closer: bool,
) -> tuple[str, str]:
    if states is None:
        return "try", "This estimates the wear, but cannot yet say when a tool is worn."
    gaps = (
        states.differences.reset_index().query("method == @method").set_index("rival")
    )
    if CHANCE not in gaps.index:
        return (
            "try",
            "Without baselines, this does not show whether the model is of use.",
        )
    leads = gaps["interval_low"].fillna(gaps["difference"] - _CLEAR_LEAD) > 0
    rival = _best_count(states)
    if not leads[CHANCE]:
        return "wait", "Do not use this yet: it is not clearly better than guessing."
    if missed > _MANY_MISSED:
        what = "worn tools" if states.is_ordered else "cuts of one state"
        return "wait", f"Do not rely on this yet: it misses most {what}."
    if rival and gaps.loc[rival, "difference"] <= 0 and not is_closer:
        return "wait", "Counting cuts does as well here, so the signal adds little yet."
    if n_tools < _LEAST_TOOLS:
        return "try", "Promising, but too few tools were tested to rely on it."
    if missed > _FEW_MISSED:
        return "try", "Worth a trial, but it misses too much to replace your checks."
    if rival and not leads[rival]:
        return "try", "Worth a trial, though not yet clearly better than counting cuts."
    return "use", "Worth using, with a measurement now and then as a check."


def _next_steps(
    states: Evaluation | None,
    tracking: WearEvaluation | None,
    checks: pd.DataFrame | None,
    data: Any,
    method: str,
    n_tools: int,
) -> Iterator[str]:
    if states is None:
        yield "Give the thresholds of wear, so that there are states and an alarm."
    if likely := getattr(data, "likely_settings", None):
        yield f"Give it the cutting settings, which may be {', '.join(likely)}."
    if checks is not None and len(checks):
        yield (
            f"Look into the {checks['recording'].nunique()} recordings that the checks "
            f"found fault with, most often '{checks['problem'].mode()[0]}'."
        )
    if n_tools < _ENOUGH_TOOLS:
        yield f"Record more tools. With {n_tools}, every figure here is uncertain."
    if states and states.is_ordered:
        table = states.predictions
        n_worn = table["group"][table["true"] == states.labels[-1]].nunique()
        if n_worn < _ENOUGH_WORN:
            yield f"Run more tools until they are worn. Only {n_worn} got that far."
    if tracking is None:
        yield "For an alarm, measure the wear now and then, and number the cuts."
    elif method in set(tracking.alarms["method"]):
        yield "Measure a tool in use now and then: the tracker corrects itself by that."

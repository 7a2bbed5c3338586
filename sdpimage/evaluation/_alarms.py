"""Judging a tracker's foresight: its alarms, and the cuts that it said were left."""

import numpy as np
import pandas as pd

IN_TIME, LATE, MISSED = "in time", "late", "MISSED"
FALSE_ALARM, NEVER_WORN = "false alarm", "never worn"
#: The outcomes that a summary counts, by its names for them.
COUNTED = {"in_time": IN_TIME, "late": LATE, "missed": MISSED, "false": FALSE_ALARM}

_LIFE = ["repeat", "fold", "tool"]
_RISKS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5)


def time_alarms(cuts: pd.DataFrame, limit: float, is_on: pd.Series) -> pd.DataFrame:
    """Return a row for each life in one method's predictions."""
    lives = (
        cuts.assign(
            worn_cut=_worn_orders(cuts, limit), alarm_cut=cuts["order"].where(is_on)
        )
        .groupby(_LIFE, sort=False)
        .agg({"group": "first", "worn_cut": "min", "alarm_cut": "min"})
    )
    worn, alarm = lives["worn_cut"], lives["alarm_cut"]
    lives["alarm_delay"] = alarm - worn
    lives["outcome"] = np.select(
        [alarm <= worn, alarm > worn, worn.notna(), alarm.notna()],
        [IN_TIME, LATE, MISSED, FALSE_ALARM],
        NEVER_WORN,
    )
    early = (1 - alarm / worn).clip(lower=0)
    lives["life_given_up"] = early.fillna(0).where(worn.notna())
    return lives.reset_index()


def count_alarms(lives: pd.DataFrame) -> dict[str, float]:
    """Return how many lives of a repeat had each outcome, and the life given up."""
    n_repeats = lives["repeat"].nunique()
    counts = {
        f"alarms_{name}": (lives["outcome"] == outcome).sum() / n_repeats
        for name, outcome in COUNTED.items()
    }
    return counts | {"life_given_up": lives["life_given_up"].mean()}


def trade_alarms(cuts: pd.DataFrame, limit: float) -> pd.DataFrame:
    """Return what `count_alarms` would give with each of some values of max_risk."""
    rows = {
        risk: count_alarms(time_alarms(cuts, limit, cuts["risk"] > risk))
        for risk in _RISKS
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("max_risk")


def score_cuts_left(cuts: pd.DataFrame, limit: float) -> dict[str, float]:
    """Score the cuts of worn tools, up to the first that was measured as worn."""
    cuts = cuts.assign(life=_worn_orders(cuts, limit))
    cuts["life"] = cuts.groupby(_LIFE)["life"].transform("min")
    lives = cuts.drop_duplicates(["fold", "tool"])
    usual = {
        fold: lives["life"][~lives["tool"].isin(tested)].dropna().median()
        for fold, tested in lives.groupby("fold")["tool"]
    }
    cuts = cuts[cuts["order"] <= cuts["life"]]
    true = cuts["life"] - cuts["order"]
    by_median = (cuts["fold"].map(usual) - cuts["order"]).clip(lower=0)
    is_held = true.between(cuts["cuts_left_low"], cuts["cuts_left_high"])
    return {
        "cuts_left_error": (cuts["cuts_left"] - true).abs().mean(),
        "cuts_left_coverage": is_held.mean(),
        "median_life_error": (by_median - true).abs().mean(),
    }


def _worn_orders(cuts: pd.DataFrame, limit: float) -> pd.Series:
    return cuts["order"].where(cuts["measured"] & (cuts["true"] >= limit))

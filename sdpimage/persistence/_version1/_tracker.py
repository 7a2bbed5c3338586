"""Version 1 files: the tracker.

It was today's history regression alone, on wear and not its root, with no filter and
nothing learned about lives.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._numeric import Floats
from .._steps import Step
from ._models import migrate_recording_model

_NEW_PARAMS = {"max_risk": None, "settings": None, "find_cutting": True}
# No cut takes any of a life, so the cuts left are unknown; none is late or too old.
_LIFE = {
    **dict.fromkeys(["fresh_", "pace_"], 0.0),
    **dict.fromkeys(["limit_", "step_", "age_weight_", "reach_"], 1.0),
    **dict.fromkeys(["start_", "oldest_"], np.inf),
    "coef_": np.empty(0),
}
_FILTER = {"jump_": np.inf, "band_": np.inf, "gain_": 1, "narrowing_": 1.0}


def _scaler(*scales: Step) -> Step:
    """Return the ``ViewScaler`` that does what some views' scales did, side by side."""
    mean, size, clip, total = (
        np.concatenate(
            [np.broadcast_to(s.state[key], s.state["mean"].shape) for s in scales]
        )
        for key in ("mean", "size", "clip", "total")
    )
    state = {"mean_": mean, "scale_": 1 / size / total, "n_features_in_": len(mean)}
    state |= {"min_": mean - clip * size, "max_": mean + clip * size}
    return Step("ViewScaler", {"per_feature": True}, state)


def _scorer(
    scales: dict[str, Step], weights: Floats, intercept: float
) -> dict[str, Any]:
    ends = np.cumsum([len(scale.state["mean"]) for scale in scales.values()])
    parts = np.split(weights / np.sqrt(len(scales)), ends[:-1])
    coef, scalers = dict(zip(scales, parts, strict=True)), {}
    for old, new in {"load": "load", "cut_number": "age"}.items():
        if old in scales:  # These were never clipped, so the weights can scale them.
            state = _scaler(scales[old]).state
            coef[new] = coef.pop(old) * state["scale_"]
            intercept -= float(state["mean_"] @ coef[new])
    if "level" in scales:
        scalers = dict.fromkeys(["level", "load"], _scaler(scales["level"]))
    if changes := [name for name in ("features", "change") if name in scales]:
        scalers["change"] = _scaler(*(scales[name] for name in changes))
    coef["change"] = np.concatenate([[], *(coef.pop(name) for name in changes)])
    return {
        **dict.fromkeys(["compensator_", "head_"]),
        "scalers_": scalers,
        "coef_": coef,
        "intercept_": intercept,
        "power_": 1,
        "bounds_": np.empty((2, 0)),
    }


def _tracker(step: Step) -> Step:
    params = step.params | _NEW_PARAMS
    if not step.state:
        return Step(step.name, params)
    state = migrate_recording_model(step).state
    old, views = state.pop("views_").state, {}
    if old["features"] is not None:
        views["features"] = old["features"]
    if old["amplitudes"]:
        learned = old["statistics"].state | {"features_": ("mean", "std", "rms")}
        views["levels"] = Step("Amplitudes", old["statistics"].params, learned)
    scorer = _scorer(old["scales"], state.pop("coef_"), state.pop("intercept_"))
    interval = {key: state[key] for key in ("margin_", "typical_wear_")}
    options = {key: params[key] for key in ("alpha", "cut_number")}
    state |= {
        "table_": None,
        "views_": views,
        "scorer_": Step("CutScorer", options, scorer),
        "life_": Step("ToolLife", {}, _LIFE),
        "filter_": Step(
            "WearFilter", {"coverage": params["coverage"]}, _FILTER | interval
        ),
    }
    return Step(step.name, params, state)


MIGRATIONS: dict[str, Callable[[Step], Step]] = {"WearTracker": _tracker}

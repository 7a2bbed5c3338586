"""Version 1 files: models of recordings."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._steps import Step

# Version 1 kept only each channel's usual swing, and called a twentieth of that dead.
_FLOOR = np.log(0.1)


def migrate_recording_model(step: Step) -> Step:
    """Give a classifier or a tracker what the base of both now keeps."""
    state, window = dict(step.state), step.params["window"]
    levels, reading = state.pop("levels_").state, state.pop("reading_", {})
    extremes, swing = np.array([levels["low"], levels["high"]]), levels["usual_swing"]
    cutting = {
        "shortest": window,
        "usual": np.array([swing, np.abs(extremes).max(axis=0)]),
        "extremes": extremes,
        "levels": extremes,
        "floor": np.array([_FLOOR, -np.inf]),
    }
    guard = {
        "cutting": Step("Cutting", cutting),
        "loudest": levels["largest_swing"],
        "references": None,
        "limits": np.full((2, 3), np.inf),
    }
    channels = reading.get("channels")
    options: dict[str, Any] = {
        "channels": None if channels is None else tuple(channels),
        "trim": reading.get("trim", False),
        **dict.fromkeys(["sep", "decimal", "encoding", "sample_rate", "resample"]),
    }
    state |= {
        "window_": window,
        "guard_": Step("Guard", guard),
        "reading_": Step("Reading", options),
        "settings_": None,
        "n_recordings_": None,
        "groups_": [],
    }
    return Step(step.name, step.params | {"find_cutting": True}, state)


def _classifier(step: Step) -> Step:
    if not step.state:
        return Step(step.name, step.params | {"find_cutting": True})
    step = migrate_recording_model(step)
    step.state |= {"states_": None, "by_vote_": False}
    return step


def _sensors(step: Step) -> Step:
    return Step(step.name, step.state | {"units": None})


MIGRATIONS: dict[str, Callable[[Step], Step]] = {
    "RecordingClassifier": _classifier,
    "Sensors": _sensors,
}

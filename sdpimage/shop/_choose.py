"""The default models that suit a data set."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..models import (
    RecordingModel,
    WearTracker,
    image_features,
    make_classifier,
    make_regressor,
)
from ._data import CutLog, Data

CLASSIFIER, REGRESSOR, TRACKER = KINDS = "classifier", "regressor", "tracker"


@dataclass(frozen=True)
class Recipe:
    """The options that `train_model` and `compare_models` pass on to their models."""

    recipe: str
    window: int | None
    max_windows: int | None
    weights: str | os.PathLike[str] | None
    max_risk: float | None
    verbose: int

    def build(self, kind: str, data: Data) -> RecordingModel:
        """Return an unfitted model of that kind."""
        states: dict[str, Any] = {}
        if data.thresholds is not None:
            states = {"thresholds": data.thresholds, "names": data.classes}
        given: dict[str, Any] = {"window": self.window, "max_windows": self.max_windows}
        model: RecordingModel
        if kind == CLASSIFIER:
            model = make_classifier(self.recipe, random_state=0)
            if self.recipe != "default":
                given["estimator__cnn__verbose"] = self.verbose
        elif kind == REGRESSOR:
            model = make_regressor(**states, random_state=0)
        else:
            model = WearTracker(**states)
            given["max_risk"] = self.max_risk
            if isinstance(data, CutLog):
                given["settings"] = data.settings
            if self.weights is not None and model.features == "images":
                model.set_params(features=image_features())
        if self.weights is not None:
            names = [name for name in model.get_params() if name.endswith("__weights")]
            given |= dict.fromkeys(names, os.fspath(self.weights))
        return model.set_params(**{k: v for k, v in given.items() if v is not None})


def targets(kind: str, data: Data) -> tuple[Any, Any]:
    """Return the X and the y that a model of that kind is fitted on."""
    if isinstance(data, CutLog):
        return data.table, data.wear
    return data.recordings, data.y if kind == CLASSIFIER else data.wear


def find_obstacle(kind: str, data: Data) -> str | None:
    """Say what the data lacks for a model of that kind, if anything."""
    if isinstance(data, CutLog) and kind != TRACKER:
        return f"A {kind} needs recordings; a table of cuts can only train a tracker."
    if kind == CLASSIFIER:
        if data.classes:
            return None
        return (
            "There is wear but no labels, so thresholds are needed: the wear at which "
            "each later state begins, as in thresholds=[0.2, 0.45]."
            if has_wear(data)
            else "The manifest needs a column 'label' or 'wear'. If it has another "
            "name, map it as in columns={'wear': 'My name'}."
        )
    if not has_wear(data):
        return f"A {kind} needs measured wear, in a column 'wear'."
    is_ordered = isinstance(data, CutLog) or all(
        recording.order is not None for recording in data.recordings
    )
    if kind == TRACKER and not is_ordered:
        return "A tracker needs each cut's number, in a column 'order'."
    return None


def has_wear(data: Data) -> bool:
    """Tell whether any wear was measured."""
    return bool((data.wear > 0).any())


def check_states(data: Data) -> None:
    """Refuse thresholds that do not part the wear."""
    if (
        data.thresholds
        and has_wear(data)
        and np.count_nonzero([*data.counts.values()]) < 2
    ):
        raise ValueError(
            f"Wear runs from {np.nanmin(data.wear):g} to {np.nanmax(data.wear):g}, so "
            f"thresholds={data.thresholds} puts every cut in one state. Is it in the "
            "same unit?"
        )

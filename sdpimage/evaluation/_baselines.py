"""The simple models that a method has to beat."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ..features import SignalFeatures
from ..models import RecordingClassifier
from ..signals import Recording

CHANCE = "chance"
FEATURES = "classical features"
CUT_NUMBER = "cut number"


def feature_baseline(
    recordings: Sequence[Recording], like: RecordingClassifier | None
) -> RecordingClassifier:
    """Return extra trees on classical features, of the same windows as `like`."""
    trees = ExtraTreesClassifier(class_weight="balanced")
    model = RecordingClassifier(make_pipeline(SignalFeatures(), trees))
    if like is None:
        shortest = min(recording.n_times for recording in recordings)
        return model.set_params(window=min(model.window, shortest))
    return model.set_params(
        window=like.window, step=like.step, max_windows=like.max_windows
    )


def cut_number_baseline() -> Any:
    """Return a classifier for the column that `cut_numbers` gives."""
    # One feature needs next to no penalty, which would only blur the boundaries.
    logistic = LogisticRegression(C=100, class_weight="balanced", max_iter=1000)
    return make_pipeline(StandardScaler(), logistic)


def cut_numbers(recordings: Sequence[Recording]) -> NDArray[np.float64] | None:
    """Return each recording's order as a column, if all are known."""
    orders = np.array([[recording.order] for recording in recordings], np.float64)
    return orders if np.isfinite(orders).all() else None

"""The simple models that a method has to beat."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from .._numeric import Floats
from ..features import SettingsCompensator, SignalFeatures
from ..models import KnownSettings, RecordingClassifier, RecordingModel
from ..signals import Recording, choose_window

CHANCE = "chance"
FEATURES = "classical features"
CUT_NUMBER = "cut number"
SETTINGS = "settings and cut number"
BASELINES = (CHANCE, FEATURES, CUT_NUMBER, SETTINGS)


class BalancedTrees(ExtraTreesClassifier):
    """Extra trees for which classes weigh alike.

    ``class_weight="balanced"`` fails for labels such as "1" in scikit-learn 1.9.
    """

    def fit(self, X: Any, y: Any) -> Any:
        """Fit the trees."""
        return super().fit(X, y, compute_sample_weight("balanced", y))


def find_model(estimator: Any) -> RecordingModel | None:
    """Return the model of recordings that an estimator is or holds."""
    parts = [estimator, *estimator.get_params(deep=True).values()]
    return next((part for part in parts if isinstance(part, RecordingModel)), None)


def window_options(
    recordings: Sequence[Recording], like: RecordingModel | None
) -> dict[str, Any]:
    """Return the options with which a baseline cuts the same windows as `like`."""
    if like is None:
        shortest = min(recording.n_times for recording in recordings)
        return {"window": min(choose_window(recordings), shortest)}
    names = ("window", "step", "max_windows", "find_cutting")
    return {name: getattr(like, name, None) for name in names}


def feature_baseline(
    recordings: Sequence[Recording], like: RecordingModel | None
) -> RecordingClassifier:
    """Return extra trees on classical features, compensated for any settings."""
    steps = make_pipeline(SignalFeatures(), SettingsCompensator(), BalancedTrees())
    return RecordingClassifier(steps, **window_options(recordings, like))


def blind_baseline() -> Pipeline:
    """Return a classifier for the columns of `cut_numbers` or `settings_and_cuts`."""
    # So few features need next to no penalty, which would only blur the boundaries.
    logistic = LogisticRegression(C=100, class_weight="balanced", max_iter=1000)
    return make_pipeline(StandardScaler(), logistic)


def cut_numbers(recordings: Sequence[Recording]) -> Floats | None:
    """Return each recording's order as a column, if all are known."""
    orders = np.array([[recording.order] for recording in recordings], np.float64)
    return orders if np.isfinite(orders).all() else None


def settings_and_cuts(recordings: Sequence[Recording]) -> Floats | None:
    """Return the settings as columns, if there are any, with any known order."""
    if (known := KnownSettings.of(recordings)) is None:
        return None
    table = pd.DataFrame([known.read(recording, "") for recording in recordings])
    columns, orders = pd.get_dummies(table).to_numpy(float), cut_numbers(recordings)
    # Settings multiply the rate of wear, so they add to the logarithm of the age.
    return columns if orders is None else np.hstack([columns, np.log1p(orders.clip(0))])

"""The features by which a model tells recordings apart."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from .._numeric import Floats
from .._pooling import mean_by
from .._routing import refitted
from ._image_views import active, transform_with
from ._window_model import WindowModel


def embed_recordings(model: BaseEstimator, X: Any) -> Floats:
    """Return, for each recording, the mean of the features that the head is given."""
    model = refitted(model)
    if not isinstance(model, WindowModel):
        raise TypeError(
            "model must be a RecordingClassifier or a RecordingRegressor; got "
            f"{type(model).__name__}."
        )
    inspections = model._inspect_strictly(X)
    features, sources = [], []
    for windows, source in model.windowing_.batches(
        i.cut for i in inspections if i.cut
    ):
        settings = model._settings_of(inspections, source)
        features.append(_features(model.estimator_, windows, settings))
        sources.append(source)
    return mean_by(np.concatenate(sources), np.concatenate(features))


def _features(
    estimator: BaseEstimator, X: NDArray[Any], settings: pd.DataFrame | None
) -> NDArray[Any]:
    estimator = refitted(estimator)
    if not isinstance(estimator, Pipeline):
        features = estimator.embed(X) if hasattr(estimator, "embed") else X
        return np.reshape(np.asarray(features), (len(X), -1))
    *first, (_, last) = active(estimator.steps)
    for _, step in first:
        X = transform_with(step, X, settings)
    return _features(last, X, settings)

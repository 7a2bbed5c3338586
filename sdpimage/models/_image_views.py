"""Finding a model's images, and how its score depends on their features."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.pipeline import FeatureUnion, Pipeline

from .._numeric import Floats, divide_or_zero
from .._routing import call_with_metadata, refitted
from ..encoders import BaseEncoder, SDPSearch
from ..features import SettingsCompensator

# Each feature is nudged by this share of itself, well above the rounding of float32.
_NUDGE = 1e-2
_ROWS_AT_ONCE = 1024

#: Takes rows that are all variants of one window's features, and that window's index.
Onward = Callable[[NDArray[Any], int], NDArray[Any]]


@dataclass(frozen=True)
class ImageView:
    """An encoder and the network that follows it."""

    encoder: BaseEncoder
    network: BaseEstimator
    #: What the encoder is given.
    windows: NDArray[Any]
    #: The rest of the model, from the network's features to the scores.
    onward: Onward
    #: The steps that follow the network in its own pipeline.
    later: list[tuple[str, Any]]
    #: The names of the branches beside it.
    others: tuple[str, ...]


def find_views(
    step: BaseEstimator,
    X: NDArray[Any],
    settings: pd.DataFrame | None,
    method: str,
    onward: Onward = lambda scores, _: scores,
    others: tuple[str, ...] = (),
) -> Iterator[ImageView]:
    """Yield the image views of a fitted step, whose `method` gives what goes onward."""
    step = refitted(step)
    if isinstance(step, Pipeline):
        steps = active(step.steps)
        for index, (_, part) in enumerate(steps):
            encoder = part.best_estimator_ if isinstance(part, SDPSearch) else part
            later = steps[index + 1 :]
            if isinstance(encoder, BaseEncoder):
                if later and hasattr(network := refitted(later[0][1]), "saliency"):
                    rest = partial(_through, later[1:], settings, method, onward)
                    yield ImageView(encoder, network, X, rest, later[1:], others)
                return
            rest = partial(_through, later, settings, method, onward)
            own = "transform" if later else method
            yield from find_views(part, X, settings, own, rest, others)
            if later:
                X = transform_with(part, X, settings)
    elif isinstance(step, FeatureUnion):
        branches = active(step.transformer_list, keep="passthrough")
        weights = [(step.transformer_weights or {}).get(n, 1) for n, _ in branches]
        parts = [transform_with(branch, X, settings) for _, branch in branches]
        for index, (name, branch) in enumerate(branches):
            joined = partial(_beside, parts, weights, index, onward)
            beside = (*others, *(other for other, _ in branches if other != name))
            yield from find_views(branch, X, settings, "transform", joined, beside)


def active(steps: list[tuple[str, Any]], keep: str = "") -> list[tuple[str, Any]]:
    """Return the named steps that are not switched off."""
    return [(name, s) for name, s in steps if s == keep or hasattr(s, "fit")]


def transform_with(step: Any, X: NDArray[Any], settings: pd.DataFrame | None) -> Any:
    """Transform, handing the settings to the steps that take them."""
    if step == "passthrough":
        return X
    return call_with_metadata(step, "transform", X, settings=settings)


def _through(
    steps: list[tuple[str, Any]],
    settings: pd.DataFrame | None,
    method: str,
    onward: Onward,
    features: NDArray[Any],
    window: int,
) -> NDArray[Any]:
    if steps:
        own = None if settings is None else settings.iloc[[window] * len(features)]
        features = call_with_metadata(Pipeline(steps), method, features, settings=own)
    return onward(np.asarray(features), window)


def _beside(
    parts: list[NDArray[Any]],
    weights: list[float],
    index: int,
    onward: Onward,
    features: NDArray[Any],
    window: int,
) -> NDArray[Any]:
    columns = [np.asarray(part)[[window] * len(features)] for part in parts]
    columns[index] = features
    joined = np.hstack([w * part for w, part in zip(weights, columns, strict=True)])
    return onward(joined, window)


def average_features(
    view: ImageView, features: NDArray[Any], settings: pd.DataFrame | None
) -> NDArray[Any] | None:
    """Return what an average training window would give, if a later step noted it."""
    passed = features
    for _, step in view.later:
        if hasattr(step, "mean_") and np.shape(step.mean_) == features.shape[1:]:
            # This is the average under the window's own cutting settings.
            return features - (passed - step.mean_)
        if not isinstance(step, SettingsCompensator):
            break
        passed = np.asarray(transform_with(step, passed, settings))
    return None


def gradients(score: Onward, features: NDArray[Any]) -> Floats:
    """Return the slope of each window's score along each feature, by differences."""
    slopes = np.zeros(features.shape)
    for window, row in enumerate(features.astype(np.float64)):
        nudges = _NUDGE * np.abs(row)
        for start in range(0, len(row), _ROWS_AT_ONCE):
            chosen = np.arange(start, min(start + _ROWS_AT_ONCE, len(row)))
            rows = np.tile(row, (len(chosen) + 1, 1))
            rows[np.arange(len(chosen)), chosen] += nudges[chosen]
            scores = score(rows, window)
            slopes[window, chosen] = divide_or_zero(
                scores[:-1] - scores[-1], nudges[chosen]
            )
    return slopes

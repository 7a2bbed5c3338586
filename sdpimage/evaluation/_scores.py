"""Scores from confusion matrices, so that resampling groups is a matrix product."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._numeric import Floats, divide_or_zero

_MIN_GROUPS_FOR_INTERVAL = 5
_N_RESAMPLES = 2000


def count_confusions(predictions: pd.DataFrame, labels: NDArray[Any]) -> Floats:
    """Return counts by repeat, sorted group, true class and predicted class."""
    groups, group = np.unique(predictions["group"], return_inverse=True)
    true, predicted = (
        pd.Index(labels).get_indexer(predictions[column])
        for column in ("true", "predicted")
    )
    if np.any(predicted < 0):
        stray = predictions["predicted"].to_numpy()[predicted < 0].tolist()[0]
        raise ValueError(
            f"An estimator predicted {stray!r}, which is not a class of y."
        )
    repeat = predictions["repeat"].to_numpy()
    counts = np.zeros((repeat.max() + 1, len(groups), len(labels), len(labels)))
    np.add.at(counts, (repeat, group, true, predicted), 1)
    return counts


def class_scores(confusion: Floats) -> dict[str, Floats]:
    """Return each class's scores; one with nothing to divide by is 0."""
    right = np.diagonal(confusion, axis1=-2, axis2=-1)
    true, predicted = confusion.sum(axis=-1), confusion.sum(axis=-2)
    return {
        "precision": divide_or_zero(right, predicted),
        "recall": divide_or_zero(right, true),
        "f1": divide_or_zero(2 * right, true + predicted),
        "support": true,
    }


def overall_scores(confusion: Floats) -> dict[str, Floats]:
    """Return scikit-learn's accuracy, balanced accuracy and macro averages."""
    by_class = class_scores(confusion)
    support = by_class.pop("support")
    n_occurring = np.count_nonzero(support + confusion.sum(axis=-2), axis=-1)
    return {
        "accuracy": np.trace(confusion, axis1=-2, axis2=-1) / support.sum(axis=-1),
        "balanced_accuracy": by_class["recall"].sum(-1) / np.count_nonzero(support, -1),
        **{name: score.sum(axis=-1) / n_occurring for name, score in by_class.items()},
    }


def draw_groups(n_groups: int) -> Floats:
    """Return how often each resample takes each group; too few groups give none."""
    n_resamples = _N_RESAMPLES if n_groups >= _MIN_GROUPS_FOR_INTERVAL else 0
    even = np.full(n_groups, 1 / n_groups)
    return (
        np.random.default_rng(0).multinomial(n_groups, even, n_resamples).astype(float)
    )


def resampled_balanced_accuracy(counts: Floats, draws: Floats) -> Floats:
    """Return the balanced accuracy of each resample, over the repeats."""
    pooled = np.tensordot(draws, counts.mean(axis=0), axes=1)
    return overall_scores(pooled)["balanced_accuracy"]


def interval(resampled: Floats) -> dict[str, float]:
    """Return the central 95% of the resamples, or NaN without any."""
    low, high = (
        np.percentile(resampled, [2.5, 97.5]) if resampled.size else [np.nan] * 2
    )
    return {"interval_low": low, "interval_high": high}

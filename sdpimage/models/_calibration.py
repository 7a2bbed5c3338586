"""Class weights, and probabilities from the scores of a ridge."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from .._numeric import Floats
from .._pooling import mean_by

_SHARPNESS_BOUNDS = (0.1, 50.0)


def balance(labels: NDArray[np.intp]) -> Floats:
    """Return weights that sum to 1, and to the same for each class."""
    weights = 1 / np.bincount(labels)[labels]
    return weights / weights.sum()


def fit_sharpness(
    scores: Floats,
    recording: NDArray[np.intp],
    labels: NDArray[np.intp],
    default: float,
) -> float:
    """Return the factor on the scores under which recordings are most probable.

    `scores` has a row for each window, from a fit without its group, and NaN where no
    such fit knew every class. `labels` has one for each recording.
    """
    scored = np.isfinite(mean_by(recording, scores)[:, 0])
    if not scored.any():
        return default
    scores, weights = np.nan_to_num(scores), balance(labels[scored])

    def log_loss(log_sharpness: float) -> float:
        verdicts = mean_by(recording, softmax(np.exp(log_sharpness) * scores, axis=1))
        return -weights @ np.log(verdicts[scored, labels[scored]].clip(1e-12))

    return float(np.exp(minimize_scalar(log_loss, bounds=np.log(_SHARPNESS_BOUNDS)).x))

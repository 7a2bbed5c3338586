"""One score for classes and one for wear, with resamples of the test groups."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .._numeric import Floats
from ._result import Evaluation
from ._scores import count_confusions, draw_groups, resampled_balanced_accuracy
from ._wear import WearEvaluation

ACCURACY, ERROR = "balanced_accuracy", "mean_absolute_error"


class Pooled(NamedTuple):
    """A score over all test recordings."""

    name: str
    value: float
    #: The same for each resample. Results on the same groups can be subtracted.
    resampled: Floats


def pool(result: Evaluation | WearEvaluation) -> Pooled:
    """Return the score of an evaluation's only method."""
    table = result.predictions.dropna(subset=["true", "predicted"])
    n_groups = table["group"].nunique()
    draws = np.vstack([np.ones(n_groups), draw_groups(n_groups)])
    if isinstance(result, Evaluation):
        labels = pd.unique(table[["true", "predicted"]].to_numpy().ravel())
        name = ACCURACY
        scores = resampled_balanced_accuracy(count_confusions(table, labels), draws)
    else:
        errors = (table["predicted"] - table["true"]).abs().groupby(table["group"])
        name = ERROR
        scores = draws @ errors.sum().to_numpy() / (draws @ errors.size().to_numpy())
    return Pooled(name, float(scores[0]), scores[1:])

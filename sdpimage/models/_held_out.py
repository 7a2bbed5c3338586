"""Fitting a regressor of windows, and seeing how it errs on unseen groups."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags

from .._numeric import Floats, Mask
from .._routing import call_with_metadata, fit_with_metadata
from ..cnn import CNNEmbedder
from ..features import Sources
from ..signals import WindowTransformer

_N_FOLDS = 5
_UNSUPERVISED = (
    WindowTransformer | CNNEmbedder | FunctionTransformer | FeatureUnion | Pipeline
)


class _Receiver(BaseEstimator):
    """Keeps what the steps before it made, so that they need not run again."""

    def fit(self, X: Any, y: Floats) -> Self:
        self.X_ = X
        return self


def fit_and_hold_out(
    estimator: BaseEstimator, X: NDArray[Any], y: Floats, **metadata: Any
) -> tuple[BaseEstimator, Floats]:
    """Return a fitted clone, and each row's estimate from a fit without its group.

    `metadata` holds ``groups``, ``recording`` and ``settings``. The encoders, frozen
    networks and features at the start of a pipeline run once for all folds.
    """
    estimator = clone(estimator)
    steps = estimator.steps if isinstance(estimator, Pipeline) else []
    n_shared = next(
        (i for i, (_, step) in enumerate(steps[:-1]) if not _ignores_target(step)),
        max(len(steps) - 1, 0),
    )
    rest = estimator[n_shared:] if n_shared else estimator
    if n_shared:
        shared = estimator[:n_shared]
        shared.steps.append(("receiver_", _Receiver()))
        X = fit_with_metadata(shared, X, y, **metadata).steps.pop()[1].X_

    def take(rows: Mask) -> dict[str, Any]:
        return {k: v if v is None else v[rows] for k, v in metadata.items()}

    held_out = np.full(len(y), np.nan)
    sources = Sources.of(y, metadata["groups"], metadata["recording"])
    for recordings in sources.folds(_N_FOLDS):
        test = recordings[sources.recording]
        model = fit_with_metadata(clone(rest), X[~test], y[~test], **take(~test))
        held_out[test] = call_with_metadata(
            model, "predict", X[test], settings=take(test)["settings"]
        ).ravel()
    fit_with_metadata(rest, X, y, **metadata)
    if n_shared:
        estimator.steps = shared.steps + rest.steps
    return estimator, held_out


def _ignores_target(step: BaseEstimator | str | None) -> bool:
    """Tell whether that is certain. Tags do not say: `SelectKBest` requires none."""
    inner = step.get_params().values() if isinstance(step, BaseEstimator) else ()
    return all(
        isinstance(part, _UNSUPERVISED) and not get_tags(part).target_tags.required
        for part in (step, *inner)
        if hasattr(part, "fit")
    )

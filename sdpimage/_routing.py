"""Getting groups, recordings and settings to the steps that take them."""

from collections.abc import Iterator, Mapping
from inspect import signature
from typing import Any, ClassVar, Self

from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object

Metadata = dict[str, Any]

_SEARCHES = (GridSearchCV, RandomizedSearchCV)
_METHODS = ("fit", "transform", "predict", "predict_proba", "decision_function")


def fit_with_metadata(estimator: BaseEstimator, X: Any, y: Any, **metadata: Any) -> Any:
    """Fit `estimator`, handing each item to every step and splitter that takes it.

    This changes the steps' metadata requests, so pass a clone.
    """
    metadata = {name: value for name, value in metadata.items() if value is not None}
    if not _taken_by(estimator, "fit", metadata):
        with config_context(enable_metadata_routing=True):
            try:
                if routed := _route(estimator, metadata):
                    return estimator.fit(X, y, **routed)
            finally:
                _remove_sinks(estimator)
    with config_context(enable_metadata_routing=False):
        return estimator.fit(X, y, **_by_step_name(estimator, metadata))


def call_with_metadata(estimator: Any, method: str, X: Any, **metadata: Any) -> Any:
    """Call a fitted estimator, handing each item to every step that takes it."""
    metadata = {name: value for name, value in metadata.items() if value is not None}
    if not any(takes(estimator, name) for name in metadata):
        return getattr(estimator, method)(X)
    estimator = refitted(estimator)
    if isinstance(estimator, Pipeline):
        *first, last = [s for _, s in estimator.steps if s not in (None, "passthrough")]
        for step in first:
            X = call_with_metadata(step, "transform", X, **metadata)
        return call_with_metadata(last, method, X, **metadata)
    if taken := _taken_by(estimator, method, metadata):
        return getattr(estimator, method)(X, **taken)
    with config_context(enable_metadata_routing=True):
        wanted = get_routing_for_object(estimator).consumes(method, metadata)
        return getattr(estimator, method)(X, **{k: metadata[k] for k in wanted})


def takes(estimator: Any, name: str) -> bool:
    """Tell whether any step of an estimator is fitted with that item."""
    return any(_taken_by(step, "fit", {name: None}) for step in _parts(estimator))


def refitted(estimator: Any) -> Any:
    """Return the estimator that a fitted search chose, or else the estimator."""
    while isinstance(estimator, _SEARCHES):
        estimator = getattr(estimator, "best_estimator_", estimator.estimator)
    return estimator


def last_step(estimator: Any) -> Any:
    """Return the step that has the last word."""
    estimator = refitted(estimator)
    return (
        last_step(estimator.steps[-1][1])
        if isinstance(estimator, Pipeline)
        else estimator
    )


class _Sink(BaseEstimator):
    """Asks for every item, so that a search hands them to steps that it swaps in."""

    __metadata_request__fit: ClassVar = dict.fromkeys(
        ["groups", "recording", "settings"], True
    )

    def fit(self, X: Any, y: Any = None, **metadata: Any) -> Self:
        self.is_fitted_ = True
        return self

    def transform(self, X: Any) -> Any:
        return X


def _taken_by(step: Any, method: str, metadata: Metadata) -> Metadata:
    names = signature(getattr(step, method)).parameters if hasattr(step, method) else ()
    return {name: value for name, value in metadata.items() if name in names}


def _parts(value: Any) -> Iterator[Any]:
    """Yield every estimator in a value, those in a search's grid included."""
    if isinstance(value, BaseEstimator):
        yield value
        value = [item for name, item in vars(value).items() if not name.endswith("_")]
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _parts(item)


def _route(estimator: BaseEstimator, metadata: Metadata) -> Metadata:
    """Make the steps request what they take, and return what would reach any."""
    try:
        for step in _parts(estimator):
            if isinstance(step, _SEARCHES) and isinstance(step.estimator, Pipeline):
                grid = (
                    "param_grid"
                    if hasattr(step, "param_grid")
                    else "param_distributions"
                )
                if list(_parts(getattr(step, grid))):
                    step.estimator.steps.insert(0, ("sink", _Sink()))
            for method in _METHODS:
                request = getattr(step, f"set_{method}_request", None)
                if request and (names := _taken_by(step, method, metadata)):
                    request(**dict.fromkeys(names, True))
        consumed = get_routing_for_object(estimator).consumes("fit", metadata)
    except NotImplementedError:  # Some steps refuse routing: AdaBoost, and all of aeon.
        return {}
    return {name: metadata[name] for name in consumed}


def _remove_sinks(estimator: Any) -> None:
    for step in _parts(estimator):
        if isinstance(step, Pipeline) and isinstance(step.steps[0][1], _Sink):
            del step.steps[0]
        if isinstance(step, _SEARCHES):
            _remove_sinks(getattr(step, "best_estimator_", None))


def _by_step_name(estimator: Any, metadata: Metadata) -> Metadata:
    """Return the arguments of `fit` without routing, which stop at a FeatureUnion."""
    if isinstance(estimator, Pipeline):
        return {
            f"{step_name}__{name}": value
            for step_name, step in estimator.steps
            for name, value in _by_step_name(step, metadata).items()
        }
    if isinstance(estimator, _SEARCHES):
        groups = {"groups": metadata.get("groups")}
        return _by_step_name(estimator.estimator, metadata) | groups
    return _taken_by(estimator, "fit", metadata)

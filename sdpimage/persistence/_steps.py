"""Estimators taken apart into plain steps, and put together again."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass
from importlib import import_module
from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import FeatureUnion, Pipeline

#: A file can name only the estimators and records that these packages offer.
_PACKAGES = ("signals", "features", "encoders", "cnn", "models")
# scikit-learn's other parameters change no result, and differ between its releases.
_CONTAINERS: dict[type, tuple[str, ...]] = {
    Pipeline: ("steps",),
    FeatureUnion: ("transformer_list", "transformer_weights"),
}


@dataclass
class Step:
    """An estimator or a record, as a file holds it."""

    name: str
    #: Every argument of the constructor, so that a later default changes nothing.
    params: dict[str, Any] = field(default_factory=dict)
    #: What `fit` learned.
    state: dict[str, Any] = field(default_factory=dict)
    #: What a fitted network's `_export_network` gave.
    network: dict[str, Any] | None = None


def take_apart(instance: Any) -> Step:
    """Return the step for an instance, whose own parts are still whole."""
    kind = type(instance)
    if _find_class(kind.__name__) is not kind:
        raise TypeError(
            f"A model file cannot store {kind.__name__}. Save this model with "
            "joblib.dump, which stores any estimator, but whose files run code when "
            "loaded."
        )
    step = Step(kind.__name__, {k: getattr(instance, k) for k in _parameters(kind)})
    if issubclass(kind, BaseEstimator) and kind not in _CONTAINERS:
        in_network = getattr(instance, "_network_attributes", ())
        step.state = {
            key: value
            for key, value in vars(instance).items()
            if _is_learned(key) and key not in in_network
        }
    if step.state and hasattr(instance, "_export_network"):
        step.network = instance._export_network()
    return step


def put_together(step: Step) -> Any:
    """Return the instance for a step whose own parts are whole."""
    kind = _find_class(step.name)
    if kind is None:
        raise ValueError(f"there is no step {step.name!r}")
    if odd := set(step.params) ^ set(_parameters(kind)):
        raise ValueError(f"{step.name} lacks or has no parameters {sorted(odd)}")
    if odd := {key for key in step.state if not _is_learned(key)}:
        raise ValueError(f"{step.name} has no state {sorted(odd)}")
    instance = kind(**step.params)
    vars(instance).update(step.state)
    if step.network is not None:
        instance._import_network(**step.network)
    return instance


def map_steps(value: Any, function: Callable[[Step], Any]) -> Any:
    """Replace each step in a value by what `function` makes of it, innermost first."""
    if isinstance(value, Step):
        parts = (value.params, value.state, value.network)
        return function(Step(value.name, *map_steps(parts, function)))
    if isinstance(value, dict):
        return {key: map_steps(item, function) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map_steps(item, function) for item in value)
    if isinstance(value, np.ndarray) and value.dtype == object:
        return np.frompyfunc(lambda item: map_steps(item, function), 1, 1)(value)
    return value


def _is_learned(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _find_class(name: str) -> Any:
    if container := next((c for c in _CONTAINERS if c.__name__ == name), None):
        return container
    for package in (import_module(f"sdpimage.{name}") for name in _PACKAGES):
        kind = getattr(package, name) if name in package.__all__ else None
        if isinstance(kind, type) and (
            issubclass(kind, BaseEstimator) or is_dataclass(kind)
        ):
            return kind
    return None


def _parameters(kind: Any) -> tuple[str, ...]:
    if is_dataclass(kind):
        return tuple(field.name for field in fields(kind))
    return _CONTAINERS.get(kind) or tuple(signature(kind).parameters)

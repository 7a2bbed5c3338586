"""Getting `groups` to the estimators that need them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.model_selection import GroupShuffleSplit
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from ._validation import check_one_each

_N_DRAWS = 100


def require_groups(
    groups: ArrayLike | None, count: int, unit: str, *, option: str
) -> NDArray[np.intp]:
    """Return the index of each row's group, or explain how to pass the groups."""
    if groups is None:
        raise ValueError(
            f"{option} needs groups, which scikit-learn gives to the splitter and not "
            "to the steps. Call fit(X, y, groups=groups). In a Pipeline, name the "
            "step: cross_validate(pipeline, X, y, groups=groups, "
            "params={'<step>__groups': groups}). With metadata routing on, after "
            "sklearn.set_config(enable_metadata_routing=True), pass "
            "params={'groups': groups} alone. RecordingClassifier does this for you."
        )
    groups = check_one_each(groups, "groups", count, unit)
    codes = np.unique(groups, return_inverse=True)[1]
    if codes.max() == 0:
        raise ValueError(f"{option} needs at least two groups; got one.")
    return codes


def hold_out_groups(
    y: NDArray[Any], groups: NDArray[Any], fraction: float, seed: int
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return training rows that hold every class, and the held-out groups' rows."""
    n_groups = len(np.unique(groups))
    n_held_out = min(max(round(fraction * n_groups), 1), n_groups - 1)
    draws = GroupShuffleSplit(_N_DRAWS, test_size=n_held_out, random_state=seed)
    labels = np.unique(y, return_inverse=True)[1]

    def n_classes(rows: NDArray[np.intp]) -> int:
        return int(np.count_nonzero(np.bincount(labels[rows])))

    train, held_out = max(
        draws.split(y, y, groups), key=lambda split: tuple(map(n_classes, split))
    )
    if n_classes(train) <= labels.max():
        raise ValueError(
            f"Holding out {n_held_out} of the {n_groups} groups took a whole class out "
            f"of training in each of {_N_DRAWS} draws; hold out a smaller fraction, or "
            "record each class in more groups."
        )
    return train, held_out


def fit_with_groups(estimator: BaseEstimator, X: Any, y: Any, groups: Any) -> Any:
    """Fit `estimator`, handing `groups` to every step and splitter that takes them.

    This changes the steps' metadata requests, so pass a clone.
    """
    if has_fit_parameter(estimator, "groups"):
        return estimator.fit(X, y, groups=groups)
    with config_context(enable_metadata_routing=True):
        for step in estimator.get_params(deep=True).values():
            if isinstance(step, BaseEstimator) and has_fit_parameter(step, "groups"):
                step.set_fit_request(groups=True)
        if get_routing_for_object(estimator).consumes("fit", ["groups"]):
            return estimator.fit(X, y, groups=groups)
    return estimator.fit(X, y)

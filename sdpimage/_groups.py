"""Requiring groups, and holding some out."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import GroupShuffleSplit

from ._validation import check_number, check_one_each, encode_labels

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
    y: ArrayLike,
    groups: ArrayLike,
    *,
    fraction: float = 0.2,
    random_state: int | np.random.RandomState | None = None,
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Split rows in two, with groups kept whole and every class left to train on.

    Of 100 random draws it takes the first that holds out the most classes.

    Parameters
    ----------
    y, groups : array-like of shape (n_rows,)
        The class and the group of each recording or window.
    fraction : float, default=0.2
        The share of the groups to hold out: at least one, and never all.
    random_state : int, RandomState or None, default=None
        Seeds the draws.

    Returns
    -------
    train, held_out : ndarray
        The indices of the rows on each side.

    Examples
    --------
    >>> from sdpimage import hold_out_groups
    >>> hold_out_groups(["new", "worn", "new"], ["T1", "T1", "T2"])
    (array([0, 1]), array([2]))
    """
    labels = encode_labels(y, len(np.asarray(y)), "row")[1]
    groups = require_groups(groups, len(labels), "row", option="hold_out_groups")
    check_number(fraction, "fraction", high=1)
    n_groups = len(np.unique(groups))
    n_held_out = min(max(round(fraction * n_groups), 1), n_groups - 1)
    draws = GroupShuffleSplit(_N_DRAWS, test_size=n_held_out, random_state=random_state)

    def n_classes(rows: NDArray[np.intp]) -> int:
        return int(np.count_nonzero(np.bincount(labels[rows])))

    train, held_out = max(
        draws.split(labels, labels, groups),
        key=lambda split: tuple(map(n_classes, split)),
    )
    if n_classes(train) <= labels.max():
        raise ValueError(
            f"Holding out {n_held_out} of the {n_groups} groups took a whole class out "
            f"of training in each of {_N_DRAWS} draws; hold out a smaller fraction, or "
            "record each class in more groups."
        )
    return train, held_out

"""How a score on unseen tools grows with the number of training tools."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, is_regressor
from sklearn.utils import check_random_state

from .._progress import progress
from .._validation import check_count, check_one_each
from ._evaluate import evaluate
from ._pooled import pool
from ._scores import interval
from ._splits import find_groups, make_folds

_N_SIZES = 5


def tool_learning_curve(
    estimator: BaseEstimator,
    recordings: Any,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    n_tools: Sequence[int] | None = None,
    cv: Any = None,
    n_repeats: int = 3,
    random_state: int | np.random.RandomState | None = 0,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """Measure how the score on unseen tools grows with the number of training tools.

    In each grouped fold the training tools are put in a random order, and the estimator
    is trained on the first few of them. The test recordings are the same at every size.
    If the curve is still improving at its end, more tools are likely to help.

    Parameters
    ----------
    estimator : estimator
        A classifier, regressor or tracker of recordings.
    recordings, y, groups, cv, n_jobs, verbose
        See :func:`evaluate`. Where a group holds several tools, groups are counted.
    n_tools : sequence of int, default=None
        The numbers of training tools. None takes up to five, from the fewest that hold
        two classes, or two for wear, to the most that every fold has.
    n_repeats : int, default=3
        The number of random orders, whose scores are averaged.
    random_state : int, RandomState or None, default=0
        Seeds the orders.

    Returns
    -------
    DataFrame
        A row for each of ``n_tools``. ``score`` is the balanced accuracy or, for wear,
        the mean absolute error, and ``columns.name`` says which. Its 95% interval,
        ``interval_low`` to ``interval_high``, comes from resampling the test groups,
        and is NaN for fewer than five. ``std`` is the spread between the orders.

    See Also
    --------
    ToolCurveDisplay : Draw the result.
    sklearn.model_selection.learning_curve : Counts rows, not tools.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.pipeline import make_pipeline
    >>> from sdpimage import SignalFeatures, make_milling, tool_learning_curve
    >>> simulated = make_milling(n_tools=3, duration=0.1, random_state=0)
    >>> bayes = make_pipeline(SignalFeatures(), GaussianNB())
    >>> tool_learning_curve(bayes, simulated.recordings, simulated.y).index.tolist()
    [1, 2]
    """
    X = recordings if hasattr(recordings, "shape") else list(recordings)
    groups, rng = find_groups(X, groups), check_random_state(random_state)
    labels = _labels(y, len(groups), is_wear=is_regressor(estimator))
    strata = labels.fillna(labels.mode()[0]).to_numpy()
    folds = make_folds(cv, X, strata, groups)
    orders = [
        [_draw_order(labels[train].dropna(), groups, rng) for train, _ in folds]
        for _ in range(check_count(n_repeats, "n_repeats"))
    ]
    fewest = max(needed for repeat in orders for _, needed in repeat)
    most = min(len(order) for order, _ in orders[0])
    if n_tools is None:
        # Models of wear hold a tool out for their intervals.
        first = min(2, most) if is_regressor(estimator) else fewest
        n_tools = np.geomspace(first, most, _N_SIZES).round().astype(int).tolist()
    sizes = _check_sizes(n_tools, fewest, most)

    rows = []
    for size in progress(sizes, "training tools", verbose=verbose):
        chosen = [tuple(frozenset(o[:size]) for o, _ in repeat) for repeat in orders]
        # With all of its tools, a fold is the same in every order.
        scored = {}
        for tools in dict.fromkeys(chosen):
            smaller = [
                (train[np.isin(groups[train], list(own))], test)
                for (train, test), own in zip(folds, tools, strict=True)
            ]
            options: dict[str, Any] = {"baselines": False, "n_jobs": n_jobs}
            scored[tools] = pool(
                evaluate(estimator, X, y, groups, cv=smaller, **options)
            )
        names, values, resampled = zip(
            *(scored[tools] for tools in chosen), strict=True
        )
        ends = interval(np.mean(resampled, axis=0))
        rows.append({"score": np.mean(values), **ends, "std": pd.Series(values).std()})
    table = pd.DataFrame(rows, pd.Index(sizes, name="n_tools"))
    return table.rename_axis(columns=names[0])


def _labels(y: ArrayLike, count: int, *, is_wear: bool) -> pd.Series:
    """Return each recording's class, of which wear has one, or NaN without a label."""
    values = np.asarray(y, object)
    is_missing = check_one_each(pd.isna(values), "y", count, "recording")
    labels = pd.Series("wear" if is_wear else values, range(count), object)
    labels = labels.mask(is_missing).where(labels != "")
    if labels.isna().all():
        raise ValueError("y has no value for any recording.")
    return labels


def _draw_order(
    labels: pd.Series, groups: NDArray[Any], rng: np.random.RandomState
) -> tuple[list[Any], int]:
    """Return the labelled groups in a random order, and how many a model needs."""
    classes = labels.groupby(groups[labels.index]).agg(set)
    order = rng.permutation(classes.index).tolist()
    if len(first := classes[order[0]]) > 1 or labels.nunique() == 1:
        return order, 1
    # No classifier trains on one class, so the second group brings another.
    second = next(group for group in order if classes[group] != first)
    return list(dict.fromkeys([order[0], second, *order])), 2


def _check_sizes(n_tools: Sequence[int], fewest: int, most: int) -> list[int]:
    if np.ndim(n_tools) != 1 or not len(n_tools):
        raise ValueError(f"n_tools must list at least one number; got {n_tools!r}.")
    sizes = sorted({check_count(size, "n_tools") for size in n_tools})
    if not fewest <= sizes[0] <= sizes[-1] <= most:
        raise ValueError(
            f"n_tools must lie from {fewest}, the fewest that can be trained on, to "
            f"{most}, the most that every fold has; got {sizes}."
        )
    return sizes

"""Judging estimators side by side on the same grouped folds."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import is_regressor
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import get_tags

from ..models import RecordingClassifier, RecordingModel, RecordingRegressor
from ..signals import (
    Recording,
    WindowTransformer,
    as_recordings,
    refuse_repeated_cuts,
    refuse_shared_signals,
)
from ._baselines import BASELINES
from ._classes import evaluate_classes
from ._result import Evaluation
from ._runs import run_trials
from ._splits import find_groups, is_cut_table
from ._wear import evaluate_wear
from ._wear_result import WearEvaluation


def evaluate(
    estimators: Any,
    recordings: Any,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    cv: Any = None,
    n_repeats: int = 1,
    labels: ArrayLike | None = None,
    leakage: bool = False,
    baselines: bool = True,
    measure_every: int | None = None,
    return_estimators: bool = False,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Evaluation | WearEvaluation:
    """Judge estimators on groups that they were not fitted on.

    Parameters
    ----------
    estimators : estimator or dict of estimators by name
        Each is cloned for each fold and given the recordings as they are passed here,
        with the groups for every step that takes them. Wrap a classifier of windows in
        :class:`RecordingClassifier`; for a list of recordings, one that starts with an
        encoder or :class:`SignalFeatures` is wrapped for you.
    recordings : list of Recording or array-like
        The recordings. An array holds one in each row. A :class:`WearTracker` also
        takes a DataFrame with a row for each cut.
    y : array-like of shape (n_recordings,)
        For classifiers, the class of each recording; those without one ("", None or
        NaN) are skipped and counted. For regressors and trackers, the wear, and NaN
        where it was not measured. Interpolated cuts are trained on, and never scored.
    groups : array-like of shape (n_recordings,), default=None
        What must stay on one side of a split. None means the recordings' own.
    cv : int, splitter or iterable of (train, test), default=None
        None gives five grouped folds, or one for each group if there are no more or if
        five would leave a class out of training. An integer gives that many grouped
        folds. A split with a group on both sides is refused.
    n_repeats : int, default=1
        Runs on the same folds. Repeat r adds r to each ``random_state``, taken as 0
        where it is not an integer.
    labels : array-like, default=None
        The order of the classes in the tables. None takes the order of the states from
        the data, or else sorts them.
    leakage : bool, default=False
        Add the score that five folds of shuffled windows would have given, a verdict
        for each window, labelled as leakage.
    baselines : bool, default=True
        Add "chance", "classical features" (extra trees on :class:`SignalFeatures` of
        the first method's windows) and, if every ``Recording.order`` is known, "cut
        number" (logistic regression on that alone). Where there are settings, the trees
        get them too, and "settings and cut number" knows nothing else.
    measure_every : int, default=None
        Tell a tracker the wear at every so many of a test tool's measured cuts, and
        score only the others. None tells it none.
    return_estimators : bool, default=False
        Keep the fitted clones in the result.
    n_jobs : int, default=None
        The number of fits to run at once.
    verbose : int, default=0
        Above 0, show a progress bar on a terminal.

    Returns
    -------
    Evaluation or, for regressors and trackers, WearEvaluation

    Raises
    ------
    ValueError
        If a tool or a signal could reach both sides of a split.

    See Also
    --------
    ToolKFold : The same folds, for scikit-learn's own functions.
    make_report : The result as a page.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.pipeline import make_pipeline
    >>> from sdpimage import SignalFeatures, evaluate, make_milling
    >>> simulated = make_milling(n_tools=4, random_state=0)
    >>> bayes = {"Bayes": make_pipeline(SignalFeatures(), GaussianNB())}
    >>> result = evaluate(bayes, simulated.recordings, simulated.y)
    >>> result.summary.index.tolist()
    ['Bayes', 'classical features', 'cut number', 'chance']
    """
    X = recordings if hasattr(recordings, "shape") else list(recordings)
    parsed = None if is_cut_table(X) else as_recordings(X)
    groups = find_groups(parsed or X, groups)
    methods = _name_methods(estimators, baselines=baselines)
    if parsed:
        refuse_repeated_cuts(parsed)
        refuse_shared_signals(parsed, groups)
    run = partial(
        run_trials,
        n_repeats=n_repeats,
        keep_estimators=return_estimators,
        n_jobs=n_jobs,
        verbose=verbose,
    )
    tasks = set(map(_estimates_wear, methods.values()))
    if len(tasks) > 1:
        raise TypeError(
            "estimators mixes regressors or trackers, which take wear, with "
            "classifiers, which take states; evaluate them in two calls."
        )
    methods = {name: _for_input(method, X) for name, method in methods.items()}
    if tasks == {True}:
        if leakage or labels is not None:
            raise ValueError("leakage and labels are for classifiers, not for wear.")
        return evaluate_wear(
            methods,
            X,
            parsed,
            y,
            groups,
            cv,
            run,
            baselines=baselines,
            measure_every=measure_every,
        )
    if measure_every is not None or parsed is None:
        raise ValueError("measure_every and tables of cuts are for a WearTracker.")
    return evaluate_classes(
        methods,
        X,
        parsed,
        y,
        groups,
        cv,
        run,
        labels=labels,
        leakage=leakage,
        baselines=baselines,
    )


def _estimates_wear(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and bool(is_regressor(estimator))


def _name_methods(estimators: Any, *, baselines: bool) -> dict[str, Any]:
    if not isinstance(estimators, Mapping):
        estimators = {type(estimators).__name__: estimators}
    if not estimators:
        raise ValueError("estimators is empty; give at least one.")
    for name, estimator in estimators.items():
        if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
            raise TypeError(
                "estimators must be an estimator or a dict of them by name; got "
                f"{type(estimator).__name__}."
            )
        if baselines and name in BASELINES:
            raise ValueError(
                f"estimators has the name {name!r}, which is a baseline's; rename it, "
                "or pass baselines=False."
            )
    return {str(name): each for name, each in estimators.items()}


def _for_input(estimator: Any, X: Any) -> Any:
    """Return the estimator, wrapped if it takes windows and `X` holds recordings."""
    if not isinstance(X, list):
        return estimator
    first = _first_steps(estimator)
    wrapper = RecordingRegressor if _estimates_wear(estimator) else RecordingClassifier
    if any(isinstance(step, WindowTransformer) for step in first):
        return wrapper(estimator)
    if isinstance(X[0], Recording) and any(map(_takes_only_numbers, first)):
        raise TypeError(
            f"{type(estimator).__name__} takes rows of numbers, not recordings; wrap "
            f"it in {wrapper.__name__}."
        )
    return estimator


def _first_steps(estimator: Any) -> list[Any]:
    """Return the steps that the data would go straight into."""
    if isinstance(estimator, Pipeline):
        inner = [estimator.steps[0][1]]
    elif isinstance(estimator, FeatureUnion):
        inner = [step for _, step in estimator.transformer_list]
    elif isinstance(estimator, RecordingModel):
        inner = []
    elif isinstance(getattr(estimator, "estimators", None), list):
        inner = [step for _, step in estimator.estimators]
    else:
        held = getattr(estimator, "estimator", None)
        inner = [] if held is None else [held]
    return [step for part in inner for step in _first_steps(part)] or [estimator]


def _takes_only_numbers(step: Any) -> bool:
    is_theirs = type(step).__module__.startswith("sklearn.")
    return is_theirs and not get_tags(step).no_validation

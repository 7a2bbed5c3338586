"""Judging estimators side by side on the same grouped folds."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import FeatureUnion, Pipeline

from .._validation import check_one_each, encode_labels
from ..models import RecordingClassifier, WearTracker
from ..signals import WindowTransformer, as_recordings, make_windows
from ._baselines import (
    CHANCE,
    CUT_NUMBER,
    FEATURES,
    cut_number_baseline,
    cut_numbers,
    feature_baseline,
)
from ._result import Evaluation
from ._runs import Trial, run_trials
from ._splits import make_folds
from ._wear import WearEvaluation, tracker_trials

_SHUFFLED_FOLDS = 5


def evaluate(
    estimators: Any,
    recordings: Any,
    y: ArrayLike,
    groups: ArrayLike,
    *,
    cv: Any = None,
    n_repeats: int = 1,
    labels: ArrayLike | None = None,
    leakage: bool = False,
    baselines: bool = True,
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
        The recordings. An array holds one in each row.
    y, groups : array-like of shape (n_recordings,)
        The class and the tool of each recording. If the estimators are
        :class:`WearTracker`, `y` is the measured wear, and the baseline is a tracker
        that knows only the cut number.
    cv : int, splitter or iterable of (train, test), default=None
        None gives five grouped folds, or one for each group if there are no more or if
        five would leave a class out of training. An integer gives that many grouped
        folds. A split with a group on both sides is refused.
    n_repeats : int, default=1
        Runs on the same folds. Repeat r adds r to each ``random_state``, taken as 0
        where it is not an integer.
    labels : array-like, default=None
        The order of the classes in the tables. None sorts them.
    leakage : bool, default=False
        Add the score that five folds of shuffled windows would have given, a verdict
        for each window, labelled as leakage.
    baselines : bool, default=True
        Add "chance", "classical features" (extra trees on :class:`SignalFeatures` of
        the first method's windows) and, if every ``Recording.order`` is known, "cut
        number" (logistic regression on that alone).
    return_estimators : bool, default=False
        Keep the fitted clones in the result.
    n_jobs : int, default=None
        The number of fits to run at once.
    verbose : int, default=0
        Above 0, show a progress bar on stderr.

    Returns
    -------
    Evaluation or, for trackers, WearEvaluation

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.pipeline import make_pipeline
    >>> from sdpimage import SignalFeatures, evaluate, make_milling
    >>> simulated = make_milling(n_tools=4, random_state=0)
    >>> bayes = {"Bayes": make_pipeline(SignalFeatures(), GaussianNB())}
    >>> result = evaluate(bayes, simulated.recordings, simulated.y, simulated.groups)
    >>> result.summary.index.tolist()
    ['Bayes', 'classical features', 'cut number', 'chance']
    """
    parsed = as_recordings(recordings)
    X = recordings if hasattr(recordings, "shape") else list(recordings)
    groups = check_one_each(groups, "groups", len(parsed), "recording")
    methods = _name_methods(estimators, X, baselines=baselines)
    run = partial(
        run_trials,
        n_repeats=n_repeats,
        keep_estimators=return_estimators,
        n_jobs=n_jobs,
        verbose=verbose,
    )
    if any(isinstance(method, WearTracker) for method in methods.values()):
        if leakage or labels is not None:
            raise ValueError(
                "leakage and labels are for classifiers, not a WearTracker."
            )
        trials = tracker_trials(methods, parsed, y, groups, cv, baselines=baselines)
        thresholds = {
            name: trial.estimator.thresholds for name, trial in trials.items()
        }
        return WearEvaluation(run(trials), thresholds)

    classes, codes = encode_labels(y, len(parsed), "recording")
    y, labels = classes[codes], _check_labels(labels, classes)
    folds = make_folds(cv, X, y, groups)
    trials = {
        name: Trial(method, X, y, groups, folds) for name, method in methods.items()
    }
    shuffled = {
        f"{name} (leakage: shuffled windows)": _shuffle_windows(trial)
        for name, trial in trials.items()
        if leakage
    }
    if baselines:
        like = next(filter(None, map(_find_windowing, methods.values())), None)
        trials[FEATURES] = Trial(
            feature_baseline(parsed, like), parsed, y, groups, folds
        )
        if (orders := cut_numbers(parsed)) is not None:
            trials[CUT_NUMBER] = Trial(cut_number_baseline(), orders, y, groups, folds)
    runs = run(trials | shuffled)
    leaked = {name: runs.pop(name) for name in shuffled}
    return Evaluation(runs, leaked, labels, guess_among=classes if baselines else None)


def _check_labels(labels: ArrayLike | None, classes: NDArray[Any]) -> NDArray[Any]:
    order = classes if labels is None else np.asarray(labels)
    listed = order.tolist() if order.ndim == 1 else []
    if len(set(listed)) < len(listed) or not set(classes.tolist()) <= set(listed):
        raise ValueError(
            f"labels must list each class of y once, {classes.tolist()}; "
            f"got {labels!r}."
        )
    return order


def _name_methods(estimators: Any, X: Any, *, baselines: bool) -> dict[str, Any]:
    if not isinstance(estimators, Mapping):
        estimators = {type(estimators).__name__: estimators}
    if not estimators:
        raise ValueError("estimators is empty; give at least one.")
    methods = {}
    for name, estimator in estimators.items():
        if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
            raise TypeError(
                "estimators must be a classifier or a dict of them by name; got "
                f"{type(estimator).__name__}."
            )
        if baselines and name in (CHANCE, FEATURES, CUT_NUMBER):
            raise ValueError(
                f"estimators has the name {name!r}, which is a baseline's; rename it, "
                "or pass baselines=False."
            )
        needs_windows = isinstance(X, list) and _takes_windows(estimator)
        methods[str(name)] = (
            RecordingClassifier(estimator) if needs_windows else estimator
        )
    return methods


def _takes_windows(estimator: Any) -> bool:
    """Tell whether the data would go straight into one of our window transformers."""
    if isinstance(estimator, Pipeline):
        return _takes_windows(estimator.steps[0][1])
    if isinstance(estimator, FeatureUnion):
        return any(_takes_windows(step) for _, step in estimator.transformer_list)
    if hasattr(estimator, "estimator") and not isinstance(
        estimator, RecordingClassifier
    ):
        return _takes_windows(estimator.estimator)
    return isinstance(estimator, WindowTransformer)


def _find_windowing(estimator: Any) -> RecordingClassifier | None:
    parts = [estimator, *estimator.get_params(deep=True).values()]
    return next((part for part in parts if isinstance(part, RecordingClassifier)), None)


def _shuffle_windows(trial: Trial) -> Trial:
    """Return the trial with each window as a recording, and folds blind to groups."""
    X, y, groups = trial.X, trial.y, trial.groups
    if (cut := _find_windowing(trial.estimator)) is not None:
        w = make_windows(
            X, y, groups, window=cut.window, step=cut.step, max_windows=cut.max_windows
        )
        X, y, groups = w.X, w.y, w.groups
    folds = StratifiedKFold(_SHUFFLED_FOLDS, shuffle=True, random_state=0).split(y, y)
    return Trial(trial.estimator, X, y, groups, list(folds))

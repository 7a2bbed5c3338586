"""Fitting the default model that serves a data set best."""

import os
import warnings
from typing import Any

import numpy as np

from .._numeric import spread
from .._validation import check_option
from ..datasets import Manifest
from ..evaluation import advise
from ..models import RecordingModel
from ._choose import (
    CLASSIFIER,
    KINDS,
    REGRESSOR,
    TRACKER,
    Recipe,
    check_states,
    find_obstacle,
    targets,
)
from ._compare import try_models
from ._data import CutLog, Data

_N_FOLDS = 3
_MAX_TRIED = 300


def train_model(
    data: Data,
    kind: str = "auto",
    *,
    recipe: str = "default",
    window: int | None = None,
    max_windows: int | None = None,
    weights: str | os.PathLike[str] | None = None,
    max_risk: float | None = None,
    verbose: int = 0,
) -> RecordingModel:
    """Fit a default model on all of a data set, as ``sdpimage train`` does.

    The model is first tried on three folds of unseen tools, and keeps that score for
    :func:`describe_model`. A model of single cuts is tried on at most 300 recordings,
    and the papers' recipes, which train slowly, are not tried.

    Parameters
    ----------
    data : Manifest or CutLog
        From :func:`read_manifest` or :func:`read_cut_log`.
    kind : {"auto", "classifier", "regressor", "tracker"}, default="auto"
        "auto" judges single cuts. Where the data has wear and thresholds, it takes the
        regressor unless the classifier does better in that trial. A log of cuts always
        gives a tracker.
    recipe : str, default="default"
        The classifier; see :func:`make_classifier`.
    window, max_windows : int, default=None
        See :func:`make_windows`. None keeps each model's own.
    weights : path-like, default=None
        A file of the network's pretrained weights, in place of a download.
    max_risk : float, default=None
        See :class:`WearTracker`. None keeps its default.
    verbose : int, default=0
        Above 0, show progress bars on a terminal.

    Returns
    -------
    RecordingClassifier, RecordingRegressor or WearTracker

    See Also
    --------
    compare_models : Says which kind to train, and whether to trust it.
    save_model : Keeps the result.

    Examples
    --------
    >>> from sdpimage import make_milling, train_model
    >>> simulated = make_milling(n_tools=3, duration=0.1, random_state=0)
    >>> model = train_model(simulated, "regressor")
    >>> model.judge(simulated.recordings[:1])["status"].tolist()
    ['ok']
    """
    check_option(kind, "kind", ("auto", *KINDS))
    check_states(data)
    options = Recipe(recipe, window, max_windows, weights, max_risk, verbose)
    kinds = _candidates(kind, data, recipe)
    if max_risk is not None and kinds != [TRACKER]:
        raise ValueError("max_risk= sets a tracker's alarm, and this is no tracker.")
    is_quick = recipe == "default"
    kind, scores, notes = _try(data, kinds, options) if is_quick else (kinds[0], {}, [])
    model = options.build(kind, data).fit(*targets(kind, data))
    for note in notes:
        warnings.warn(note, stacklevel=2)
    model.training_ = {
        "counts": {str(state): count for state, count in data.counts.items()},
        "n_measured": int(data.measured.sum()),
        "wear_unit": data.wear_unit,
        "scores": scores,
    }
    return model


def _candidates(kind: str, data: Data, recipe: str) -> list[str]:
    """Return the kinds to choose among, with the one to fall back on first."""
    if recipe != "default" and kind not in ("auto", CLASSIFIER):
        raise ValueError(
            f"recipe= chooses a classifier, so it cannot go with a {kind}."
        )
    first = TRACKER if isinstance(data, CutLog) else CLASSIFIER
    first = first if kind == "auto" else kind
    if obstacle := find_obstacle(first, data):
        raise ValueError(obstacle)
    is_open = kind == "auto" and recipe == "default" and data.thresholds
    return [first, *[REGRESSOR] * bool(is_open and not find_obstacle(REGRESSOR, data))]


def _try(
    data: Data, kinds: list[str], options: Recipe
) -> tuple[str, dict[str, Any], list[str]]:
    """Return the kind that does best on unseen tools, its scores, and what failed."""
    if isinstance(data, Manifest) and TRACKER not in kinds:
        data = _thin(data)
    n_folds = min(_N_FOLDS, len(set(data.groups)))
    with warnings.catch_warnings():
        # Whatever holds for all the data is said again by the last fit.
        warnings.simplefilter("ignore", UserWarning)
        evaluation, tracking, notes = try_models(
            data, kinds, options, folds=n_folds, baselines=False
        )
    if not (evaluation or tracking):
        return kinds[0], {}, notes
    advice = advise(evaluation, tracking, None, data)
    kind = advice.method if advice.method in KINDS else CLASSIFIER
    result: Any = evaluation if kind == CLASSIFIER else tracking
    scores = result.summary.iloc[0].filter(
        regex="^(balanced_accuracy|mean_absolute_error|coverage|alarms_.*|life_given_up)$"
    )
    return kind, {"folds": n_folds, **scores.dropna().astype(float).to_dict()}, notes


def _thin(data: Manifest) -> Manifest:
    """Return the recordings to learn from, or as many as a quick trial needs."""
    rows = np.flatnonzero((data.y.astype(object) != "") | ~np.isnan(data.wear))
    rows = rows[spread(min(len(rows), _MAX_TRIED), len(rows))]
    labels = data.y[rows].tolist()
    return Manifest(
        [data.recordings[row] for row in rows],
        # Numbered states are held as objects only to make room for the "".
        data.y[rows] if "" in labels else labels,
        wear=data.wear[rows],
        measured=data.measured[rows],
        classes=data.classes if data.is_ordered else None,
        thresholds=data.thresholds,
    )

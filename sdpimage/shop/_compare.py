"""Which of the default models serves a data set best."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from ..evaluation import (
    Advice,
    Evaluation,
    WearEvaluation,
    advise,
    evaluate,
    state_finding,
    state_tracking,
)
from ..signals import check_recordings
from ._choose import (
    CLASSIFIER,
    KINDS,
    REGRESSOR,
    TRACKER,
    Recipe,
    check_states,
    find_obstacle,
    has_wear,
    targets,
)
from ._data import CutLog, Data


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The result of :func:`compare_models`. Printing it shows the advice.

    Attributes
    ----------
    data : Manifest or CutLog
    evaluation : Evaluation or None
        The classifier beside its baselines, if the data has states.
    tracking : WearEvaluation or None
        The tracker and the regressor beside theirs, if the data has wear.
    checks : DataFrame or None
        What :func:`check_recordings` found.
    notes : list of str
        Why a model was left out.

    See Also
    --------
    make_report : Gives a page for any evaluation.
    """

    data: Data
    evaluation: Evaluation | None
    tracking: WearEvaluation | None
    checks: pd.DataFrame | None
    notes: list[str]

    @cached_property
    def advice(self) -> Advice:
        """The best ``method``, a ``headline``, its ``reasons`` and ``next_steps``."""
        return advise(self.evaluation, self.tracking, self.checks, self.data)

    @property
    def recommended(self) -> str:
        """The ``kind`` of model to give to :func:`train_model`."""
        return self.advice.method if self.advice.method in KINDS else CLASSIFIER

    def finding(self) -> list[str]:
        """Return the main scores as sentences.

        Returns
        -------
        list of str
        """
        sentences = state_finding(self.evaluation) if self.evaluation else []
        if self.tracking:
            sentences.append(state_tracking(self.tracking, unit=self.data.wear_unit))
        return sentences

    def predictions(self) -> pd.DataFrame:
        """Return the classifiers' verdicts on unseen tools, or else the wear's.

        Returns
        -------
        DataFrame
            The evaluation's ``predictions``, with each ``recording`` by its name.
        """
        result: Any = self.evaluation or self.tracking
        names = (
            self.data.table["name"].tolist()
            if isinstance(self.data, CutLog)
            else [recording.name for recording in self.data.recordings]
        )
        table = result.predictions
        return table.assign(recording=[names[row] for row in table["recording"]])

    def report(
        self,
        settings: Mapping[str, Any] | None = None,
        *,
        title: str = "Tool wear evaluation",
    ) -> str:
        """Return the HTML page of :func:`make_report`.

        Parameters
        ----------
        settings, title
            See :func:`make_report`.

        Returns
        -------
        str
        """
        from ..plots import make_report

        results: list[Any] = list(filter(None, [self.evaluation, self.tracking]))
        folds = {"folds": results[0].times["fold"].nunique()}
        return make_report(
            results[0],
            tracking=results[1] if len(results) > 1 else None,
            checks=self.checks,
            data=self.data,
            settings={**(settings or {}), **folds},
            title=title,
        )

    def __repr__(self) -> str:
        return str(self.advice)


def compare_models(
    data: Data,
    *,
    recipe: str = "default",
    window: int | None = None,
    max_windows: int | None = None,
    weights: str | os.PathLike[str] | None = None,
    max_risk: float | None = None,
    folds: int | None = None,
    leakage: bool = False,
    measure_every: int | None = None,
    others: Mapping[str, Any] | None = None,
    verbose: int = 0,
) -> Comparison:
    """Judge every default model that suits the data on unseen tools, and name the best.

    States give a classifier, measured wear a regressor, and wear with each cut's number
    a tracker. ``sdpimage evaluate`` prints this function's result.

    Parameters
    ----------
    data : Manifest or CutLog
        From :func:`read_manifest` or :func:`read_cut_log`.
    recipe, window, max_windows, weights, max_risk, verbose
        See :func:`train_model`.
    folds, leakage, measure_every
        See ``cv``, ``leakage`` and ``measure_every`` of :func:`evaluate`.
    others : dict of estimators by name, default=None
        More classifiers to show beside the first.

    Returns
    -------
    Comparison

    See Also
    --------
    evaluate : Judges models of your own.
    train_model : Fits the one that is recommended.

    Examples
    --------
    >>> from sdpimage import compare_models, make_milling
    >>> simulated = make_milling(n_tools=4, n_cuts=6, duration=0.1, random_state=0)
    >>> comparison = compare_models(simulated, folds=2)
    >>> comparison.tracking.summary.index.tolist()
    ['tracker', 'regressor', 'cut number']
    """
    check_states(data)
    options = Recipe(recipe, window, max_windows, weights, max_risk, verbose)
    obstacles = {kind: find_obstacle(kind, data) for kind in KINDS}
    if all(obstacles.values()):
        raise ValueError(obstacles[TRACKER if isinstance(data, CutLog) else CLASSIFIER])
    if measure_every is not None and obstacles[TRACKER]:
        raise ValueError(f"measure_every= is for the tracker. {obstacles[TRACKER]}")
    kinds = [kind for kind in KINDS if not obstacles[kind]]
    evaluation, tracking, notes = try_models(
        data,
        kinds,
        options,
        folds=folds,
        leakage=leakage,
        measure_every=measure_every,
        others=others,
    )
    if not (evaluation or tracking):
        raise ValueError("\n".join(notes))
    if isinstance(data, CutLog):
        return Comparison(data, evaluation, tracking, None, notes)
    if has_wear(data):
        notes += filter(None, obstacles.values())
    checks = check_recordings(data.recordings, data.wear)
    return Comparison(data, evaluation, tracking, checks, notes)


def try_models(
    data: Data,
    kinds: Sequence[str],
    options: Recipe,
    *,
    folds: int | None,
    baselines: bool = True,
    leakage: bool = False,
    measure_every: int | None = None,
    others: Mapping[str, Any] | None = None,
) -> tuple[Evaluation | None, WearEvaluation | None, list[str]]:
    """Evaluate those kinds of model, and say why any of them could not be."""
    failures: dict[str, list[str]] = {}

    def attempt(methods: Mapping[str, Any], kind: str, **own: Any) -> Any:
        own |= {"cv": folds, "baselines": baselines, "verbose": options.verbose}
        X, y = targets(kind, data)
        try:
            return evaluate(methods, X, y, **own)
        except ValueError as error:
            failures.setdefault(str(error), []).append(kind)
            return None

    def attempt_wear(*chosen: str) -> Any:
        methods = {kind: options.build(kind, data) for kind in chosen}
        every = measure_every if TRACKER in chosen else None
        return attempt(methods, chosen[0], measure_every=every)

    evaluation = tracking = None
    if CLASSIFIER in kinds:
        methods = {options.recipe: options.build(CLASSIFIER, data), **(others or {})}
        evaluation = attempt(methods, CLASSIFIER, leakage=leakage)
    of_wear = [kind for kind in (TRACKER, REGRESSOR) if kind in kinds]
    if of_wear:
        tracking = attempt_wear(*of_wear)
    if len(of_wear) > 1 and tracking is None:
        # Few measurements may be enough for one of the two.
        cause = next(reversed(failures))
        failures[cause].pop()
        tracking = attempt_wear(TRACKER)
        if tracking:
            failures[cause].append(REGRESSOR)
        else:
            tracking = attempt_wear(REGRESSOR)
    notes = [
        f"The {' and the '.join(failed)} could not be evaluated: {cause}"
        for cause, failed in failures.items()
        if failed
    ]
    return evaluation, tracking, notes
